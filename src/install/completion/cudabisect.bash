# shellcheck shell=bash
# Completes cudabisect in bash. Commands and options come from the program's own --help.

# _cudabisect_options PROGRAM COMMAND: lines such as "--out DIR", "-j N" and "--json".
_cudabisect_options() {
    "$1" "$2" --help 2>/dev/null |
        sed -nE 's/^  (-., )?(--[a-z-]+)(=([^ ]+))? .*/\1\2,\4/p' |
        awk -F ', ?' '{ for (i = 1; i < NF; i++) print $i, $NF }'
}

# _cudabisect_offer COMPGEN_ARG...
_cudabisect_offer() {
    mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen "$@" -- "$word")
}

_cudabisect_runs() {
    local run
    _cudabisect_offer -W 'latest previous'
    for run in out/runs/"$word"*/; do
        [ -d "$run" ] && COMPREPLY+=("$(basename "$run")")
    done
}

# Where nothing is offered, bash falls back on file names, unless that is turned off.
_cudabisect_value() {
    case $1 in
    DIR) compopt +o default -o dirnames 2>/dev/null ;;
    RUN) _cudabisect_runs ;;
    FILE | PATH | CMD) ;;
    *) compopt +o default 2>/dev/null ;;
    esac
}

_cudabisect() {
    local program=${1/#\~/$HOME} word=$2 before=$3 command=${COMP_WORDS[1]} options value
    COMPREPLY=()
    if [ "$COMP_CWORD" -eq 1 ]; then
        _cudabisect_offer -W "$("$program" --help 2>/dev/null |
            sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p') --help --version"
        return
    fi
    [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]] && return

    # bash splits --out=DIR into three words.
    [ "$before" = = ] && before=${COMP_WORDS[COMP_CWORD - 2]}
    options=$(_cudabisect_options "$program" "$command")
    value=$(awk -v option="$before" '$1 == option { print $2 }' <<<"$options")
    if [ -n "$value" ]; then
        _cudabisect_value "$value"
    elif [[ $word == -* ]]; then
        _cudabisect_offer -W "$(grep -oE '^--[a-z-]+' <<<"$options")"
    elif [ "$command" = toolkit ]; then
        _cudabisect_offer -W 'list add remove'
    elif [ "$command" = cache ]; then
        _cudabisect_offer -W 'info clean'
    elif [[ $command == report || $command == diff ]]; then
        _cudabisect_runs
    fi
}

complete -o default -F _cudabisect cudabisect
