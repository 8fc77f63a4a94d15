#!/usr/bin/env bats
# --secret. tests/unit/network_talk.c has the corners of HTTP, and tests/full/secrets.bats more clients.
# shellcheck disable=SC2016,SC2154 # commands for the guest's shell; `create` and `run` set variables

load ../support/common
load ../support/internet
load ../support/keyed
load ../support/sandboxes

setup_file() {
    need dnsmasq socat curl openssl python3 bash-static
    use_curl
    start_internet
    start_keyed_sites
}

setup() {
    enter_test_folder
    : >"$INTERNET/requests.log"
}

ASK='curl -fsS -H "Authorization: Bearer $TOKEN"'

# keyed SCRIPT [OPTION...]: TOKEN is for one.example. Leaves the placeholder in $placeholder.
keyed() {
    run --separate-stderr on_host hardtack run --secret TOKEN@one.example --network internet \
        "${@:2}" curl -- sh -c "echo \$TOKEN >&2; $1"
    placeholder=${stderr%%$'\n'*}
    assert_matches "$placeholder" '^hardtack_placeholder_[0-9a-f]{24}$'
}

@test "each value goes to its own hosts alone, also in Basic credentials, and not after a redirect" {
    OTHER=other-value keyed "$ASK"' -H "X-Key: $OTHER" https://one.example/ https://b.a.cdn.example/ \
        --next -fsSku "me:$TOKEN" --location-trusted https://one.example/to/two.example &&
        echo $OTHER' --secret 'OTHER@*.cdn.example:443'
    assert_success
    assert_requests "one.example / Bearer $TOKEN ${lines[3]}" \
        "b.a.cdn.example / Bearer $placeholder other-value" \
        "one.example /to/two.example me:$TOKEN None" "two.example / me:$placeholder None"
}

@test "a server that is not verified, or is not the one in Host, gets nothing" {
    keyed "for url in one.example:444 alias.example; do $ASK https://\$url/; echo \$?; done
        curl -sk -H \"X-Key: \$TOKEN\" https://one.example:444/ \
            --next -s -H \"X-Key: \$TOKEN\" -H 'Host: two.example' https://one.example/" \
        --secret TOKEN@alias.example
    assert_equal "${lines[*]:0:2}" '60 60'
    assert_contains "${lines[2]}" "does not trust the server's certificate: self-signed"
    assert_contains "${lines[3]}" 'its Host is not the name'
    assert_requests
}

@test "bodies and events stream whole, and a value that comes back is hidden" {
    head -c 2M /dev/urandom >"$INTERNET/www/large"
    keyed "$ASK"' https://one.example/large | curl -fsST - https://one.example/sum
        curl -fsSN https://one.example/events |
            { read -r first; curl -fsS https://one.example/release; echo $first $(cat); }
        '"$ASK"' --compressed -i https://one.example/echo --next -u "me:$TOKEN" https://one.example/echo'
    assert_success
    assert_equal "${lines[0]}" "$(md5sum <"$INTERNET/www/large")"
    assert_equal "${lines[1]}" 'data: 1 data: 2'
    assert_output_contains "X-Echo: Bearer ${TOKEN//?/*}"
    assert_output_contains "Authorization: Bearer ${TOKEN//?/*}"
    assert_output_contains 'Authorization: Basic bWU6****'
}

@test "a client that has ended its half still gets its reply" {
    keyed 'libraries=/host/lib/x86_64-linux-gnu
        printf "GET /events HTTP/1.1\r\nHost: one.example\r\n\r\n" |
            $libraries/ld-linux-x86-64.so.2 --library-path $libraries /host/bin/socat -t 60 - \
                OPENSSL:one.example:443,verify=0 >/tmp/reply &
        until grep -q "data: 1" /tmp/reply; do sleep 0.1; done; sleep 1
        curl -sS https://one.example/release >/dev/null; wait; cat /tmp/reply' -v /usr:/host:ro
    assert_output_contains 'data: 2'
}

@test "a pause, a fork and a commit hold no value, and the first two go on without the variable" {
    defer kill_all_sandboxes
    id=$(on_host hardtack create --secret TOKEN@one.example curl)
    in_sandbox "$ASK https://one.example/echo >/tmp/echo; cp \$NODE_EXTRA_CA_CERTS /dev/shm/first.pem"
    hardtack pause "$id"
    refute grep -rqF "$TOKEN" "$HARDTACK_HOME/sandboxes"
    parent=$id
    id=$(on_host env -u TOKEN hardtack fork "$parent")
    # It has its own authority, which a program that knows only its parent's accepts too.
    in_sandbox "! cmp -s \$NODE_EXTRA_CA_CERTS /dev/shm/first.pem && $ASK https://one.example/ --next \
        -fsS --cacert /dev/shm/first.pem --capath /none https://one.example/"
    assert_equal "$(in_sandbox 'ls /etc/ssl/certs | wc -l')" 3
    hardtack commit --no-snapshot "$id" committed
    assert_equal "$(hardtack diff curl committed | grep -c /etc/ssl/certs/.)" 0
    refute grep -q 'TOKEN\|SSL_CERT' <(hardtack inspect --json committed)

    id=$parent
    on_host env -u TOKEN hardtack resume "$id"
    # As under sudo, there are no variables.
    in_sandbox "env -i /usr/bin/$ASK https://one.example/"
    assert_requests "one.example /echo Bearer $TOKEN None" "one.example / Bearer $TOKEN None" \
        'one.example / - None' "one.example / Bearer $TOKEN None"
}

@test "a mistake is explained, and never with the value" {
    export EMPTY='' BROKEN=$TOKEN$'\n'
    while IFS='|' read -r options message; do
        # shellcheck disable=SC2086 # several words
        run -125 hardtack run $options curl -- true </dev/null
        assert_output_contains "$message"
        assert_lacks "$output" "$TOKEN"
    done <<END
--secret TOKEN|as NAME@HOST
--secret TOKEN=$TOKEN@one.example|as NAME@HOST
--secret UNSET@one.example|UNSET is not set
--secret EMPTY@one.example|EMPTY is empty
--secret BROKEN@one.example|line break
--secret TOKEN@https://one.example|not a URL
--secret TOKEN@internet|not a server's name
--secret TOKEN@198.51.100.1|not a server's name
--secret TOKEN@one.example -e COPY=x$TOKEN|COPY would show the guest the secret TOKEN
END
}

@test "authorities that a mount brings stay trusted, and its folder gains no links" {
    mkdir certs
    certify . company
    openssl x509 -in company.pem -out certs/ca-certificates.crt
    keyed 'cat $SSL_CERT_FILE' -v "$PWD/certs:/etc/ssl/certs"
    assert_output_contains "$(<certs/ca-certificates.crt)"
    assert_equal "$(ls certs)" ca-certificates.crt
}
