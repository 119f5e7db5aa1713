#!/usr/bin/env bash
# A real PostgreSQL, and a git new enough for reftable, with LFS and ssh-keygen for signing.
set -euo pipefail
# shellcheck source=scripts/tools/conda.bash
source "$(dirname "${BASH_SOURCE[0]}")/conda.bash"

conda_install postgresql "install PostgreSQL into $tools/postgresql" postgresql=18.6
conda_install git "install git, git-lfs and OpenSSH into $tools/git" openssh=10 git-lfs=3.7.1 git=2.56.0
