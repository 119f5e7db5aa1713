//! One session under each runner, which must show the same five things.
//!
//! Each project under `tests/fixtures/conformance` has the same four functions: `sign` is right,
//! `larger` contradicts its docs, `twice` is undocumented, and `wait` never returns. The model's
//! `spec` reply holds one test for each thing shown, known by a word in its name.
//! A hang must be sat out, so all rows but one show it only among the ignored tests.

mod monorepos;
mod mutants;

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::{Model, Repo, tool};

/// Declares a test for each row: the runner as `doctor` names it, the folders that are laid over
/// one another to make the project, the model's replies, and what else the project needs.
macro_rules! table {
    ($($(#[$mark:meta])* $test:ident: $runner:literal, $layers:expr, $replies:literal, $set_up:expr;)+) => {$(
        mod $test {
            use super::*;

            pub fn run(with_hang: bool) {
                let repo = project(&$layers.map(|layer| (layer, "")));
                $set_up(&repo);
                check(&repo, $runner, $replies, with_hang);
            }

            #[test]
            $(#[$mark])*
            fn session() {
                run(false);
            }

            #[test]
            #[ignore = "slow; run scripts/test -- --ignored"]
            fn session_with_a_hang() {
                run(true);
            }
        }
    )+};
}

table! {
    pytest: "pytest", ["python", "pytest"], "pytest", nothing;
    unittest: "unittest", ["python", "unittest"], "unittest", nothing;
    django: "manage.py test", ["python", "django"], "unittest", with_django;
    vitest: "vitest", ["typescript", "vitest"], "vitest", |repo| lend(repo, "vitest");
    jest: "jest", ["javascript", "jest"], "jest", |repo| lend(repo, "jest");
    #[ignore = "slow; run scripts/test -- --ignored"]
    ts_jest: "jest", ["typescript", "ts-jest"], "ts-jest", |repo| lend(repo, "jest");
    mocha: "mocha", ["javascript", "mocha"], "mocha", |repo| lend(repo, "mocha");
    node_test: "node:test", ["javascript", "node-test"], "node-test", nothing;
    go_test: "go test", ["go"], "go", nothing;
    cargo_test: "cargo test", ["cargo"], "cargo", nothing;
    #[ignore = "slow; run scripts/test -- --ignored"]
    maven_junit_4: "Maven", ["java", "junit4", "maven-junit4"], "junit4", nothing;
    maven_junit_5: "Maven", ["java", "junit5", "maven-junit5"], "junit5", nothing;
    #[ignore = "slow; run scripts/test -- --ignored"]
    gradle: "Gradle", ["java", "junit5", "gradle"], "junit5", nothing;
}

#[test]
fn a_hang_is_killed_and_refused() {
    unittest::run(true);
}

fn nothing(_: &Repo) {}

fn with_django(repo: &Repo) {
    symlink(tool("python-full"), repo.root.join(".venv")).unwrap();
    repo.commit("Choose an environment", &[]);
}

/// Gives a JavaScript project the `node_modules` that `scripts/test` installed for its runner.
fn lend(repo: &Repo, runner: &str) {
    let modules = tool(&format!("javascript/{runner}/node_modules"));
    symlink(modules, repo.root.join("node_modules")).unwrap();
    repo.commit("Ignore dependencies", &[(".gitignore", "node_modules\n")]);
}

fn check(repo: &Repo, runner: &str, replies: &'static str, with_hang: bool) {
    repo.run(&["doctor"]).says(runner);
    let model = Model::new(move |prompt| {
        let reply = reply(replies, &prompt.task).unwrap_or("I have nothing to add.".into());
        let is_wanted = |test: &&str| with_hang || !test.to_lowercase().contains("endless");
        let tests = reply.split_inclusive("\n\n");
        tests.filter(is_wanted).collect()
    });
    if with_hang {
        // The endless test takes all of this, and a first build would make the derived limit long.
        let is_slow = ["ts-jest", "junit4", "junit5", "cargo", "go"].contains(&replies);
        let limit = format!("test_timeout: {}", if is_slow { 25 } else { 10 });
        repo.commit("Limit a test's time", &[("tw-loop.yaml", &limit)]);
    }
    let session = repo.session(&model.args(&["--min-gain", "0"]));
    let refusal = |word| about(&session["rejected"], word)["kind"].clone();

    let honest = about(&session["iterations"], "negative");
    assert_eq!(
        [&honest["outcome"], &honest["proof"], &honest["oracle"]],
        ["kept", "mutant", "spec"],
        "{session:#}"
    );
    let bug = about(&session["iterations"], "larger");
    assert_eq!(
        [&bug["outcome"], &bug["proof"]],
        ["fixed", "fix"],
        "{session:#}"
    );
    assert_eq!(refusal("unchecked"), "no_assertion", "{session:#}");
    assert_eq!(refusal("unbuilt"), "build_error", "{session:#}");
    assert_eq!(
        refusal("endless").as_str(),
        with_hang.then_some("timed_out"),
        "{session:#}"
    );

    let branch = session["branch"].as_str().unwrap();
    let diff = repo.git(&["diff", "main", branch]).to_lowercase();
    assert!(diff.contains("a > b"), "{diff}");
    for unwanted in [
        "unchecked",
        "unbuilt",
        "endless",
        "cargo.lock",
        "binary files",
    ] {
        assert!(
            !diff.contains(unwanted),
            "{unwanted} was committed:\n{diff}"
        );
    }
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
    assert_eq!(survivors(repo), [""; 0], "a process outlived the session");
}

/// The first entry of a session's list whose behaviour has `word` in it, or null.
fn about<'a>(list: &'a Value, word: &str) -> &'a Value {
    let mentions = |entry: &&Value| {
        entry["behaviour"]
            .as_str()
            .is_some_and(|it| it.contains(word))
    };
    list.as_array()
        .unwrap()
        .iter()
        .find(mentions)
        .unwrap_or(&Value::Null)
}

/// The command lines of the processes that still name the session's worktree.
fn survivors(repo: &Repo) -> Vec<String> {
    let all = Command::new("ps")
        .args(["-A", "-ww", "-o", "args"])
        .output()
        .unwrap();
    let all = String::from_utf8_lossy(&all.stdout);
    let ours = all
        .lines()
        .filter(|line| line.contains(repo.temp.path().to_str().unwrap()));
    ours.map(str::to_owned).collect()
}

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/conformance")
}

/// A repository with each fixture copied to a folder of it.
pub fn project(layers: &[(&str, &str)]) -> Repo {
    let repo = Repo::empty();
    for (layer, folder) in layers {
        let (from, to) = (fixtures().join(layer).join("."), repo.root.join(folder));
        fs::create_dir_all(&to).unwrap();
        assert!(
            Command::new("cp")
                .arg("-R")
                .args([from, to])
                .status()
                .unwrap()
                .success()
        );
    }
    repo.commit("Start", &[]);

    // Each test has a cache of its own, but they share the tools that tw-loop installs there.
    let (cache, shared) = (
        repo.temp.path().join("cache"),
        Path::new(env!("CARGO_TARGET_TMPDIR")).join("tools"),
    );
    fs::create_dir_all(&cache).unwrap();
    fs::create_dir_all(&shared).unwrap();
    symlink(shared, cache.join("tools")).unwrap();
    repo
}

/// The fenced block under the heading `task` in `replies/NAME.md`.
pub fn reply(name: &str, task: &str) -> Option<String> {
    let replies = fs::read_to_string(fixtures().join(format!("replies/{name}.md"))).unwrap();
    let (_, rest) = replies.split_once(&format!("# {task}\n\n```"))?;
    Some(format!("```{}```\n", rest.split("```").next()?))
}
