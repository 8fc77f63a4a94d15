# Completions of hardtack and hardtack-run for fish.

set -l helper (realpath (status filename) | string replace -r '[^/]*$' ../../hardtack/complete)

function __hardtack_complete --inherit-variable helper
    set -l current (commandline -ct)
    for line in ($helper (commandline -opc) "$current")
        if test "$line" = :files
            __fish_complete_path "$current"
        else
            printf '%s\n' $line
        end
    end
end

for program in hardtack hardtack-run
    complete -c $program --erase
    complete -c $program -f -a '(__hardtack_complete)'
end
