#!/usr/bin/env bats
# What `make install` gives.

load ../support/common

@test "an installation works after it is moved" {
    cp -a "$(installed_prefix)" "moved prefix"
    run "moved prefix/bin/hardtack" --version
    assert_success
    assert_matches "$output" '^hardtack [0-9]+\.[0-9]+'

    use_kernel
    busybox_template template <<<'steps: [{run: echo built >/file}]'
    PATH=/usr/bin:/bin "moved prefix/bin/hardtack" build -t moved template
    run env PATH=/usr/bin:/bin "moved prefix/bin/hardtack-run" moved -- cat /file
    assert_output built

    # The verbs above must have come from the moved copy.
    mv "moved prefix/libexec" elsewhere
    [[ -e /usr/local/libexec/hardtack ]] ||
        assert_fails 1 "install hardtack whole" "moved prefix/bin/hardtack" ls
}

@test "the programs that restore and exec link none of the heavy libraries" {
    local heavy='lib(crypto|yaml|archive|ext2fs|curl|microhttpd|slirp|glib)'
    assert_matches "$(ldd "$(installed_prefix)/libexec/hardtack/hardtack-tools")" "$heavy"
    for program in hardtack hardtack-run; do
        run ldd "$(installed_prefix)/bin/$program"
        assert_output_contains libc.so
        refute grep -E "$heavy" <<<"$output"
    done
}

@test "an ordinary user can run the installed programs" {
    need_user
    refute test "$(as_user id -u)" = 0
    as_user hardtack --version
    as_user unshare --map-auto --map-root-user true
}
