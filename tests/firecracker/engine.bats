#!/usr/bin/env bats
# What only Firecracker does. `scripts/test --firecracker` runs this on a host with KVM.
# shellcheck disable=SC2016,SC2154 # commands for the guest's shell; `create` sets $id

load ../support/common
load ../support/sandboxes

setup_file() {
    export HARDTACK_ENGINE=firecracker
    use_server
}

# child_named NAME: of the sandbox's supervisor.
child_named() {
    pgrep -P "$(describe .supervisor_pid)" -x "$1"
}

@test "auto never chooses it, and doctor knows it by name" {
    assert_equal "$(hardtack doctor --json | jq -r .engine)" firecracker
    assert_equal "$(hardtack doctor --json --engine auto | jq -r .engine)" qemu
    assert_equal "$(hardtack inspect --json --engine auto server | jq -r .engine)" qemu
}

@test "clones map one memory file, and each writes only an overlay of its own" {
    local mapped=()
    for _ in 1 2; do
        create server
        mapped+=("$(awk '$2 == "rw-p" && /\/cache\// { print $5 }' "/proc/$(describe .monitor_pid)/maps")")
        in_sandbox 'test ! -e /mine; hostname >/mine; sync'
        (($(du -k "$HARDTACK_HOME/sandboxes/$id/live-0" | cut -f 1) < 4096))
    done
    assert_matches "${mapped[0]}" '^[0-9]+$'
    assert_equal "${mapped[1]}" "${mapped[0]}"
}

@test "it is jailed under its own filters too, and can write no file of the store" {
    create server
    local pid thread fd
    pid=$(describe .monitor_pid)
    for thread in "/proc/$pid"/task/*; do
        [[ $(<"$thread/comm") == kvm-* ]] || assert_contains "$(<"$thread/status")" $'Seccomp_filters:\t3'
    done
    assert_equal "$(cd "/proc/$pid/root" && find dev -mindepth 1)" dev/kvm
    test ! -e "/proc/$pid/root/$HARDTACK_HOME"
    for fd in "/proc/$pid"/fd/*; do
        [[ $(readlink "$fd") != "$HARDTACK_HOME"/* ]] || assert_matches "$(grep flags "${fd/fd/fdinfo}")" '0$'
    done
    assert_contains "$(<"/proc/$(child_named hardtack-disk)/status")" $'Seccomp:\t2'
}

@test "a guest cannot run machines of its own" {
    grep -qwE 'vmx|svm' /proc/cpuinfo
    run hardtack-run server -- grep ^flags /proc/cpuinfo
    assert_output_contains sse2
    refute grep -wE 'vmx|svm' <<<"$output"
}

@test "taken over, it gets few files in memory and opens none for writing" {
    cc -D_GNU_SOURCE -static -o false "$SOURCE_ROOT/tests/support/false_firecracker.c"
    HARDTACK_FIRECRACKER=$PWD/false assert_fails 125 '8 files in memory, 2 refusals' \
        hardtack-run --cold server -- true
}

@test "where user namespaces are forbidden, it is refused" {
    need_user
    for_user use_server
    assert_fails 125 'gives Firecracker no namespaces' without_namespaces hardtack-run --cold server -- true
    assert_output_contains user.max_user_namespaces
    assert_fails 1 'gives the monitor no namespaces' without_namespaces hardtack doctor
}

@test "if the server of its disk is killed, it has crashed and keeps what was synced" {
    create server
    in_sandbox 'echo kept >/synced; sync'
    kill -KILL "$(child_named hardtack-disk)"
    wait_until state_is crashed
    assert_contains "$(hardtack ps --json)" 'the server of its disk has ended'
    hardtack resume --cold "$id"
    assert_equal "$(in_sandbox 'cat /synced')" kept
}

@test "memory on both sides of the hole at 3 GiB is paused, on several processors" {
    create --memory 3200M --cpus 3 server
    # Linux takes its highest memory first, and there is less of that than this.
    local sum
    sum=$(in_sandbox 'for i in $(seq 150); do cat /bin/busybox; done | head -c 150m >/dev/shm/data; md5sum /dev/shm/data')
    hardtack pause "$id"
    assert_equal "$(in_sandbox 'md5sum /dev/shm/data; nproc')" "$sum"$'\n3'
}

@test "a bundle with no snapshot for it is booted once" {
    busybox_template plain <<<'machine: {memory: 128M, disk: 32M}'
    hardtack build -t plain --no-snapshot plain
    run hardtack-run plain -- true
    assert_output_contains 'booting under Firecracker'
    run hardtack-run plain -- echo again
    assert_output again
}
