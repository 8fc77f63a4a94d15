load ../support/common
load ../support/server

setup_file() {
    use_small_base
}

@test "requests for files in Python's form are served, and bad or cut ones do no harm" {
    start_server --max-upload 8M
    sdk_test files-wire
    stop_server
}

@test "volumes are served, and sandboxes mount them" {
    start_server
    sdk_test volumes

    # One on another file system than the store's.
    local far text
    far=$(mktemp -d -p /dev/shm)
    defer rm -r "$far"
    ln -s "$far" "$HARDTACK_HOME/volumes/far"
    for text in new replaced; do
        curl -sS --fail-with-body --noproxy '*' -X PUT -H "X-API-Key: $E2B_API_KEY" -d "$text" \
            "$E2B_API_URL/volumecontent/far/file?path=/note&force=true"
        assert_equal "$(<"$far/note")" "$text"
    done
    stop_server
}

@test "an ordinary user's server keeps owners too, and a listing of long paths is refused" {
    local deep
    need_user
    SERVER_PREFIX=(as_user)
    start_server
    # shellcheck disable=SC2034 # its clients are the caller's
    SERVER_PREFIX=()
    sdk_test volumes --test-name-pattern '^files are written'
    deep=$USER_STORE/volumes/files$(printf '/%0250d' {1..15})
    mkdir -p "$deep" && (cd "$deep" && seq 18000 | xargs touch)
    assert_contains "$(curl -sS --noproxy '*' -H "X-API-Key: $E2B_API_KEY" \
        "$E2B_API_URL/volumecontent/files/dir?path=/&depth=99")" '64 MiB of paths'
    stop_server
}
