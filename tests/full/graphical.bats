#!/usr/bin/env bats
# The examples that are driven from the host through a forwarded port.

load ../support/common
load ../support/guests

# A copy is built, so that no lock file is written into the checkout.
build_example() {
    cp -r "$SOURCE_ROOT/examples/$1" . && use_kernel && hardtack build "$1"
}

@test "browser: it is running at restore, and takes screenshots" {
    need curl jq pngtopnm
    local port page
    page="data:text/html,<body onload='document.bgColor=\"teal\"' id='$(seq -s- 50)'>"
    port=$(free_port)
    build_example browser
    keep_sandbox browser -p "$port:9222" browser
    assert_contains "$(curl -fsS --noproxy '*' "http://127.0.0.1:$port/json")" 'Already running'

    timeout 600 browser/screenshot "$port" "$page" page.png
    assert_equal "$(pngtopnm page.png | tail -c 3 | od -An -tu1 | xargs)" '0 128 128'
    assert_fails 1 ERR_FILE_NOT_FOUND timeout 600 browser/screenshot "$port" file:///absent none.png
}

# Prints the screen's size and the pixel at 768, 640, as a VNC client sees them.
look_through_vnc() {
    local header
    exec 7<>"/dev/tcp/127.0.0.1/$1"
    head -c 12 <&7 >/dev/null
    printf 'RFB 003.003\n' >&7
    head -c 4 <&7 >/dev/null
    printf '\1' >&7
    read -ra header < <(head -c 24 <&7 | od -An -v -w24 -tu2 --endian=big)
    head -c "${header[11]}" <&7 >/dev/null
    printf '\3\0\3\0\2\200\0\1\0\1' >&7
    echo "${header[0]}x${header[1]} $(head -c 20 <&7 | tail -c 4 | od -An -N3 -tx1 | xargs)"
}

@test "desktop: VNC shows the screen, and typing reaches the terminal" {
    local port
    port=$(free_port)
    build_example desktop
    keep_sandbox desktop -p "$port:5900" desktop
    assert_equal "$(look_through_vnc "$port")" '1024x768 99 66 33'
    hardtack exec desktop -- xdotool type $'touch typed\n'
    wait_until hardtack exec desktop -- test -e typed
}
