#!/usr/bin/env bats
# What `make install` gives.

load ../support/common

@test "an installation works after it is moved" {
    cp -a "$(installed_prefix)" "moved prefix"
    run "moved prefix/bin/hardtack" --version
    assert_success
    assert_matches "$output" '^hardtack [0-9]+\.[0-9]+'
}

@test "an ordinary user can run the installed programs" {
    need_user
    refute test "$(as_user id -u)" = 0
    as_user hardtack --version
    as_user unshare --map-auto --map-root-user true
}
