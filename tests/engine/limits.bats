#!/usr/bin/env bats
# What one sandbox cannot do to itself, its neighbour or the host.

load ../support/common
load ../support/guests

setup_file() {
    use_cramped
    keep_sandbox neighbour cramped
}

assert_both_work() {
    for name in rowdy neighbour; do
        assert_equal "$(inside "$name" 'head -c 1000000 /dev/zero >/f && sync && wc -c </f')" 1000000
    done
}

has_reached_task_limit() {
    local events
    for events in $("$1" rowdy list /sys/fs/cgroup 2 | grep -o '^.*/pids.events '); do
        [[ $(hardtack cp "rowdy:$events" -) == 'max 0' ]] || return 0
    done
    return 1
}

@test "a fork bomb leaves the agent answering, and can be ended" {
    local calls bomb
    calls=$(check_program tests/support/file_calls)
    keep_sandbox rowdy cramped
    background hardtack exec rowdy -- sh -c 'b() { b & b & sleep 900; }; b 2>/dev/null & sleep 900'
    bomb=$!
    wait_until has_reached_task_limit "$calls"
    assert_equal "$(inside neighbour 'echo calm')" calm
    assert_equal "$(inside rowdy 'echo alive')" alive
    inside rowdy 'kill -KILL -1'
    wait_until process_is_gone "$bomb"
    wait_until inside rowdy '! pidof sleep >/dev/null'
    assert_both_work
}

@test "a full disk is that sandbox's alone, and it can be emptied" {
    keep_sandbox rowdy cramped
    assert_fails 1 'No space left' inside rowdy 'echo old >/kept; yes >/fill'
    head -c 8000000 /dev/urandom >large
    assert_fails 1 'No space left' hardtack cp large rowdy:/kept
    assert_fails 1 'No space left' hardtack cp - rowdy:/piped <large
    assert_equal "$(hardtack cp rowdy:/kept -)" old
    assert_lacks "$(inside rowdy 'ls -a /')" .hardtack
    hardtack cp large neighbour:/
    inside rowdy 'rm /fill'
    assert_both_work
}

@test "endless output that nobody reads is not piled up" {
    keep_sandbox rowdy cramped
    mkfifo unread
    exec 7<>unread
    background hardtack exec rowdy -- yes stalled >unread
    hardtack exec --detach rowdy -- yes detached
    inside rowdy 'yes console | head -c 20000 >/dev/console'
    assert_equal "$(hardtack exec rowdy -- yes | head -c 20000000 | wc -c)" 20000000
    # The agent is in 128 MiB of memory, and the sandbox's folder holds its logs.
    (($(inside rowdy "awk '\$1 == \"RssAnon:\" { print \$2 }' /proc/1/status") < 32 * 1024))
    (($(du -sk --exclude='live-*' "$HARDTACK_HOME/sandboxes" | cut -f1) < 8 * 1024))
    assert_both_work
}

@test "a control group that is named and cannot be used is an error" {
    HARDTACK_CGROUP=$PWD assert_fails 125 'HARDTACK_CGROUP' hardtack run cramped -- true
    assert_equal "$(ls)" ''
    HARDTACK_CGROUP=none hardtack run cramped -- true
}
