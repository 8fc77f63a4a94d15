# A seeded campaign of kills and full disks, which tests/support/campaign.py describes.
# FAULTS and SEED change it.

load ../support/common
load ../support/registry
load ../support/small_disk

@test "no kill or full disk, at any moment, loses a synced file or a paused process" {
    isolate_registry_settings
    start_registry REGISTRY
    fresh_store
    use_kernel
    busybox_template box <<<'machine: {memory: 128M, disk: 48M}'
    hardtack build -t box box
    busybox_template remote <<<'steps: [{copy: payload, to: /payload}]'
    head -c 20000000 /dev/urandom >remote/payload
    hardtack build --no-snapshot -t remote remote
    hardtack push remote "$REGISTRY/remote"
    hardtack rm remote

    use_small_store 1500M
    defer kill_sandboxes "$HARDTACK_HOME"
    /usr/bin/python3 "$SOURCE_ROOT/tests/support/campaign.py" "${SEED:-1}" "${FAULTS:-1000}" \
        "$SMALL_DISK" "$REGISTRY/remote" >&3
}
