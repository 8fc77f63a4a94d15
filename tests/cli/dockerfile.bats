#!/usr/bin/env bats
# Dockerfiles, built by hardtack and by buildah.
# shellcheck disable=SC2016 # the dollars are the Dockerfiles'

load ../support/common

setup_file() {
    use_kernel
}

make_context() {
    umask 022
    mkdir -p context/{flat,dir/sub,dir/empty,x/tmp,out} pack/inner
    cp "$(busybox_tar)" context/
    local name
    for name in a b flat/.h dir/.hidden dir/sub/{m,long}.c one.txt two.txt 'with space' x/tmp/f \
        a.log x/b.log out/keep out/drop ../pack/inner/file; do
        echo "$name" >"context/$name"
    done
    chmod 755 context/b
    ln -s a context/link
    ln -s ../a context/dir/inner-link
    tar -czf context/pack.tar.gz --owner=3 --group=4 --numeric-owner -C pack inner
    printf '%s\n' '**/tmp/' '*.log' out '!out/keep' >context/.dockerignore
}

# use_dockerfile NAME: with a last step that lists /o, entry by entry.
use_dockerfile() {
    cat "$SOURCE_ROOT/tests/data/dockerfiles/$1.dockerfile" - >context/Dockerfile <<'EOF'
RUN find /o -mindepth 1 | sort | while read -r path; do stat -c '%N %F %a %u:%g' "$path"; \
    [ -L "$path" ] || [ -d "$path" ] || { [ -n "$(find "$path" -size +1)" ] && md5sum <"$path"; } || \
    od -An -c -w200 "$path" | tr -d ' '; done >/listing
EOF
}

peer() {
    TMPDIR=$BATS_TEST_TMPDIR BUILDAH_ISOLATION=chroot buildah --root "$BATS_TEST_TMPDIR/peer" \
        --runroot "$BATS_TEST_TMPDIR/peer-run" --storage-driver vfs "$@"
}

# build_with_peer [OPTION...]: leaves its listing in `expected`.
build_with_peer() {
    need buildah
    defer peer rmi --all --force
    peer build --quiet --format docker --pull-never --tag peer "$@" context
    peer run "$(peer from --pull-never peer)" cat /listing >expected
    [[ -s expected ]]
}

# built_file PATH: of the bundle `context`.
built_file() {
    [[ -e disk.ext4 ]] || { hardtack export context --rootfs disk.ext4 && assert_clean_image disk.ext4; }
    debugfs -R "cat $1" disk.ext4 2>/dev/null
}

@test "COPY and ADD give what buildah gives" {
    make_context
    use_dockerfile copy
    build_with_peer
    hardtack build --no-snapshot context
    diff -u expected <(built_file /listing)
}

@test "words, variables, users and settings are what buildah makes of them" {
    make_context
    use_dockerfile words
    build_with_peer --build-arg 'GIVEN=a b'
    hardtack build --no-snapshot --arg 'GIVEN=a b' context
    diff -u expected <(built_file /listing)
    diff -u <(peer inspect --type image peer | jq -S '.Docker.config | {env: .Env | sort,
        user: .User, workdir: .WorkingDir, start: (.Entrypoint + .Cmd), ports: .ExposedPorts | keys,
        labels: .Labels | del(.["io.buildah.version"])}') \
        <(hardtack inspect --json context | jq -S '.settings | {env: [.env | to_entries[] |
        "\(.key)=\(.value)"] | sort, user, workdir, start, ports: .ports | sort, labels}')
}

@test "heredocs, mounts and replaced images work" {
    mkdir context
    cp "$(busybox_tar)" context/
    echo -n hush >token
    echo 'from: {dockerfile: Dockerfile, target: wanted, images: {"tiny:1": {tar: busybox.tar}}}' \
        >context/hardtack.yaml
    cat >context/Dockerfile <<'END'
FROM tiny:1 AS wanted
ARG WHO=world
COPY --chmod=755 <<EOF /greet
echo "hello $WHO \$1"
EOF
RUN <<EOF
# a comment, and then an empty line

sh /greet one >/out
EOF
RUN cat <<A >>/out && cat <<'B' >>/out
$WHO
A
$WHO
B
RUN <<EOF
#!/bin/awk -f
BEGIN { print 6 * 7 >>"/out" }
EOF
RUN --mount=type=cache,target=/var/cache/tool touch /var/cache/tool/file
RUN test ! -e /var/cache/tool/file
COPY --from=tiny:1 /etc/group /copied
RUN --mount=type=secret,id=token --network=none wc -c </run/secrets/token >>/out && head -1 /copied >>/out

FROM unreachable.invalid/never
END
    hardtack build --no-snapshot --secret token=token context
    assert_equal "$(built_file /out)" $'hello world one\nworld\n$WHO\n42\n4\nroot:x:0:'
}

@test "a line that fails is named" {
    mkdir context
    cp "$(busybox_tar)" context/
    printf '%s\n' 'FROM scratch' 'ADD busybox.tar /' 'COPY absent /o/' >context/Dockerfile
    assert_fails 1 'context/Dockerfile:3:1' hardtack build --no-snapshot context
    assert_output_contains absent
    printf '%s\n' 'FROM scratch' 'ADD busybox.tar /' '' 'RUN exit 7' >context/Dockerfile
    assert_fails 1 'context/Dockerfile:4:1' hardtack build --no-snapshot context
    printf '%s\n' 'FROM scratch' 'COPY --bogus a /o/' >context/Dockerfile
    assert_fails 2 'context/Dockerfile:2:1: COPY --bogus' hardtack build --no-snapshot context
}
