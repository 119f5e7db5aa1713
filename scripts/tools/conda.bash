# Sourced by the scripts that install from conda-forge.

tools="${TW_LOOP_TEST_TOOLS:-$HOME/.cache/tw-loop-test-tools}"

# conda_install FOLDER OTHERWISE ARGUMENT...: fills $tools/FOLDER, once for these arguments.
# OTHERWISE tells someone with no conda what to do.
conda_install() {
  local prefix="$tools/$1" otherwise="$2" installer
  shift 2
  if [[ -f "$prefix/installed" && "$(<"$prefix/installed")" == "$*" ]]; then
    return
  fi
  if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "error: the tests need ${*: -1}; $otherwise, or install micromamba, mamba or conda" >&2
    exit 1
  fi
  echo "installing ${*: -1} into $prefix" >&2
  rm -rf "$prefix"
  "$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/installed"
}

# expose PROGRAM...: puts programs on the PATH that scripts/test gives the tests.
expose() {
  mkdir -p "$tools/bin"
  ln -sf "$@" "$tools/bin/"
}
