# A small internet of two network namespaces, with no route out of them.
#
# The host has 192.0.2.1, 192.0.2.9 and 192.168.7.1, and web servers on ports 8000 and 8001 of those
# and of its loopback. The world has the addresses below, each with web servers on ports 80 and 81,
# an echo on TCP and UDP port 7, sha256sum on port 9, and a name server that logs to
# $INTERNET/dns.log. Each web server serves $INTERNET/www. An ordinary user makes all this inside a
# user namespace.

WORLD_ADDRESSES=(192.0.2.53 198.51.100.{1,2} 203.0.113.1 192.168.7.2 172.20.0.1 100.64.0.1 169.254.7.7)

INTERNET_RECORDS=(
    '--host-record=one.example,198.51.100.1,2001:db8::1'
    '--host-record=two.example,198.51.100.2'
    '--host-record=cdn.example,notcdn.example,203.0.113.1'
    '--host-record=a.cdn.example,b.a.cdn.example,198.51.100.2'
    '--cname=alias.example,one.example'
    '--host-record=private.example,private.cdn.example,192.168.7.2'
    '--host-record=link.example,169.254.7.7'
    '--host-record=loop.example,127.0.0.1'
    '--host-record=own.example,192.0.2.1'
    '--host-record=mixed.example,192.168.7.2'
    '--host-record=mixed.example,198.51.100.1'
    '--address=/many.example/203.0.113.1'
    '--txt-record=one.example,some text'
)

# enter NAMESPACE'S_PROCESS COMMAND...
enter() {
    local process=$1 user=()
    shift
    ((EUID == 0)) || user=(--user --preserve-credentials)
    nsenter --target "$process" "${user[@]}" --net --mount --wd="$PWD" "$@"
}

on_host() {
    enter "$INTERNET_HOST" "$@"
}

in_world() {
    enter "$INTERNET_WORLD" "$@"
}

holds_namespace() {
    [[ $(<"/proc/$1/comm") == sleep ]]
}

# listening FUNCTION COUNT: whether that side has so many sockets.
listening() {
    (($("$1" ss -Hltun | wc -l) >= $2))
}

make_namespaces() {
    local user=()
    ((EUID == 0)) || user=(--map-auto --map-root-user)
    background unshare "${user[@]}" --net --mount sleep infinity
    export INTERNET_HOST=$!
    wait_until holds_namespace "$INTERNET_HOST"
    ((EUID == 0)) || user=(--user --preserve-credentials)
    background nsenter --target "$INTERNET_HOST" "${user[@]}" --mount unshare --net sleep infinity
    export INTERNET_WORLD=$!
    wait_until holds_namespace "$INTERNET_WORLD"

    on_host ip -batch - <<END
link set lo up
link add uplink type veth peer name downlink netns $INTERNET_WORLD
address add 192.0.2.1/24 dev uplink
address add 192.0.2.9/24 dev uplink
address add 192.168.7.1/24 dev uplink
link set uplink up
route add default via 192.0.2.53
END
    {
        printf 'address add %s/24 dev downlink\n' "${WORLD_ADDRESSES[@]}"
        printf 'link set %s up\n' lo downlink
    } | in_world ip -batch -
}

start_internet() {
    export INTERNET=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/internet
    unset {http,https,all,no}_proxy {HTTP,HTTPS,ALL,NO}_PROXY
    mkdir -p "$INTERNET/www"
    echo hello >"$INTERNET/www/index.html"
    echo 'nameserver 192.0.2.53' >"$INTERNET/resolv.conf"
    printf '%s\n' '127.0.0.1 localhost' '203.0.113.1 listed.example' >"$INTERNET/hosts"
    chmod -R a+rX "$INTERNET"
    make_namespaces
    on_host mount --bind "$INTERNET/resolv.conf" /etc/resolv.conf
    on_host mount --bind "$INTERNET/hosts" /etc/hosts

    local port
    for port in 0 1; do
        background on_host busybox httpd -f -p "800$port" -h "$INTERNET/www"
        background in_world busybox httpd -f -p "8$port" -h "$INTERNET/www"
    done
    background in_world socat -t 60 TCP4-LISTEN:7,fork,reuseaddr EXEC:cat
    background in_world socat -t 60 TCP4-LISTEN:9,fork,reuseaddr EXEC:sha256sum
    background in_world socat UDP4-RECVFROM:7,bind=198.51.100.1,fork PIPE
    background in_world dnsmasq --no-daemon --conf-file=/dev/null --no-resolv --no-hosts \
        --local=/#/ --listen-address=192.0.2.53 --bind-interfaces --log-queries \
        "${INTERNET_RECORDS[@]}" 2>"$INTERNET/dns.log"
    wait_until listening on_host 2
    wait_until listening in_world 7
}
