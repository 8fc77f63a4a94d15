# For tests that fill the disk that holds the store.

# use_small_store SIZE: moves the test to a copy of the store on a tmpfs of that size.
use_small_store() {
    need_root
    SMALL_DISK=$BATS_TEST_TMPDIR/small
    mkdir "$SMALL_DISK"
    as_root mount -t tmpfs -o "size=$1,uid=$EUID,mode=755" small "$SMALL_DISK"
    defer as_root umount --lazy "$SMALL_DISK"
    cp -a "$HARDTACK_HOME" "$SMALL_DISK/store"
    export HARDTACK_HOME=$SMALL_DISK/store
}

# fill_disk BYTES: leaves that much free.
fill_disk() {
    local free
    free=$(df -B1 --output=avail "$SMALL_DISK" | tail -1)
    ((free <= $1)) || fallocate -l $((free - $1)) "$SMALL_DISK/filler"
}

free_disk() {
    rm -f "$SMALL_DISK/filler"
}
