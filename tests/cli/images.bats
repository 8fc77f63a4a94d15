#!/usr/bin/env bats
# export, inspect and diff, and archives as a build meets them.

load ../support/common

build_variant() {
    busybox_template "$BATS_FILE_TMPDIR/$1" &&
        hardtack build --no-snapshot -t "$1" "$BATS_FILE_TMPDIR/$1"
}

dpkg_status() {
    printf 'Package: %s\\nStatus: install ok installed\\nVersion: %s\\nInstalled-Size: %s\\n\\n' "$@"
}

setup_file() {
    use_kernel
    build_variant old <<END
env: {MODE: old, TITLE: "a\\e[2Jb"}
network: {allow: [example.org]}
steps:
  - {write: /var/lib/dpkg/status, content: "$(dpkg_status small 1 4 large 1 2048 gone 1 8)"}
  - {write: /app/edited, content: one}
  - {write: /app/removed, content: x}
  - {write: /app/mode, content: x}
  - run: mkdir /data; yes | head -c 5000000 >/data/big; truncate -s 100G /sparse
END
    build_variant new <<END
env: {MODE: new, TITLE: "a\\e[2Jb"}
network: {allow: [example.org]}
steps:
  - {write: /var/lib/dpkg/status, content: "$(dpkg_status small 2 4 large 1 2048 fresh 1 8)"}
  - {write: /app/edited, content: two}
  - {write: /app/added, content: xyz}
  - {write: /app/mode, content: x, mode: 0600}
  - run: mkdir /data; yes | head -c 5000000 >/data/big; truncate -s 100G /sparse
END
}

@test "export writes a sparse, clean disk, and replaces an older file" {
    echo older >"my disk"
    hardtack export old --rootfs "my disk"
    assert_clean_image "my disk"
    assert_equal "$(debugfs -R 'cat /app/edited' "my disk" 2>/dev/null)" one
    (($(stat -c %s "my disk") > 2 * 2 ** 30 && $(du -k "my disk" | cut -f1) < 20000))
    assert_equal "$(ls -A)" "my disk"
}

@test "export to a pipe gives the same bytes" {
    echo $'from: scratch\nmachine: {disk: 16M}' >hardtack.yaml
    hardtack build --no-snapshot -t empty
    hardtack export empty --rootfs disk
    assert_clean_image disk
    hardtack export empty --rootfs - | cmp - disk
}

@test "an export that fails leaves the older file alone" {
    echo older >disk
    assert_fails 1 "absent" hardtack export absent --rootfs disk
    assert_fails 1 "File too large" \
        bash -c "trap '' XFSZ; ulimit -f 50000; exec hardtack export old --rootfs disk"
    assert_equal "$(ls -A):$(<disk)" disk:older
    assert_fails 1 "cannot write no/such/disk" hardtack export old --rootfs no/such/disk
    assert_fails 2 "--rootfs FILE or --sbom FILE" hardtack export old
}

@test "export writes a bill of materials" {
    hardtack export old --sbom sbom.json
    assert_equal "$(jq -r .bomFormat sbom.json)" CycloneDX
    assert_equal "$(jq -r '.components[] | select(.name == "large") | .version' sbom.json)" 1
}

@test "inspect shows settings and what takes the space, and no control character" {
    run hardtack inspect old
    assert_success
    assert_matches "$output" 'network +example.org'
    assert_matches "$output" '4.8 MiB +/data/big'
    assert_matches "$output" '2(\.0)? MiB +large 1 \(deb\)'
    assert_output_contains 'TITLE=a\x1b[2Jb'
    assert_output_contains "No snapshot"
    assert_fails 1 absent hardtack inspect absent
}

@test "inspect --json gives digests and sizes, in which holes do not count" {
    hardtack inspect --json old >old.json
    jq -e '.version == 1 and .settings.env.MODE == "old" and .snapshots == [] and .signed_by == []
        and .files.size < 10e6 and .disk.stored_size < 3e6 and .disk.data_size > 5e6
        and any(.files.largest[]; . == {path: "/data/big", size: 5000000})' old.json
    hardtack inspect "$(jq -r .digest old.json)" --json | cmp - old.json
    hardtack inspect --json new | jq -e --slurpfile old old.json \
        '.disk.digest != $old[0].disk.digest and .kernel == $old[0].kernel'
}

@test "diff shows settings, packages and files" {
    run hardtack diff old new
    assert_success
    assert_output_contains 'env.MODE: "old" -> "new"'
    assert_output_contains $'+ fresh (deb) 1\n  - gone (deb) 1\n  ~ small (deb) 1 -> 2\n'
    assert_output_contains '~ /app/mode  (mode)'
    run jq -r '.files[] | "\(.change) \(.path) \(.what | join(",")) \(.size_after)"' \
        <(hardtack diff --json old new)
    assert_equal "$(head -4 <<<"$output")" "added /app/added  3
changed /app/edited content 3
changed /app/mode mode 1
removed /app/removed  null"
    assert_equal "${#lines[@]}" 5
}

@test "diff of a bundle with itself finds nothing" {
    run hardtack diff old old
    assert_success
    assert_output "The settings, packages and files are the same."
}

@test "an ordinary user inspects, compares and exports" {
    need_user
    for_user cp -a "$HARDTACK_HOME" "$USER_STORE"
    assert_equal "$(as_user hardtack inspect old)" "$(hardtack inspect old)"
    assert_equal "$(as_user hardtack diff old new)" "$(hardtack diff old new)"
    as_user hardtack export old --rootfs "$USER_HOME/disk"
    assert_clean_image "$USER_HOME/disk"
}

@test "a truncated archive or a bomb fails the build, and the store stays as it was" {
    local before archive
    before=$(hardtack ls --json | jq .bundles)
    head -c 100000 "$(busybox_tar)" >cut.tar
    gzip -1 <"$(busybox_tar)" | head -c 100000 >cut.tar.gz
    head -c 1024 "$(busybox_tar)" | gzip >cut-between-entries.tar.gz
    for archive in cut*; do
        echo "from: {tar: $archive}" >hardtack.yaml
        assert_fails 1 truncated hardtack build --no-snapshot -t bad
    done

    head -c 32M /dev/zero | zstd -q >zeros
    for _ in {1..100}; do cat zeros; done >bomb.tar.zst
    echo "from: {tar: bomb.tar.zst}" >hardtack.yaml
    assert_fails 1 "decompression bomb" hardtack build --no-snapshot -t bad
    assert_equal "$(hardtack ls --json | jq .bundles)" "$before"
    hardtack verify
}
