#!/usr/bin/env bats
# Commands and terminals through `hardtack serve`.

load ../support/common
load ../support/server

setup_file() {
    need node
    use_small_base
    use_busybox
}

@test "the SDK runs commands and terminals" {
    start_server
    sdk_test commands
    stop_server
}

@test "the process service keeps its wire contract, with slow and vanishing clients" {
    start_server
    sdk_test commands-wire
    stop_server
}

@test "a command outlives a server that is killed" {
    start_server
    sdk_test commands-restart --test-name-pattern before
    start_server
    sdk_test commands-restart --test-name-pattern after
    stop_server
}
