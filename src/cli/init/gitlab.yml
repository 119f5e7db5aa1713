# Adds proven tests each night, in one merge request, and checks other merge requests' tests.
# Written by `tw-loop init`. Add a pipeline schedule, and these CI/CD variables:
#   TW_LOOP_SOURCE  the git address of tw-loop
#   GITLAB_TOKEN    an access token (Developer; api and write_repository), masked, and scoped to
#                   the environment tw-loop-publish so that no job that runs tests has it

.tw-loop-suite:
  # ADD HERE: the image, services, variables and before_script of your test job.
  needs: [tw-loop-install]

tw-loop-install:
  image: rust:1.95-bookworm
  needs: []
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" || $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    key: tw-loop
    paths: [.tw-loop]
  script:
    - cargo install --locked --root .tw-loop --git "${TW_LOOP_SOURCE:?}"
  artifacts:
    paths: [.tw-loop/bin]
    expire_in: 1 day

tw-loop-session:
  extends: .tw-loop-suite
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: tw-loop
  timeout: 90 minutes
  variables:
    GIT_DEPTH: "0"
  script:
    - git fetch --quiet origin '+refs/heads/*:refs/remotes/origin/*'
    - .tw-loop/bin/tw-loop --max-time 3600 --report-dir tw-loop-report # suite flags
    - .tw-loop/bin/tw-loop publish --verify tw-loop-report # suite flags
  artifacts:
    when: always
    paths: [tw-loop-report]

tw-loop-publish:
  image: buildpack-deps:bookworm-scm
  needs: [tw-loop-install, tw-loop-session]
  inherit:
    default: false
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: tw-loop
  environment:
    name: tw-loop-publish
    action: access
  variables:
    GIT_DEPTH: "0"
  script:
    - .tw-loop/bin/tw-loop publish tw-loop-report

tw-loop-verify:
  extends: .tw-loop-suite
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  script:
    - .tw-loop/bin/tw-loop verify "$CI_MERGE_REQUEST_DIFF_BASE_SHA..HEAD" # suite flags
