#!/usr/bin/env bash
# Two virtual environments: a plain one, and one with Django and the plugins that change how pytest runs.
set -euo pipefail

tools="${TW_LOOP_TEST_TOOLS:-$HOME/.cache/tw-loop-test-tools}"

# environment FOLDER REQUIREMENT...: fills $tools/FOLDER, once for these requirements.
environment() {
  local prefix="$tools/$1"
  shift
  if [[ -f "$prefix/installed" && "$(<"$prefix/installed")" == "$*" && -x "$prefix/bin/python" ]]; then
    return
  fi
  echo "installing $* into $prefix" >&2
  python3 -m venv --clear "$prefix"
  "$prefix/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
  echo "$*" >"$prefix/installed"
}

plain=(pytest==9.2.0 coverage==7.18.0)
environment python "${plain[@]}"
environment python-full "${plain[@]}" pytest-cov==7.1.0 pytest-xdist==3.9.0 pytest-django==4.14.0 \
  django==5.2.20 'psycopg[binary]==3.3.11' ruff==0.17.8 setuptools==80.9.0
