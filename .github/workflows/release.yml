name: Release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      # src/cli/init/install.sh downloads it by this name.
      NAME: tw-loop-${{ matrix.target }}
      CARGO_BUILD_TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/tw-loop
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update stable && rustup target add "$CARGO_BUILD_TARGET"
      - name: Link statically, with a wheel that suits any Linux
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update && sudo apt-get install --yes musl-tools
          echo "TARGET_CC=musl-gcc" >>"$GITHUB_ENV"
          echo "WHEEL_FLAGS=--compatibility manylinux2014 musllinux_1_1" >>"$GITHUB_ENV"
      - run: cargo build --release --locked
      - name: Check that the tag is the one that `init` pins
        run: test "$("$BINARY" --version)" = "tw-loop ${GITHUB_REF_NAME#v}"
      - name: Run a session
        run: '"$BINARY" demo --fail-on nothing'
      - name: Pack the binary with its completions and man page
        run: |
          mkdir -p "$NAME" dist
          cp "$BINARY" LICENSE README.md "$NAME"
          for shell in bash zsh fish; do "$BINARY" completions "$shell" >"$NAME/tw-loop.$shell"; done
          "$BINARY" completions --man >"$NAME/tw-loop.1"
          tar -czf "dist/$NAME.tar.gz" "$NAME"
          (cd dist && shasum -a 256 "$NAME.tar.gz" >"$NAME.tar.gz.sha256")
          read -ra flags <<<"${WHEEL_FLAGS:-}"
          pipx run maturin build --release --locked --out dist "${flags[@]}"
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ env.NAME }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
