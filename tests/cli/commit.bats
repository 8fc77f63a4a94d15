#!/usr/bin/env bats
# Bundles that are made of sandboxes.

load ../support/common
load ../support/guests
load ../support/registry

setup_file() {
    use_cramped
}

# A sandbox with a process, a file that is not yet synced, a deleted one, and one that is an orphan.
worked_in() {
    keep_sandbox "$1" -e TOKEN=CANARY-ENV --network 127.0.0.1:9 cramped
    inside "$1" 'yes CANARY-DELETED | head -c 100000 >/deleted && sync && echo in memory >/dev/shm/m
        (exec 3</deleted; exec sleep 4321) >/dev/null 2>&1 &
        until pidof sleep >/dev/null; do :; done
        rm /deleted && echo work >/home/user/file && chown user /home/user/file'
}

assert_unharmed() {
    assert_equal "$(inside "$1" 'echo more >/later && sync && pidof sleep >/dev/null && cat /later')" more
}

@test "commit takes the files, and neither processes, deleted bytes nor the sandbox's options" {
    worked_in source
    run -0 --separate-stderr hardtack commit --json source plain:1
    assert_matches "$(jq -r .digest <<<"$output")" '^sha256:[0-9a-f]{64}$'
    assert_unharmed source

    # shellcheck disable=SC2016
    run -0 hardtack run plain:1 -- sh -c 'cat /home/user/file; stat -c %U /home/user/file
        ls /later /dev/shm/m 2>/dev/null; pidof sleep; echo "token=$TOKEN"'
    assert_output $'work\nuser\ntoken='
    hardtack export plain:1 --rootfs disk
    assert_clean_image disk
    refute grep -q CANARY disk
    run -0 hardtack inspect --json plain:1
    assert_lacks "$output" CANARY
    assert_lacks "$output" 127.0.0.1

    mkdir child
    printf '%s\n' 'from: {template: "plain:1"}' 'steps: [{run: cp /home/user/file /copy}]' \
        >child/hardtack.yaml
    hardtack build --no-snapshot child
    hardtack export child --rootfs disk
    assert_equal "$(debugfs -R 'cat /copy' disk 2>/dev/null)" work
}

@test "--memory takes the processes too, and the bundle goes through a registry" {
    worked_in source
    hardtack commit --memory source whole
    assert_unharmed source
    assert_clean_bundle whole
    isolate_registry_settings
    start_registry REGISTRY
    hardtack push whole "$REGISTRY/whole"

    # shellcheck disable=SC2016
    HARDTACK_HOME=$PWD/other run -0 --separate-stderr hardtack run "$REGISTRY/whole" -- sh -ec '
        echo 3 >/proc/sys/vm/drop_caches; cat /dev/shm/m /home/user/file
        head -n 1 /proc/$(pidof sleep)/fd/3; echo "token=$TOKEN" >/new; sync; cat /new
        dmesg | grep "EXT4-fs error" || true'
    assert_output $'in memory\nwork\nCANARY-DELETED\ntoken='
}

@test "a paused sandbox is committed, and stays paused" {
    worked_in source
    hardtack pause source
    hardtack commit --memory source paused
    assert_clean_bundle paused
    assert_equal "$(hardtack run paused -- cat /dev/shm/m /home/user/file)" $'in memory\nwork'
    assert_contains "$(hardtack ps)" paused
    assert_unharmed source
}

@test "what cannot be committed is refused before any work" {
    assert_fails 1 absent hardtack commit absent name
    assert_fails 2 'Bad Name' hardtack commit absent 'Bad Name'
    assert_fails 2 --no-snapshot hardtack commit --memory --no-snapshot absent name
}
