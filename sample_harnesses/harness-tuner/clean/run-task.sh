#!/bin/sh
# Runs one task. The tuner passes the trace file to write, and the prompt.
set -eu
image=release-notes@sha256:0000000000000000000000000000000000000000000000000000000000000000
docker run --rm --network none -v "$PWD:/work" "$image" --prompt "$2" > "$1"
