# The commands of the manual, as they are written there, on examples/python and a local registry.
# shellcheck disable=SC2016 # for the guest's shell

load ../support/common
load ../support/registry
load ../support/sandboxes

setup_file() {
    need docker-registry skopeo
    use_kernel
    cp -r "$SOURCE_ROOT/examples/python" "$BATS_FILE_TMPDIR/"
    hardtack build "$BATS_FILE_TMPDIR/python"
    isolate_registry_settings
    start_registry REGISTRY
}

teardown() {
    kill_all_sandboxes
    clean_up
}

# follows PAGE HEADING [SED-SCRIPT]: runs each command that is shown below that heading. The script
# may leave out or fill in what only a reader has.
follows() {
    local commands
    commands=$(awk -v heading="$2" '
        /^#+ / && !fenced { inside = substr($0, index($0, " ") + 1) == heading }
        /^```/ { fenced = !fenced }
        inside && (fenced || /^    /) && /^ *(id=\$\()?(hardtack|skopeo)[ -]/' "$SOURCE_ROOT/$1" |
        sed -E "s,(ghcr\.io|registry\.example(\.com)?)/,$REGISTRY/,g; ${3-}")
    [[ $commands ]] || fail "$1 shows no command below '$2'"
    timeout 900 bash -exo pipefail -c "$commands" </dev/null
}

@test "the README" {
    cp "$BATS_FILE_TMPDIR/python/hardtack.lock" "$BATS_FILE_TMPDIR/python/hardtack.yaml" .
    run follows README.md hardtack
    assert_success
    assert_equal "${lines[-1]}" 42
    mkdir new && cd new
    follows README.md 'What else it does' 's/(hardtack build) --locked/hardtack lock \&\& \1 --locked -t new/
        s/exec work/exec -d work/'
}

@test "sandboxes" {
    hardtack save python python.tar
    follows docs/sandboxes.md 'One command' 's/make test/true/'
    follows docs/sandboxes.md 'Sandboxes that last'
    hardtack create --name work python
    follows docs/sandboxes.md Fork
    assert_equal "$(hardtack ps -q | wc -l)" 4
}

@test "files" {
    mkdir project src
    echo 'print(open("/tmp/data.csv").read())' >src/main.py
    echo figures | tee data.csv text project/file
    hardtack create --name box python
    hardtack exec box -- sh -c 'mkdir results && echo picture >results/plot.png'
    follows docs/files.md cp
    assert_equal "$(<plot.png)" picture
    assert_contains "$(follows docs/files.md --copy)" figures
    follows docs/files.md commit
    assert_equal "$(hardtack run my-state -- cat /etc/motd project/file file)" $'figures\nfigures\nfigures'
}

@test "groups" {
    hardtack tag python postgres
    hardtack tag python app
    follows docs/network.md Groups
    hardtack exec web -- getent hosts db
}

@test "the store, registries and signatures" {
    follows docs/store.md 'The store'
    follows docs/store.md Files 's/ssh worker //; s/skopeo copy/& --dest-tls-verify=false/'
    follows docs/registries.md Registries '/login/d'
    follows docs/registries.md 'Adding a snapshot for another kind of host'
    follows docs/store.md Signatures "s,signing.pub,$HARDTACK_HOME/&,"
    follows docs/images.md export 's/ REF / python /; s/FILE .*/FILE/'
}
