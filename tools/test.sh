#!/usr/bin/env bash
# Runs every test, and says which were skipped for want of a tool: go test shows skips only among all else that -v prints.
set -uo pipefail
cd "$(dirname "$0")/.." || exit
mkdir -p build
log=build/test.log

# examples/llm is a module of its own, which ./... leaves out.
{ go test -v ./...; top=$?; go test -C examples/llm -v ./... && exit "$top"; } 2>&1 | tee "$log" | grep -E '^(ok  |FAIL)'
status=${PIPESTATUS[0]}

if [ "$status" != 0 ]; then
  # The output of each package that failed, without the tests that passed.
  awk '/^(ok  |\?  )/ { text = ""; next }
    !/^ *(=== |--- PASS)/ { text = text $0 "\n" }
    /^FAIL\t/ { printf "%s", text; text = "" }
    END { printf "%s", text }' "$log"
elif grep -q ' is missing$' "$log"; then
  echo "Tests that were skipped, and why ($log names each):"
  sed -n 's/^ *[^ ]*\.go:[0-9]*: \(.* is missing\)$/\1/p' "$log" | sort | uniq -c
fi
exit "$status"
