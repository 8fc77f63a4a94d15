# Builds over the API with raw requests, all of a template `raw`. Load it after server.

# ask_server METHOD PATH [BODY]
ask_server() {
    curl -sS --noproxy '*' --max-time "$HANG_SECONDS" -X "$1" -H "X-API-Key: $E2B_API_KEY" \
        -H 'Content-Type: application/json' --data-binary "${3-}" "$E2B_API_URL$2"
}

# start_build BODY: sets BUILD to its id, and prints the server's objection, if any.
start_build() {
    BUILD=$(ask_server POST /v3/templates '{"name": "raw"}' | jq -er .buildID) &&
        ask_server POST "/v2/templates/raw/builds/$BUILD" "$1"
}

# running COMMAND [MEMBERS]: prints the body of a build of one step; by default on `base`.
running() {
    jq -cn --arg command "$1" "{${2:-fromTemplate: \"base\"}, steps: [{type: \"RUN\", args: [\$command]}]}"
}

# build_status FILTER
build_status() {
    ask_server GET "/templates/raw/builds/$BUILD/status" | jq -er "$1"
}

# finish_build BODY: leaves the status, and any reason, in $output.
finish_build() {
    start_build "$1" && wait_until build_status '.status != "building"' >/dev/null &&
        run build_status '.status + ": " + .reason.message'
}

# push_root TAR REMOTE [SKOPEO OPTION...]: pushes it as an image, whose PATH begins with /from/image.
push_root() {
    local image=$BATS_TEST_TMPDIR/image
    umoci init --layout "$image" && umoci new --image "$image:1" &&
        umoci raw add-layer --image "$image:1" "$1" &&
        umoci config --image "$image:1" --config.env PATH=/from/image:/bin:/sbin &&
        skopeo copy -q --dest-tls-verify=false "${@:3}" "oci:$image:1" "docker://$2"
}

# push_shell_image HOST [SKOPEO OPTION...]: pushes busybox with bash, and no `user`, as HOST/shell.
push_shell_image() {
    local root=$BATS_TEST_TMPDIR/image-root
    mkdir "$root" && tar -xpf "$(busybox_tar)" -C "$root" --no-same-owner --exclude=./home/user &&
        cp /bin/bash-static "$root/bin/bash" && sed -i /^user:/d "$root"/etc/{passwd,group} &&
        echo 'export PATH="/usr/bin:/bin"' >"$root/etc/profile" &&
        tar -cf "$root.tar" -C "$root" --owner=0 --group=0 . &&
        push_root "$root.tar" "$1/shell" "${@:2}"
}
