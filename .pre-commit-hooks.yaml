- id: tw-loop-verify
  name: tw-loop verify
  description: Proves the new tests, and checks that no old test was weakened. Needs tw-loop on the PATH.
  entry: tw-loop verify --staged --quiet
  language: system
  pass_filenames: false
  # pre-commit leaves out deleted files, and a commit that only deletes a test must be judged too.
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: 3.2.0
