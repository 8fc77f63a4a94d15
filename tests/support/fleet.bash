# A fleet of plain processes, with a real etcd, Kubernetes API and registry, all on loopback. Load
# it after server and registry.

kube() {
    "$KUBE_BIN/kubectl" --kubeconfig /dev/null --cache-dir "$KUBE/cache" --server "$HARDTACK_KUBE_URL" \
        --certificate-authority "$TEST_CA" --token admin --namespace default "$@"
}

start_api() {
    background "$KUBE_BIN/kube-apiserver" --etcd-servers "$ETCD_URL" --bind-address 127.0.0.1 \
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
        --secure-port "${HARDTACK_KUBE_URL##*:}" --service-cluster-ip-range 10.96.0.0/24 \
        --authorization-mode RBAC --token-auth-file "$KUBE/tokens" \
        --tls-cert-file "$TEST_SHARED/tls/server.pem" --tls-private-key-file "$TEST_SHARED/tls/server.key" \
        --service-account-issuer test --service-account-key-file "$TEST_SHARED/tls/server.pem" \
        --service-account-signing-key-file "$TEST_SHARED/tls/server.key" &>>"$KUBE/api.log"
    echo $! >"$KUBE/api.pid"
    wait_for_port "${HARDTACK_KUBE_URL##*:}"
    wait_until kube get --raw /readyz &>/dev/null
}

# grant ROLE VERBS_ON_CONFIGMAPS VERBS_ON_LEASES
grant() {
    mkdir "$KUBE/$1" && cp "$TEST_CA" "$KUBE/$1/ca.crt" || return
    echo "$1" >"$KUBE/$1/token"
    printf default >"$KUBE/$1/namespace"
    kube create role "$1-maps" --resource configmaps --verb "$2" &&
        kube create role "$1-leases" --resource leases.coordination.k8s.io --verb "$3" &&
        kube create rolebinding "$1-maps" --role "$1-maps" --user "$1" &&
        kube create rolebinding "$1-leases" --role "$1-leases" --user "$1"
}

start_control_plane() {
    local peers
    KUBE_BIN=${KUBE_BIN:-$("$SOURCE_ROOT/tests/cluster/tools")/bin}
    ETCD_URL=http://127.0.0.1:$(free_port)
    peers=http://127.0.0.1:$(free_port)
    HARDTACK_KUBE_URL=https://127.0.0.1:$(free_port)
    export KUBE_BIN ETCD_URL HARDTACK_KUBE_URL KUBE=$BATS_FILE_TMPDIR/kube TEST_CA=$TEST_SHARED/tls/ca.pem
    mkdir "$KUBE"
    once certificates make_certificates
    printf '%s\n' admin,admin,0,system:masters worker,worker,1 gateway,gateway,2 >"$KUBE/tokens"
    background "$KUBE_BIN/etcd" --data-dir "$KUBE/etcd" --listen-client-urls "$ETCD_URL" \
        --advertise-client-urls "$ETCD_URL" --listen-peer-urls "$peers" \
        --initial-advertise-peer-urls "$peers" --initial-cluster "default=$peers" &>"$KUBE/etcd.log"
    start_api
    grant worker get,list,watch,create,update,delete get,create,update,delete
    grant gateway get,list,watch,update,delete list,watch,delete
    start_registry REGISTRY
}

# in_fleet ROLE COMMAND...
in_fleet() {
    env HARDTACK_FLEET="$FLEET" HARDTACK_KUBE_ACCOUNT="$KUBE/$1" HARDTACK_FLEET_REGISTRY="$REGISTRY/$FLEET" \
        HARDTACK_FLEET_SECRET=0123456789abcdef0123456789abcdef "${@:2}"
}

member_has_settled() {
    grep -qs '^hardtack: serving' "$1.log" || process_is_gone "$!"
}

# start_member NAME ROLE OPTION...: its log, store and process id are NAME.log, NAME and NAME.pid.
start_member() {
    local name=$BATS_TEST_TMPDIR/$1
    # shellcheck disable=SC2016 # for the inner shell
    background in_fleet "$2" HARDTACK_HOME="$name" \
        sh -c 'echo $$ >"$0.pid" && exec "$@"' "$name" hardtack serve "${@:3}" &>"$name.log"
    defer kill_sandboxes "$name"
    wait_until member_has_settled "$name"
    grep -q '^hardtack: serving' "$name.log" || fail "$1 did not start: $(<"$name.log")"
}

# start_worker NAME [OPTION...]: at $ADDRESS, if that is set.
start_worker() {
    local address
    address=${ADDRESS:-127.0.0.1:$(free_port)}
    echo "$address" >"$BATS_TEST_TMPDIR/$1.address"
    start_member "$1" worker --worker "$address" --listen "$address" --url "$E2B_API_URL" "${@:2}"
}

# Starts two gateways of a new fleet that has the store's `base`, and points the SDKs at the first.
start_fleet() {
    local first second
    first=$(free_port) second=$(free_port)
    export FLEET=test-$BATS_TEST_NUMBER E2B_API_KEY=e2b_0123456789abcdef E2B_DOMAIN=localhost:$first \
        E2B_{API,SANDBOX,VOLUME_API}_URL="http://127.0.0.1:$first" HARDTACK_DRAIN_SECONDS=5 \
        OTHER_GATEWAY=http://127.0.0.1:$second SERVER_LOG=$BATS_TEST_TMPDIR/gateway.log
    in_fleet worker hardtack publish base base
    start_member gateway gateway --gateway --listen "$first"
    start_member other-gateway gateway --gateway --listen "$second"
}

# stop_members NAME...: as Kubernetes would. It fails if one crashed or a sanitizer spoke.
stop_members() {
    local name
    for name; do
        kill -TERM "$(<"$name.pid")"
    done
    for name; do
        SERVER_PID=$(<"$name.pid") SERVER_LOG=$name.log
        wait_until process_is_gone "$SERVER_PID" && assert_server_stopped || return
    done
}
