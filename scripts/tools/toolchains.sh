#!/usr/bin/env bash
# The compilers and runtimes that the tests drive. Those on PATH are used if they are new enough;
# the rest come from conda-forge, and scripts/test puts them on PATH.
set -euo pipefail
# shellcheck source=scripts/tools/conda.bash
source "$(dirname "${BASH_SOURCE[0]}")/conda.bash"

# is_at_least VERSION COMMAND...: whether the command works, and prints that version or a later one.
is_at_least() {
  local least="$1" printed
  shift
  printed=$("$@" 2>&1) && [[ "$printed" =~ [0-9]+(\.[0-9]+)+ ]] &&
    printf '%s\n' "$least" "${BASH_REMATCH[0]}" | sort --check=quiet --version-sort
}

# provide NAME OTHERWISE PACKAGE...
provide() {
  conda_install "toolchains/$1" "run \`$2\`" "${@:3}"
}

is_at_least 2.31 git --version || provide git "sudo apt-get install git" git=2
is_at_least 1.0 cc --version || provide cc "sudo apt-get install build-essential" make c-compiler=1
is_at_least 1.95 cargo --version || provide rust "rustup default stable" rust=1.95.0
is_at_least 1.21 go version || provide go "sudo apt-get install golang-go" go-nocgo=1.26
is_at_least 20.19 node --version || provide node "nvm install 22" nodejs=22
is_at_least 3.10 python3 -c "import ensurepip, sys; print(sys.version)" ||
  provide python "sudo apt-get install python3-venv" pip python=3.12
if ! is_at_least 17.0 javac -version || ! is_at_least 3.8 mvn --batch-mode --version; then
  provide java "sudo apt-get install default-jdk-headless maven" openjdk=21 maven=3.9
fi
if [[ "$(uname)" == Linux ]]; then
  is_at_least 0.4 bwrap --version || provide bubblewrap "sudo apt-get install bubblewrap" bubblewrap=0.11
fi
