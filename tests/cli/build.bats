#!/usr/bin/env bats
# `hardtack build`: its command line, its bases, and the steps that only add files.

load ../support/common
load ../support/builds
load ../support/registry

setup_file() {
    use_kernel
}

@test "a build prints its digest alone, and takes the folder's name" {
    busybox_template 'my folder/first' </dev/null
    digest=$(hardtack build --no-snapshot 'my folder/first')
    assert_matches "$digest" '^sha256:[0-9a-f]{64}$'
    assert_clean_bundle first
    run --separate-stderr hardtack build --no-snapshot --json -t a -t b:2 'my folder/first'
    assert_equal "$(jq -c '[.digest, .names, .snapshot, .unchanged]' <<<"$output")" \
        "[\"$digest\",[\"a\",\"b:2\"],false,true]"
    assert_clean_bundle b:2
}

@test "bad options are refused before any step runs" {
    busybox_template . <<<'steps: [{run: echo RAN}]'
    build_fails 2 'auto|kvm|tcg' --accel fast
    build_fails 2 'internet|host' --network lan
    build_fails 2 'ID=FILE' --secret token
    build_fails 1 "the secret 'token'" --secret token=absent
    build_fails 2 'No Good' -t 'No Good'
    assert_lacks "$output" RAN
}

@test "scratch takes files, folders and a user, with no shell to help" {
    cat >hardtack.yaml <<'END'
from: scratch
user: app:staff
workdir: /srv/app
steps:
  - {write: /a/b/note, content: "one\n"}
  - {write: /key, content: "", mode: 400, owner: "7:8"}
  - {mkdir: /data, mode: 1770, owner: app}
END
    build
    assert_equal "$(disk_cat /a/b/note)" one
    assert_equal "$(disk_stat /a/b)" 'directory 0755 0:0'
    assert_equal "$(disk_stat /key)" 'regular 0400 7:8'
    assert_equal "$(disk_stat /data)" 'directory 1770 1000:1000'
    assert_equal "$(disk_stat /srv/app)" 'directory 0755 1000:1000'
    assert_equal "$(disk_cat /etc/passwd)" \
        $'root:x:0:0:root:/root:/bin/sh\napp:x:1000:1000::/home/app:/bin/sh'
    assert_equal "$(disk_cat /etc/group)" $'root:x:0:\nstaff:x:1000:'
}

@test "a new user gets a free id, a shadow line and the skeleton; an old one is left alone" {
    mkdir base
    busybox_template base <<'END'
steps:
  - {write: /etc/skel/.profile, content: hello}
  - {write: /etc/shadow, content: "root:*:::::::", mode: 640, owner: "0:42"}
END
    printf '%s\n' 'from: {template: base}' 'user: new' >hardtack.yaml
    build
    assert_contains "$(disk_cat /etc/passwd)" 'new:x:1001:1001::/home/new:/bin/sh'
    assert_equal "$(disk_cat /etc/shadow)" $'root:*:::::::\nnew:!:::::::'
    assert_equal "$(disk_stat /etc/shadow)" 'regular 0640 0:42'
    assert_equal "$(disk_stat /home/new/.profile)" 'regular 0644 1001:1001'

    printf '%s\n' 'from: {template: base}' 'user: user' >hardtack.yaml
    build
    assert_equal "$(disk_cat /etc/passwd | wc -l)" 3
}

@test "a step that cannot be carried out names its place" {
    busybox_template . <<<'steps: [{write: /etc, content: x}]'
    build_fails 1 'hardtack.yaml:2:9: write /etc: /etc is a folder in the image'
    busybox_template . <<<'steps: [{mkdir: /etc/passwd/x}]'
    build_fails 1 '/etc/passwd is not a folder'
    busybox_template . <<<'steps: [{mkdir: /x, owner: ghost}]'
    build_fails 1 "no user 'ghost'"
}

@test "a compressed base gives the disk that the plain one gives, and a cut one is refused" {
    busybox_template . </dev/null
    build
    plain=$(sha256sum <"$DISK")
    zstd -q busybox.tar
    echo 'from: {tar: busybox.tar.zst}' >hardtack.yaml
    build
    assert_equal "$(sha256sum <"$DISK")" "$plain"
    truncate -s 100000 busybox.tar.zst
    build_fails 1 'from busybox.tar.zst'
}

@test "--locked refuses a base that has changed" {
    busybox_template . </dev/null
    build_fails 1 'hardtack.lock' --locked
    build
    build --locked
    put extra
    tar -rf busybox.tar extra
    build_fails 1 'has changed' --locked
    build
    disk_has /extra
}

@test "an image hands down its variables, user and folder" {
    need umoci
    umoci init --layout layout
    umoci new --image layout:one
    umoci raw add-layer --image layout:one "$(busybox_tar)"
    umoci config --image layout:one --config.env A=image --config.env PATH=/bin \
        --config.user user --config.workingdir /home/user
    cat >hardtack.yaml <<'END'
from: {oci: layout}
env: {PATH: "/opt/bin:$PATH"}
steps: [{run: echo "$A $PATH" > /seen}]
END
    build
    assert_equal "$(disk_cat /seen)" 'image /opt/bin:/bin'
    assert_equal "$(hardtack inspect --json built | jq -c '.settings | [.user, .workdir]')" \
        '["user","/home/user"]'
}

@test "a built bundle is a base, by name or as a saved file, with its settings" {
    busybox_template parent <<'END'
env: {A: parent}
start: sleep 1000
steps: [{run: echo one > /made && chown user /made && ln /made /linked}]
END
    hardtack build --no-snapshot -t mother parent
    hardtack save mother mother.tar
    rm -r parent
    for base in mother ./mother.tar; do
        printf '%s\n' "from: {template: $base}" "steps: [{run: echo \$A > /seen}]" >hardtack.yaml
        build
        assert_equal "$(disk_cat /seen)" parent
        assert_equal "$(disk_stat /made) $(disk_field /made Links)" 'regular 0644 1000:0 2'
        assert_contains "$(hardtack inspect --json built | jq -c .settings.start)" 'sleep 1000'
    done
}

@test "--locked refuses a bundle of the store whose name has moved" {
    echo 'from: scratch' >parent.yaml
    hardtack build --no-snapshot -t moving parent.yaml
    echo 'from: {template: moving}' >hardtack.yaml
    build
    build --locked
    echo 'env: {A: new}' >>parent.yaml
    hardtack build --no-snapshot -t moving parent.yaml
    build_fails 1 'the base has changed' --locked
}

@test "a bundle of a registry is a base, and stays pinned when its tag moves" {
    need docker-registry
    isolate_registry_settings
    start_registry REGISTRY
    publish() {
        printf '%s\n' 'from: scratch' "steps: [{write: /version, content: $1}]" >parent.yaml
        hardtack build --no-snapshot -t parent parent.yaml
        hardtack push parent "$REGISTRY/parent:latest"
    }
    publish one
    mkdir child
    echo "from: {template: $REGISTRY/parent}" >child/hardtack.yaml
    build child
    publish two
    fresh_store
    use_kernel
    build --locked child
    assert_equal "$(disk_cat /version)" one
    hardtack lock --update child
    build --offline child
    assert_equal "$(disk_cat /version)" two
}

@test "with --offline the store is enough" {
    busybox_template . <<<'steps: [{run: ls /sys/class/net > /seen}]'
    build --offline
    assert_equal "$(disk_cat /seen)" lo
}

@test "the author's own kernel takes the place of the default" {
    busybox_template . <<<'machine: {kernel: mine}'
    echo 'not a kernel' >mine
    build_fails 1 kernel
    cp "$(find "$HARDTACK_HOME/cache" -path '*/downloads/*' -size +10M | head -n 1)" mine
    build
    assert_lacks "$(<hardtack.lock)" linux-image
    build --locked
    echo >>mine
    build_fails 1 'the kernel has changed' --locked
}

@test "builds of one template at once all succeed, beside gc" {
    busybox_template . <<<'steps: [{copy: hardtack.yaml, to: /a}, {run: cp /a /b}, {run: rm /a}]'
    pids=()
    for i in 1 2 3 4; do
        hardtack build --no-snapshot -t built >"digest$i" 2>"log$i" 3>&- &
        pids+=($!)
    done
    for _ in 1 2 3; do hardtack gc; done
    for pid in "${pids[@]}"; do wait "$pid" || fail "$(cat log?)"; done
    assert_equal "$(sort -u digest? | wc -l)" 1
    hardtack verify
}
