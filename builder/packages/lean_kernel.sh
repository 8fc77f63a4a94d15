#!/bin/sh
# Compiles the lean kernel from Debian's source package. It runs inside the step sandbox, on a root
# of pinned packages, and no name or time of the host reaches the result.
#
# usage: lean_kernel.sh PACKAGE CONFIGURATION RESULT
set -eu
package=$1 configuration=$2 result=$3

mkdir /linux
cd /linux
echo "unpacking the source"
# What is left out is half of the source's bytes, and none of what is compiled.
dpkg-deb --fsys-tarfile "$package" | tar -xO --wildcards './usr/src/linux-source-*.tar.xz' |
    tar -xJ --strip-components=1 --no-same-owner --exclude='*/drivers/gpu/drm/amd/include' \
        --exclude='*/Documentation/[a-z]*' --exclude='*/boot/dts' --exclude='*/tools/testing' \
        --exclude='*/tools/perf'

export KBUILD_BUILD_USER=hardtack KBUILD_BUILD_HOST=hardtack KBUILD_BUILD_VERSION=1 \
    KBUILD_BUILD_TIMESTAMP=@0
make allnoconfig KCONFIG_ALLCONFIG="$configuration"
if grep '^CONFIG_' "$configuration" | grep -vxFf .config; then
    echo "this version of the source does not take the settings above" >&2
    exit 1
fi
make --jobs="$(nproc)" vmlinux
strip -o "$result" vmlinux
