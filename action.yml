name: tw-loop
description: >-
  Adds tests that have been seen to fail and then to pass, in one pull request. Check out with
  `fetch-depth: 0` and `persist-credentials: false`, and install your project, before this step.
branding:
  icon: check-circle
  color: green

inputs:
  args:
    description: Target paths and flags for the session, split at spaces. Settings with spaces go in tw-loop.yaml or TW_LOOP_* variables.
    default: ""
  publish:
    description: Whether to open or update the pull request.
    default: "true"
  token:
    description: The token for publishing. No step that runs tests is given it.
    default: ${{ github.token }}
  api-key:
    description: The model's key, if tw-loop.yaml or `args` names a model.
    default: ""

outputs:
  report-dir:
    description: The folder of report.md, report.html, report.json, lcov.info and findings.sarif.
    value: ${{ steps.session.outputs.report-dir }}
  stop-reason:
    description: Why the session stopped.
    value: ${{ steps.report.outputs.stop-reason }}
  tests-added:
    description: How many tests were committed.
    value: ${{ steps.report.outputs.tests-added }}
  bugs-fixed:
    description: How many bugs were fixed.
    value: ${{ steps.report.outputs.bugs-fixed }}
  findings:
    description: How many bugs and questions need a decision.
    value: ${{ steps.report.outputs.findings }}
  branch:
    description: The session's local branch; empty if nothing was committed.
    value: ${{ steps.report.outputs.branch }}
  pull-request:
    description: The address of the pull request; empty if there is none.
    value: ${{ steps.republish.outputs.pull-request || steps.publish.outputs.pull-request }}

runs:
  using: composite
  steps:
    - name: Name this version of tw-loop
      id: version
      shell: bash
      run: echo "hash=$(cd "$GITHUB_ACTION_PATH" && find Cargo.* src prompts examples -type f | sort | xargs cat | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - uses: actions/cache@v5
      with:
        path: ${{ runner.temp }}/tw-loop-install
        key: tw-loop-${{ steps.version.outputs.hash }}-${{ runner.os }}-${{ runner.arch }}
    - name: Install tw-loop
      shell: bash
      env:
        TW_LOOP_SOURCE: ${{ github.server_url }}/${{ github.action_repository }}
        TW_LOOP_VERSION: ${{ github.action_ref }}
      run: |
        if ! command -v tw-loop; then
          export TW_LOOP_FOLDER="$RUNNER_TEMP/tw-loop-install"
          sh "$GITHUB_ACTION_PATH/src/cli/init/install.sh" --path "$GITHUB_ACTION_PATH"
          echo "$TW_LOOP_FOLDER/bin" >>"$GITHUB_PATH"
        fi
        if [[ "$(git rev-parse --is-shallow-repository)" == true ]]; then
          echo "::error::tw-loop needs full history: check out with fetch-depth: 0"
          exit 1
        fi
        if git config --get-regexp '^http\..*\.extraheader$' >/dev/null; then
          echo "::error::the checkout has kept its token: check out with persist-credentials: false"
          exit 1
        fi
    - name: Write tests
      id: session
      shell: bash
      env:
        ARGS: ${{ inputs.args }}
        OPENAI_API_KEY: ${{ inputs.api-key || env.OPENAI_API_KEY }}
      run: |
        report="$(mktemp -d "$RUNNER_TEMP/tw-loop-report.XXXXXX")"
        echo "report-dir=$report" >>"$GITHUB_OUTPUT"
        read -ra args <<<"${ARGS//$'\n'/ }"
        tw-loop "${args[@]}" --report-dir "$report"
    - name: Write the job summary and outputs
      id: report
      if: ${{ !cancelled() && steps.session.outputs.report-dir }}
      shell: bash
      env:
        REPORT: ${{ steps.session.outputs.report-dir }}
      run: |
        tw-loop report "$REPORT" --limit 1000000 >>"$GITHUB_STEP_SUMMARY"
        jq -r '"stop-reason=\(.stop.reason)", "tests-added=\(.tests_added)", "bugs-fixed=\(.bugs_fixed)",
          "findings=\(.findings | length)", "branch=\(.branch // "")"' "$REPORT/report.json" >>"$GITHUB_OUTPUT"
    - name: Publish
      id: publish
      if: inputs.publish == 'true'
      continue-on-error: true
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: tw-loop publish --json | jq -r '"pull-request=\(.pull_request // "")"' >>"$GITHUB_OUTPUT"
    - name: Verify again, in case the base moved during the session
      if: steps.publish.outcome == 'failure'
      shell: bash
      run: tw-loop publish --verify
    - name: Publish what was verified
      id: republish
      if: steps.publish.outcome == 'failure'
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      run: tw-loop publish --json | jq -r '"pull-request=\(.pull_request // "")"' >>"$GITHUB_OUTPUT"
