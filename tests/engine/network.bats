#!/usr/bin/env bats
# The network as real guests see it. network-filter.bats tries each rule.

load ../support/common
load ../support/internet

# `hold NAME HOST...` connects to each host's echo. `ask NAME WORD` prints what each one gives back.
make_talker() {
    local folder=$BATS_FILE_TMPDIR/talker
    busybox_template "$folder" <<'END' && cp /bin/bash-static "$folder/bash"
steps:
  - {copy: bash, to: /bin/bash, mode: 0755}
  - write: /bin/hold
    mode: 0755
    content: |
      #!/bin/bash
      trap '' PIPE
      for host in "${@:2}"; do
          until exec {fd}<>"/dev/tcp/$host/7"; do sleep 0.1; done
          held+=("$fd")
      done
      mkfifo "/tmp/$1.answer" "/tmp/$1"
      while read -r word <"/tmp/$1"; do
          for fd in "${held[@]}"; do
              echo "$word" >&"$fd" && read -r -u "$fd" reply && echo "$reply" || echo lost
          done | xargs >"/tmp/$1.answer"
      done
  - write: /bin/ask
    mode: 0755
    content: |
      #!/bin/sh
      until [ -p "/tmp/$1" ]; do sleep 0.1; done
      echo "$2" >"/tmp/$1" && cat "/tmp/$1.answer"
start: nc -ll -p 7 -e cat & hold own 127.0.0.1 ::1 10.0.2.15
ready: {run: ask own first}
END
    hardtack build -t talker "$folder"
}

setup_file() {
    need dnsmasq socat bash-static
    use_busybox
    make_talker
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

# ask ID NAME WORD
ask() {
    on_host hardtack exec --timeout "${HANG_SECONDS}s" "$1" -- ask "$2" "$3"
}

@test "connections and listeners within a guest last through a snapshot, a pause and a fork" {
    id=$(on_host hardtack create talker)
    assert_equal "$(ask "$id" own a)" "a a a"
    on_host hardtack pause "$id"
    assert_equal "$(ask "$id" own b)" "b b b"
    copy=$(on_host hardtack fork "$id")
    for each in "$id" "$copy"; do
        assert_equal "$(ask "$each" own c)" "c c c"
        hardtack exec -d "$each" -- hold new 127.0.0.1 ::1 10.0.2.15
        assert_equal "$(ask "$each" new d)" "d d d"
    done
}

@test "connections to the guest's own address last with bytes on their way" {
    id=$(on_host hardtack create talker)
    # shellcheck disable=SC2016 # the guest's shell expands these
    hardtack exec -d "$id" -- bash -c 'nc -ll -p 8 -e seq 100000 &
        until exec {fd}<>/dev/tcp/10.0.2.15/8; do sleep 0.1; done
        read -r -u "$fd" && mkfifo /tmp/go /tmp/count && read -r </tmp/go
        wc -l <&"$fd" >/tmp/count'
    wait_until hardtack exec "$id" -- test -p /tmp/count
    hardtack pause "$id"
    assert_equal "$(hardtack exec "$id" -- sh -c 'echo >/tmp/go; cat /tmp/count')" 99999
}

@test "a connection to the outside or to a group goes on in a fork's parent alone" {
    on_host hardtack create --group echo --name peer talker
    id=$(on_host hardtack create --group echo --network one.example talker)
    hardtack exec -d "$id" -- hold old one.example peer
    assert_equal "$(ask "$id" old before)" "before before"
    copy=$(on_host hardtack fork "$id")
    assert_equal "$(ask "$copy" old copy)" "lost lost"
    # Had the copy's word arrived, this one would be taken for a repeat of it.
    assert_equal "$(ask "$id" old self)" "self self"
    hardtack exec -d "$copy" -- hold new one.example peer
    assert_equal "$(ask "$copy" new copy)" "copy copy"
}

@test "a connection that only waits for its keepalive learns that it is lost" {
    id=$(on_host hardtack create --network one.example talker)
    hardtack exec -d "$id" -- sh -c 'echo 1 >/proc/sys/net/ipv4/tcp_keepalive_time
        { echo connected; sleep 1d; } | { telnet one.example 7 >/tmp/out; touch /tmp/lost; }'
    wait_until hardtack exec "$id" -- grep -qx 'connected.\?' /tmp/out
    hardtack exec "$id" -- sh -c 'sleep 0.5; test ! -e /tmp/lost'
    hardtack pause "$id"
    wait_until on_host hardtack exec "$id" -- test -e /tmp/lost
}

@test "datagrams and pings pass, or are refused at once" {
    on_host sh -c 'echo 0 0 >/proc/sys/net/ipv4/ping_group_range'
    # shellcheck disable=SC2016 # the guest's shell expands these
    run --separate-stderr on_host hardtack run --timeout 2m --network one.example talker -- bash -c '
        for host in one.example 198.51.100.2; do
            exec 3<>/dev/udp/$host/7
            echo echoed >&3 && head -n 1 <&3 || echo refused
        done
        for host in one.example 127.0.0.1; do ping -c 1 $host >&2 && echo answered; done
        nc 2001:db8::1 7 </dev/null || echo unreachable'
    assert_equal "${lines[*]}" "echoed refused answered answered unreachable"
}

has_network_process() {
    local supervisor
    supervisor=$(hardtack ps --json | jq ".[] | select(.id == \"$1\") | .supervisor_pid")
    pgrep -P "$supervisor" -x hardtack-net
}

@test "a guest that keeps to itself starts no process for its network" {
    id=$(on_host hardtack create --network internet talker)
    ask "$id" own a
    hardtack exec "$id" -- sleep 2
    refute has_network_process "$id"
    hardtack exec "$id" -- "${PROBE[@]}" one.example
    has_network_process "$id"
}

@test "if its filter is killed, a guest goes on, and receives nothing more" {
    id=$(on_host hardtack create --network internet talker)
    hardtack exec "$id" -- "${PROBE[@]}" one.example
    kill -KILL "$(has_network_process "$id")"
    run hardtack exec "$id" -- sh -c \
        'for i in 1 2; do sleep 1; grep eth0 /proc/net/dev | xargs | cut -d " " -f 2-9; done'
    assert_matches "${lines[0]}" '^[0-9]+( [0-9]+){7}$'
    assert_equal "${lines[1]}" "${lines[0]}"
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
    ln -s "$HARDTACK_BUILD/gvisor" .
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
