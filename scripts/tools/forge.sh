#!/usr/bin/env bash
# A real Gitea for the tests of `publish`, and actionlint and act for the workflows of `init`.
set -euo pipefail

prefix="${TW_LOOP_TEST_TOOLS:-$HOME/.cache/tw-loop-test-tools}/forge"
packages=(gitea=1.25.5 actionlint=1.7.12 act=0.2.87)

if [[ -f "$prefix/installed" && "$(<"$prefix/installed")" == "${packages[*]}" ]]; then
  exit 0
fi
if ! installer=$(command -v micromamba || command -v mamba || command -v conda); then
  echo "error: the forge tests need micromamba, mamba or conda, to install ${packages[*]}" >&2
  exit 1
fi
rm -rf "$prefix"
"$installer" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
echo "${packages[*]}" >"$prefix/installed"
