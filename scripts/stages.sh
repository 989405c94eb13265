# shellcheck shell=bash
# For scripts that run with "set -e".

# stage NAME COMMAND...: run the command, and say how long it took.
stage() {
    local started=$SECONDS
    echo "== $1"
    "${@:2}"
    echo "== $1: $((SECONDS - started)) s"
}
