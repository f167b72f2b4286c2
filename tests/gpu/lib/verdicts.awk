# Reads verdicts.tsv, then cells in the same form, and prints the cells that disagree with it.

# Leaves out what verdicts.tsv takes for granted.
function setting(flags) {
    gsub(/_native/, "_90", flags)
    gsub(/-arch=sm_90/, "", flags)
    gsub(/  +/, " ", flags)
    gsub(/^ | $/, "", flags)
    return flags
}

NR == FNR {
    if (!/^#/)
        known[$1, $2] = $3 " " $4
    next
}

($1, setting($2)) in known {
    compared++
    wanted = known[$1, setting($2)]
    if (wanted !~ /^flaky/ && wanted != $3 " " $4)
        print $1 " with " $2 ": " $3 " " $4 ", not " wanted
}

END {
    if (!compared)
        print "no cell is among the known ones"
}
