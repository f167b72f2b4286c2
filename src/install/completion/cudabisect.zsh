#compdef cudabisect
# Completes cudabisect in zsh. Commands and options come from the program's own --help.

_cudabisect_runs() {
    local -a runs=(latest previous out/runs/*(N/:t))
    _alternative "runs:run:($runs)" 'folders:folder of a run:_files -/'
}

local program=${~words[1]} line option action
local -a specs match mbegin mend

if (( CURRENT == 2 )); then
    for line in ${(f)"$($program --help 2>/dev/null | sed -n '/^Commands:/,/^$/p')"}; do
        [[ $line =~ '^  ([a-z]+) +(.*)' ]] && specs+="$match[1]:$match[2]"
    done
    _describe command specs
    return
fi

shift words
(( CURRENT-- ))
for line in ${(f)"$($program $words[1] --help 2>/dev/null)"}; do
    [[ $line =~ '^  ((-.), )?(--[a-z-]+)(=([^ ]+))? +(.*)' ]] || continue
    case $match[5] in
    DIR) action='_files -/' ;;
    FILE | PATH | CMD) action=_files ;;
    RUN) action=_cudabisect_runs ;;
    *) action=' ' ;;
    esac
    for option in $match[2] $match[3]${match[5]:+=}; do
        specs+="*${option}[${match[6]//[][]/}]${match[5]:+:${match[5]}:$action}"
    done
done

case $words[1] in
cache) specs+='1:action:(info clean)' ;;
toolkit) specs+=('1:action:(list add remove)' '*:version: ') ;;
report | diff) specs+='*:run:_cudabisect_runs' ;;
*) specs+='*:file:_files' ;;
esac
_arguments -S $specs
