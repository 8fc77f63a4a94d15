load ../support/common
load ../support/server

setup_file() {
    use_small_base
}

@test "files, watches and signed URLs work through the SDK" {
    start_server
    sdk_test files
    stop_server
}

@test "requests for files in Python's form are served, and bad or cut ones do no harm" {
    start_server --max-upload 8M
    sdk_test files-wire
    stop_server
}
