#!/usr/bin/env bats
# Real package managers in a running sandbox, against archives inside the test's own internet.

load ../support/common
load ../support/internet
load ../support/packages

make_npm_registry() {
    mkdir -p package "$INTERNET/www/npm"
    echo '{"name": "greeter", "version": "1.0.0"}' >package/package.json
    echo 'console.log("greetings")' >package/index.js
    tar -czf "$INTERNET/www/npm/greeter.tgz" package
    jq '{name, "dist-tags": {latest: .version},
         versions: {(.version): (. + {dist: {tarball: "http://two.example/npm/greeter.tgz"}})}}' \
        package/package.json >"$INTERNET/www/npm/greeter"
}

setup_file() {
    need dnsmasq socat dpkg-deb gpg jq
    cd "$BATS_FILE_TMPDIR" || return
    use_debian_store
    debian_template npm <<<'packages: {apt: [npm]}'
    hardtack build npm
    start_internet
    offer_deb "$INTERNET/www/apt" greeter 1.0+greetings
    publish_archive "$INTERNET/www/apt" local
    make_npm_registry
}

# Other files share this store, so each sandbox is killed by its id.
create_with() {
    id=$(on_host hardtack create --network "$1" npm)
    defer hardtack kill "$id"
}

@test "apt-get install works where the archive is allowed, and fails where it is not" {
    local install='rm -f /etc/apt/sources.list.d/*
        echo "deb [trusted=yes] http://one.example/apt local main" >/etc/apt/sources.list
        apt-get update -o Acquire::Retries=0 && apt-get install -y greeter &&
        cat /usr/share/greeter'
    create_with one.example:80
    run on_host hardtack exec "$id" -- sh -c "$install"
    assert_success
    assert_equal "${lines[-1]}" 1.0+greetings

    create_with two.example
    assert_fails 100 "Could not resolve" on_host hardtack exec "$id" -- sh -c "$install"
    assert_contains "$(on_host hardtack logs "$id")" "refused the name one.example"
}

@test "npm install works where the registry is allowed" {
    create_with two.example
    run on_host hardtack exec -w /tmp "$id" -- sh -c \
        'npm install --no-audit --registry http://two.example/npm greeter && node -r greeter -e ""'
    assert_success
    assert_output_contains greetings
}
