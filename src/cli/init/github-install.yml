- uses: actions/cache@v5
  with:
    path: ${{ runner.temp }}/tw-loop-install
    key: tw-loop-${{ env.TW_LOOP_VERSION }}-${{ runner.os }}-${{ runner.arch }}-${{ vars.TW_LOOP_SOURCE }}
- name: Install tw-loop
  shell: sh
  env:
    TW_LOOP_SOURCE: ${{ vars.TW_LOOP_SOURCE }}
  run: |
    command -v tw-loop && exit
    TW_LOOP_FOLDER="$RUNNER_TEMP/tw-loop-install"
    echo "$TW_LOOP_FOLDER/bin" >>"$GITHUB_PATH"
    # FILL: script
- name: Allow the user namespaces that cut tests off from the network
  if: runner.environment == 'github-hosted' && !job.container.id
  run: sudo sysctl -e -w kernel.apparmor_restrict_unprivileged_userns=0
