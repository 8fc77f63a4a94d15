# What only the gVisor engine does. tests/engine/ has what every engine must.
# shellcheck disable=SC2016,SC2154 # commands for the guest's shell; `create` sets $id

load ../support/common
load ../support/sandboxes

setup_file() {
    export HARDTACK_ENGINE=gvisor
    use_server
}

# false_runsc STORE: makes one, and names it in HARDTACK_RUNSC.
false_runsc() {
    local real=$HARDTACK_BUILD/gvisor
    mkdir false
    cc -D_GNU_SOURCE -static -DTARGET="\"$1\"" -DVERSION="\"$(<"$real/version")\"" \
        -DFLAGS="\"$("$real/runsc" flags 2>&1 | grep -o '^  -[a-z0-9-]*' | xargs)\"" \
        -o false/runsc "$SOURCE_ROOT/tests/support/false_runsc.c"
    chmod -R a+rX false
    export HARDTACK_RUNSC=$PWD/false/runsc
}

assert_nothing_worked() {
    assert_status 125
    assert_matches "$output" 'its own files are readable.*end of attempts'
    assert_lacks "$output" worked
}

@test "runsc cannot change the store, or leave its jail" {
    false_runsc "$HARDTACK_HOME"
    run hardtack-run server -- true
    assert_nothing_worked
}

@test "nor can an ordinary user's, though that user owns the store" {
    need_user
    for_user use_server
    false_runsc "$USER_STORE"
    give_to_user false
    run as_user hardtack-run server -- true
    assert_nothing_worked
}

@test "no process of gVisor's is the host's root, or in the host's network" {
    local pid found=0
    create server
    for pid in $(its_processes | tail -n +3); do
        [[ $(<"/proc/$pid/comm") != hardtack-@(net|dns) ]] || continue
        refute grep -qP '^Uid:\t0\t' "/proc/$pid/status"
        grep -qP '^Seccomp:\t2' "/proc/$pid/status"
        [[ $(readlink "/proc/$pid/ns/net") != "$(readlink /proc/self/ns/net)" ]]
        found=$((found + 1))
    done
    ((found > 3))
}

# process_named PATTERN: the first of the sandbox's whose name and arguments match.
process_named() {
    ps -o pid=,comm=,args= -p "$(its_processes | paste -sd,)" | awk -v want="$1" '$0 ~ want { print $1; exit }'
}

@test "the end of any of its processes is a crash that keeps what was synced" {
    local victim all=''
    create server
    for victim in runsc-sandbox runsc-gofer hardtack-sync hardtack-warden; do
        in_sandbox "echo $victim >>/tmp/victims; sync"
        kill -KILL "$(process_named "$victim")"
        wait_until state_is crashed
        hardtack resume "$id"
        all+=" $victim"
        assert_equal " $(in_sandbox 'xargs </tmp/victims')" "$all"
    done
}

@test "a pause outlives the runsc that made it, also one that is replaced while it runs" {
    fresh_store
    use_server
    make_earlier_runsc
    HARDTACK_RUNSC=$PWD/earlier/runsc create -v notes:/notes server
    in_sandbox 'echo kept | tee /notes/note >/dev/shm/note'
    rm -r earlier
    hardtack pause "$id"
    assert_contains "$(cat "$HARDTACK_HOME/sandboxes/$id"/pause-*/version)" earlier1
    hardtack gc --all

    assert_equal "$(hardtack exec "$(hardtack fork "$id")" -- cat /dev/shm/note /notes/note)" $'kept\nkept'
    in_sandbox 'echo again >>/dev/shm/note'
    hardtack pause "$id"
    assert_equal "$(in_sandbox 'xargs </dev/shm/note; wget -qO- localhost:8000')" $'kept again\npage'
    hardtack pause "$id"
    assert_fails 1 'without --memory' hardtack commit --memory "$id" newer
    hardtack resume --cold "$id"
    hardtack pause "$id"
    assert_equal "$(cat "$HARDTACK_HOME/sandboxes/$id"/pause-*/version)" "$(<"$HARDTACK_BUILD/gvisor/version")"
}

@test "what gVisor cannot save is named, and neither that nor half a checkpoint stays in the way" {
    create server
    in_sandbox 'mkfifo /pipe; exec 3<>/pipe; rm /pipe; echo kept >/note; sleep 900 >/dev/null 2>&1 &'
    assert_fails 1 'a FIFO that is open and has been deleted' hardtack pause "$id"
    in_sandbox sync
    kill -KILL "$(process_named hardtack-warden)"
    wait_until state_is crashed
    touch "$HARDTACK_HOME/sandboxes/$id/live-0/saving/pages.img"
    hardtack resume "$id"
    hardtack pause "$id"
    assert_equal "$(in_sandbox 'cat /note')" kept
}

@test "a return to the last pause that fails leaves what a crash had kept" {
    create server
    hardtack pause "$id"
    in_sandbox 'echo later >/note; sync'
    kill -KILL "$(describe .monitor_pid)"
    wait_until state_is crashed
    local changes=$HARDTACK_HOME/sandboxes/$id/pause-1/changes
    chmod u+w "$changes"
    truncate -s 10 "$changes"
    assert_fails 1 'its pause is unharmed' hardtack resume --last-pause "$id"
    hardtack resume "$id"
    assert_equal "$(in_sandbox 'cat /note')" later
}

@test "a damaged checkpoint is refused, and the files stay within reach" {
    create server
    in_sandbox 'echo kept >/note'
    hardtack pause "$id"
    local state=$HARDTACK_HOME/sandboxes/$id/pause-1/state
    chmod u+w "$state"
    truncate -s -2000 "$state"
    assert_fails 1 'resume --cold' hardtack resume "$id"
    truncate -s 5 "$state"
    assert_fails 1 'the checkpoint is damaged' hardtack resume "$id"
    hardtack resume --cold "$id"
    assert_equal "$(in_sandbox 'cat /note')" kept
}

@test "a throwaway sandbox has the same files from its image as a persistent one from its tree" {
    fresh_store
    use_kernel
    busybox_template varied <<'END'
steps:
  - run: |
      mkdir -p /v/many /v/empty && cd /v
      seq 400 | awk '{ name = sprintf("many/%0" ($1 % 250 + 1) "d", $1); print >name; close(name) }'
      echo one >first && ln first many/second && chown 1000:50 first && chmod 4751 first
      echo end | dd of=sparse bs=1 seek=9000000 && : >nothing && seq 5000 >'-early, and é'
      ln -s $(printf %0300d 1) long && chmod 1770 empty
END
    hardtack build -t varied varied
    local show='cd /v; { find . -exec stat -c "%N %F %a %u:%g %Y" {} +
        find . -type f -exec stat -c "%n %s" {} + -exec md5sum {} +; } | sort'
    hardtack run varied -- sh -c "$show" >passing </dev/null
    fsck.erofs "$HARDTACK_HOME"/cache/*/*/image.erofs
    create varied
    in_sandbox "$show" | diff - passing
    (($(wc -l <passing) > 1200))
    run hardtack run varied -- sh -c 'stat -c %h /v/first; mv /v/many /moved; cat /moved/second' </dev/null
    assert_output $'2\none'
}

@test "a write to one of a large file's many names lands on that name" {
    fresh_store
    use_kernel
    busybox_template linked <<'END'
machine: {disk: 64M}
steps: [{run: 'mkdir /n; cd /n; seq 900000 >0; for name in $(seq 11); do ln 0 $name; done'}]
END
    hardtack build -t linked linked
    create linked
    in_sandbox 'cd /n; cat * >/dev/null; echo changed >7'
    hardtack pause "$id"
    hardtack resume --cold "$id"
    assert_equal "$(in_sandbox 'cd /n; grep -l changed *')" 7
}

@test "a disk whose hard links would take too much as copies is left to QEMU" {
    fresh_store
    use_kernel
    busybox_template linked <<'END'
steps: [{run: 'mkdir /n; cd /n; seq 900000 >0; for name in $(seq 400); do ln 0 $name; done'}]
END
    hardtack build --no-snapshot -t linked linked
    assert_fails 125 'a copy for each hard link; use --engine qemu' hardtack run linked -- true
}
