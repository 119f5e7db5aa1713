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
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      NAME: tw-loop-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup update stable
      - run: cargo build --release --locked
      - name: Run a session
        run: target/release/tw-loop demo --fail-on nothing
      - name: Pack the binary with its completions and man page
        run: |
          mkdir -p "$NAME" dist
          cp target/release/tw-loop LICENSE README.md "$NAME"
          for shell in bash zsh fish; do target/release/tw-loop completions "$shell" >"$NAME/tw-loop.$shell"; done
          target/release/tw-loop completions --man >"$NAME/tw-loop.1"
          tar -czf "dist/$NAME.tar.gz" "$NAME"
          pipx run maturin build --release --locked --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ env.NAME }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
