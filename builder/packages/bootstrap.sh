#!/bin/sh
# Makes a Debian or Ubuntu root from pinned packages alone, and writes it as a tar archive.
# It runs inside the step sandbox, with the host's programs lent to it read-only.
#
# usage: bootstrap.sh INPUT OUTPUT ROOT PACKAGE...
set -eu
input=$1 output=$2 root=$3
shift 3

mkdir -p /etc/apt/apt.conf.d /tmp/archive
cd /tmp/archive
ln -s "$input/files" files
for file in files/*.deb; do
    dpkg-deb --field "$file"
    printf 'Filename: %s\nSize: %s\nSHA256: %s\n\n' \
        "$file" "$(wc -c <"$file")" "$(sha256sum <"$file" | cut -d ' ' -f 1)"
done >Packages

# Releases that only check for a merged /usr leave the merging to whoever installs them.
case " $* " in *" usr-is-merged "*)
    for name in bin sbin lib lib64; do
        mkdir -p "$root/usr/$name"
        ln -s "usr/$name" "$root/$name"
    done
    ;;
esac

# Later packages obey this too. Some make links in the folders of manuals, so those stay.
mkdir -p "$root/etc/dpkg/dpkg.cfg.d"
cat >"$root/etc/dpkg/dpkg.cfg.d/slim" <<'END'
# Remove this file, and reinstall a package, to get its documents and translations.
path-exclude=/usr/share/doc/*
path-include=/usr/share/doc/*/copyright
path-exclude=/usr/share/info/*
path-exclude=/usr/share/lintian/*
path-exclude=/usr/share/locale/*/*
path-exclude=/usr/share/man/*
path-include=/usr/share/man/man[1-9]
END

# The digests in the lock vouch for this archive, in place of a signature. What mmdebstrap says of
# the sandbox's limits is no news.
{
    mmdebstrap --mode=root --variant=essential --format=directory --include="$*" \
        --skip=check/empty,chroot/mount,cleanup/apt --dpkgopt=force-unsafe-io \
        --aptopt='APT::Sandbox::User "root"' --aptopt='Dpkg::Use-Pty "0"' \
        '' "$root" 'deb [trusted=yes] copy:///tmp/archive ./' 2>&1 && touch /tmp/succeeded
} | sed -uE '/^(I: (skipping|chroot arch)|W: (cannot mount|Host system)|unshare:)/d
    s/^(.{200}).+/\1.../'
[ -e /tmp/succeeded ]

cd "$root"
rm -rf etc/apt/apt.conf.d/99mmdebstrap etc/dpkg/dpkg.cfg.d/99mmdebstrap etc/apt/sources.list.d/* \
    etc/hostname etc/resolv.conf var/lib/apt/lists/* var/cache/apt/* var/log/apt/* \
    var/cache/debconf/*-old var/lib/dpkg/*-old usr/share/info/* usr/share/lintian
find usr/share/doc -mindepth 2 ! -type d ! -name copyright -delete
find usr/share/man usr/share/locale -mindepth 2 -delete
mkdir -p usr/share/man/man1 usr/share/man/man7 var/lib/apt/lists/partial \
    var/cache/apt/archives/partial
cat "$input/sources.list" >etc/apt/sources.list
echo 'Acquire::Languages "none";' >etc/apt/apt.conf.d/50slim

tar --create --file="$output/root.tar" --format=pax --sort=name --numeric-owner \
    --mtime="@$SOURCE_DATE_EPOCH" --clamp-mtime --xattrs --xattrs-include=security.capability \
    --pax-option='exthdr.name=%d/PaxHeaders/%f,delete=atime,delete=ctime' --exclude='./dev/*' .
