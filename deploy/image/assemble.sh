#!/bin/sh
# Lays out the image's files in ROOT: the programs, the libraries that they load, and the licences of both.
#
#   assemble.sh PREFIX SODIUM ROOT      after `make install` into PREFIX, and fetch-libsodium.sh into SODIUM
set -eu
prefix=$1 sodium=$2 root=$3
checkout=$(dirname "$0")/../..
user=65532

install -D -s -t "$root/usr/local/bin" "$prefix"/bin/*
install -D -m 644 -t "$root/usr/local/lib" "$sodium"/usr/lib/*/libsodium.so.26

# The programs load this one themselves, for --http.
http=$(realpath --no-symlinks "$(cc -print-file-name=libmicrohttpd.so.12)")
libraries="$http $(ldd "$root"/usr/local/bin/* "$http" | grep -o '/[^ ]* (' | tr -d ' (' | sort -u)"
# As in Debian, /lib and /lib64 are links into /usr.
for library in $libraries; do
    install -D "$library" "$root/usr${library#/usr}"
done
# iconv loads these, for job files and programs that are not in UTF-8.
gconv=$(dirname "$(realpath "$(cc -print-file-name=libc.so.6)")")/gconv
gconv=/usr${gconv#/usr}
install -D -m 644 -t "$root$gconv" "$gconv/gconv-modules" "$gconv/UTF-16.so" "$gconv/CP1252.so"
for folder in "$root"/usr/lib*; do
    ln -s "usr/${folder##*/}" "$root"
done

notices=$root/usr/share/licenses
# shellcheck disable=SC2086 # one word for each library
"$checkout/tools/licenses.sh" "$notices" $libraries
# Scanners for known flaws read an image's packages from here.
status=$root/var/lib/dpkg/status.d
mkdir -p "$status"
cut -f 1 "$notices/packages.tsv" | xargs dpkg-query --status | awk -v RS= -v to="$status" '{ print >(to "/" $2) }'
cp "$sodium/control" "$status/libsodium26"
printf 'libsodium26\tlibsodium\t%s\n' "$(sed -n 's/^Version: //p' "$sodium/control")" >>"$notices/packages.tsv"
install -D -m 644 -t "$notices/libsodium26" "$sodium/usr/share/doc/libsodium26/copyright"
install -D -m 644 -t "$notices/shoal" "$checkout/LICENSE"

install -D -m 644 -t "$root/etc" /etc/os-release
echo "shoal:x:$user:$user::/data:" >"$root/etc/passwd"
echo "shoal:x:$user:" >"$root/etc/group"
echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
install -d -m 1777 "$root/tmp"
install -d -o "$user" -g "$user" "$root/data"

# A newer libsodium may come to need a newer C library than the image has.
chroot "$root" "$(echo "$libraries" | grep -o '/[^ ]*/ld-[^ ]*')" --list /usr/local/lib/libsodium.so.26 >/dev/null
