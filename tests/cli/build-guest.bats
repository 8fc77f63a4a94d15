#!/usr/bin/env bats
# Steps that run in a guest.

load ../support/common
load ../support/builds

setup_file() {
    use_kernel
}

@test "steps in a guest give the disk that they give on the host" {
    put token CANARY-1234
    busybox_template app <<'END'
env: {A: template}
steps:
  - run: |
      grep -c ' / ext4 ' /proc/mounts | sed 's/^/ext4 roots: /'
      sleep 1000 &
      cat /run/secrets/token; wc -c < /run/secrets/token > /size
      rm -r /var /bin/vi && mkdir -p /var/log /run/mine && touch /var/log/dpkg.log
      echo "$A $(hostname) $(id) $SOURCE_DATE_EPOCH" > /a && ln /a /b && ln -s a /c && mkfifo /d
      echo '10.0.0.1 mine' >> /etc/hosts && echo name > /etc/hostname
      chown -R 123:456 /root && chmod 4750 /odd/setuid && touch /odd/far/new
      truncate -s 1G /sparse && touch -d @1000000000 /old
    secrets: [token]
  - {run: id > made; cat /etc/hostname /b >> made, user: user, workdir: /new/folder}
END
    add_odd_files app
    build --secret token=token app
    assert_output_contains '| ext4 roots: 0'
    mv "$DISK" host.ext4
    hardtack tag built on-host
    build --secret token=token --steps-in guest app
    assert_output_contains 'cache miss: where it runs changed'
    assert_output_contains '| ext4 roots: 1'
    assert_lacks "$output" CANARY
    cmp host.ext4 "$DISK" || fail "$(hardtack diff on-host built)"
    refute grep -rq CANARY-1234 "$HARDTACK_HOME"
    (($(disk_mtime /new/folder/made) > $(disk_mtime /a)))
}

@test "a step in a guest that writes a secret down fails, and nothing of it is kept" {
    put token CANARY-5678
    busybox_template app <<<'steps: [{run: cp /run/secrets/token /oops, secrets: [token]}]'
    build_fails 1 "wrote the secret 'token' into /oops" --secret token=token --steps-in guest app
    refute grep -rq CANARY-5678 "$HARDTACK_HOME"
}

@test "where user namespaces are forbidden, the build says so and uses a guest" {
    busybox_template . <<<'steps: [{run: touch /made && chown 7:8 /made}]'
    run unshare -r sh -c \
        'echo 0 > /proc/sys/user/max_user_namespaces && hardtack build --no-snapshot -t built'
    assert_success
    assert_output_contains 'steps will run in a guest'
    take_disk hardtack
    assert_equal "$(disk_stat /made)" 'regular 0644 7:8'
}
