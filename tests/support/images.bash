# OCI images for tests, made with umoci from tar archives.

# add_layer IMAGE FOLDER [TAR OPTION...]
add_layer() {
    tar -cf "$2.tar" --sort=name --numeric-owner --owner=0 --group=0 -C "$2" "${@:3}" . &&
        umoci raw add-layer --image "$1" "$2.tar"
}

# Busybox, then a layer of awkward entries, then one that replaces and removes some of them.
make_layout() {
    local image=$TEST_SHARED/layout:1 work=$TEST_SHARED/layout-work
    mkdir -p "$work" && cd "$work" &&
        mkdir -p one/{srv/{gone,emptied,kept},usr/lib} two/srv/emptied owned/srv || return
    umoci init --layout "${image%:*}" && umoci new --image "$image" &&
        umoci raw add-layer --image "$image" "$(busybox_tar)" || return

    echo old | tee one/srv/{a,gone/file,emptied/old} 'one/srv/kept/é 漢' >owned/srv/setuid
    noise 200000 1 >one/srv/kept/noise
    ln one/srv/a one/srv/b && ln one/srv/a one/srv/c && ln -s usr/lib one/lib && mkfifo one/srv/pipe
    chmod 4755 owned/srv/setuid
    echo new | tee two/srv/a >two/srv/emptied/new
    touch two/srv/{.wh.b,.wh.gone,emptied/.wh..wh..opq}
    chmod -R go+rX one two owned
    add_layer "$image" one && add_layer "$image" owned --owner=70000 --group=70001 &&
        add_layer "$image" two || return
    umoci config --image "$image" --os linux --architecture amd64 --config.env GREETING='a b' \
        --config.env PATH=/opt/bin:/bin --config.user user --config.workingdir /srv/kept \
        --config.label maker=umoci --config.exposedports 80/tcp --config.cmd sh &&
        umoci gc --layout "${image%:*}"
}

# Prints the path of a layout whose one image has the tag 1.
shared_layout() {
    once layout make_layout && echo "$TEST_SHARED/layout"
}

# build_from FROM [BUILD OPTION...]: builds a template with only that base, as `subject`.
build_from() {
    echo "from: $1" >hardtack.yaml
    add_idle_kernel .
    hardtack build --no-snapshot -t subject "${@:2}"
}

# list_image FILE FOLDER...: a line for each entry of those folders of an ext4 image.
list_image() {
    local image=$1 folder mode user group name size
    for folder in "${@:2}"; do
        while IFS=/ read -r _ _ mode user group name size _; do
            [[ -z $name || $name == . || $name == .. || $name == lost+found ]] ||
                printf '%s %x %s %s %s\n' "${folder%/}/$name" "0$mode" "$user" "$group" "$size"
        done < <(debugfs -R "ls -p \"$folder\"" "$image" 2>/dev/null)
    done | LC_ALL=C sort
}

# list_tree ROOT: the same lines for a folder of the host.
list_tree() {
    as_root env -C "$1" find . -mindepth 1 \( -type d -exec stat -c '%n %f %u %g ' {} + \) -o \
        -exec stat -c '%n %f %u %g %s' {} + | cut -c2- | LC_ALL=C sort
}
