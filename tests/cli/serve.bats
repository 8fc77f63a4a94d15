#!/usr/bin/env bats
# `hardtack serve`: the life of sandboxes, through the real SDK.

load ../support/common
load ../support/server

setup_file() {
    need node npm
    use_small_base
}

@test "the SDK creates, lists, times, measures and kills sandboxes" {
    start_server
    sdk_test sandboxes
    stop_server
}
