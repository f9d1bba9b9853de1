# Completion for normcheck. The words come from the program itself.
_normcheck() {
    local program=$1 current=$2 previous=$3 words=
    local label=${previous#--}
    if [ "$COMP_CWORD" -eq 1 ]; then
        words=$("$program" --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p')
    elif [[ $previous =~ ^--(op|dtype|fill|suite)$ ]]; then
        words=$("$program" list | sed -n "s/^${label^}s: *//p" | tr -d ,)
    elif [[ $current == -* ]]; then
        words=$("$program" "${COMP_WORDS[1]}" --help | sed -n 's/^  \(--[a-z-]*\).*/\1/p')
    elif [[ $previous != -* && ${COMP_WORDS[1]} =~ ^(run|explain|bench|list)$ ]]; then
        words=$("$program" list | sed -n 's/^  \([^ *]*\) .*/\1/p')
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
    [[ $current == -* || $previous == -* || $COMP_CWORD -eq 1 ]] ||
        mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$current")
}
complete -o default -o filenames -F _normcheck normcheck
