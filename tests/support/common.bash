# What every bats file loads. docs/CONTRIBUTING.md describes it.
#
# The programs come from $HARDTACK_BUILD (by default build/). Each file has a store of its own, and
# each test starts in an empty folder.

bats_require_minimum_version 1.5.0

SOURCE_ROOT=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
export SOURCE_ROOT
export HARDTACK_BUILD=${HARDTACK_BUILD:-$SOURCE_ROOT/build}
# What the files of one run share, and what is kept from run to run (downloads).
export TEST_SHARED=${TEST_SHARED:-$BATS_RUN_TMPDIR/shared}
export TEST_CACHE=${TEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/hardtack-tests}

# bats reads this again for each test, which must not undo what setup_file exported.
if [[ ${PREPARED_TEST_FILE-} != "$BATS_TEST_FILENAME" ]]; then
    export PREPARED_TEST_FILE=$BATS_TEST_FILENAME
    export PATH=$HARDTACK_BUILD:$PATH:/usr/sbin:/sbin
    export HARDTACK_HOME=$BATS_FILE_TMPDIR/store
    export HARDTACK_DOWNLOADS=${HARDTACK_DOWNLOADS:-$TEST_CACHE/downloads}
    export XDG_CONFIG_HOME=$BATS_FILE_TMPDIR/config
    # A sanitizer's report must not pass for an ordinary failure.
    export ASAN_OPTIONS=exitcode=99${ASAN_OPTIONS:+:$ASAN_OPTIONS}
    export UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
    mkdir -p "$TEST_SHARED"
fi

# shellcheck source=tests/support/assert.bash
source "$SOURCE_ROOT/tests/support/assert.bash"
# shellcheck source=tests/support/processes.bash
source "$SOURCE_ROOT/tests/support/processes.bash"
# shellcheck source=tests/support/fixtures.bash
source "$SOURCE_ROOT/tests/support/fixtures.bash"
# shellcheck source=tests/support/users.bash
source "$SOURCE_ROOT/tests/support/users.bash"

# A file that defines one of these itself calls the same function from it.
setup() {
    enter_test_folder
}

teardown() {
    clean_up
}

teardown_file() {
    clean_up
}

enter_test_folder() {
    cd "$BATS_TEST_TMPDIR" || return
}

# Gives the current test an empty store.
fresh_store() {
    export HARDTACK_HOME=$BATS_TEST_TMPDIR/store
}

# need PROGRAM...: skips the test unless all are installed.
need() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed; run scripts/setup"
    done
}

# Makes earlier/runsc, which calls itself a version that ends in "earlier1".
make_earlier_runsc() {
    local version program
    version=$(<"$HARDTACK_BUILD/gvisor/version")
    cp -r "$HARDTACK_BUILD/gvisor" earlier
    for program in earlier/{runsc,gvisor-bin/gvisor_sentry}; do
        LC_ALL=C sed -i "s/$version/${version%????????}earlier1/g" "$program"
    done
    chmod -R a+rX earlier
}
