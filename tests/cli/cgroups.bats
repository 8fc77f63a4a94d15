#!/usr/bin/env bats
# The host's control groups for monitors. Hosts differ, and a sandbox's kernel leaves out the memory
# controller, so a plain QEMU boots the guest kernel and runs tests/support/cgroups.sh.

load ../support/common
load ../support/guests

# 128 MiB, a sixteenth of that, and 512 MiB; two processors; 97 tasks.
LIMITS='hardtack-monitor-[0-9a-f]+ 679477248 200000 100000 97'

setup_file() {
    local kernel
    cd "$BATS_FILE_TMPDIR" || return
    use_kernel
    for kernel in "$HARDTACK_HOME"/cache/boot/*; do
        [[ $(head -c 4 "$kernel") != $'\177ELF' ]] || break
    done
    mkdir -p root/{bin,dev,proc,sys}
    cp /bin/busybox "$(check_program limited)" root/bin/
    install -m 755 "$SOURCE_ROOT/tests/support/cgroups.sh" root/init
    chmod -R a+rX root
    (cd root && find . | busybox cpio -o -H newc -R 0:0) >initramfs
    timeout 300 qemu-system-x86_64 -nodefaults -display none -no-reboot -accel tcg -m 1G \
        -machine microvm,acpi=on,pit=on,pic=on,rtc=on -serial file:console -kernel "$kernel" \
        -initrd initramfs -append 'console=ttyS0 quiet loglevel=1 panic=-1 reboot=t no_timer_check
            tsc_early_khz=2000000 tsc=reliable mitigations=off cryptomgr.notests'
}

result() {
    sed -n "s/^case $1: \(.*\) \r\$/\1/p" "$BATS_FILE_TMPDIR/console"
}

@test "with nothing delegated, it says why and stays where it is" {
    assert_contains "$(result absent)" 'not those of cgroup v2'
    assert_contains "$(result no-controllers)" 'has none of the controllers'
    assert_contains "$(result not-roots)" 'no control group is delegated'
    assert_matches "$(result not-users)" 'no control group is delegated.* 0::/user/terminal$'
}

@test "root, a user and a named group each get all three limits" {
    assert_matches "$(result root)" "^/sys/fs/cgroup/$LIMITS\$"
    assert_matches "$(result user)" "^/sys/fs/cgroup/user/$LIMITS\$"
    assert_equal "$(result named)" 'memory, processor time, tasks, in /sys/fs/cgroup/named'
}

@test "the kernel enforces them" {
    assert_equal "$(result memory)" 'status 137'
    assert_equal "$(result tasks)" 97
}

@test "a monitor does not leave its starter's own limits" {
    assert_equal "$(result stays)" 0::/user/terminal
}

@test "no group is left, even by a supervisor that was killed" {
    assert_equal "$(result tidied) $(result orphaned) $(result swept) $(result finally)" '0 1 0 0'
}
