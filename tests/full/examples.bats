#!/usr/bin/env bats
# Each example builds, passes its own tests, and does what its comment says.

load ../support/common
load ../support/packages

setup_file() {
    use_debian_store
}

# A copy is built, so that no lock file is written into the checkout.
build_example() {
    cp -r "$SOURCE_ROOT/examples/$1" . && hardtack build "$1" && assert_clean_bundle "$1"
}

# Runs the `hardtack run` line of the example's comment.
run_as_described() {
    run --separate-stderr bash -c "$(sed -n 's/^#  *\(hardtack run .*\)/\1/p' "$1/hardtack.yaml")"
    assert_success
}

@test "python" {
    build_example python
    run_as_described python
    assert_output 6
}

@test "web-server" {
    build_example web-server
    run_as_described web-server
    assert_output_contains '<h1>Already listening</h1>'
}

@test "node" {
    build_example node
    run_as_described node
    assert_output '<h1>Hello</h1>'
}

@test "dockerfile" {
    build_example dockerfile
    run_as_described dockerfile
    assert_output 'Hello from a Dockerfile'
    refute hardtack run dockerfile -- test -e /usr/bin/tcc
}
