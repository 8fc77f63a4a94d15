#!/usr/bin/env bats
# Extreme disks, judged by the guest's own kernel.

load ../support/common

setup_file() {
    use_kernel
}

# Adds mtree's lines from standard input to the template's root, with no such files on the host.
add_to_root() {
    printf x >one-byte
    { echo $'#mtree\n/set uid=0 gid=0 mode=755 time=1700000000' && cat; } >list
    LC_ALL=C.UTF-8 bsdtar -cf more.tar --format=gnutar @list && tar -Af busybox.tar more.tar
}

@test "huge folders can be listed, searched and changed" {
    busybox_template . </dev/null
    {
        seq -f './folders/%g type=dir' 66000
        seq -f './files/a-longer-name-%g-\303\251 type=file' 100000
    } | add_to_root
    hardtack build -t huge
    assert_clean_bundle huge
    run hardtack run huge -- sh -ec '
        ls folders | wc -l; mkdir folders/one-more; rmdir folders/66000; ls -d folders/one-more
        seq 1 37 100000 | sed "s|.*|files/a-longer-name-&-é|" | xargs rm
        seq 3000 | sed "s|^|files/|" | xargs touch; ls files | wc -l
        dmesg | grep -c "EXT4-fs \(error\|warning\)" || true'
    assert_output $'66000\nfolders/one-more\n100297\n0'
}

@test "200,000 small files leave an ordinary user the free space and inodes asked for" {
    busybox_template . <<<$'user: user\nmachine: {disk: 512M}'
    seq -f './small/%g type=file contents=one-byte' 200000 | add_to_root
    hardtack build -t small
    assert_clean_bundle small
    # shellcheck disable=SC2016 # the guest expands it
    run hardtack run small -- sh -ec 'cd; cat /small/200000; echo
        test $(stat -f -c %a .) -ge 131072; seq 30000 | xargs touch; ls | wc -l'
    assert_output $'x\n30000'
}

@test "all of the free space can be filled without harm to the image's files" {
    busybox_template . <<<$'user: user\nmachine: {disk: 160M}'
    mkdir -p more/small more/large
    seq 5000 | split -l 1 -a 4 - more/small/
    truncate -s 5G more/large/sparse
    printf Y | dd of=more/large/sparse bs=1 seek=4G conv=notrunc
    tar -rf busybox.tar --owner=0 --group=0 --sparse -C more small large
    hardtack build -t fill
    # shellcheck disable=SC2016 # the guest expands it
    run hardtack run -u root fill -- sh -c '
        dd if=/dev/zero of=/fill bs=1M 2>/dev/null; sync; echo 3 >/proc/sys/vm/drop_caches
        test $(stat -c %s /fill) -ge $((160 << 20)) && echo enough; cat /small/* | md5sum
        dd if=/large/sparse bs=1 skip=4294967296 count=1 2>/dev/null; stat -c " %s" /large/sparse
        dmesg | grep -c "EXT4-fs \(error\|warning\)"'
    assert_output "enough"$'\n'"$(seq 5000 | md5sum)"$'\nY 5368709120\n0'
}
