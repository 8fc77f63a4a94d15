#!/usr/bin/env bats
# The network as real guests see it. network-filter.bats tries each rule.

load ../support/common
load ../support/internet

setup_file() {
    need dnsmasq socat
    use_busybox
    start_internet

    # Its start command holds a connection while the snapshot is taken.
    busybox_template "$BATS_FILE_TMPDIR/holder" <<'END'
network: {allow: [one.example, private.example, "localhost:8000"]}
start: >
  mkfifo /tmp/in; exec 3<>/tmp/in; echo before >&3;
  nc one.example 7 </tmp/in >/tmp/out; touch /tmp/ended; sleep 1d
ready: {run: grep -q before /tmp/out}
END
    on_host hardtack build -t holder "$BATS_FILE_TMPDIR/holder"
}

# Prints, for each host, whether a web server answers there.
# shellcheck disable=SC2016 # the guest's shell expands these
PROBE=(sh -c 'for host; do wget -qO- "http://$host/" 2>/dev/null || echo no; done | xargs' -)

@test "a guest has no network unless it is asked for, and learns so at once" {
    run on_host hardtack run busybox -- wget -O- http://198.51.100.1/
    assert_output_contains "Connection refused"
    run on_host hardtack run busybox -- wget -O- http://one.example/
    assert_output_contains "bad address"
}

@test "--network chooses without a rebuild" {
    local hosts=(one.example two.example private.example host.hardtack.internal:8000)
    run on_host hardtack run --network internet busybox -- "${PROBE[@]}" "${hosts[@]}"
    assert_output "hello hello no no"
    run on_host hardtack-run --network two.example:80,private.example,localhost:8000 busybox -- \
        "${PROBE[@]}" "${hosts[@]}"
    assert_output "no hello hello hello"
    run --separate-stderr on_host hardtack run --network none holder -- "${PROBE[@]}" "${hosts[@]}"
    assert_output "no no no no"
}

@test "a bad rule is refused before anything starts" {
    assert_fails 125 "not a URL" hardtack run --network https://one.example busybox -- true
}

@test "a bundle's own list opens public names alone" {
    run --separate-stderr on_host hardtack run holder -- "${PROBE[@]}" one.example two.example \
        private.example 10.0.2.2:8000
    assert_output "hello no no no"
}

@test "a connection from before the snapshot is reset, and a new one works the first time" {
    run --separate-stderr on_host hardtack run --timeout 2m holder -- sh -c '
        wget -qO- --header "Host: one.example" http://198.51.100.1/
        echo after >/tmp/in
        until [ -e /tmp/ended ]; do sleep 0.1; done
        cat /tmp/out'
    assert_output $'hello\nbefore'
}

@test "large transfers pass unchanged both ways" {
    head -c 4M /dev/urandom >"$INTERNET/www/large"
    run on_host hardtack run --network one.example busybox -- sh -c \
        'wget -qO /tmp/large http://one.example/large && nc one.example 9 </tmp/large'
    assert_output "$(sha256sum <"$INTERNET/www/large")"
}

@test "refusals show in logs, and the rules hold across a pause" {
    id=$(on_host hardtack create --network one.example busybox)
    on_host hardtack pause "$id"
    on_host hardtack resume "$id"
    run on_host hardtack exec "$id" -- "${PROBE[@]}" one.example two.example 203.0.113.1
    assert_output "hello no no"
    run on_host hardtack logs "$id"
    assert_output_contains "refused the name two.example: not in the allow list"
    assert_output_contains "refused tcp 203.0.113.1:80"
}

@test "a sandbox gets its network although its program was removed, as by an upgrade" {
    cp "$HARDTACK_BUILD/hardtack" .
    id=$(on_host ./hardtack create --network one.example busybox)
    rm hardtack
    run on_host hardtack exec "$id" -- "${PROBE[@]}" one.example
    assert_output hello
}

@test "commit boots a sandbox's files with no network that the sandbox was denied" {
    busybox_template caller <<'END'
network: internet
warm:
  - for name in one two private; do wget -qO- http://$name.example/ || echo no; done >/seen
on_restore: nslookup -type=a denied.many.example || true
END
    hardtack build --no-snapshot -t caller caller
    id=$(on_host hardtack create --network one.example,private.example caller)
    on_host hardtack commit "$id" committed
    run --separate-stderr on_host hardtack run --network none committed -- cat /seen
    assert_output $'hello\nno\nno'
    refute grep -q denied "$INTERNET/dns.log"
}

@test "sandboxes of a group reach each other by name, and no others do" {
    on_host hardtack create --group shop --name db busybox
    on_host hardtack create --group shop --name web busybox
    on_host hardtack create --group other --name stranger --network internet busybox
    on_host hardtack exec db -- sh -c 'echo stock >/tmp/index.html && httpd -h /tmp'

    run on_host hardtack exec web -- "${PROBE[@]}" db stranger one.example
    assert_output "stock no no"
    address=$(on_host hardtack exec web -- nslookup -type=a db | grep -oE '24[0-7](\.[0-9]+){3}')
    run on_host hardtack exec stranger -- "${PROBE[@]}" db "$address"
    assert_output "no no"

    on_host hardtack pause db
    run on_host hardtack exec web -- "${PROBE[@]}" "$address"
    assert_output no
    on_host hardtack resume db
    run on_host hardtack exec web -- "${PROBE[@]}" "$address"
    assert_output stock
}

@test "build steps reach the internet, and neither the host nor its neighbours" {
    busybox_template template <<'END'
steps:
  - run: |
      set -e
      wget -qO- http://one.example/
      if wget -qO- http://private.example/; then exit 1; fi
      if wget -qO- http://10.0.2.2:8000/; then exit 1; fi
      if wget -qO- http://192.0.2.1:8000/; then exit 1; fi
END
    on_host hardtack build --no-snapshot template
}
