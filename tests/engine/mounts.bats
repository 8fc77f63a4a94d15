#!/usr/bin/env bats
# -v: the host's folders and files, and named volumes.
# shellcheck disable=SC2016,SC2154 # commands for the guest's shell; `create` sets $id

load ../support/common
load ../support/sandboxes

setup_file() {
    use_busybox
}

setup() {
    enter_test_folder
    umask 022
    mkdir shared
}

@test "a mount is live both ways, with no boot" {
    mkdir shared/sub && echo one >shared/sub/a && echo setting >$'fi:le%41\xff'
    head -c 1500001 /dev/urandom >shared/large
    create -v ./shared:/work -v $'./fi:le%41\xff:/etc/new/file' -w /work busybox
    assert_equal "$(in_sandbox 'cat sub/a /etc/new/file; ls')" $'one\nsetting\nlarge\nsub'
    echo two >new && mv new shared/sub/a && mkdir shared/more && echo SETTING >fi:le*
    assert_equal "$(in_sandbox 'cat sub/a /etc/new/file; ls')" $'two\nSETTING\nlarge\nmore\nsub'
    rm -r shared/sub && echo file >shared/sub && rmdir shared/more
    assert_equal "$(in_sandbox 'test ! -e more && cat sub')" file

    in_sandbox 'set -e; cp large copy; rm large; mkdir -p d/e; echo a >d/e/f; ln d/e/f hard; ln -s d/e soft
        exec 3>>d/e/f; mv d D; echo b >&3; chmod 640 hard; touch -d "2001-02-03 04:05:06" hard
        truncate -s 2 sub; echo more >>/etc/new/file; cp /bin/busybox true; ./true
        mkfifo pipe; echo through >pipe & read -r line <pipe; rm pipe; df . >/dev/null'
    assert_equal "$(cd shared && echo *)" 'D copy hard soft sub true'
    assert_equal "$(cat shared/D/e/f shared/sub fi:le*)" $'a\nb\nfiSETTING\nmore'
    assert_equal "$(TZ=UTC stat -c '%a %h %y' shared/hard)" '640 2 2001-02-03 04:05:06.000000000 +0000'
    assert_equal "$(readlink shared/soft)" d/e
    assert_equal "$(in_sandbox 'md5sum <copy')" "$(md5sum <shared/copy)"
    shared/true
    in_sandbox '[ hard -ef D/e/f ] && rm D/e/f && ln hard D/e/f && rm hard && cat D/e/f >/dev/null'

    echo copied | hardtack cp - "$id:/work/by-cp"
    assert_equal "$(cat shared/by-cp) $(hardtack cp "$id:/work/sub" -)" 'copied fi'
    assert_equal "$(describe '.mounts[0] | "\(.source) \(.target) \(.read_only)"')" "$PWD/shared /work false"
}

@test "the guest reaches nothing else, and leaves no setuid file or device" {
    mkdir -p shared/{moved,part} outside fixed && echo secret >outside/secret && echo kept >fixed/file
    ln -s ../outside shared/relative && ln -s "$PWD/outside" shared/absolute
    cp /bin/busybox shared/armed && chmod 4755 shared/armed
    create -v ./shared:/work -v ./fixed:/fixed:ro -v ./shared/part:/work/part:ro -w /work busybox
    hardtack exec -d "$id" -- sh -c 'cd moved; touch here; until [ -e /go ]; do sleep 0.05; done
        { cat secret; echo x >new; ls; } >/seen 2>/dev/null; touch /done' >/dev/null
    wait_until test -e shared/moved/here
    mv shared/moved outside/ && cp outside/secret outside/moved/
    run in_sandbox 'touch /go; until [ -e /done ]; do sleep 0.05; done; cat /seen
        cat relative/secret absolute/secret ../outside/secret 2>/dev/null
        touch plain; chmod 6755 plain; mknod null c 1 3; ln armed second; echo >>armed
        mount -o remount,bind,rw /fixed; echo changed >/fixed/file; rm /fixed/file; chmod 0 /fixed/file
        ln /fixed/file linked; umount part; touch part/second; mv part second; true'
    refute grep -qx secret <<<"$output"
    assert_equal "$(find shared -perm /6000 -o -type c -o -name second -o -name linked)" ''
    assert_equal "$(stat -c %a shared/plain fixed/file) $(cat fixed/file)" $'755\n644 kept'
    assert_equal "$(echo outside/moved/*)" 'outside/moved/here outside/moved/secret'
    refute grep -q '^Seccomp:.0' "/proc/$(pgrep -P "$(describe .supervisor_pid)" -x hardtack-mounts)/status"
}

@test "appends from both sides are all kept" {
    create -v ./shared:/work busybox
    hardtack exec -d "$id" -- sh -c 'exec 3>>/work/log; echo a >&3
        until [ -e /go ]; do sleep 0.05; done; echo b >&3; touch /work/done' >/dev/null
    wait_until test -s shared/log
    echo host >>shared/log
    in_sandbox 'touch /go'
    wait_until test -e shared/done
    assert_equal "$(xargs <shared/log), $(in_sandbox 'xargs </work/log')" 'a host b, a host b'
}

@test "a read-only part stays so, if the host replaces it or the guest moves what is above it" {
    mkdir -p shared/above/part && echo old >shared/config
    create -v ./shared:/work -v ./shared/above/part:/work/above/part:ro -v ./shared/config:/work/config:ro \
        -w /work busybox
    echo new >new && mv new shared/config
    run in_sandbox 'ls -l; umount config above/part; echo changed >config; chmod 0 config; ln config twin
        echo x >other; mv other config; rm -f config; mv above aside; mkdir -p above/part; touch above/part/x; true'
    assert_equal "$(cd shared && find . | sort | xargs)" '. ./above ./above/part ./config ./other'
    assert_equal "$(stat -c %a shared/config) $(cat shared/config)" '644 new'
}

@test "a mount hides the store that it holds" {
    run hardtack run -v "${HARDTACK_HOME%/*}:/all" busybox -- sh -c 'ls -A /all/store; ! touch /all/store/x 2>/dev/null'
    assert_success
    assert_output ''
}

# check_owners CALLER [WRAPPER]
check_owners() {
    run "${@:2}" hardtack-run -v "$PWD/shared:/work" -u user -w /work busybox -- \
        sh -c 'mkdir d && echo x >d/f && chmod 444 d/f && stat -c %U:%G . old d/f'
    assert_output $'user:user\nuser:user\nuser:user'
    run "${@:2}" hardtack-run -v "$PWD/shared:/work" -w /work busybox -- sh -c 'echo y >>d/f
        mkdir third; chown user:staff third; su user -c "touch third/f"; stat -c %U:%G d/f third third/f'
    assert_output $'root:root\nuser:staff\nuser:user'
    assert_equal "$(find shared ! -user "$1")" ''
}

@test "files are the guest's user's inside, and the caller's outside" {
    touch shared/old
    check_owners "$(id -un)"
    need_user
    for_user use_busybox
    cd "$USER_HOME" && mkdir shared && touch shared/old && give_to_user shared
    check_owners "$(as_user id -un)" as_user
}

@test "mounts last through a pause and a fork, whatever happens in the folder" {
    mkdir shared/{gone,early,swapped} && echo old | tee shared/{kept,replaced,removed,lost,typed,early-new} >file
    cp /bin/busybox shared/sleep
    create -v ./shared:/work -v ./file:/file -w /work busybox
    hardtack exec -d "$id" -- sh -c 'for folder in gone early; do (cd $folder && exec /work/sleep 600) 5<removed & done
        (cd swapped && exec sleep 600) 7<typed & echo $! >/holder
        echo own >temporary; ln kept twin
        exec 3>>twin 4>>replaced 5<removed 6<lost 7<early-new 8<temporary; rm temporary
        touch ready; until [ -e /go ]; do sleep 0.05; done
        echo more >&3; echo more >&4; for fd in 5 6 7 8; do cat <&$fd; done >/seen 2>&1; touch /done' >/dev/null
    hardtack exec -d "$id" -- sh -c 'i=0; until [ -e /go ]; do i=$((i + 1)); echo $i >>count; sleep 0.01; done
        touch /counted' >/dev/null
    wait_until test -e shared/ready -a -s shared/count
    wait_until in_sandbox '[ $(ps -o args | grep -c "sleep 60[0]$") = 3 ]'
    rm -r shared/{lost,early} && echo new >new && mv new shared/early-new
    assert_equal "$(in_sandbox 'test ! -e lost && test ! -e early && cat early-new')" new
    hardtack pause "$id"

    rm -r shared/{gone,removed,typed,swapped,sleep,replaced} file
    mkdir shared/typed && echo new | tee shared/{replaced,swapped} >file
    hardtack resume "$id"
    assert_equal "$(in_sandbox 'cat /file swapped; ls -d typed/')" $'new\nnew\ntyped/'
    in_sandbox 'touch /go; until [ -e /done -a -e /counted ]; do sleep 0.05; done'
    assert_equal "$(cat shared/{kept,replaced})" $'old\nmore\nnew'
    assert_matches "$(in_sandbox 'xargs </seen')" '^cat: .*Stale file handle old old own$'
    seq "$(tail -1 shared/count)" | cmp - shared/count

    if [[ $(describe .engine) == gvisor ]]; then
        run -1 hardtack pause "$id"
        assert_matches "$output" 'goes on running: gVisor cannot save `(typed|swapped)`'
    fi
    in_sandbox 'kill $(cat /holder)'
    hardtack exec "$(hardtack fork "$id")" -- sh -c 'echo forked >from-copy'
    assert_equal "$(in_sandbox 'cat from-copy')" forked

    hardtack pause "$id"
    mv shared elsewhere && ln -s elsewhere shared
    run hardtack resume "$id"
    assert_output_contains 'now leads through a link'
    rm shared && mkdir shared && echo fresh >shared/only
    assert_equal "$(in_sandbox 'cat *')" fresh
}

@test "open files are the same ones after any number of pauses, or the pause is refused" {
    echo old >shared/held
    create -v ./shared:/work -w /work busybox
    hardtack exec -d "$id" -- sh -c 'echo own >temporary; exec 3<held 4<temporary; rm temporary; echo $$ >ready
        until [ -e /go ]; do sleep 0.05; done; for fd in 3 4; do cat <&$fd; done >seen 2>&1; touch done' >/dev/null
    wait_until test -s shared/ready
    hardtack pause "$id" && hardtack resume "$id"
    echo new >new && mv new shared/held
    in_sandbox 'stat -L /proc/$(cat ready)/fd/4 >/dev/null'
    hardtack pause "$id"
    in_sandbox 'touch /go'
    wait_until test -e shared/done
    assert_equal "$(xargs <shared/seen)" 'old own'

    hardtack exec -d "$id" -- sh -c 'truncate -s 33M large; exec 3<large; rm large; echo $$ >holder; exec sleep 600' >/dev/null
    wait_until test -s shared/holder
    [[ $(describe .engine) == gvisor ]] || assert_fails 1 'hold over 32' hardtack pause "$id"
    [[ $(describe .engine) != gvisor ]] || hardtack pause "$id"
    assert_equal "$(in_sandbox 'stat -L -c %s /proc/$(cat holder)/fd/3')" $((33 << 20))
}

@test "commit leaves the mounts out" {
    echo private-words >shared/file
    create -v ./shared:/work busybox
    in_sandbox 'cat /work/file >/dev/null; echo own >/own'
    hardtack commit --no-snapshot "$id" files
    hardtack export files --rootfs disk.ext4
    refute grep -q private-words disk.ext4
    hardtack commit --memory "$id" whole
    assert_equal "$(hardtack run whole -- sh -c 'cat /own; ls -A /work')" own
    assert_equal "$(hardtack run -v ./shared:/other whole -- cat /other/file)" private-words

    hardtack pause "$id"
    hardtack commit --no-snapshot "$id" paused
    assert_equal "$(hardtack run paused -- sh -c 'cat /own; ls -A /work' 2>/dev/null)" own

    hardtack exec -d -w /work "$id" -- sleep 600 >/dev/null
    run hardtack commit --memory "$id" busy
    assert_output_contains 'a process is using the mount at /work'
}

@test "a volume outlives its sandboxes, and cannot be removed from under one" {
    hardtack run -v cache:/work/cache -v ./shared:/work busybox -- sh -c 'echo kept >/work/cache/file'
    assert_equal "$(ls -A shared/cache) $(hardtack volume ls -q)" ' cache'
    create -v cache:/data:ro busybox
    assert_equal "$(in_sandbox 'cat /data/file')" kept
    hardtack pause "$id"
    assert_equal "$(hardtack volume ls --json | jq -r '.[0].sandboxes[0]')" "$id"
    run hardtack volume rm cache
    assert_output_contains "in use by the sandbox $id"
    hardtack kill "$id"
    hardtack volume rm cache
    assert_equal "$(hardtack volume ls -q)" ''

    need_user
    for_user use_busybox
    as_user hardtack run -v closed:/data busybox -- chmod 0 /data
    as_user hardtack volume rm closed
}

@test "a bad mount is refused with its cause" {
    mkfifo pipe
    local option cause
    while read -r option cause; do
        run -125 hardtack run -v "$option" busybox -- true
        assert_output_contains "$cause"
    done <<END
./shared is not HOST:GUEST
./shared:work does not start with /
./shared:/work:z ro or rw
./missing:/work cannot find ./missing
./pipe:/work neither a folder nor
./shared:/proc/.. the sandbox's own
shared:/work write ./shared
$HARDTACK_HOME/tags:/work in hardtack's store
./shared:/etc/passwd has a file there
END
}

@test "--copy-out brings results back, also of a command that failed" {
    hardtack run --copy-out /out:results --copy-out /out/a:single busybox -- sh -c 'mkdir /out; echo a >/out/a'
    assert_equal "$(cat results/a single)" $'a\na'
    run -3 hardtack run --copy-out /missing:x --copy-out /log:log busybox -- sh -c 'echo why >/log; exit 3'
    assert_output_contains '--copy-out /missing:x'
    assert_equal "$(cat log)" why
    run -125 hardtack run --copy-out /missing:x busybox -- true
    run -125 hardtack run --copy-out /etc:no/such/place busybox -- echo ran
    refute grep -qx ran <<<"$output"
}
