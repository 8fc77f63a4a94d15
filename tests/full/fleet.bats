#!/usr/bin/env bats
# Gateways and workers as plain processes. tests/cluster runs them as pods.

load ../support/common
load ../support/server
load ../support/api_builds
load ../support/registry
load ../support/fleet

setup_file() {
    need node npm curl jq docker-registry openssl
    isolate_registry_settings
    use_small_base
    start_control_plane
}

setup() {
    enter_test_folder
    start_fleet
}

teardown() {
    [[ -n ${BATS_TEST_COMPLETED-} ]] || grep -v '^time=.* status=2' -- *.log | tail -n 20
    clean_up
}

# scenario NAME: the tests of tests/sdk/fleet.test.mjs whose names begin so.
scenario() {
    sdk_test fleet --test-force-exit --test-name-pattern "^$1:"
}

@test "the SDK cannot tell a fleet from one server" {
    start_worker one --steps-in host
    start_worker two --steps-in host
    scenario serving
    stop_members one two gateway other-gateway
    assert_equal "$(kube get leases -l "hardtack.dev/fleet=$FLEET" -o name)" ""
}

@test "one server's tests of commands, files and pauses pass through a gateway" {
    local name
    use_busybox
    in_fleet worker hardtack publish busybox busybox
    start_worker one
    for name in commands files state; do
        HARDTACK_HOME=$PWD/one sdk_test "$name"
    done
    stop_members gateway
}

@test "a sandbox goes where there is room, and a paused one resumes there" {
    start_worker one --max-memory 256M
    start_worker two --max-memory 256M
    scenario room
}

@test "keys and quotas hold across workers" {
    start_worker one
    start_worker two
    RED=$(in_fleet worker hardtack key add red --max-sandboxes 2 --max-memory 256M)
    BLUE=$(in_fleet worker hardtack key add blue --max-sandboxes 3)
    for store in a b c d; do in_fleet worker HARDTACK_HOME=$store hardtack key add green & done | wc -l
    assert_fails 1 "the fleet has no template 'none'" in_fleet worker hardtack key share none
    in_fleet worker hardtack key share base
    RED=$RED BLUE=$BLUE scenario teams
    run in_fleet worker hardtack key ls
    assert_output_contains " 3/3 "
    assert_equal "$(grep -c ^green <<<"$output")" 4
    assert_contains "$(cat {one,two}/server/audit.jsonl)" '"team":"blue"'
}

@test "a drain moves sandboxes under load, and loses nothing" {
    start_worker one
    start_worker two
    scenario drain
    SERVER_LOG=$(<drained).log assert_server_stopped
}

@test "where another runsc cannot load a sandbox's memory, it is paused and has its files" {
    make_earlier_runsc
    start_worker one
    HARDTACK_RUNSC=$PWD/earlier/runsc start_worker two
    scenario upgrade
}

@test "guests that hang hold up no other's move, and in the end move with what they had synced" {
    start_worker one
    start_worker two
    scenario hangs
}

@test "a paused sandbox that changes workers while it is forked is forked once" {
    HARDTACK_DRAIN_SECONDS=120 start_worker one
    HARDTACK_DRAIN_SECONDS=120 start_worker two
    scenario forks
}

@test "a bundle that was pulled without its snapshots can be published again and again" {
    use_busybox
    hardtack push busybox "$REGISTRY/whole"
    HARDTACK_HOME=$PWD/partial hardtack pull --no-snapshot "$REGISTRY/whole"
    for name in plain plain:again plain; do
        in_fleet worker HARDTACK_HOME="$PWD/partial" hardtack publish "$REGISTRY/whole" "$name"
    done
    start_worker one
    scenario published
}

@test "a tag that the registry has lost breaks no other, and can be deleted" {
    use_busybox
    in_fleet worker hardtack publish busybox base:broken
    in_fleet worker hardtack publish busybox base:also
    digest=$(hardtack inspect --json busybox | jq -r .digest)
    curl -fsS --noproxy '*' -X DELETE "http://$REGISTRY/v2/$FLEET/admin/manifests/$digest"
    start_worker one
    scenario broken
}

@test "a dead worker is not mistaken for another server that gets its address" {
    start_worker one
    scenario "before the reuse"
    ADDRESS=$(<one.address) start_worker two
    scenario "after the reuse"
    stop_members two
    start_member third-gateway gateway --gateway --listen "$(<one.address)"
    start_worker three
    scenario "after the reuse"
}

@test "commands' streams go on through a drain, with no byte lost or repeated" {
    start_worker one
    start_worker two
    scenario streams
    SERVER_LOG=$(<drained).log assert_server_stopped
    stop_members gateway
}

@test "nor when a sandbox moves again before its stream has come back" {
    start_worker one
    start_worker two
    start_worker three
    scenario twice
}

@test "volumes are the same at every worker" {
    mkdir shared
    export HARDTACK_FLEET_VOLUMES=$PWD/shared
    start_worker one
    start_worker two
    sdk_test volumes
    RED=$(in_fleet worker hardtack key add red) scenario volumes
    assert_equal "$(find shared -path '*/.scratch/*')" ''
    stop_members gateway
}

@test "a team's disk keeps to its quota across workers" {
    mkdir shared
    export HARDTACK_FLEET_VOLUMES=$PWD/shared
    start_worker one --steps-in host
    start_worker two --steps-in host
    in_fleet worker hardtack key share base
    RED=$(in_fleet worker hardtack key add red --max-disk "$(disk_and 56)") sdk_test quota
    assert_equal "$(kube get configmaps -l "hardtack.dev/fleet=$FLEET,hardtack.dev/kind=sandbox" -o name)" ""
    stop_members one two
}

@test "an upload's room in a quota outlasts neither a silent worker nor a drain" {
    mkdir shared
    export HARDTACK_FLEET_VOLUMES=$PWD/shared
    start_worker one
    start_worker two
    RED=$(in_fleet worker hardtack key add red --max-disk 1M) scenario claims
}

@test "a new sandbox goes to the worker that has its template, and a look at a paused one pulls nothing" {
    start_worker one
    start_worker two
    scenario thrift
}

@test "while the registry is away a pause says so, a drain waits, and nothing is lost" {
    start_faulty FRONT "$REGISTRY" --mood "$PWD/mood"
    : >mood
    REGISTRY=$FRONT in_fleet worker hardtack publish base base
    REGISTRY=$FRONT start_worker one
    REGISTRY=$FRONT start_worker two
    scenario registry
}

@test "a team cannot build on another's private image" {
    need skopeo umoci htpasswd
    start_registry PRIVATE password
    push_shell_image "$PRIVATE" --dest-creds alice:CANARY
    write_credentials "$PRIVATE"
    start_worker one --steps-in host --network private
    RED=$(in_fleet worker hardtack key add red) BLUE=$(in_fleet worker hardtack key add blue) scenario images
}

@test "a worker that is cut off or killed keeps what ran, and what was paused goes on elsewhere" {
    start_worker one
    start_worker two
    scenario loss
}

@test "running sandboxes ride out a minute without the API" {
    start_worker one
    start_worker two
    scenario "before the outage"
    stop_process "$(<"$KUBE/api.pid")"
    scenario "in the outage"
    # It must outlast this test.
    BATS_TEST_TMPDIR='' start_api
    scenario "after the outage"
}

@test "a server that cannot be a member says why" {
    local worker=(hardtack serve --worker 127.0.0.1:1 --listen 0 --url http://localhost)
    assert_fails 2 "needs \$HARDTACK_FLEET and either" hardtack serve --gateway
    assert_fails 2 "needs \$HARDTACK_FLEET and either" in_fleet worker hardtack serve
    assert_fails 2 "at least 32" in_fleet worker HARDTACK_FLEET_SECRET=short "${worker[@]}"
    assert_fails 2 "https URL" in_fleet worker HARDTACK_KUBE_URL= "${worker[@]}"
    assert_fails 2 "small letters" in_fleet worker HARDTACK_FLEET=a/b "${worker[@]}"
    assert_fails 2 "must be HOST/NAME" in_fleet worker HARDTACK_FLEET_REGISTRY= "${worker[@]}"
    assert_fails 2 "would let one team" in_fleet worker "${worker[@]}" --pull-from "$REGISTRY"
    assert_fails 2 HARDTACK_DRAIN_SECONDS in_fleet worker HARDTACK_DRAIN_SECONDS=soon "${worker[@]}"
    assert_fails 1 "cannot open $PWD/none" in_fleet worker HARDTACK_HOME=two HARDTACK_FLEET_VOLUMES="$PWD/none" "${worker[@]}"
    assert_fails 1 "forbidden" in_fleet worker hardtack serve --gateway --listen 0
    assert_contains "$(curl -sS --noproxy '*' -H "X-API-Key: $E2B_API_KEY" "$E2B_API_URL/sandboxes")" \
        "no worker that answers"
    start_worker one
    assert_fails 1 "only worker" in_fleet worker HARDTACK_HOME=one "${worker[@]}"
    assert_fails 2 "another fleet" in_fleet worker HARDTACK_HOME=one HARDTACK_FLEET=other "${worker[@]}"
}
