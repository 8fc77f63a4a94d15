#!/usr/bin/env bats
# `hardtack serve`: HTTP and WebSocket traffic to a guest's ports.

load ../support/common
load ../support/server

# websocketd is a real server, with Go's HTTP: files, CGI and WebSockets on port 8000.
make_web_template() {
    local folder=$TEST_SHARED/web
    mkdir -p "$folder/root/srv/"{cgi,files} || return
    # shellcheck disable=SC2046 # the paths have no spaces
    cp -L --parents /usr/bin/websocketd $(ldd /usr/bin/websocketd | grep -o '/[^ ]*') "$folder/root" &&
        install "$SOURCE_ROOT/tests/support/scripted_http.sh" "$folder/root/srv/scripted" &&
        cp /bin/bash-static "$folder/bash" || return
    busybox_template "$folder" <<'YAML'
steps:
  - {copy: root/, to: /}
  - {copy: bash, to: /bin/bash, mode: 0755}
  - {write: /srv/cgi/sum, mode: 0755, content: "#!/bin/sh\necho Content-Type: text/plain; echo; md5sum\n"}
  - {write: /srv/files/index.html, content: hello}
  - run: head -c 3000000 /dev/urandom >/srv/files/large
machine: {memory: 256M}
start: >
  mkfifo /tmp/events;
  nc -ll -p 8001 -e /srv/scripted & nc -ll -p 49999 -e /srv/scripted &
  websocketd --port=8000 --staticdir=/srv/files --cgidir=/srv/cgi cat
ready: {url: "http://127.0.0.1:8000/"}
YAML
}

setup_file() {
    need node npm websocketd bash-static openssl
    once web-template make_web_template
    use_template web "$TEST_SHARED/web"
}

@test "requests, replies and WebSockets pass as they come" {
    start_server
    sdk_test ports
    stop_server
}

@test "under TLS, a WebSocket holds its place, leaves nothing, and does not hold up a stop" {
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=localhost \
        -addext subjectAltName=IP:127.0.0.1,DNS:localhost -keyout key.pem -out cert.pem 2>/dev/null
    start_server --tls-cert cert.pem --tls-key key.pem --max-connections 2
    NODE_EXTRA_CA_CERTS=$PWD/cert.pem sdk_test upgrades
    wait_until process_is_gone "$SERVER_PID"
    grep -q '^hardtack: stopped$' "$SERVER_LOG"
    refute grep -q 'Sanitizer\|runtime error' "$SERVER_LOG"
}
