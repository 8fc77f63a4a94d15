#!/usr/bin/env bats
# `hardtack serve`: network rules. The server and the SDK run inside the little internet.

load ../support/common
load ../support/internet
load ../support/server

setup_file() {
    need node npm dnsmasq socat
    use_small_base
    sdk_folder >/dev/null
    start_internet
}

# serve_and_test REACH
serve_and_test() {
    # shellcheck disable=SC2034 # for start_server
    SERVER_PREFIX=(on_host)
    start_server --network "$1"
    REACH=$1 sdk_test network
    stop_server
}

@test "allowOut and denyOut hold, change, and last" {
    serve_and_test internet
}

@test "an operator can let requests open private addresses" {
    serve_and_test private
}

@test "an operator can keep all sandboxes off the network" {
    # With no snapshot, it is booted when it is first used.
    busybox_template caller <<'END'
network: internet
start: nslookup -type=a denied.many.example; touch /tmp/asked; sleep 1d
ready: {file: /tmp/asked}
END
    hardtack build --no-snapshot -t caller caller
    serve_and_test none
    refute grep -q denied "$INTERNET/dns.log"
}
