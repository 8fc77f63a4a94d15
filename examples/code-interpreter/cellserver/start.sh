#!/bin/sh
# Starts the server again if a signal ends it, as a cell's `pkill python` would.
cd "${0%/*}/.." || exit
while :; do
    python3 -m cellserver
    status=$?
    [ "$status" -gt 128 ] || exit "$status"
done
