//! What `init` writes, and the action: linted with actionlint, and run with act against Gitea.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Gitea, Ran, Repo, shop, tool};

const NIGHTLY: &str = ".github/workflows/tw-loop.yml";
const VERIFY: &str = ".github/workflows/tw-loop-verify.yml";

const GITHUB_CI: &str = r#"
on: push
jobs:
  lint:
    runs-on: ubuntu-latest
    steps: [{run: pip install pytest ruff}, {run: ruff check}]
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix: {os: [ubuntu-latest, windows-latest], python: ["3.9", "3.10"]}
    env: {DATABASE_URL: "postgres://localhost/db", GITHUB_TOKEN: "${{ github.token }}"}
    services:
      db: {image: "postgres:17", ports: ["5432:5432"]}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - run: |
          pip install -e .
          pip install pytest
          pytest
      - run: ./upload-coverage
"#;

const GITLAB_CI: &str = "
default: {image: 'python:3.12'}
.base: {services: [postgres], before_script: [pip install -e .]}
unit: {extends: .base, variables: {DB: postgres}, script: [./migrate, pytest]}
";

const USES_THE_ACTION: &str = r#"
on: workflow_dispatch
jobs:
  nightly:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/tw-loop
        id: bot
        with: {args: --max-iterations 1}
      - env: {SAID: "${{ steps.bot.outputs.tests-added }} in ${{ steps.bot.outputs.pull-request }}"}
        run: echo "added $SAID"
"#;

pub fn yaml(repo: &Repo, path: &str) -> Value {
    serde_saphyr::from_str(&repo.read(path)).unwrap()
}

fn actionlint(repo: &Repo) {
    Ran::from(repo.program(tool("forge/bin/actionlint")).output().unwrap()).ok();
}

/// Runs a workflow on this machine, as Gitea's Actions would. Nothing is downloaded.
fn act(gitea: &Gitea, repo: &Repo, workflow: &str, name: &str, event: Value) -> Ran {
    let temp = repo.temp.path();
    // It stands in for the hosted actions. act does a plain checkout by itself.
    let clone = format!("test -d .git || git clone -q {} .", repo.root.display());
    let stub =
        format!("name: stub\nruns: {{using: composite, steps: [{{run: '{clone}', shell: bash}}]}}");
    fs::create_dir_all(temp.join("stub")).unwrap();
    fs::write(temp.join("stub/action.yml"), stub).unwrap();
    fs::write(temp.join("event.json"), event.to_string()).unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_tw-loop")).parent().unwrap();
    let flags = "-P ubuntu-latest=-self-hosted --action-offline-mode --no-cache-server --env GITEA_ACTIONS=true \
                 --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1 --eventpath ../event.json";
    let mut act = repo.program(tool("forge/bin/act"));
    act.args([name, "-W", workflow]).args(flags.split(' '));
    act.args([
        "--env",
        &format!("GITHUB_API_URL={}/api/v1", gitea.url),
        "-s",
        &format!("GITHUB_TOKEN={}", gitea.token),
    ]);
    act.arg("--action-cache-path").arg(temp.join("act"));
    for action in [
        "actions/upload-artifact@v7",
        "actions/cache@v5",
        "actions/checkout@v5",
    ] {
        act.arg(format!(
            "--local-repository={action}={}",
            temp.join("stub").display()
        ));
    }
    act.env(
        "PATH",
        format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()),
    );
    act.env("ACT_DISABLE_VERSION_CHECK", "1")
        .output()
        .unwrap()
        .into()
}

#[test]
fn the_settings_file_changes_nothing_and_is_never_overwritten_unasked() {
    let repo = shop(&["apples"]);
    repo.run(&["init"]).ok();
    assert_eq!(yaml(&repo, "tw-loop.yaml"), json!({"format": 1}));
    repo.write(
        "tw-loop.yaml",
        repo.read("tw-loop.yaml").replace("#seed: 0", "seed: 7"),
    );
    repo.run(&["init"]).exits(2).says("--force");
    repo.run(&["init", "--ci", "github"]).ok().says("ADD HERE");
    assert_eq!(yaml(&repo, "tw-loop.yaml")["seed"], 7);
    actionlint(&repo);
}

#[test]
fn the_projects_own_workflows_are_valid() {
    let repo = Repo::empty();
    for (path, text) in crate::tidy::files(".github/workflows", "yml") {
        repo.write(path.to_str().unwrap(), text);
    }
    actionlint(&repo);
}

#[test]
fn github_workflows_take_over_the_test_jobs_setup() {
    let repo = Repo::new(&[(".github/workflows/ci.yml", GITHUB_CI)]);
    repo.run(&["init", "--ci", "github"]).ok().says("ci.yml");
    actionlint(&repo);
    for (path, name) in [(NIGHTLY, "nightly"), (VERIFY, "verify")] {
        let job = &yaml(&repo, path)["jobs"][name];
        assert_eq!(
            job["strategy"]["matrix"],
            json!({"include": [{"os": "ubuntu-latest", "python": "3.10"}]})
        );
        assert_eq!(
            job["env"],
            json!({"DATABASE_URL": "postgres://localhost/db"})
        );
        assert_eq!(job["services"]["db"]["ports"], json!(["5432:5432"]));
        assert_eq!(job["steps"][0]["with"]["persist-credentials"], false);
        assert_eq!(
            job["steps"][2]["run"],
            "pip install -e .\npip install pytest"
        );
        assert!(
            job["steps"][6]["run"]
                .as_str()
                .unwrap()
                .ends_with("--pass-env DATABASE_URL --service localhost:5432")
        );
        assert!(!repo.read(path).contains("upload-coverage"));
    }
}

#[test]
fn gitlab_jobs_take_over_the_test_jobs_setup() {
    let repo = Repo::new(&[(".gitlab-ci.yml", GITLAB_CI)]);
    repo.run(&["init", "--ci", "gitlab"]).ok().says("include");
    let expected = json!({
        "image": "python:3.12", "services": ["postgres"], "variables": {"DB": "postgres"},
        "before_script": ["pip install -e .", "./migrate"], "extends": ".tw-loop-job",
    });
    assert_eq!(
        yaml(&repo, ".gitlab/tw-loop.yml")[".tw-loop-suite"],
        expected
    );
    assert!(
        repo.read(".gitlab/tw-loop.yml")
            .contains(" --service postgres:5432\n")
    );
    assert_eq!(repo.read(".gitlab-ci.yml"), GITLAB_CI);
}

#[test]
#[ignore = "slow; run scripts/test -- --ignored"]
fn the_workflows_and_the_action_really_run() {
    let seed = shop(&["apples", "beans"]);
    seed.run(&["init", "--ci", "github"]).ok();
    let base = seed.commit(
        "Add CI",
        &[
            ("tw-loop.yaml", "max_iterations: 1\n"),
            (
                ".github/actions/tw-loop/action.yml",
                include_str!("../../action.yml"),
            ),
            (".github/workflows/action.yml", USES_THE_ACTION),
        ],
    );
    actionlint(&seed);
    let gitea = Gitea::serving(&seed);

    act(
        &gitea,
        &gitea.checkout("main"),
        NIGHTLY,
        "schedule",
        json!({}),
    )
    .ok()
    .says("1 test added");
    let pull = gitea.get("pulls/1");

    let checkout = gitea.checkout(pull["head"]["ref"].as_str().unwrap());
    let event = json!({"number": 1, "pull_request": {"base": {"sha": base}, "head": {"sha": pull["head"]["sha"]}}});
    act(&gitea, &checkout, VERIFY, "pull_request", event)
        .ok()
        .says("proven");

    let second = act(
        &gitea,
        &gitea.checkout("main"),
        ".github/workflows/action.yml",
        "workflow_dispatch",
        json!({}),
    );
    second.ok().says(&format!(
        "added 1 in {}",
        pull["html_url"].as_str().unwrap()
    ));
    assert_eq!(gitea.get("pulls/1")["title"], "tw-loop: 2 tests added");
}

#[test]
fn an_agents_hook_joins_the_users_own_settings_once() {
    for (agent, path, event, skill) in [
        ("claude", ".claude/settings.json", "Stop", ".claude"),
        ("codex", ".codex/hooks.json", "Stop", ".agents"),
        ("gemini", ".gemini/settings.json", "AfterAgent", ".gemini"),
    ] {
        let own = serde_json::json!({"model": "mine", "hooks": {event: [{"hooks": [{"command": "make lint"}]}]}});
        let repo = Repo::new(&[(path, &own.to_string())]);
        let init = || repo.run(&["init", "--agent", agent, "--json"]).ok().json();
        let skill = format!("{skill}/skills/tw-loop/SKILL.md");
        assert_eq!(init()["written"], serde_json::json!([skill, path]));
        assert_eq!(init()["written"], serde_json::json!([]));

        let mut settings: serde_json::Value = serde_json::from_str(&repo.read(path)).unwrap();
        let added = settings["hooks"][event].as_array_mut().unwrap().remove(1);
        assert_eq!(settings, own);
        let mut shell = repo.program("sh");
        let hook = crate::support::with_tw_loop_on_path(&mut shell)
            .args(["-c", added["hooks"][0]["command"].as_str().unwrap()]);
        crate::support::Ran::from(hook.output().unwrap())
            .ok()
            .says("no test runner");
    }
}

#[test]
fn an_agents_settings_that_cannot_be_merged_are_left_alone() {
    let path = ".gemini/settings.json";
    for own in [
        "{\n  // Mine.\n}\n",
        "[]",
        r#"{"hooks": {"AfterAgent": 1}}"#,
    ] {
        let repo = Repo::new(&[(path, own)]);
        repo.run(&["init", "--agent", "gemini", "--force"])
            .exits(2)
            .says("hooks.AfterAgent");
        assert_eq!(repo.git(&["status", "--porcelain"]), "");
    }
}
