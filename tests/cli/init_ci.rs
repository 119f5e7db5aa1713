//! The jobs of `init --ci`: where they run, what they install, and what they would fail without.

use serde_json::{Value, json};

use crate::init::yaml;
use crate::support::{Ran, Repo, shop};

const GITLAB_JOBS: &str = ".gitlab/tw-loop.yml";
const NIGHTLY: &str = ".github/workflows/tw-loop.yml";

fn gitlab_jobs(pipeline: &str) -> Value {
    let repo = Repo::new(&[(".gitlab-ci.yml", pipeline)]);
    repo.run(&["init", "--ci", "gitlab"]).ok();
    yaml(&repo, GITLAB_JOBS)
}

#[test]
fn gitlabs_verify_is_in_a_pipeline_only_where_the_test_job_is() {
    let on_branches = json!([{"if": "$CI_COMMIT_BRANCH"}]);
    for (pipeline, rules) in [
        ("unit: {script: pytest}", &on_branches),
        ("lint: {script: ruff}", &on_branches),
        (
            "unit: {script: pytest, rules: [!reference [.elsewhere, rules]]}",
            &on_branches,
        ),
        (
            "workflow: {rules: [{if: $CI_MERGE_REQUEST_IID}]}\nunit: {script: pytest}",
            &json!([{"when": "on_success"}]),
        ),
        (
            ".mr: {rules: [{if: $CI_MERGE_REQUEST_IID, changes: [src/*], needs: [a]}]}\n\
             .base: {script: pytest, rules: [!reference [.mr, rules], {if: $B}]}\n\
             .python: {extends: .base}\nunit: {extends: .python}",
            &json!([{"if": "$CI_MERGE_REQUEST_IID", "changes": ["src/*"]}, {"if": "$B"}]),
        ),
    ] {
        let jobs = gitlab_jobs(pipeline);
        let all = jobs[".tw-loop-beside-tests"]["rules"].as_array().unwrap();
        let own = all.iter().skip_while(|it| it["when"] == "never");
        assert_eq!(&Value::from_iter(own.cloned()), rules, "{pipeline}");
        assert!(!jobs.to_string().contains("merge_request_event"));
    }
    let jobs = gitlab_jobs("unit: {script: pytest, only: [merge_requests]}");
    assert_eq!(
        jobs[".tw-loop-beside-tests"],
        json!({"only": ["merge_requests"]})
    );
}

#[test]
fn gitlabs_jobs_take_a_stage_that_exists() {
    for (pipeline, keys) in [
        ("unit: {script: pytest}", json!({"stage": "test"})),
        (
            "stages: [.pre, check, ship]\nlint: {stage: check, script: ruff}",
            json!({"stage": "check"}),
        ),
        (
            "stages: [build, qa]\nunit: {stage: qa, tags: [big], script: pytest}",
            json!({"stage": "qa", "tags": ["big"]}),
        ),
    ] {
        assert_eq!(gitlab_jobs(pipeline)[".tw-loop-job"], keys, "{pipeline}");
    }
}

#[test]
fn init_says_what_the_jobs_would_fail_without() {
    let missing = |repo: &Repo, system| {
        let said = repo.session(&["init", "--force", "--ci", system]);
        Vec::from_iter(
            said["missing"]
                .as_array()
                .unwrap()
                .iter()
                .map(Value::to_string),
        )
        .join("\n")
    };
    let go = Repo::new(&[("go.mod", "module m\n\ngo 1.22\n"), ("m.go", "package m\n")]);
    assert!(missing(&go, "github").contains("a model"));
    go.write("tw-loop.yaml", "model: m\n");
    assert_eq!(missing(&go, "gitlab"), "");
    go.write(
        "tw-loop.yaml",
        "model: m\nbase_url: https://models.example/v1\n",
    );
    assert!(missing(&go, "github").contains("--trust"));

    let repo = shop(&["cart"]);
    repo.write(".nvmrc", "v16.2.0\n");
    for (versions, input, is_old) in [
        ("[16, 14]", "node-version: '${{ matrix.node }}'", true),
        ("[22.x, 16.x]", "node-version: '${{ matrix.node }}'", false),
        ("[22]", "node-version-file: .nvmrc", true),
        ("[22]", "node-version: lts/*", false),
    ] {
        let steps =
            format!("[{{uses: actions/setup-node@v4, with: {{{input}}}}}, {{run: npm test}}]");
        let job = format!(
            "jobs: {{test: {{strategy: {{matrix: {{node: {versions}}}}}, steps: {steps}}}}}"
        );
        repo.write(".github/workflows/ci.yml", job);
        assert_eq!(
            missing(&repo, "github").contains("node 20 or later"),
            is_old,
            "{input}"
        );
    }
    let job = "unit: {image: 'python:$V-slim', parallel: {matrix: [{V: ['3.7', '3.6']}]}, services: [nats], script: pytest}";
    repo.write(".gitlab-ci.yml", job);
    let said = missing(&repo, "gitlab");
    for part in ["has 3.7-slim", "git, which", "the service nats"] {
        assert!(said.contains(part), "{said}");
    }
}

#[test]
fn the_artifact_action_is_one_that_the_forge_has() {
    let repo = shop(&[]);
    repo.git(&["remote", "add", "origin", "."]);
    for (remote, version) in [
        ("git@github.com:a/b.git", "v7"),
        ("https://github.example.com/a/b.git", "v3.2.2"),
    ] {
        repo.git(&["remote", "set-url", "origin", remote]);
        repo.run(&["init", "--force", "--ci", "github"]).ok();
        assert!(
            repo.read(NIGHTLY)
                .contains(&format!("upload-artifact@{version}\n"))
        );
    }
}

#[test]
fn a_job_installs_the_pinned_release_once_with_no_toolchain() {
    let repo = shop(&[]);
    repo.run(&["init", "--ci", "github"]).ok();
    let workflow = yaml(&repo, NIGHTLY);
    let steps = workflow["jobs"]["nightly"]["steps"].as_array().unwrap();
    let step = steps
        .iter()
        .find(|it| it["name"] == "Install tw-loop")
        .unwrap();
    let version = workflow["env"]["TW_LOOP_VERSION"].as_str().unwrap();
    assert_eq!(version, concat!("v", env!("CARGO_PKG_VERSION")));
    let shell = |script: &str| {
        let mut sh = repo.program("sh");
        sh.args(["-ec", script]).env("PATH", "/usr/bin:/bin");
        sh.env(
            "TW_LOOP_SOURCE",
            format!("file://{}/forge.git", repo.root.display()),
        );
        sh.env("TW_LOOP_VERSION", version)
            .env("RUNNER_TEMP", &repo.root);
        Ran::from(sh.env("GITHUB_PATH", "paths").output().unwrap())
    };
    let install = || shell(step["run"].as_str().unwrap());
    install().exits(1).says("has no binary to download");

    let name = format!("tw-loop-{}-unknown-linux-musl", std::env::consts::ARCH);
    assert!(
        include_str!("../../.github/workflows/release.yml").contains(&name["tw-loop-".len()..])
    );
    repo.write(&format!("{name}/tw-loop"), "#!/bin/sh\necho released\n");
    let folder = format!("forge/releases/download/{version}");
    let archive = format!("{folder}/{name}.tar.gz");
    let pack = format!("chmod +x {name}/*; mkdir -p {folder}; tar -czf {archive} {name}");
    shell(&format!("{pack}; echo '<html>Sign in' >{archive}.sha256")).ok();
    install().exits(1).says("has no binary to download");
    shell(&format!("sha256sum {name}/tw-loop >{archive}.sha256")).ok();
    install().exits(1).says("does not match its checksum");
    shell(&format!("sha256sum {archive} >{archive}.sha256")).ok();
    install().ok().says("released");
    shell("rm -r forge").ok();
    install().ok().says("released");
    assert!(repo.read("paths").ends_with("/tw-loop-install/bin\n"));
}
