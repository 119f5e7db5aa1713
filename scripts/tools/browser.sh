#!/usr/bin/env bash
# Chromium, for the test of report.html. It is the system's build, so its version is not pinned.
set -euo pipefail

tools="${TW_LOOP_TEST_TOOLS:-$HOME/.cache/tw-loop-test-tools}"

find_browser() {
  command -v chromium || command -v chromium-browser || command -v google-chrome
}

if ! browser=$(find_browser); then
  if ! command -v apt-get >/dev/null; then
    echo "error: install Chromium or Chrome, and put it on PATH" >&2
    exit 1
  fi
  as_root=(env DEBIAN_FRONTEND=noninteractive)
  if ((EUID != 0)); then
    as_root=(sudo "${as_root[@]}")
  fi
  "${as_root[@]}" apt-get update --quiet
  "${as_root[@]}" apt-get install --quiet --yes --no-install-recommends chromium fonts-dejavu-core
  browser=$(find_browser)
fi
mkdir -p "$tools/browser"
ln -sfn "$browser" "$tools/browser/chromium"
