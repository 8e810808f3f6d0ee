# Completion of `shoal` for bash. It asks the program's own --help, so it knows every command and flag.
# shellcheck shell=bash

# Prints the completions of WORD for something that --help calls KIND: DIR, FILE, JOB.yaml, text|json..
_shoal_values() {
    local kind=$1 word=$2
    case $kind in
    *.yaml*)
        compgen -d -- "$word"
        compgen -f -- "$word" | grep -E '\.ya?ml$'
        ;;
    [a-z]*\|*) compgen -W "$(tr '|' '\n' <<<"$kind" | awk '{ print $1 }')" -- "$word" ;;
    *FILE*) compgen -f -- "$word" ;;
    *DIR* | *FOLDER*) compgen -d -- "$word" ;;
    esac
}

_shoal_candidates() {
    local shoal=${COMP_WORDS[0]/#\~/$HOME} word=$1 before=$2 help flag kind verb rest i
    if ((COMP_CWORD == 1)); then
        compgen -W "$("$shoal" --help | sed -n 's/^  \([a-z][a-z-]*\) .*/\1/p') --help --version" -- "$word"
        return
    fi
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 < COMP_CWORD)) || compgen -c -- "$word"
            compgen -f -- "$word"
            return
        fi
    done
    help=$("$shoal" "${COMP_WORDS[1]}" --help) || return
    # Bash makes three words of --flag=value.
    [[ $before != = ]] || before=${COMP_WORDS[COMP_CWORD - 2]}
    while read -r flag kind; do
        if [[ $flag == "$before" && -n $kind ]]; then
            _shoal_values "$kind" "$word"
            return
        fi
    done < <(sed -n 's/^  \(--[^ ]* [^ ]*\).*/\1/p' <<<"$help")
    kind=$(sed -E '1!d; s/^usage: shoal [^ ]+( --[^ ]+ [^ ]+)*( \[FLAGS\])? ?//' <<<"$help")
    # Of "list | add NAME FOLDER", only the choice that is already on the line remains.
    while read -r verb rest; do
        [[ $verb != [a-z]* || " ${COMP_WORDS[*]:2:COMP_CWORD-2} " != *" $verb "* ]] || kind=$rest
    done < <(tr '|' '\n' <<<"$kind")
    if [[ $word == -* || -z $kind ]]; then
        compgen -W "$(sed -n 's/^  \(--[^ ]*\).*/\1/p' <<<"$help") --help" -- "$word"
    else
        _shoal_values "$kind" "$word"
    fi
}

_shoal() {
    mapfile -t COMPREPLY < <(_shoal_candidates "$2" "$3" 2>/dev/null)
    # This quotes spaces, and ends a folder with a slash. A command is not a folder, even beside one of its name.
    ((COMP_CWORD == 1)) || compopt -o filenames 2>/dev/null
    return 0
}

complete -F _shoal shoal
