# Adds proven tests each night, in one merge request, and checks other merge requests' tests.
# Written by `tw-loop init`. Add a pipeline schedule, and these CI/CD variables:
#   TW_LOOP_SOURCE  the git address of tw-loop
#   GITLAB_TOKEN    an access token (Developer; api and write_repository), masked, and scoped to
#                   the environment tw-loop-publish so that no job that runs tests has it

.tw-loop-job:
  # FILL: stage and tags

.tw-loop-nightly:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"

# Keep this in step with your test job. A merge request's checks look at one pipeline only, so in
# one that held only these jobs, yours would no longer block a merge.
.tw-loop-beside-tests:
  # FILL: rules

.tw-loop-suite:
  extends: .tw-loop-job
  # ADD HERE: the image, services, variables and before_script of your test job.

# What is built on Alpine is static too, so it starts in any image.
.tw-loop-install:
  extends: .tw-loop-job
  image: rust:1.95.0-alpine
  needs: []
  inherit:
    default: [tags]
  variables:
    TW_LOOP_VERSION: VERSION_TAG
    TW_LOOP_FOLDER: .tw-loop-install
  cache:
    key: tw-loop-$TW_LOOP_VERSION
    paths: [.tw-loop-install]
  script:
    - apk add --quiet curl musl-dev
    - |
      # FILL: script
    - echo '*' >.tw-loop-install/.gitignore
  artifacts:
    paths: [.tw-loop-install]
    expire_in: 1 day

tw-loop-install:
  extends: [.tw-loop-install, .tw-loop-nightly]

tw-loop-session:
  extends: [.tw-loop-suite, .tw-loop-nightly]
  needs: [tw-loop-install]
  resource_group: tw-loop
  timeout: 90 minutes
  variables:
    GIT_DEPTH: "0"
  script:
    - git fetch --quiet origin '+refs/heads/*:refs/remotes/origin/*'
    - .tw-loop-install/bin/tw-loop --max-time 3600 --report-dir tw-loop-report # suite flags
    - .tw-loop-install/bin/tw-loop publish --verify tw-loop-report # suite flags
  artifacts:
    when: always
    paths: [tw-loop-report]

tw-loop-publish:
  extends: [.tw-loop-job, .tw-loop-nightly]
  image: buildpack-deps:bookworm-scm
  needs: [tw-loop-install, tw-loop-session]
  inherit:
    default: [tags]
  resource_group: tw-loop
  environment:
    name: tw-loop-publish
    action: access
  variables:
    GIT_DEPTH: "0"
  script:
    - .tw-loop-install/bin/tw-loop publish tw-loop-report

tw-loop-verify-install:
  extends: [.tw-loop-install, .tw-loop-beside-tests]

tw-loop-verify:
  extends: [.tw-loop-suite, .tw-loop-beside-tests]
  needs: [tw-loop-verify-install]
  variables:
    GIT_DEPTH: "0"
  script:
    - test -n "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}" || git fetch --quiet origin "$CI_DEFAULT_BRANCH"
    - .tw-loop-install/bin/tw-loop verify "${CI_MERGE_REQUEST_DIFF_BASE_SHA:-FETCH_HEAD}..HEAD" # suite flags
