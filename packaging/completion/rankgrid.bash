# shellcheck shell=bash
# Completion for bash. Commands and options come from --help, so they cannot fall behind.

_rankgrid_words() {
    local program=${1/#\~/$HOME} command=${COMP_WORDS[1]}
    if [[ $COMP_CWORD -eq 1 ]]; then
        echo --help --version
        "$program" --help | sed -n 's/^  \([a-z][a-z]*\) .*/\1/p'
    elif [[ $2 == -* ]]; then
        "$program" "$command" --help 2>/dev/null | sed -n 's/^  \(-., \)\{0,1\}\(--[a-z-]*\).*/\2/p'
    elif [[ $command == import && $COMP_CWORD -eq 2 ]]; then
        echo ctest meson
    elif [[ $command == ci && $COMP_CWORD -eq 2 ]]; then
        echo jenkins gitlab github
    elif [[ $command == init && $COMP_CWORD -eq 2 ]]; then
        echo cmake meson autotools pytest starter
    fi
}

_rankgrid() {
    local word=${COMP_WORDS[COMP_CWORD]}
    mapfile -t COMPREPLY < <(compgen -W "$(_rankgrid_words "${COMP_WORDS[0]}" "$word")" -- "$word")
}

complete -o default -F _rankgrid rankgrid
