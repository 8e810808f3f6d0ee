#!/bin/sh
# Copies the licences of Debian's shared libraries into FOLDER, to go wherever copies of those libraries go.
#
#   tools/licenses.sh FOLDER LIBRARY...
#
# It writes PACKAGE/copyright, the texts that those refer to in common-licenses/, and packages.tsv: each package with
# the name and version of its source. The exit status is 1 if a library has no package, or that has no licence.
set -eu
folder=$1
shift

# dpkg may know a file under /lib or under /usr/lib, though both are one folder. It is slow, so it is asked once.
owners=$(realpath -m "$@" | sed 'p; s|^/usr||' | xargs -d '\n' dpkg-query --search 2>/dev/null || true)

status=0
packages=
for library; do
    package=$(echo "$owners" | awk -F ': ' -v path="$(realpath -m "$library")" \
        '!/^diversion/ && ($2 == path || "/usr" $2 == path) { print $1; exit }')
    notice=/usr/share/doc/${package%:*}/copyright
    if [ -n "$package" ] && [ -s "$notice" ]; then
        install -D -m 644 -t "$folder/${package%:*}" "$notice"
        packages="$packages $package"
    else
        echo "licenses: no Debian package gives the licence of $library" >&2
        status=1
    fi
done
[ -n "$packages" ] || exit $status

# shellcheck disable=SC2086 # one word for each package
dpkg-query --show --showformat '${Package}\t${source:Package}\t${source:Version}\n' $packages >"$folder/packages.tsv"
for text in /usr/share/common-licenses/*; do
    if grep -qwF "common-licenses/${text##*/}" "$folder"/*/copyright; then
        install -D -m 644 -t "$folder/common-licenses" "$text"
    fi
done
exit $status
