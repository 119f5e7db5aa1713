#!/usr/bin/env bash
# Virtual environments: a plain one, one with the plugins that change how pytest runs, and one with web frameworks.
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
environment python-numpy "${plain[@]}" numpy==2.2.6
environment python-full "${plain[@]}" pytest-cov==7.1.0 pytest-xdist==3.9.0 pytest-django==4.14.0 \
  django==5.2.20 'psycopg[binary]==3.3.11' ruff==0.17.8 setuptools==80.9.0
environment python-style "${plain[@]}" flake8==7.5.0 isort==9.0.2 black==26.12.0
environment python-web "${plain[@]}" django==5.2.20 flask==3.1.3 flask-sqlalchemy==3.1.1 flask-login==0.6.3 \
  flask-wtf==1.3.0 flask-mail==0.10.0 python-multipart==0.0.21 \
  sqlalchemy==2.1.10 fastapi==0.170.9 httpx==0.29.0 click==8.5.1 djangorestframework==3.18.3 marshmallow==4.4.0
