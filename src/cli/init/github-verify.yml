# Checks that each pull request's new tests can fail, and that no old one was weakened.
# Written by `tw-loop init`.
name: tw-loop verify

on:
  pull_request:

permissions:
  contents: read

env:
  TW_LOOP_VERSION: VERSION_TAG

jobs:
  verify:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # ADD HERE: the services and env of your test job.
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      # ADD HERE: the steps that install your project and its test dependencies.
      # FILL: install
      - name: Verify the new tests
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: tw-loop verify "$(git merge-base "$BASE" HEAD)..HEAD" # suite flags
