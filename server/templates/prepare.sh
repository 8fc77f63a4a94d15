# shellcheck shell=sh
# The first step of a build on an image. It adds what the SDKs, and templates written for them, take
# for granted. It runs as root, in any POSIX shell, once `user` exists.

has() {
    command -v "$1" >/dev/null 2>&1
}

add_packages() {
    if has apt-get; then
        apt-get update && apt-get install -y --no-install-recommends "$@"
    elif has apk; then
        apk add --no-cache "$@"
    elif has dnf; then
        dnf install -y "$@"
    elif has pacman; then
        pacman -Sy --noconfirm "$@"
    else
        false
    fi
}

set --
for program in bash sudo curl git; do
    has "$program" || set -- "$@" "$program"
done
if ! has pgrep; then
    if has pacman || has dnf; then set -- "$@" procps-ng; else set -- "$@" procps; fi
fi
[ $# = 0 ] || add_packages ca-certificates "$@" || echo "warning: going on without $*"

set -e
if [ ! -x /bin/bash ]; then
    echo 'the image has no /bin/bash, in which the SDKs run every command'
    exit 1
fi
mkdir -p /etc/sudoers.d /code /home/user /usr/local
echo 'user ALL=(ALL:ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
chmod 440 /etc/sudoers.d/user
chown user /code /home/user
# With its folders, `pip install` and `npm install -g` work. The files need not join this layer.
if has find; then find /usr/local -type d -exec chown user {} +; fi
# Commands run in a login shell, whose profile must not replace the image's PATH.
# shellcheck disable=SC2016
[ ! -f /etc/profile ] || sed -i -E '/\$\{?PATH/!s,^([[:space:]]*)((export )?PATH="?/),\1: \2,' /etc/profile
