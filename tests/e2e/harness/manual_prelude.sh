#!/usr/bin/env bash
# What test_manual_commands.py puts before the manual's commands.
set -euo pipefail
exec >&2 # That is a file, which a daemon may keep open.
trap 'echo "failed: $BASH_COMMAND"' ERR
trap 'jobs -p | xargs -r kill 2>/dev/null || true; wait' EXIT

await() {
    local deadline=$((SECONDS + 30))
    until "$@" >/dev/null 2>&1; do
        ((SECONDS < deadline)) || return
        command sleep 0.02 # A section may have a sleep of its own.
    done
}

listens() {
    : <>"/dev/tcp/127.0.0.1/$1"
}

visit() {
    curl --fail --silent --unix-socket server.sock "http://localhost$1"
}

# For the stand-in server that is started next: gives it one piece of work, and then ends it.
send_a_customer() {
    (await visit /search && visit /quit) &
}

# Leaves its pid in $pid, and its FIFO at app.ctl.
start_server() {
    LIBPROF_START=manual LIBPROF_FIFO=app.ctl LD_PRELOAD=libprof.so ./server &
    export pid=$!
    await visit /search
}

# Its summary is not to pass for the output of the manual's commands.
record() {
    prof run "$@" 2>record.log || { cat record.log && false; }
}
