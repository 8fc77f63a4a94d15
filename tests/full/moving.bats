#!/usr/bin/env bats
# What the receiver of a moved sandbox decides. tests/engine/moving.bats has the move itself.
# shellcheck disable=SC2154 # `create` sets $id

load ../support/common
load ../support/registry
load ../support/sandboxes

setup_file() {
    use_server
}

# on STORE COMMAND...
on() {
    HARDTACK_HOME=$BATS_TEST_TMPDIR/$1 "${@:2}"
}

@test "a refusal leaves the sandbox on offer, and it gets only what its receiver gives" {
    isolate_registry_settings
    start_registry REGISTRY
    local remote=$REGISTRY/work:1
    mkdir ours theirs && echo theirs >theirs/note
    hardtack keygen --output right && hardtack keygen --output wrong
    create -v ./ours:/work -p "$(free_port):8000" --group team server
    defer on b kill_all_sandboxes
    in_sandbox 'echo kept >/note'
    hardtack pause "$id"
    hardtack push --key right.key "$id" "$remote"
    hardtack resume "$id"
    assert_fails 1 'resumed elsewhere' on b hardtack resume "$remote"

    hardtack pause "$id"
    hardtack push --key right.key "$id" "$remote"
    hardtack push --key right.key "$id" "$remote"
    assert_fails 1 'other keys' on b hardtack resume --verify-key wrong.pub "$remote"
    assert_fails 1 '-v SOURCE:/work' on b hardtack resume "$remote"
    on b hardtack resume --verify-key right.pub -v ./theirs:/work "$remote"
    assert_equal "$(on b in_sandbox 'cat /note /work/note')" $'kept\ntheirs'
    assert_json "$(on b hardtack ps --json)" '.[0] | .ports == [] and .group == null'

    on b hardtack kill "$id"
    on b hardtack resume --take-over --cold "$remote"
    assert_equal "$(on b in_sandbox 'cat /note')" kept
}

@test "a move that is not signed is not taken for the signed one before it, and none stays behind" {
    isolate_registry_settings
    start_registry REGISTRY
    local before remote=$REGISTRY/work:1
    fresh_store && use_server
    hardtack keygen --output ours
    create server
    before=$(ls "$HARDTACK_HOME/bundles")
    hardtack pause "$id" && hardtack push --key ours.key "$id" "$remote"
    hardtack resume "$id"
    hardtack pause "$id" && hardtack push "$id" "$remote"
    assert_fails 1 'none that a required key' on b hardtack resume --verify-key ours.pub --take-over "$remote"
    hardtack kill "$id"
    wait_until bundles_are "$before"
}

bundles_are() {
    [[ $(ls "$HARDTACK_HOME/bundles") == "$1" ]]
}

# running_copies STORE...
running_copies() {
    local store
    for store; do on "$store" hardtack ps --json; done | jq -s 'add | map(select(.state == "running")) | length'
}

@test "of machines that resume at once, at most one runs it" {
    isolate_registry_settings
    start_registry REGISTRY
    local round store pids
    for store in b c d; do defer on "$store" kill_all_sandboxes; done
    for round in 1 2 3 4; do
        create server
        hardtack pause "$id"
        hardtack push "$id" "$REGISTRY/work:$round"
        pids=()
        for store in b c d; do
            on "$store" hardtack resume "$REGISTRY/work:$round" 3>&- &
            pids+=($!)
        done
        wait "${pids[@]}" || true
        (($(running_copies b c d) <= 1))
        for store in b c d; do on "$store" kill_all_sandboxes; done
    done
}

@test "a move that is killed at any moment goes on when it is repeated" {
    isolate_registry_settings
    start_registry REGISTRY
    local delay sum
    defer on b kill_all_sandboxes
    create server
    sum=$(in_sandbox 'head -c 20000000 /dev/urandom >/big; sha256sum /big; pidof httpd')
    hardtack pause "$id"
    for delay in 0.02 0.05 0.1 0.2 0.3 0.5 0.8 1.2; do
        timeout --foreground -s KILL "$delay" hardtack push "$id" "$REGISTRY/work:1" || true
    done
    hardtack push "$id" "$REGISTRY/work:1"
    for delay in 0.02 0.05 0.1 0.2 0.3 0.4 0.5 0.6 0.8 1.2 60; do
        if on b timeout --foreground -s KILL "$delay" hardtack resume "$REGISTRY/work:1"; then break; fi
    done
    assert_equal "$(on b in_sandbox 'sha256sum /big; pidof httpd')" "$sum"
    assert_fails 1 'resumed elsewhere' hardtack resume "$id"
}
