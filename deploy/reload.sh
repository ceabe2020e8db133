#!/bin/sh
# Serves, and starts again whenever a file of Hartline's changes. One that does not load waits for the next change.
root=$(dirname "$0")/..
exec watchfiles --target-type command --sigint-timeout 50 "hartline serve" \
    "$root/adapters" "$root/bots" "$root/core" "$root/sandbox" "$root/skills" "$root/storage"
