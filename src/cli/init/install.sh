# Puts tw-loop in $TW_LOOP_FOLDER/bin: the release's static binary or, where the source has none,
# a build with a Rust of its own. Arguments tell cargo where else the source is.
set -eu
binary="$TW_LOOP_FOLDER/bin/tw-loop"
download() {
  if command -v curl >/dev/null; then curl -fsSL --retry 3 -o "$1" "$2"; else wget -qO "$1" "$2"; fi
}
if [ ! -x "$binary" ]; then
  [ $# -gt 0 ] || set -- --git "${TW_LOOP_SOURCE:?set it to the git address of tw-loop}" --rev "$TW_LOOP_VERSION"
  name="tw-loop-$(uname -m)-unknown-linux-musl"
  source="${TW_LOOP_SOURCE%/}"
  url="${source%.git}/releases/download/$TW_LOOP_VERSION/$name.tar.gz"
  archive="$TW_LOOP_FOLDER/release.tar.gz"
  mkdir -p "$TW_LOOP_FOLDER/bin"
  # A private forge answers with its page for signing in, which is no checksum.
  if [ "$(uname)" = Linux ] && download "$archive.sha256" "$url.sha256" &&
    grep -Eq '^[0-9a-f]{64} ' "$archive.sha256" && download "$archive" "$url"; then
    if [ "$(sha256sum <"$archive" | cut -c1-64)" != "$(cut -c1-64 "$archive.sha256")" ]; then
      echo "error: $name.tar.gz of tw-loop $TW_LOOP_VERSION does not match its checksum; run the job again, or check the release" >&2
      exit 1
    fi
    tar -xzf "$archive" -C "$TW_LOOP_FOLDER/bin" --strip-components 1 "$name/tw-loop"
  elif command -v rustup >/dev/null; then
    echo "tw-loop $TW_LOOP_VERSION has no binary to download; building it, which takes some minutes"
    RUSTFLAGS='' rustup run --install 1.95.0 cargo install --locked --root "$TW_LOOP_FOLDER" "$@" tw-loop
  else
    echo "error: tw-loop $TW_LOOP_VERSION has no binary to download, and there is no rustup to build it" >&2
    exit 1
  fi
  rm -f "$archive" "$archive.sha256"
fi
"$binary" --version
