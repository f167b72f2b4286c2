# Prints what zsh offers for a line. Completion works only in the line editor, so this types at one.
#
# usage: zsh -f complete.zsh FOLDER_OF_COMPLETIONS LINE
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload -U compinit; compinit -u -C -d ./completions.dump"
zpty -w shell 'compadd() {
    if [[ ${@[1,(i)(-|--)]} != *-[OAD]\ * ]]; then
        local -a offers; builtin compadd -O offers "$@"; print -rl -- $offers >>offers
    fi
    builtin compadd "$@"
}; finish() { kill -HUP $$ }; zle -N finish; bindkey ^X finish; unsetopt autolist'
: >offers
zpty -w -n shell "$2"$'\t\C-x'
while zpty -r shell; do :; done >/dev/null
grep . offers
