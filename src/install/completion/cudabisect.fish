# Completes cudabisect in fish. Commands and options come from the program's own --help.

function __cudabisect_commands
    cudabisect --help 2>/dev/null | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) +/\1\t/p'
end

function __cudabisect_runs
    set -l folders out/runs/*/
    string replace -r '^out/runs/(.*)/$' '$1' -- latest previous $folders
end

function __cudabisect_add_options -a command
    for line in (cudabisect $command --help 2>/dev/null)
        set -l part (string replace -rf '^  (?:-(.), )?--([a-z-]+)(?:=(\S+))? +(.*)' '$1\t$2\t$3\t$4' -- $line |
            string split \t)
        or continue
        set -l rule -n "__fish_seen_subcommand_from $command" -l $part[2] -d $part[4]
        test -n $part[1]; and set -a rule -s $part[1]
        switch $part[3]
            case ''
            case DIR
                set -a rule -x -a '(__fish_complete_directories)'
            case FILE PATH CMD
                set -a rule -r
            case RUN
                set -a rule -r -a '(__cudabisect_runs)'
            case '*'
                set -a rule -x
        end
        complete -c cudabisect $rule
    end
end

complete -c cudabisect -n __fish_use_subcommand -f -a '(__cudabisect_commands)'
complete -c cudabisect -n '__fish_seen_subcommand_from cache' -f -a 'info clean'
complete -c cudabisect -n '__fish_seen_subcommand_from toolkit' -f -a 'list add remove'
complete -c cudabisect -n '__fish_seen_subcommand_from report diff' -a '(__cudabisect_runs)'
for command in (__cudabisect_commands | cut -f 1)
    __cudabisect_add_options $command
end
