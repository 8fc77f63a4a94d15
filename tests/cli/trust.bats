#!/usr/bin/env bats
# keygen, sign, --verify-key and the trust policy.

load ../support/common
load ../support/store

setup() {
    enter_test_folder
    fresh_store
    export XDG_CONFIG_HOME=$PWD/config
    hardtack load "$FORMAT_1/bundle.tar"
}

# policy RULES
policy() {
    mkdir -p config/hardtack
    echo "{\"version\": 1, \"require\": {$1}}" >config/hardtack/trust.json
}

@test "keygen makes a private key that is kept private, and never replaces it" {
    assert_fails 1 "hardtack keygen" hardtack sign sample:1
    public=$(hardtack keygen)
    assert_equal "$(stat -c %a "${public%.pub}.key")" 600
    cp "${public%.pub}.key" before
    assert_fails 1 "never replaced" hardtack keygen
    cmp before "${public%.pub}.key"
}

@test "a signature travels in a saved file, and only its key opens it" {
    hardtack keygen -o mine
    hardtack keygen -o other
    hardtack tag sample:1 alias
    digest=$(hardtack sign --key mine.key sample:1)
    assert_equal "$(hardtack ls --json | jq -r '[.bundles[].digest] | unique[]')" "$digest"
    assert_equal "$(HARDTACK_SIGNING_KEY=$(<mine.key) hardtack sign alias)" "$digest"
    hardtack save sample:1 signed.tar

    export HARDTACK_HOME=$PWD/second
    assert_fails 1 "other keys only" hardtack load --verify-key other.pub signed.tar
    assert_fails 1 "not an Ed25519 public key" hardtack load --verify-key mine.key signed.tar
    assert_equal "$(hardtack ls -q)" ""
    hardtack load --verify-key other.pub --verify-key mine.pub signed.tar
    hardtack load --verify-key "$FORMAT_1/signer.pub" signed.tar
}

@test "OpenSSL's keys sign, and OpenSSL accepts the signature as documented" {
    need openssl
    openssl genpkey -algorithm ed25519 -out key.pem
    openssl pkey -in key.pem -pubout -out public.pem
    hardtack sign --json --key key.pem sample:1 >signed.json
    index=$HARDTACK_HOME/blobs/$(jq -r '.digest[7:]' signed.json)
    printf 'hardtack signature 1\nportable %s\n' "$(jq -r '.manifests[0].digest' "$index")" >statement
    jq -r --arg name "vnd.hardtack.signature.$(jq -r .key signed.json)" \
        '.manifests[0].annotations[$name] | ascii_upcase' "$index" | basenc --base16 -d >signature
    openssl pkeyutl -verify -pubin -inkey public.pem -rawin -in statement -sigfile signature

    { printf '\xef\xbb\xbfA remark\r\n' && sed 's/$/\r/' public.pem; } >windows.pem
    hardtack save sample:1 signed.tar
    hardtack load --verify-key windows.pem signed.tar
    openssl genpkey -algorithm x25519 | openssl pkey -pubout -out exchange.pem
    assert_fails 1 "not an Ed25519 public key" hardtack load --verify-key exchange.pem signed.tar

    openssl pkey -in key.pem -aes128 -passout pass:secret -out locked.pem
    assert_fails 1 unencrypted hardtack sign --key locked.pem sample:1
}

@test "the policy applies to files, and to the names that they are given" {
    hardtack keygen -o config/hardtack/team
    policy '"file": ["team.pub"]'
    assert_fails 1 "trust.json requires" hardtack load "$FORMAT_1/bundle.tar"
    assert_fails 1 "trust.json requires" \
        hardtack load --verify-key "$FORMAT_1/signer.pub" "$FORMAT_1/bundle.tar"
    policy '"example.com/team": ["team.pub"]'
    assert_fails 1 "trust.json requires" hardtack load -t example.com/team/app "$FORMAT_1/bundle.tar"
    hardtack load -t example.com/other/app "$FORMAT_1/bundle.tar"
    policy '"file": ["absent.pub"]'
    assert_fails 1 absent.pub hardtack load "$FORMAT_1/bundle.tar"
    policy '"file" ["team.pub"]'
    assert_fails 1 "not valid JSON" hardtack load "$FORMAT_1/bundle.tar"
}

@test "a signature travels through a registry, and the policy guards a pull" {
    need docker-registry
    isolate_registry_settings
    start_registry REGISTRY
    hardtack keygen -o config/hardtack/team
    hardtack push sample:1 "$REGISTRY/app:unsigned"
    hardtack sign --key config/hardtack/team.key sample:1
    hardtack push sample:1 "$REGISTRY/app:signed"

    export HARDTACK_HOME=$PWD/second
    policy "\"$REGISTRY\": [\"team.pub\"]"
    assert_fails 1 "other keys only" hardtack pull "$REGISTRY/app:unsigned"
    hardtack pull "$REGISTRY/app:signed"
    assert_equal "$(hardtack ls -q)" "$REGISTRY/app:signed"
}

@test "a run checks the signature, from the store or from a file" {
    use_busybox
    key=$(hardtack keygen)
    assert_fails 125 "is not signed" hardtack run --verify-key "$key" busybox -- true
    hardtack sign busybox
    assert_equal "$(hardtack run --verify-key "$key" busybox -- echo ran)" ran
    hardtack save busybox busybox.tar

    export HARDTACK_HOME=$PWD/second
    cp busybox.tar changed.tar
    flip_byte changed.tar $(($(stat -c %s changed.tar) / 2))
    assert_fails 125 damaged hardtack-run --verify-key "$key" ./changed.tar -- true
    assert_equal "$(hardtack-run --verify-key "$key" ./busybox.tar -- echo ran)" ran
    assert_fails 125 "other keys only" \
        hardtack-run --verify-key "$FORMAT_1/signer.pub" ./busybox.tar -- true
    assert_equal "$(hardtack ls -q)" ""
}

@test "the policy guards a stored bundle that is booted for a snapshot, or built on" {
    hardtack keygen -o config/hardtack/team
    hardtack tag sample:1 localhost:1/app
    assert_fails 1 "other keys only" hardtack snapshot --verify-key config/hardtack/team.pub sample:1
    policy '"localhost:1": ["team.pub"]'
    assert_fails 1 "trust.json requires" hardtack snapshot localhost:1/app
    echo 'from: {template: "localhost:1/app"}' >hardtack.yaml
    assert_fails 1 "trust.json requires" hardtack build --offline --no-snapshot
}

@test "a rebuild keeps the signatures and snapshots that were added here, and no stranger's" {
    use_kernel
    key=$(hardtack keygen)
    busybox_template . </dev/null
    hardtack build --no-snapshot -t app
    signed=$(hardtack sign app)
    assert_equal "$(hardtack build --no-snapshot -t app)" "$signed"

    hardtack snapshot app
    signed=$(hardtack sign app)
    hardtack gc
    assert_equal "$(hardtack build --no-snapshot -t app)" "$signed"
    run hardtack build -t other -t app
    assert_output_contains 'is up to date'
    assert_output_contains "$signed"
    assert_equal "$(hardtack run --verify-key "$key" other -- echo ran 2>&1)" ran

    hardtack save app app.tar
    export HARDTACK_HOME=$PWD/second
    use_kernel
    hardtack load app.tar
    hardtack build --no-snapshot -t app
    hardtack inspect --json app | jq -e '(.signed_by | length == 1) and .snapshots == []'
}

@test "a policy that cannot be reached refuses, rather than counting as none" {
    need_user
    mkdir -p "$USER_HOME/config/hardtack"
    cp "$FORMAT_1/bundle.tar" "$USER_HOME"
    give_to_user "$USER_HOME"
    as_user chmod 0 "$USER_HOME/config/hardtack"
    assert_fails 1 'cannot use the trust policy' \
        as_user env XDG_CONFIG_HOME="$USER_HOME/config" hardtack load "$USER_HOME/bundle.tar"
    as_user chmod 700 "$USER_HOME/config/hardtack"
}

@test "a name cannot pass for another bundle's digest" {
    local first second
    first=$(hardtack inspect --json sample:1 | jq -r .digest)
    hardtack keygen -o mine
    second=$(hardtack sign --key mine.key sample:1)
    for disguise in "${first:7:12}" "${first:0:19}" "${first:7}"; do
        hardtack tag "$second" "$disguise"
        assert_fails 1 "starts another's digest" hardtack inspect "$disguise"
    done

    hardtack save "${first:7:12}:latest" disguised.tar
    export HARDTACK_HOME=$PWD/second
    assert_fails 1 "could be taken for a digest" hardtack load disguised.tar
    assert_equal "$(hardtack ls -q)" ""
    hardtack load --tag deadbeef disguised.tar
    assert_equal "$(hardtack inspect --json deadbeef | jq -r .digest)" "$second"
}
