#!/bin/sh
# Cargo compiles the workspace's own crates through this. Unlike RUSTFLAGS, it keeps the project's
# flags and leaves dependencies alone.
exec "$@" -Cinstrument-coverage ${TW_LOOP_CAP_LINTS:+--cap-lints=warn}
