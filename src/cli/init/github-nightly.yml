# Adds proven tests each night, in one pull request. Written by `tw-loop init`.
# Turn on Settings > Actions > General > "Allow GitHub Actions to create and approve pull requests".
name: tw-loop

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: tw-loop

env:
  TW_LOOP_VERSION: VERSION_TAG

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    permissions:
      contents: write
      pull-requests: write
      issues: write
    # ADD HERE: the services and env of your test job.
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      # ADD HERE: the steps that install your project and its test dependencies.
      # FILL: install
      - name: Write tests
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: tw-loop --max-time 3600 --report-dir "$RUNNER_TEMP/tw-loop" # suite flags
      - name: Write the job summary
        if: ${{ !cancelled() }}
        run: tw-loop report --limit 1000000 >>"$GITHUB_STEP_SUMMARY"
      # The token is given to the two publishing steps alone, and they run no tests.
      - name: Publish
        id: publish
        continue-on-error: true
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: tw-loop publish
      - name: Verify again, in case the base moved during the session
        if: steps.publish.outcome == 'failure'
        run: tw-loop publish --verify # suite flags
      - name: Publish what was verified
        if: steps.publish.outcome == 'failure'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: tw-loop publish
      - uses: actions/upload-artifact@UPLOAD_TAG
        if: ${{ !cancelled() }}
        with:
          name: tw-loop-report
          path: ${{ runner.temp }}/tw-loop
