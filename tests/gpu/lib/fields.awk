# Turns JSON tokens, one on each line, into lines of "PATH<tab>VALUE". A list of scalars is one
# line, joined by spaces. Strings keep their escapes.

function path(depth,    i, text) {
    for (i = 1; i <= depth; i++)
        text = text (i > 1 ? "." : "") key[i]
    return text
}

function next_member() {
    key[depth] = is_list[depth] ? key[depth] + 1 : ""
}

/^[[{]$/ {
    is_list[++depth] = $0 == "["
    key[depth] = is_list[depth] ? 0 : ""
    joined[depth] = ""
    next
}

/^[]}]$/ {
    if (is_list[depth] && (key[depth] == 0 || joined[depth] != ""))
        print path(depth - 1) "\t" substr(joined[depth], 2)
    depth--
    next_member()
    next
}

{
    gsub(/^"|"$/, "")
    if (is_list[depth]) {
        joined[depth] = joined[depth] " " $0
    } else if (key[depth] == "") {
        key[depth] = $0
        next
    } else {
        print path(depth) "\t" $0
    }
    next_member()
}
