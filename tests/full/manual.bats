# The commands of the manual, as they are written there, on examples/python and a local registry.
# shellcheck disable=SC2016 # for the guest's shell

load ../support/common
load ../support/manual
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
        inside && (fenced || /^    /) && /^ *([a-z]+=\$\()?(hardtack|skopeo)[ -]/' "$SOURCE_ROOT/$1" |
        sed -E "s,(ghcr\.io|registry\.example(\.com)?)/,$REGISTRY/,g; ${3-}")
    [[ $commands ]] || fail "$1 shows no command below '$2'"
    timeout 900 bash -exo pipefail -c "$commands" </dev/null
}

# replay_as_written PAGE
replay_as_written() {
    fresh_store
    use_kernel
    template_of "$1"
    replay "$1"
}

@test "the README" {
    replay_as_written README.md
}

@test "the tutorial" {
    replay_as_written docs/tutorial.md
}

@test "a coding agent's repository" {
    local page=docs/how-to/coding-agent.md
    block $page yaml >hardtack.yaml
    echo six >requirements.txt
    echo __pycache__ >.gitignore
    printf 'import six\ndef test_six(): assert six.PY3\n' >test_six.py
    git init -q && git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Begin
    follows $page 'Build the bundle'
    follows $page 'Run a task'
    follows $page 'Try several approaches'
    follows $page 'Take the result out'
    git apply task.patch
    assert_equal "$(cat NOTES.md requirements.txt)" $'Fixed.\nsix'
}

@test "a service with its data" {
    local page=docs/how-to/service.md
    block $page yaml >hardtack.yaml
    block $page sql >seed.sql
    follows $page 'Build the bundle'
    replay $page
    assert_contains "$(follows $page 'Use it')" biscuit
    follows $page 'Keep a state that you reached'
    assert_equal "$(hardtack run db:with-jam -- psql -Atc 'SELECT count(*) FROM products')" 3
}

@test "sharing a bundle" {
    assert_contains "$(follows docs/how-to/share.md 'As a file')" 'Python 3'
    assert_contains "$(follows docs/how-to/share.md 'Through a registry, with a signature' /login/d)" 'Python 3'
}

@test "sandboxes" {
    hardtack save python python.tar
    follows docs/reference/sandboxes.md 'Running one command'
    follows docs/reference/sandboxes.md 'Persistent sandboxes'
    hardtack create --name work python
    follows docs/reference/sandboxes.md Fork
    assert_equal "$(hardtack ps -q | wc -l)" 4
}

@test "files" {
    mkdir project src
    echo 'print(open("/tmp/data.csv").read())' >src/main.py
    echo figures | tee data.csv text project/file
    hardtack create --name box python
    hardtack exec box -- sh -c 'mkdir results && echo picture >results/plot.png'
    follows docs/reference/files.md cp
    assert_equal "$(<plot.png)" picture
    assert_contains "$(follows docs/reference/files.md 'Copying at start')" figures
    follows docs/reference/files.md commit
    assert_equal "$(hardtack run my-state -- cat /etc/motd project/file file)" $'figures\nfigures\nfigures'
}

@test "groups" {
    hardtack tag python postgres
    hardtack tag python app
    follows docs/reference/network.md Groups
    hardtack exec web -- getent hosts db
}

@test "the store, registries and signatures" {
    follows docs/reference/store.md 'The store'
    follows docs/reference/store.md 'Saving and loading' 's/ssh worker //; s/skopeo copy/& --dest-tls-verify=false/'
    follows docs/reference/registries.md Registries '/login/d'
    follows docs/reference/registries.md 'Adding a snapshot for another kind of host'
    follows docs/reference/store.md Signatures "s,signing.pub,$HARDTACK_HOME/&,"
    follows docs/reference/images.md export
}
