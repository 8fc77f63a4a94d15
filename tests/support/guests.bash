# For files of tests that share running sandboxes.

# keep_sandbox NAME [CREATE OPTION...] REF: it is killed with the test, or the file.
keep_sandbox() {
    hardtack create --timeout 30m --name "$@" >/dev/null && defer hardtack kill "$1"
}

# inside NAME SCRIPT
inside() {
    hardtack exec --timeout "${HANG_SECONDS}s" "$1" -- sh -ec "$2" </dev/null
}

# The busybox root as the bundle `cramped`, on a machine that is quick to fill.
use_cramped() {
    once cramped-template busybox_template "$TEST_SHARED/cramped" \
        <<<'machine: {memory: 128M, disk: 32M}' && use_template cramped "$TEST_SHARED/cramped"
}

# check_program NAME: prints the path of a program of `make check`, which is built if need be.
check_program() {
    once "program-${1##*/}" env MAKEFLAGS='' make -s -C "$HARDTACK_BUILD" "$1" &&
        echo "$HARDTACK_BUILD/$1"
}
