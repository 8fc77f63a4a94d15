#!/usr/bin/env bats
# Starting before the download ends, with the default engine or $HARDTACK_ENGINE.

load ../support/common
load ../support/registry
load ../support/sandboxes
load ../support/server
load ../support/api_builds
load ../support/early

setup_file() {
    publish_early
}

# Leaves a command in $id waiting for a registry in that mood, with its output in `sum` and `said`.
start_held_reader() {
    hardtack pull --early "$REMOTE"
    set_mood "$1"
    create "$REMOTE"
    background in_sandbox 'sha256sum /data/c' >sum 2>said
    reader=$!
    wait_until grep -q 'held until the registry' said
}

@test "a sandbox that lasts completes its bundle" {
    start_front
    create "$REMOTE"
    wait_until is_whole
    set_mood 404
    assert_equal "$(in_sandbox 'sha256sum /data/c')" "$(sum_of c)"
    hardtack verify
}

@test "a bundle that is removed while it arrives goes with its last sandbox" {
    start_front
    start_held_reader 404
    hardtack rm "$REMOTE"
    set_mood ''
    wait "$reader"
    wait_until is_whole
    hardtack kill "$id"
    wait_until refute compgen -G "$HARDTACK_HOME/bundles/*"
}

@test "a registry that stalls, hangs up or refuses holds the guest until it is back" {
    local mood
    for mood in stall hang-up 403; do
        start_front
        export HARDTACK_HOME=$PWD/store-$mood
        start_held_reader "$mood"
        assert_equal "$(<sum)" ''
        set_mood ''
        wait "$reader"
        assert_equal "$(<sum)" "$(sum_of c)"
        wait_until state_is running
        assert_contains "$(hardtack logs "$id")" 'held until the registry'
        hardtack kill "$id"
    done
}

@test "a registry that ignores Range, or whose tokens run out, gives the same bytes" {
    start_front --ignore-range --tokens 1
    write_credentials "$FRONT"
    run --separate-stderr hardtack run "$REMOTE" -- sh -c 'sleep 2; sha256sum /data/c'
    assert_output "$(sum_of c)"
}

@test "a held sandbox can be killed, and a held run can time out" {
    start_front
    start_held_reader stall
    local pid processes
    processes=$(its_processes)
    hardtack kill "$id"
    for pid in $processes; do
        wait_until process_is_gone "$pid"
    done
    assert_fails 124 'held until' hardtack run --timeout 5s "$REMOTE" -- cat /data/c
    wait_until has_no_fetcher
}

@test "a guest whose fetcher is killed ends, and sees no error" {
    start_front
    start_held_reader 404
    kill -KILL "$(fetcher_pid)"
    refute wait "$reader"
    assert_contains "$(<said)" 'hardtack-fetch, which fetched its disk, was killed'
    assert_lacks "$(<said)" sha256sum
    set_mood ''
    hardtack resume "$id"
    assert_equal "$(in_sandbox 'sha256sum /data/c')" "$(sum_of c)"
}

@test "a sandbox whose time runs out pauses once it needs no registry" {
    start_front
    hardtack pull --early "$REMOTE"
    set_mood 404
    create --timeout 1s --on-expiry pause "$REMOTE"
    sleep 3
    state_is running
    set_mood ''
    wait_until state_is paused
    is_whole
}

@test "a host that shuts down pauses a sandbox whose bundle is arriving" {
    start_front
    hardtack pull --early "$REMOTE"
    set_mood 404
    create "$REMOTE"
    in_sandbox 'echo kept >/dev/shm/note'
    # shellcheck disable=SC2046 # several ids
    kill -TERM "$(fetcher_pid)" $(its_processes | tac)
    wait_until state_is paused
    hardtack resume "$id"
    assert_equal "$(in_sandbox 'cat /dev/shm/note')" kept
    set_mood ''
    assert_equal "$(in_sandbox 'sha256sum /data/c')" "$(sum_of c)"
}

@test "a sandbox that boots from another bundle's unpacked disk still pauses on expiry" {
    start_front
    hardtack pull --early "$REMOTE"
    cp -r "$TEST_SHARED/early" twin
    sed -i 's|^warm:.*|warm: [cat /data/a >/dev/null]|' twin/hardtack.yaml
    use_kernel
    hardtack build -t twin twin
    hardtack run --cold twin -- true
    refute is_whole
    create --cold --timeout 1s --on-expiry pause "$REMOTE"
    wait_until state_is paused
    is_whole
}

@test "whatever needs the whole bundle fetches the rest" {
    local action count=0
    start_front
    for action in "save $REMOTE saved.tar" "push $REMOTE $REGISTRY/copy" 'load saved.tar' \
        "export $REMOTE --rootfs disk" "run --cold $REMOTE -- true"; do
        export HARDTACK_HOME=$PWD/store-$((++count))
        hardtack pull --early "$REMOTE"
        refute is_whole
        # shellcheck disable=SC2086 # several words
        hardtack $action
        is_whole
        hardtack verify
        hardtack rm "$REMOTE"
        hardtack gc --all
    done
}

@test "gc keeps what an arriving bundle has, and all goes with its name" {
    start_front
    hardtack pull --early "$REMOTE"
    hardtack gc --all
    set_mood 404
    assert_equal "$(hardtack run "$REMOTE" -- sha256sum /data/warm)" "$(sum_of warm)"
    wait_until has_no_fetcher
    hardtack rm "$REMOTE"
    hardtack gc --all
    assert_equal "$(find "$HARDTACK_HOME"/{arriving,blobs,partial} -mindepth 1)" ''
}

# with_fuse MODE COMMAND...: runs it where /dev/fuse is a node of its own, with that mode.
with_fuse() {
    export -f as_user
    # shellcheck disable=SC2016 # for the inner shell
    TEST_ACCOUNT=$TEST_ACCOUNT unshare --mount bash -ec 'mkdir -p nodes; mount -t tmpfs nodes nodes
        mknod -m "$0" nodes/fuse c 10 229; mount --bind nodes/fuse /dev/fuse; "$@"' "$@"
}

@test "an ordinary user starts early, and pulls whole without FUSE" {
    ((EUID == 0)) || skip "needs root"
    need_user
    start_front
    assert_equal "$(with_fuse 666 as_user hardtack run "$REMOTE" -- sha256sum /data/a)" "$(sum_of a)"
    refute is_whole "$USER_STORE"
    assert_equal "$(with_fuse 600 as_user hardtack run "$REMOTE" -- sha256sum /data/c)" "$(sum_of c)"
    is_whole "$USER_STORE"
    as_user hardtack rm "$REMOTE"
    as_user hardtack gc --all
    with_fuse 600 as_user hardtack run "$REMOTE" -- true
    is_whole "$USER_STORE"
}

@test "a signature is demanded before anything is fetched" {
    start_front
    hardtack keygen
    assert_fails 125 'is not signed' hardtack run --verify-key "$HARDTACK_HOME/signing.pub" "$REMOTE" -- true
    assert_equal "$(count_requests "$FRONT_LOG" /blobs/)" 0
}

ask_for() {
    curl -sS -H "X-API-Key: $E2B_API_KEY" -H 'Content-Type: application/json' \
        -d "{\"templateID\": \"$1\", \"timeout\": 300}" "$E2B_API_URL/sandboxes"
}

@test "the server starts what its operator lets it pull, and nothing else" {
    start_front
    assert_fails 2 'HOST or HOST/NAME' hardtack serve --pull-from early
    start_server --pull-from "$REMOTE"
    assert_contains "$(ask_for "$REMOTE-other")" --pull-from
    assert_equal "$(count_requests "$FRONT_LOG" .)" 0
    id=$(ask_for "$REMOTE" | jq -er .sandboxID)
    [[ $(fetcher_pid) ]]
    assert_equal "$(in_sandbox 'sha256sum /data/c')" "$(sum_of c)"
    wait_until is_whole
    stop_server
}

@test "the server completes a build's base with its own credentials" {
    start_front --tokens 300
    write_credentials "$FRONT"
    hardtack pull --early "$REMOTE"
    use_kernel
    mv "$DOCKER_CONFIG/config.json" login.json
    DOCKER_AUTH_CONFIG=$(<login.json) start_server
    finish_build "{\"fromTemplate\": \"$REMOTE\"}"
    assert_output 'ready: '
    stop_server
}

# Prints all that a guest can tell of the files in /odd, before and after it changes them.
LOOK='cd /odd; look() { find . | sort | xargs stat -c "%N %F %a %u:%g %s" | grep -v " directory "
    find . -type d | sort | xargs stat -c "%n %a %u:%g"; find . -type f | sort | xargs md5sum; }
    stat -c "%a %u:%g" /; stat -c %Y sparse; ls /; look; echo more | tee -a sparse one closed/inner; chmod 600 marked
    rm link; mv many/7 seven; du -k sparse | grep -cE "^[0-9]{1,4}\s"; look'

@test "files are the same before and after their bundle is whole" {
    mkdir -p odd/{closed,many,empty} && cd odd
    truncate -s 30M sparse && echo middle | dd of=sparse bs=1M seek=9 conv=notrunc
    echo shared >one && ln one two && echo inner >closed/inner && : >nothing && echo marked >marked
    python3 -c 'import os; os.setxattr("marked", "user.mark", b"value")'
    ln -s "$(printf 'long%.0s' {1..40})" link
    touch many/{1..600}
    chmod 4711 one && chmod 700 closed && cd ..
    busybox_template template <<<'machine: {memory: 256M, disk: 100M}'
    tar -rf template/busybox.tar --xattrs --sparse --owner=1000 --group=50 ./odd
    use_kernel
    hardtack build -t odd template
    hardtack push odd "$REGISTRY/odd"
    local whole
    whole=$(hardtack run odd -- sh -c "$LOOK")
    assert_contains "$whole" 'many/600'
    fresh_store
    hardtack pull --early "$REGISTRY/odd"
    hardtack run "$REGISTRY/odd" -- sh -c "$LOOK" | diff - <(echo "$whole")
    refute is_whole
    create "$REGISTRY/odd"
    in_sandbox "$LOOK" >early
    wait_until is_whole
    create "$REGISTRY/odd"
    in_sandbox "$LOOK" | diff early -
}
