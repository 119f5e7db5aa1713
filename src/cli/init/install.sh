# Puts tw-loop in $TW_LOOP_FOLDER/bin: the release's static binary or, where the source has none,
# a build with a Rust of its own. Arguments tell cargo where else the source is.
set -eu
binary="$TW_LOOP_FOLDER/bin/tw-loop"
if [ ! -x "$binary" ]; then
  [ $# -gt 0 ] || set -- --git "${TW_LOOP_SOURCE:?set it to the git address of tw-loop}" --rev "$TW_LOOP_VERSION"
  name="tw-loop-$(uname -m)-unknown-linux-musl"
  url="${TW_LOOP_SOURCE%.git}/releases/download/$TW_LOOP_VERSION/$name.tar.gz"
  archive="$TW_LOOP_FOLDER/release.tar.gz"
  mkdir -p "$TW_LOOP_FOLDER/bin"
  if [ "$(uname)" = Linux ] && { curl -fsSLo "$archive" "$url" || wget -qO "$archive" "$url"; }; then
    tar -xzf "$archive" -C "$TW_LOOP_FOLDER/bin" --strip-components 1 "$name/tw-loop"
  elif command -v rustup; then
    RUSTFLAGS='' rustup run --install 1.95.0 cargo install --locked --root "$TW_LOOP_FOLDER" "$@" tw-loop
  else
    echo "error: tw-loop $TW_LOOP_VERSION has no binary to download, and there is no rustup to build it" >&2
    exit 1
  fi
  rm -f "$archive"
fi
"$binary" --version
