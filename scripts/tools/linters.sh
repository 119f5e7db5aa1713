#!/usr/bin/env bash
# Installs the linters and type checkers that scripts/lint runs.
set -euo pipefail

prefix="${TW_LOOP_TEST_TOOLS:-$HOME/.cache/tw-loop-test-tools}/linters"
python=(ruff==0.17.8 mypy==2.5.0 pytest==9.2.0 coverage==7.18.0)
node=(eslint@9.39.1 @eslint/js@9.39.1 globals@16.5.0 typescript@5.9.3 @types/node@20.19.25 @types/mocha@10.0.10)

if [[ -f "$prefix/installed" && "$(<"$prefix/installed")" == "${python[*]} ${node[*]}" && -x "$prefix/bin/python" ]]; then
  exit
fi
python3 -m venv --clear "$prefix"
"$prefix/bin/python" -m pip install --quiet --disable-pip-version-check "${python[@]}"
echo '{"private": true}' >"$prefix/package.json"
npm install --prefix "$prefix" --no-package-lock --no-audit --no-fund --loglevel=error "${node[@]}"
echo "${python[*]} ${node[*]}" >"$prefix/installed"
