#!/usr/bin/env bats
# When steps are run again, and that the same inputs give the same disk.

load ../support/common
load ../support/builds

setup_file() {
    use_kernel
}

@test "the cache is missed for what a step can see, and for nothing else" {
    # shellcheck disable=SC2016
    put first/s.sh 'echo $V-a > /out'
    busybox_template first <<'END'
args: {V: one}
steps:
  - {copy: s.sh, to: /script/}
  - run: sh /script/s.sh
END
    copy='copy s.sh to /script' script='run sh /script/s.sh'
    build first
    assert_missed "$script" 'the step is new'

    build first --arg V=two
    assert_cached "$copy"
    assert_missed "$script" 'variable V changed'
    assert_equal "$(disk_cat /out)" two-a

    touch -r first/s.sh stamp
    printf b | dd of=first/s.sh bs=1 seek=8 conv=notrunc status=none
    touch -r stamp first/s.sh
    build first --arg V=two
    assert_missed "$copy" 's.sh changed'
    assert_missed "$script" 'the layers below it changed'
    assert_equal "$(disk_cat /out)" two-b

    chmod +x first/s.sh
    build first
    assert_missed "$copy" 's.sh changed'

    put extra
    tar -rf first/busybox.tar extra
    build first
    assert_missed "$copy" 'the layers below it changed'

    touch first/s.sh
    mv first second
    build second
    assert_cached "$copy"
    assert_cached "$script"
    assert_output_contains 'is up to date'
}

@test "the log names the part of a step that changed" {
    busybox_template . <<<'steps: [{run: "true"}]'
    build
    busybox_template . <<<'steps: [{run: "true", user: user}]'
    build
    # shellcheck disable=SC2016
    assert_missed 'run true' 'its `user` is new'
    rm -r "$HARDTACK_HOME/cache/layers"
    build
    assert_missed 'run true' 'its last result is not in the store'
}

@test "--no-cache runs steps again, and later builds use the new result" {
    busybox_template . <<<'steps: [{run: cat /proc/sys/kernel/random/uuid > /a}, {run: cp /a /b}]'
    first=$(portable_digest)
    assert_equal "$(portable_digest)" "$first"
    build --no-cache
    assert_missed 'run cp /a /b' '--no-cache was given'
    assert_equal "$(disk_cat /b)" "$(disk_cat /a)"
    second=$(portable_digest)
    refute test "$second" = "$first"
    assert_equal "$(portable_digest)" "$second"
}

@test "a step that comes out the same spoils nothing above it" {
    busybox_template . <<<'steps: [{run: echo a > /a}, {run: cp /a /b}]'
    build
    busybox_template . <<<'steps: [{run: printf "a\n" > /a}, {run: cp /a /b}]'
    build
    assert_cached 'run cp /a /b'
}

@test "a failed step is not remembered, and those before it are" {
    busybox_template . <<<'steps: [{run: touch /early}, {run: touch /late; false}]'
    build_fails 1 'exit status 1'
    build_fails 1 'exit status 1'
    assert_cached 'run touch /early'
}

@test "--offline takes what steps made with a network, and not the other way round" {
    busybox_template . <<<'steps: [{run: touch /online}]'
    build --network host
    build --offline
    assert_cached 'run touch /online'

    busybox_template . <<<'steps: [{run: ls /sys/class/net > /seen}]'
    build --offline
    build --offline
    assert_cached 'run ls /sys/class/net > /seen'
    build
    assert_missed 'run ls /sys/class/net > /seen' '--offline is gone'
    refute test "$(disk_cat /seen)" = lo
}

@test "another user, path, umask, locale and time zone give the same disk" {
    need_user
    make_template() {
        put "$1/app/é.txt" text
        put "$1/app/bin/tool" tool
        chmod +x "$1/app/bin/tool"
        busybox_template "$1" <<'END'
user: app
workdir: /work
steps:
  - {copy: app, to: /app, owner: app}
  - run: cp -a /app /copy && ln /copy/bin/tool /copy/again && rm -r /var && mkfifo /pipe
  - {run: "id > ~/id; umask > ~/umask; hostname > ~/host; touch ~/Z ~/a", user: app}
  - run: chmod u+s /bin/busybox && chmod 640 /odd/null && touch /odd/far/new
END
        add_odd_files "$1"
    }
    make_template one
    first=$(LC_ALL=C portable_digest one)

    for_user use_kernel
    (umask 077 && make_template "$USER_HOME/other place")
    cp one/busybox.tar one/hardtack.lock "$USER_HOME/other place/"
    give_to_user "$USER_HOME"
    second=$(umask 077 && as_user env LC_ALL=C.UTF-8 TZ=Asia/Tokyo \
        hardtack build --no-snapshot --locked --json -t two "$USER_HOME/other place")
    assert_equal "$(jq -r .portable <<<"$second")" "$first"
}

@test "a build with nothing changed does not boot, and one with a new setting runs no step" {
    busybox_template . <<<'steps: [{run: touch /made}]'
    first=$(hardtack build -t built)
    run --separate-stderr hardtack build -t built
    assert_output "$first"
    # shellcheck disable=SC2154 # bats sets stderr
    assert_lacks "$stderr" boot
    hardtack keygen -o mine
    first=$(hardtack sign --key mine.key built)
    assert_equal "$(hardtack build -t built)" "$first"
    assert_equal "$(hardtack build --no-snapshot --json | jq .snapshot)" false

    echo 'tests: [{run: test -e /absent}]' >>hardtack.yaml
    run hardtack build -t built
    assert_status 1
    assert_cached 'run touch /made'
    assert_equal "$(hardtack inspect --json built | jq -r .digest)" "$first"
}

@test "an edit among thousands of copied files misses the cache" {
    mkdir many
    (cd many && seq 6000 | xargs touch)
    busybox_template . <<<'steps: [{copy: many, to: /many}]'
    build
    put many/3000 edited
    build
    assert_missed 'copy many to /many' 'one of its many files changed'
    assert_equal "$(disk_cat /many/3000)" edited
}
