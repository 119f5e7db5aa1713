#!/usr/bin/env bash
# Chromium, for the test of report.html: the one on PATH, or else Debian's, unpacked without root.
set -euo pipefail

folder="${TW_LOOP_TEST_TOOLS:-$HOME/.cache/tw-loop-test-tools}/browser"
mkdir -p "$folder"

if browser=$(command -v chromium || command -v chromium-browser || command -v google-chrome); then
  ln -sfn "$browser" "$folder/chromium"
  exit 0
fi
if [[ -x "$folder/chromium" ]]; then
  exit 0
fi

state="$(mktemp -d)"
trap 'rm -rf "$state"' EXIT
mkdir -p "$state"/{lists,archives}/partial
apt=(apt-get -qq -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o Debug::NoLocking=1 -o "APT::Sandbox::User=$(id -un)")
echo "installing chromium-headless-shell into $folder" >&2
# With every library that this system lacks.
if ! { "${apt[@]}" update && "${apt[@]}" install --download-only --no-install-recommends chromium-headless-shell; }; then
  echo "error: the tests need a browser; install Chromium or Chrome, and put it on PATH" >&2
  exit 1
fi
for package in "$state"/archives/*.deb; do
  dpkg-deb --extract "$package" "$folder/system"
done

rm -f "$folder/chromium"
cat >"$folder/chromium" <<'LAUNCHER'
#!/bin/sh
system="$(dirname "$0")/system"
for libraries in "$system"/lib/*-linux-gnu* "$system"/usr/lib/*-linux-gnu* "$system"/usr/lib/*-linux-gnu*/pulseaudio; do
  export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
done
exec "$system/usr/lib/chromium/chromium-headless-shell" "$@"
LAUNCHER
chmod +x "$folder/chromium"
