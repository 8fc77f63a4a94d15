# One bundle on hosts of other kinds: another QEMU, and KVM in the place of emulation.
# shellcheck disable=SC2154 # `create` sets $id

load ../support/common
load ../support/nested
load ../support/sandboxes

setup_file() {
    use_server
}

# Unpacks the QEMU of Debian's backports, with what it needs, through an apt that changes nothing.
unpack_later_qemu() {
    local folder=$TEST_CACHE/later-qemu mirror suite
    [[ ! -x $folder/usr/bin/qemu-system-x86_64 ]] || return 0
    # shellcheck disable=SC2016 # apt's own variables
    read -r mirror suite < <(apt-get indextargets --format '$(REPO_URI) $(CODENAME)' 'Label: Debian' | grep -v -- '-[a-z]*$')
    mkdir -p apt/{lists,archives}/partial apt/sources
    printf 'deb %s %s main\n' "$mirror" "$suite" "$mirror" "$suite-backports" >apt/sources/debian.list
    local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$PWD/apt/sources"
        -o Dir::State::Lists="$PWD/apt/lists" -o Dir::Cache="$PWD/apt" -o Debug::NoLocking=1)
    "${apt[@]}" update && "${apt[@]}" install -y --download-only --no-install-recommends -t "$suite-backports" qemu-system-x86 || return
    mkdir -p "$folder.partial"
    find apt/archives -name '*.deb' -exec dpkg-deb -x {} "$folder.partial" \; && mv "$folder.partial" "$folder"
}

use_later_qemu() {
    once later-qemu unpack_later_qemu
    # Under the test's own folder, where a monitor that is not root can be shown it.
    cp -a "$TEST_CACHE/later-qemu" later
    LATER=$PWD/later/usr/bin/qemu-system-x86_64
}

@test "another QEMU boots the bundle once, keeps that, and can add its snapshot" {
    use_later_qemu
    HARDTACK_QEMU=$LATER run hardtack-run server -- wget -qO- localhost:8000
    assert_matches "$output" 'does not fit this host: its version is .*booting under.*page$'
    HARDTACK_QEMU=$LATER run hardtack-run server -- echo again
    assert_output again

    HARDTACK_QEMU=$LATER hardtack snapshot -t both server
    hardtack save both both.tar
    fresh_store
    run hardtack-run ./both.tar -- echo first
    assert_equal "${lines[-1]}" first
    assert_lacks "$output" booting
    HARDTACK_QEMU=$LATER run hardtack-run ./both.tar -- echo second
    assert_equal "${lines[-1]}" second
    assert_lacks "$output" booting
}

@test "a pause keeps its files under another QEMU, which then pauses and forks it" {
    use_later_qemu
    create server
    in_sandbox 'echo kept >/note'
    hardtack pause "$id"
    export HARDTACK_QEMU=$LATER
    run hardtack resume "$id"
    assert_output_contains 'its files are kept'
    in_sandbox 'cp /note /dev/shm/'
    hardtack pause "$id"
    assert_equal "$(hardtack exec "$(hardtack fork "$id")" -- cat /dev/shm/note)" kept
}

@test "a bundle built under emulation is booted once under KVM" {
    mkdir work
    hardtack doctor >/dev/null
    run_nested <<'END'
hardtack-run server -- wget -qO- localhost:8000
echo ' and then'
hardtack-run server -- wget -qO- localhost:8000
END
    assert_matches "$output" "its accelerator is tcg, and this host's is kvm.*booting under KVM"
    assert_output_contains $'page and then\npage'
}
