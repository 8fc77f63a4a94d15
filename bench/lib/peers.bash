# Other ways to run a bundle's root. Source it after bench.bash.

# unpack_root NAME: leaves that bundle's files in $WORK/root, and sets CONTAINER to the words that
# run a command there, in fresh namespaces and at the host's speed.
unpack_root() {
    hardtack export "$1" --rootfs disk.ext4
    mkdir root
    debugfs -R 'rdump / root' disk.ext4 2>/dev/null
    chown -R "$(id -u):$(id -g)" root
    rm disk.ext4
    sync
    # shellcheck disable=SC2034 # for the benchmarks
    CONTAINER=(unshare --map-root-user --mount --pid --net --ipc --uts --fork --root "$WORK/root")
}

# start_gvisor ID: runs a container on $WORK/root that only sleeps, and sets RUNSC to the words that
# control it. gVisor saves and restores only for root, so it fails for others. $BENCH_RUNSC names a
# runsc in place of Debian's, which is old and slow.
start_gvisor() {
    ((EUID == 0)) || { figure gVisor 'not run' 'it needs root' && return 1; }
    local program=${BENCH_RUNSC-}
    [[ $program ]] || program=$("$SOURCE_ROOT/scripts/backport" runsc)/usr/bin/runsc ||
        die "cannot fetch runsc"
    figure gVisor "$("$program" --version | sed -n 's/^runsc version //p')"
    RUNSC="$program --root $WORK/runsc --network none --ignore-cgroups"
    $RUNSC spec -- /bin/sleep 3600
    jq '.root.path = "root"' config.json >changed.json && mv changed.json config.json
    at_exit bash -c "$RUNSC list -quiet | xargs -rn 1 $RUNSC delete --force
        umount $WORK/runsc/null-netns 2>/dev/null"
    $RUNSC run --detach "$1" </dev/null &>runsc.log || die "runsc failed: $(<runsc.log)"
}
