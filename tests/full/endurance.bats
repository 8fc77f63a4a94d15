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
