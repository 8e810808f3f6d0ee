#!/bin/sh
# Unpacks a libsodium that has AEGIS into FOLDER. Debian has one from release 14 on, and it needs only the C library.
# apt takes it from the mirror that this system uses, and checks its signature. Nothing is installed.
#
#   fetch-libsodium.sh FOLDER
set -eu

mkdir -p "$1/apt/lists/partial"
cd "$1"
# shellcheck disable=SC2016 # apt fills this in
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' 'Identifier: Packages' | head -n 1)
echo "deb ${mirror:?apt has no list from Debian; run apt-get update} forky main" >apt/sources.list
newer_apt() {
    apt-get -qq -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
        -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::Cache=$PWD/apt" -o APT::Sandbox::User=root "$@"
}
newer_apt update --error-on=any
newer_apt download libsodium26
dpkg-deb --extract libsodium26_*.deb .
dpkg-deb --field libsodium26_*.deb >control
rm -r apt libsodium26_*.deb
