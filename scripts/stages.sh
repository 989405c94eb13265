# shellcheck shell=bash
# For scripts that run with "set -e".

# stage NAME COMMAND...: run the command, and say how long it took.
stage() {
    local started=$SECONDS
    echo "== $1"
    "${@:2}"
    echo "== $1: $((SECONDS - started)) s"
}

side_stages=()

# beside NAME COMMAND...: start a stage in the background. await_stages shows its output.
beside() {
    local log
    log=$(mktemp)
    echo "== started $1"
    # The shell would have a background command ignore Ctrl-C.
    { trap - INT QUIT; stage "$@"; } </dev/null >"$log" 2>&1 &
    side_stages+=("$! $log $1")
}

# Waits for every stage in the background, and fails if any did.
await_stages() {
    local entry pid log name failed=()
    for entry in "${side_stages[@]}"; do
        read -r pid log name <<<"$entry"
        wait "$pid" || failed+=("$name")
        cat "$log"
        rm "$log"
    done
    side_stages=()
    for name in "${failed[@]}"; do echo "== FAILED: $name"; done
    ((${#failed[@]} == 0))
}
