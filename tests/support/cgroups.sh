#!/bin/busybox sh
# shellcheck shell=sh disable=SC2016
# Process 1 of the machine of tests/cli/cgroups.bats. It prints a line for each case.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs devtmpfs /dev
mkdir /etc
echo 'user:x:1000:1000::/:/bin/sh' >/etc/passwd
top=/sys/fs/cgroup

report() {
    name=$1
    shift
    echo "case $name: $("$@" 2>&1 | tr '\n' ' ')"
}

groups_left() {
    find $top -name 'hardtack-*' | wc -l
}

settings='cd /sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup) && pwd && cat memory.max cpu.max pids.max'

report absent limited
mount -t cgroup2 cgroup2 $top
report no-controllers limited
echo '+memory +cpu +pids' >$top/cgroup.subtree_control
report root limited sh -c "$settings"
report memory sh -c 'limited dd if=/dev/zero of=/dev/null bs=800M count=1; echo status $?'
limited sh -c 'for _ in $(seq 200); do sleep 900 & done' 2>/dev/null
report tasks cat $top/hardtack-*/pids.peak
echo 1 | tee $top/hardtack-*/cgroup.kill >/dev/null
until grep -q 'populated 0' $top/hardtack-*/cgroup.events; do
    sleep 0.1
done
limited true
report tidied groups_left
limited sh -c 'kill -9 $PPID' 2>/dev/null
report orphaned groups_left
limited true
report swept groups_left

# As systemd lays out a user's groups.
mkdir -p $top/user/terminal $top/named
echo '+memory +cpu +pids' >$top/user/cgroup.subtree_control
echo $$ >$top/user/terminal/cgroup.procs
report not-roots limited
report not-users su user -c 'limited; limited cat /proc/self/cgroup'
report named env HARDTACK_CGROUP=$top/named limited
chown -R 1000 $top/user
report user su user -c "limited sh -c '$settings'"
echo 500M >$top/user/terminal/memory.max
report stays su user -c 'limited cat /proc/self/cgroup'
report finally groups_left
sleep 1
reboot -f
