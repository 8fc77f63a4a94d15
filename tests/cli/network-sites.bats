#!/usr/bin/env bats
# Sites that share an address: cdn.example and notcdn.example. Real clients run behind the filter.

load ../support/common
load ../support/internet

SHARED=203.0.113.1

setup_file() {
    need dnsmasq socat curl openssl python3
    once networked make -s -C "$HARDTACK_BUILD" tests/support/networked
    start_internet
    openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=cdn.example \
        -keyout "$INTERNET/key.pem" -out "$INTERNET/key.pem" 2>/dev/null
    background in_world python3 "$SOURCE_ROOT/tests/support/shared_sites.py" "$INTERNET/key.pem" \
        "$INTERNET/sites.log" 2>/dev/null
    background in_world socat TCP4-LISTEN:25,fork,reuseaddr SYSTEM:'echo welcome; cat'
    background in_world socat UDP4-RECVFROM:443,bind=$SHARED,fork PIPE
    wait_until listening in_world 11
}

# guest [OPTION...] NETWORK COMMAND...: refusals go to ./log.
guest() {
    on_host "$HARDTACK_BUILD/tests/support/networked" --log log "$@"
}

CURL=(curl --silent --insecure --max-time 60 --connect-to "::$SHARED:")

# refused REASON COMMAND...: under a rule for cdn.example alone.
refused() {
    : >log
    : >"$INTERNET/sites.log"
    run guest cdn.example "${@:2}"
    assert_contains "$(<log)" "$1"
    refute grep -vx 'cdn.example:8080' "$INTERNET/sites.log"
}

@test "an allowed name works with TLS and HTTP" {
    run guest cdn.example "${CURL[@]}" https://cdn.example/{1,2} http://CDN.example:8080/{1,2}
    assert_output $'cdn.example\ncdn.example\nCDN.example:8080\nCDN.example:8080'
    run guest cdn.example "${CURL[@]}" --tls-max 1.2 -H 'Connection: close' https://cdn.example/{1,2}
    assert_output $'cdn.example\ncdn.example'
    assert_equal "$(<log)" ""
}

@test "no other site on its address does" {
    refused "tcp $SHARED:443 for notcdn.example: no rule allows" "${CURL[@]}" https://notcdn.example/
    assert_status 35
    refused "tcp $SHARED:443: its TLS shows no server name" "${CURL[@]}" "https://$SHARED/"
    refused "tcp $SHARED:8080 for notcdn.example" "${CURL[@]}" http://notcdn.example:8080/
    assert_status 56
    refused "for $SHARED" "${CURL[@]}" "http://$SHARED:8080/"
    refused "for notcdn.example" "${CURL[@]}" http://cdn.example:8080/ --next \
        "${CURL[@]:1}" -H 'Host: notcdn.example' http://cdn.example:8080/
    assert_output cdn.example:8080
    refused "for notcdn.example" curl -s --proxy cdn.example:8080 https://notcdn.example/
    refused "HTTP/2 without TLS" "${CURL[@]}" --http2-prior-knowledge http://cdn.example:8080/
}

@test "a refused connection is closed at the server too" {
    has_no_connection() {
        [[ -z $(in_world ss -Htn state established) ]]
    }
    background guest cdn.example bash -c 'exec 3<>/dev/tcp/cdn.example/8080
        printf "GET / HTTP/1.1\r\n" >&3; printf "Host: b\r\n" >&3; cat <&3; touch ended; exec sleep 1d'
    wait_until test -e ended
    wait_until has_no_connection
}

@test "a rule for the address, or a proxy of the host's, lets any site be asked for" {
    for network in internet "cdn.example,$SHARED"; do
        run guest "$network" "${CURL[@]}" https://notcdn.example/ "http://$SHARED:8080/"
        assert_output "notcdn.example"$'\n'"$SHARED:8080"
    done
    run guest --service private.example:8080 internet curl -s --proxy private.example:8080 http://b.example/
    assert_output b.example
}

@test "uploads pass unchanged, with a length or in chunks" {
    head -c 8M /dev/urandom >large
    read -r sum _ < <(sha256sum large)
    run guest cdn.example "${CURL[@]}" -T large http://cdn.example:8080/ -T - http://cdn.example:8080/ \
        -T large https://cdn.example/ < <(cat large)
    assert_output "$sum"$'\n'"$sum"$'\n'"$sum"
}

@test "other protocols pass, also where the server speaks first, but QUIC does not" {
    # shellcheck disable=SC2016 # the guest's shell expands these
    run guest cdn.example bash -c 'exec 3<>/dev/tcp/cdn.example/25
        read -r line <&3; printf %s "$line" >&3; head -c 7 <&3'
    assert_output welcome
    # shellcheck disable=SC2016
    local send=(bash -c 'exec 3<>/dev/udp/cdn.example/443; printf "$0" >&3; timeout 60 head -n 1 <&3')
    refused "udp $SHARED:443: QUIC" "${send[@]}" '\x40established\n'
    refused "udp $SHARED:443: QUIC" "${send[@]}" '\xc0\0\0\0\1quic\n'
    assert_output_contains "Connection refused"
    guest internet "${send[@]}" '\xc0\0\0\0\1quic\n' | grep -aq quic
}
