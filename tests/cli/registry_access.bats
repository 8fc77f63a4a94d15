#!/usr/bin/env bats
# Reaching a registry: TLS, passwords, tokens, credential helpers and proxies.

load ../support/common
load ../support/registry

setup_file() {
    need docker-registry htpasswd jq openssl
    isolate_registry_settings
    build_small
    start_registry OPEN
    start_registry GUARDED tls password "on=$OPEN_DATA"
    hardtack push small "$OPEN/small"
}

setup() {
    enter_test_folder
    fresh_store
    isolate_registry_settings
}

log_in() {
    printf '%s\r\n' "$2" | hardtack login -u alice --password-stdin "$1" "${@:3}"
}

# Types what comes on descriptor 7, and shows the terminal in the file `screen`.
on_terminal() {
    script -qefc "$1" screen <&7 >/dev/null
}

@test "a private authority is named, and trusted once opted in" {
    write_credentials "$GUARDED"
    assert_fails 1 'Test Authority' hardtack pull "$GUARDED/small"
    assert_output_contains HARDTACK_CA_FILE
    assert_fails 1 'holds no certificate' hardtack pull --ca-file /dev/null "$GUARDED/small"
    assert_pulls "$GUARDED/small" --ca-file "$TEST_CA"
    HARDTACK_CA_FILE=$TEST_CA assert_pulls "$GUARDED/small"
    SSL_CERT_FILE=$TEST_CA assert_pulls "$GUARDED/small"
    install -D "$TEST_CA" "home/.config/containers/certs.d/$GUARDED/ca.crt"
    HOME=$PWD/home assert_pulls "$GUARDED/small"
}

@test "a client certificate comes from certs.d" {
    start_registry MUTUAL tls clients "on=$OPEN_DATA"
    local folder=$PWD/.docker/certs.d/$MUTUAL
    install -D "$TEST_CA" "$folder/ca.crt"
    install "${TEST_CA%/*}/server.pem" "$folder/client.cert"
    install "${TEST_CA%/*}/server.key" "$folder/client.key"
    HOME=$PWD assert_pulls "$MUTUAL/small"
}

@test "a redirect may not leave TLS" {
    start_faulty STORAGE "$OPEN" --storage
    start_faulty FRONT "$OPEN" --redirect "${STORAGE#*:}" --tls "${TEST_CA%/*}/server"
    export HARDTACK_CA_FILE=$TEST_CA
    assert_fails 1 'which has no TLS' hardtack pull "$FRONT/small"
    assert_equal "$(<"$STORAGE_LOG")" ''
    HARDTACK_PLAIN_HTTP=$STORAGE assert_pulls "$FRONT/small"
}

@test "login checks the password, keeps the rest of Docker's config, and skopeo can use it" {
    need skopeo
    export HARDTACK_CA_FILE=$TEST_CA
    mkdir docker
    echo '{"psFormat": "kept", "auths": {"other.test": {"auth": "YTpi"}}}' >docker/config.json
    assert_fails 1 "hardtack login $GUARDED" hardtack pull "$GUARDED/small"
    assert_fails 1 'refuses the user alice' log_in "$GUARDED" wrong
    assert_lacks "$(<docker/config.json)" "$GUARDED"

    log_in "https://$GUARDED/" CANARY
    assert_equal "$(stat -c %a docker/config.json)" 600
    assert_equal "$(jq -c '[.psFormat, (.auths | length)]' docker/config.json)" '["kept",2]'
    assert_pulls "$GUARDED/small"
    hardtack push "$GUARDED/small" "$GUARDED/again"
    skopeo inspect --raw --tls-verify=false --authfile docker/config.json "docker://$GUARDED/again"

    hardtack login --logout "$GUARDED"
    assert_fails 1 401 hardtack pull "$GUARDED/small"
}

@test "login asks on a terminal, and does not show the password" {
    mkfifo keys
    exec 7<>keys
    background on_terminal "hardtack login --ca-file $TEST_CA $GUARDED"
    wait_until grep -qs 'User name' screen
    echo alice >&7
    wait_until grep -q Password screen
    echo CANARY >&7
    wait_until grep -q 'Logged in' screen
    refute grep CANARY screen
    assert_fails 2 --password-stdin hardtack login "$GUARDED" </dev/null
}

@test "a broken config is reported without its contents, and is not overwritten" {
    export HARDTACK_CA_FILE=$TEST_CA
    mkdir docker && echo '{"auths": CANARY' >docker/config.json
    assert_fails 1 'config.json is not a JSON object' hardtack pull "$GUARDED/small"
    assert_lacks "$output" CANARY
    assert_fails 1 'not a JSON object' log_in "$GUARDED" CANARY
    assert_equal "$(<docker/config.json)" '{"auths": CANARY'
}

@test "a credential helper keeps and gives the password" {
    mkdir bin docker
    cat >bin/docker-credential-test <<END
#!/bin/sh
case \$1 in
store) cat >"$PWD/ring" ;;
erase) rm "$PWD/ring" ;;
get) cat "$PWD/ring" 2>/dev/null || { echo 'credentials not found in native keychain'; exit 1; } ;;
esac
END
    chmod +x bin/*
    PATH=$PWD/bin:$PATH
    export HARDTACK_CA_FILE=$TEST_CA
    echo "{\"credsStore\": \"absent\", \"credHelpers\": {\"$GUARDED\": \"test\"}}" >docker/config.json
    assert_fails 1 401 hardtack pull "$GUARDED/small"
    assert_lacks "$output" warning
    log_in "$GUARDED" CANARY
    assert_equal "$(jq -c '.auths[]' docker/config.json)" '{}'
    assert_pulls "$GUARDED/small"
    hardtack login --logout "$GUARDED"
    [[ ! -e ring ]]

    echo '{"credsStore": "absent"}' >docker/config.json
    assert_fails 1 'docker-credential-absent is not installed' hardtack pull "$GUARDED/small"
}

@test "credentials come from DOCKER_AUTH_CONFIG, Podman's file and identity tokens" {
    start_faulty FRONT "$OPEN" --tokens 60
    write_credentials "$FRONT"
    REGISTRY_AUTH_FILE=$PWD/empty.json assert_pulls "$FRONT/small"
    install -D docker/config.json run/containers/auth.json && rm docker/config.json
    DOCKER_AUTH_CONFIG=$(<run/containers/auth.json) assert_pulls "$FRONT/small"
    XDG_RUNTIME_DIR=$PWD/run assert_pulls "$FRONT/small"
    echo "{\"auths\": {\"$FRONT\": {\"identitytoken\": \"RE+FRESH\"}}}" >docker/config.json
    assert_pulls "$FRONT/small"
    assert_equal "$(count_requests "$FRONT_LOG" 'GET 200 /token')" 3
    assert_equal "$(count_requests "$FRONT_LOG" 'POST 200 /token')" 1
}

@test "tokens that expire during a push are renewed, with the scope listed once" {
    start_faulty FRONT "$OPEN" --tokens 1 --upload-delay 0.6
    write_credentials "$FRONT"
    from_small hardtack push small "$FRONT/t"
    (($(count_requests "$FRONT_LOG" '200 /token') >= 2))
    assert_equal "$(grep -o '/token.*' "$FRONT_LOG" | sort -u)" \
        '/token?service=mock&scope=repository%3At%3Apull%2Cpush'
    assert_pulls "$OPEN/t"
}

@test "a wrong password and worthless tokens fail after bounded tries" {
    start_faulty FRONT "$OPEN" --tokens 60
    write_credentials "$FRONT" alice:wrong
    assert_fails 1 'incorrect username or password' from_small hardtack push small "$FRONT/t"
    assert_equal "$(count_requests "$FRONT_LOG" /token)" 1

    start_faulty FRONT "$OPEN" --tokens -1
    write_credentials "$FRONT"
    assert_fails 1 401 hardtack pull "$FRONT/small"
    assert_equal "$(count_requests "$FRONT_LOG" /token)" 3
}

@test "credentials do not follow a redirect" {
    start_faulty STORAGE "$OPEN" --storage
    start_faulty FRONT "$OPEN" --tokens 60 --redirect "${STORAGE#*:}"
    write_credentials "$FRONT"
    assert_pulls "$FRONT/small"
    assert_equal "$(count_requests "$STORAGE_LOG" 'GET 200')" "$(count_requests "$FRONT_LOG" ' 307 ')"
    assert_equal "$(count_requests "$STORAGE_LOG" 'GET 400')" 0
}

@test "a proxy with a password is used, NO_PROXY is obeyed, and the password stays hidden" {
    start_faulty PROXY "$GUARDED" --proxy
    write_credentials registry.test
    export HARDTACK_CA_FILE=$TEST_CA
    HTTPS_PROXY=http://alice:CANARY@$PROXY assert_pulls registry.test/small
    refute grep -r CANARY "$HARDTACK_HOME"
    export https_proxy=http://bob:CANARY@$PROXY
    assert_fails 1 'proxy answered with status 407' hardtack pull registry.test/small
    assert_lacks "$output" CANARY

    write_credentials "$GUARDED"
    assert_fails 1 407 hardtack pull "$GUARDED/small"
    NO_PROXY="example.test, 127.0.0.1" assert_pulls "$GUARDED/small"
    no_proxy=$GUARDED assert_pulls "$GUARDED/small"
}

@test "plain HTTP is for loopback, or for a host that is named" {
    start_faulty PROXY "$OPEN"
    export http_proxy=http://$PROXY https_proxy=http://$PROXY
    assert_fails 1 HARDTACK_PLAIN_HTTP=registry.test:5000 hardtack pull registry.test:5000/small
    HARDTACK_PLAIN_HTTP=registry.test:5001 refute hardtack pull registry.test:5000/small
    assert_equal "$(count_requests "$PROXY_LOG" GET)" 0
    assert_pulls registry.test:5000/small --plain-http
    HARDTACK_PLAIN_HTTP=other.test,registry.test assert_pulls registry.test:5000/small
}

@test "a password is not sent to a token service without TLS" {
    start_faulty FRONT "$OPEN" --tokens 60 --realm http://tokens.test/token
    write_credentials "$FRONT"
    export http_proxy=http://$FRONT
    assert_fails 1 'which has no TLS' hardtack pull "$FRONT/small"
    assert_equal "$(count_requests "$FRONT_LOG" /token)" 0
    HARDTACK_PLAIN_HTTP=tokens.test assert_pulls "$FRONT/small"
}
