#!/usr/bin/env bats
# A paused sandbox moves between two stores, which stand for two machines.
# shellcheck disable=SC2154 # `create` sets $id

load ../support/common
load ../support/registry
load ../support/sandboxes

setup_file() {
    use_server
}

there() {
    HARDTACK_HOME=$BATS_TEST_TMPDIR/store "$@"
}

@test "a sandbox moves there and back with its files and memory, and runs in one place" {
    local before remote sent show='sha256sum /big /dev/shm/big; pidof httpd; cat /restores'
    isolate_registry_settings
    start_registry REGISTRY
    remote=$REGISTRY/work:1
    create server
    defer there kill_all_sandboxes
    before=$(in_sandbox "head -c 8000000 /dev/urandom >/big; head -c 8000000 /dev/urandom >/dev/shm/big; $show")
    assert_fails 1 'only a paused one' hardtack push "$id" "$remote"
    hardtack pause "$id"
    hardtack push "$id" "$remote"
    assert_fails 125 'has moved' in_sandbox true
    assert_fails 1 'nobody has resumed' hardtack push server "$remote"
    assert_equal "$(there hardtack resume "$remote")" "$id"
    assert_equal "$(there in_sandbox "$show")" "$before"
    assert_fails 1 'resumed elsewhere' hardtack resume "$id"

    there hardtack pause "$id"
    sent=$(there hardtack push --json "$id" "$remote")
    assert_json "$sent" '.bytes.portable == 0 and .bytes.snapshot < 4000000'
    hardtack resume "$remote"
    assert_equal "$(in_sandbox "$show")" "$before"
    assert_fails 1 'resumed elsewhere' there hardtack resume "$id"
}
