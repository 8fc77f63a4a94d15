#!/usr/bin/env bats
# One template and one lock give one disk.

load ../support/common
load ../support/packages

@test "examples/python is the same for other users, paths, umasks and locales, with valid .pyc files" {
    need mmdebstrap
    fresh_store
    cp -r "$SOURCE_ROOT/examples/python" first
    rm -f first/hardtack.lock
    first=$(umask 022 && LC_ALL=C TZ=UTC hardtack build --no-snapshot first)

    need_user
    other="$USER_HOME/é, and a space/second"
    mkdir -p "$other" && cp first/* "$other" && give_to_user "$USER_HOME"
    second=$(umask 077 && as_user env LC_ALL=C.UTF-8 LANGUAGE=de TZ=Asia/Tokyo \
        hardtack build --no-snapshot --locked "$other")

    hardtack export python --rootfs first.ext4
    as_user hardtack export python --rootfs "$USER_HOME/second.ext4"
    cmp first.ext4 "$USER_HOME/second.ext4"
    assert_equal "$second" "$first"
    assert_clean_image first.ext4

    # Python says so when it compiles a module again, or passes a stale file over.
    cat >first/check.yaml <<'END'
from: {template: hardtack.yaml}
steps:
  - run: |
      set -e
      python3 -B -v -c 'import numpy, pandas, json, asyncio' 2>/tmp/log
      test "$(grep -c '[.]pyc matches' /tmp/log)" -gt 300
      if grep -E "stale|doesn't match|code object from [^']" /tmp/log; then exit 1; fi
END
    cp first/hardtack.lock first/check.hardtack.lock
    hardtack build --no-snapshot --locked --offline first/check.yaml
}
