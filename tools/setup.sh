#!/bin/sh
# Installs the system packages that are missing, and says which. Without apt, it names them instead.
#
#   tools/setup.sh [--list] GROUP...
#
# The groups are below. --list only prints their packages.
set -eu

packages_of() {
    case $1 in
    build) echo make gcc libc6-dev libczmq-dev libzmq3-dev libmsgpack-dev libsodium-dev libsleef-dev \
        libyaml-dev libjansson-dev zlib1g-dev libxxhash-dev libmicrohttpd-dev ;;
    demo) echo dataset-fashion-mnist ;;
    unit) echo libssl3 libcriterion-dev ;;
    test) echo python3 python3-venv dataset-fashion-mnist iproute2 chromium-headless-shell pkgconf \
        man-db openssl strace systemd ;;
    full) echo git ;;
    bench) echo python3 python3-venv dataset-fashion-mnist openmpi-bin libopenmpi-dev ;;
    kit) echo libcriterion-dev patchelf python3 python3-pip ;;
    fuzz) echo clang libclang-rt-dev python3 python3-venv ;;
    lint) echo clang-format clang-tidy shellcheck libcriterion-dev libopenmpi-dev python3 python3-venv ;;
    *)
        echo "setup: there is no group \"$1\"; choose from build, demo, unit, test, full, bench, kit, fuzz and lint" >&2
        exit 2
        ;;
    esac
}

list=
if [ "${1-}" = --list ]; then
    list=yes
    shift
fi
wanted=
for group in "${@:-build}"; do
    wanted="$wanted $(packages_of "$group")"
done
wanted=$(printf '%s\n' $wanted | sort -u | xargs)
if [ -n "$list" ]; then
    echo "$wanted"
    exit 0
fi

if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
    echo "setup: this system has no apt, so nothing is installed. Shoal needs its equivalents of these Debian packages:" >&2
    echo "  $wanted" >&2
    exit 0
fi

missing=
for package in $wanted; do
    case $(dpkg-query --show --showformat '${db:Status-Status} ' "$package" 2>/dev/null) in
    installed*) ;;
    *) missing="$missing $package" ;;
    esac
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "setup: packages are missing. As root, run:" >&2
        echo "  apt-get update && apt-get install --no-install-recommends$missing" >&2
        exit 1
    fi
    as_root=sudo
fi
echo "setup: installing$missing" >&2
$as_root apt-get update -qq || echo "setup: could not refresh the package lists; trying with the old ones" >&2
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends $missing >/dev/null
