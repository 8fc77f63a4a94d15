# Completions of hardtack and hardtack-run for bash.

_hardtack() {
    local helper words current line typed=${COMP_LINE:0:COMP_POINT}
    helper=$(realpath "${BASH_SOURCE[0]}")
    # COMP_WORDS is cut at every colon, and a bundle's name has one.
    read -ra words <<<"$typed"
    [[ $typed != *[[:space:]] ]] || words+=("")
    current=${words[-1]}
    COMPREPLY=()
    while IFS=$'\t' read -r line _; do
        if [[ $line == :files ]]; then
            compopt -o filenames
            mapfile -t -O "${#COMPREPLY[@]}" COMPREPLY < <(compgen -f -- "$2")
        elif [[ $line == "$current"* ]]; then
            COMPREPLY+=("${line:${#current}-${#2}}")
        fi
    done < <("${helper%/*}/../../hardtack/complete" "${words[@]}")
}

complete -F _hardtack hardtack hardtack-run
