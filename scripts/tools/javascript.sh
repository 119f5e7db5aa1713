#!/usr/bin/env bash
# Installs the JavaScript runners, package managers and linters that the tests use.
set -euo pipefail

tools="${TW_LOOP_TEST_TOOLS:-$HOME/.cache/tw-loop-test-tools}"

# install FOLDER PACKAGE...: each runner has a node_modules of its own, as a real project would.
install() {
  local folder="$tools/javascript/$1"
  shift
  if [[ -f "$folder/installed" && "$(<"$folder/installed")" == "$*" ]]; then
    return
  fi
  mkdir -p "$folder"
  echo '{"private": true}' >"$folder/package.json"
  npm install --prefix "$folder" --no-package-lock --no-audit --no-fund --loglevel=error "$@"
  echo "$*" >"$folder/installed"
}

install vitest vitest@4.1.12 @vitest/coverage-v8@4.1.12
# This Vite loads no file from outside the project.
install strict-vite vitest@3.2.7 @vitest/coverage-v8@3.2.7 vite@6.4.6
# A project with no coverage provider, and that provider as tw-loop would fetch it.
install bare-vitest vitest@4.1.12
install provider --legacy-peer-deps @vitest/coverage-v8@4.1.12
install jest jest@30.5.2 ts-jest@29.4.5 typescript@5.9.3 @types/jest@30.0.0
install mocha mocha@12.0.3 chai@4.5.0 c8@10.1.3 tsx@4.20.6 prettier@3.6.2
install ava ava@6.4.1
# The libraries that teams test pages and routes with.
install web vitest@4.1.12 @vitest/coverage-v8@4.1.12 jsdom@26.1.0 react@19.2.3 react-dom@19.2.3 \
  @testing-library/dom@10.4.1 @testing-library/react@16.3.0 @testing-library/jest-dom@6.9.1 express@5.1.0 supertest@7.1.4 \
  typescript@5.9.3 joi@17.13.3 yup@1.6.1 express-validator@7.2.1 bcryptjs@3.0.2 \
  zustand@5.0.8 @reduxjs/toolkit@2.9.0 react-redux@9.2.0 react-router@7.9.4
install managers pnpm@10.18.3 yarn@1.22.22
