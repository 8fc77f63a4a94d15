# Pauses and forks, many times over and at bad moments.
# shellcheck disable=SC2016,SC2154 # commands for the guest's shell; `create` sets $id

load ../support/common
load ../support/sandboxes

setup_file() {
    use_server
}

@test "100 pauses with writes in flight lose nothing, and do not pile up" {
    create server
    start_writer
    for _ in $(seq 100); do
        hardtack pause "$id"
        hardtack resume "$id"
    done
    assert_writer_lost_nothing
    (($(find "$HARDTACK_HOME/sandboxes/$id" -type f | wc -l) < 20))
}

@test "a kill at any moment of a pause leaves that pause or the last one whole" {
    create server
    in_sandbox 'echo 0 | tee /round >/dev/shm/round'
    hardtack pause "$id"
    local round last=0 supervisor paused rounds
    RANDOM=1
    for round in $(seq 25); do
        in_sandbox "echo $round | tee /round >/dev/shm/round"
        supervisor=$(describe .supervisor_pid) paused=1
        background hardtack pause "$id" 2>/dev/null
        sleep "0.$(printf %03d $((RANDOM % 150)))"
        kill -KILL "$supervisor" 2>/dev/null || true
        wait $! || paused=
        hardtack resume "$id" 2>/dev/null
        rounds=$(in_sandbox 'echo 3 >/proc/sys/vm/drop_caches; cat /round /dev/shm/round' | xargs)
        [[ $rounds == "$round $round" || (! $paused && $rounds == "$last $last") ]] ||
            fail "round $round, after $last, found: $rounds"
        last=${rounds% *}
    done
}

@test "on a disk that is really full, a pause fails and the sandbox goes on" {
    mkdir small
    local user=()
    ((EUID == 0)) || user=(--map-auto --map-root-user)
    run unshare "${user[@]}" --mount bash -ec 'mount -t tmpfs -o size=1g small small
        cp -a "$HARDTACK_HOME/." small && export HARDTACK_HOME=$PWD/small
        trap "hardtack kill one" EXIT
        hardtack create --name one server >/dev/null
        hardtack exec one -- sh -c "echo kept >/dev/shm/note; sync"
        fallocate -l $(($(df --output=avail -B1 small | tail -1) - 600000)) small/filler
        ! hardtack pause one && hardtack exec one -- cat /dev/shm/note
        rm small/filler
        hardtack pause one && hardtack exec one -- cat /dev/shm/note'
    assert_matches "$output" $'goes on running.*No space left on device\nkept\nkept$'
}

@test "a fork taken in the midst of streams has a clean channel" {
    create server
    background bash -c "yes | hardtack exec $id -- cat >/dev/null"
    local copy
    for _ in $(seq 20); do
        copy=$(hardtack fork "$id")
        assert_equal "$(hardtack exec "$copy" -- echo ok </dev/null)" ok
        hardtack kill "$copy"
    done
}

@test "a machine with memory above 4 GiB is built, trimmed, restored and paused" {
    busybox_template . <<'END'
machine: {memory: 6G}
warm:
  - cd /dev/shm; seq 3000000 >kept; md5sum $PWD/kept >/sum; cp kept freed; rm freed
END
    hardtack build -t large .
    create large
    hardtack pause "$id"
    in_sandbox 'md5sum -c /sum && [ $(free -m | awk "/Mem/ { print \$2 }") -gt 5500 ]'
}
