# `machine.kernel: lean`, compiled from Debian's source. That takes some ten minutes of one processor.
# shellcheck disable=SC2016,SC2034 # commands for the guest's shell; `in_sandbox` reads $id

load ../support/common
load ../support/sandboxes

setup_file() {
    use_kernel
    busybox_template "$BATS_FILE_TMPDIR/lean" <<'END'
machine: {kernel: lean, cpus: 2, memory: 128M, disk: 16M}
start: mkdir /www && echo page >/www/index.html && httpd -f -p 8000 -h /www
ready: {port: 8000}
END
    hardtack build -t lean "$BATS_FILE_TMPDIR/lean"
}

@test "a sandbox on it runs, serves, has a network card, and is paused and forked" {
    create --name on-lean lean
    assert_matches "$(in_sandbox 'uname -r; nproc; wget -qO- localhost:8000')" $'^6\\.12\\.[0-9]+-lean\n2\npage$'
    assert_contains "$(in_sandbox 'ip address')" eth0
    in_sandbox 'echo memory >/dev/shm/note; echo disk >/note'
    hardtack pause on-lean
    id=$(hardtack fork on-lean)
    assert_equal "$(in_sandbox 'sleep 0.1; cat /dev/shm/note /note')" $'memory\ndisk'
}

@test "it is compiled once, pinned with its compiler, and runs steps too" {
    busybox_template . <<'END'
machine: {kernel: lean, memory: 128M}
steps: [{run: uname -r >/built-on}]
END
    run hardtack build --steps-in guest -t second
    assert_success
    assert_lacks "$output" 'compile the lean kernel'
    assert_lacks "$output" 'which pages are free'
    jq -e '[.entries[].kind] | contains(["kernel", "tools-for-kernel"])' hardtack.lock
    assert_contains "$(hardtack run second -- cat /built-on)" -lean
}
