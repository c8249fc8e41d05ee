# shellcheck shell=bash
# Completes fleetprof, fleetprof-tool and fleetprofd from what their --help says.

# The words that may follow "$2" in the commands that the help text $1 lists.
_fleetprof_commands() {
    sed -nE "s/^  $2([a-z-]+)( [a-z-]+)?  .*/\\1/p" <<<"$1" | grep -v '^-' | sort -u
}

_fleetprof() {
    local program=${1/#\~/$HOME} current=$2 previous=$3 command=() word overview help words
    COMPREPLY=()
    overview=$("$program" --help 2>/dev/null) || return
    words=$(_fleetprof_commands "$overview" "")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ -n $word && $'\n'$words$'\n' == *$'\n'"$word"$'\n'* ]]; then
            command+=("$word")
            words=$(_fleetprof_commands "$overview" "${command[*]} ")
        fi
    done
    help=$overview$'\n'$("$program" "${command[@]}" --help 2>/dev/null)

    # Bash splits --role=read at the sign.
    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}
    if [[ $current == -* ]]; then
        words=$(sed -nE '/^(Usage:| +\[|  -)/ { s/([^ ])  .*/\1/; p; }' <<<"$help" |
            grep -oE -- '--[a-z-]+' | sort -u)
    elif [[ $previous =~ ^--[a-z-]+$ && $help =~ $'\n'\ \ $previous\ ([^[:space:]]+) ]]; then
        # Offer the choices of "--role submit|read|admin"; for other values, Bash offers files.
        words=
        [[ ${BASH_REMATCH[1]} =~ ^[a-z|]+$ ]] && words=${BASH_REMATCH[0]//|/ }
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -F _fleetprof fleetprof fleetprof-tool fleetprofd
