#!/usr/bin/env bats
# Builds that are long, that start from Debian, or that boot a guest.

load ../support/common
load ../support/builds
load ../support/packages

setup_file() {
    use_kernel
}

@test "more steps than an overlay has layers, under the usual limit on open files" {
    {
        echo 'steps:'
        seq -f '  - {write: /many/%g, content: x}' 520
        echo '  - run: ls /many | wc -l > /count'
    } | busybox_template .
    ulimit -Sn 1024
    build
    assert_equal "$(disk_cat /count)" 520
}

@test "apt in a guest gives the disk that it gives on the host" {
    use_debian_store
    debian_template . <<<'packages: {apt: [hello]}'
    build
    mv "$DISK" host.ext4
    hardtack tag built on-host
    # A new variable misses the cache, and keeps the base and the pins.
    echo 'env: {WHERE: guest}' >>hardtack.yaml
    build --steps-in guest --locked
    assert_missed 'apt hello' 'variable WHERE is new'
    cmp host.ext4 "$DISK" || fail "$(hardtack diff on-host built)"
}

@test "a package that a run step installs neither prompts nor starts its daemon" {
    use_debian_store
    mkdir -p app/noisy.deb.d/{DEBIAN,etc/init.d}
    printf '%s\n' 'Template: noisy/sure' 'Type: boolean' 'Description: Are you sure?' \
        >app/noisy.deb.d/DEBIAN/templates
    printf '%s\n' '#!/bin/sh' 'touch /started' >app/noisy.deb.d/etc/init.d/noisy
    printf '%s\n' '#!/bin/sh' '. /usr/share/debconf/confmodule' 'db_input critical noisy/sure' \
        'db_go' 'invoke-rc.d noisy start >&2' 'touch /configured' >app/noisy.deb.d/DEBIAN/postinst
    chmod 755 app/noisy.deb.d/{DEBIAN/postinst,etc/init.d/noisy}
    make_deb app/noisy.deb noisy 1
    debian_template app <<<'steps: [{copy: noisy.deb, to: /tmp/}, {run: dpkg -i /tmp/noisy.deb}]'
    build app
    assert_output_contains 'policy-rc.d denied execution of start'
    disk_has /configured
    refute disk_has /started
    refute disk_has /usr/sbin/policy-rc.d
    assert_lacks "$(hardtack inspect --json built)" DEBIAN_FRONTEND
}

@test "a step that fails in a guest is reported alike, and --debug opens a shell there" {
    busybox_template . <<<'steps: [{run: echo 6 > /here; echo last words; exit 7}]'
    # shellcheck disable=SC2016
    run hardtack build --no-snapshot --steps-in guest --debug <<<'echo answer $(($(cat /here) * 7))'
    assert_status 1
    assert_output_contains 'answer 42'
    assert_matches "$output" 'hardtack.yaml:2:9: .*exit status 7.*\| last words'
}
