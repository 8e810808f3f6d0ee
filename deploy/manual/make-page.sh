#!/bin/sh
# Prints the man page, with every command and flag as the program itself describes them.
#
#   make-page.sh SHOAL
set -eu
shoal=$1
template=$(dirname "$0")/shoal.1.in

# From a command's --help to roff.
to_roff() {
    sed -E '
        /^$/d
        s/\\/\\e/g
        s/-/\\-/g
        s/^[.'\'']/\\\&&/
        s/^usage: (.*)/.SS \1/
        s/^  (\\-\\-[^ ]+) ([^ ]*) +(.*) \[([A-Z0-9_]+)\]$/.TP\n\\fB\1\\fR \\fI\2\\fR\n\\\&\3\n[\4]/
        s/^ +/.br\n/'
}

version=$("$shoal" --version)
commands=$("$shoal" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p')
sed "s/@VERSION@/$version/; /^@COMMANDS@/,\$d; 1d" "$template"
for command in ${commands:?}; do
    help=$("$shoal" "$command" --help)
    printf '%s\n' "$help" | to_roff
done
sed '1,/^@COMMANDS@/d' "$template"
