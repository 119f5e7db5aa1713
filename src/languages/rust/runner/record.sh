#!/bin/sh
# Cargo runs each test binary through this, which keeps what it prints and counts in files of its own.
record="$TW_LOOP_RECORDS/${1##*/}"
LLVM_PROFILE_FILE="$TW_LOOP_RECORDS/%4m.profraw" "$@" >"$record.log" 2>&1
status=$?
echo "$status" >"$record.status"
exit "$status"
