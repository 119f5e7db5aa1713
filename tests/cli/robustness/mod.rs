//! Sessions that are killed, starved of disk, run in odd clones, or need real services.

mod clones;
mod faults;
mod services;
mod side_effects;

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::support::{Model, Repo, outcomes};

const SIGN: &str = "\
\"\"\"Signs.\"\"\"
def sign(n):
    if n < 0:
        return -1
    if n > 0:
        return 1
    return 0
";

const SIGN_TESTS: &str = "\
import unittest
from sign import sign

class SignTest(unittest.TestCase):
    def test_negative(self):
        self.assertEqual(sign(-5), -1)

    def test_positive(self):
        self.assertEqual(sign(5), 1)

    def test_zero(self):
        self.assertEqual(sign(0), 0)
";

/// A project with a suite of one test, which runs `body`.
fn project(body: &str) -> Repo {
    Repo::new(&[("sign.py", SIGN), ("test_sign.py", &old_test(body))])
}

fn old_test(body: &str) -> String {
    format!(
        "import os, subprocess, unittest\nimport sign\n\n\nclass OldTest(unittest.TestCase):\n    def test_old(self):\n        {body}\n"
    )
}

fn model() -> Model {
    Model::by_task(&[("spec", SIGN_TESTS)])
}

/// The session kept all three tests, each in one commit.
#[track_caller]
fn check_complete(repo: &Repo, session: &Value) {
    assert_eq!(outcomes(session), ["kept"; 3], "{session:#}");
    let [base, branch] = ["base", "branch"].map(|field| session[field].as_str().unwrap());
    assert_eq!(
        repo.git(&["rev-list", "--count", &format!("{base}..{branch}")]),
        "3"
    );
}

/// All of the user's that a session must leave alone.
fn checkout_state(repo: &Repo) -> (Vec<u8>, String) {
    let index = repo
        .root
        .join(repo.git(&["rev-parse", "--git-path", "index"]));
    let status = [
        "--no-optional-locks",
        "status",
        "--porcelain=2",
        "--branch",
        "--ignored",
    ];
    let state = repo.git(&status) + &repo.git(&["--no-optional-locks", "diff-files", "--patch"]);
    (std::fs::read(index).unwrap(), state)
}

/// The command lines of the live processes that work in this repository or its worktrees.
fn processes(repo: &Repo) -> Vec<String> {
    let temp = repo.temp.path().canonicalize().unwrap();
    let read =
        |path| String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).replace('\0', " ");
    (std::fs::read_dir("/proc").unwrap().flatten())
        .filter(|process| {
            process
                .path()
                .join("cwd")
                .read_link()
                .is_ok_and(|dir| dir.starts_with(&temp))
        })
        .map(|process| read(process.path().join("cmdline")))
        .collect()
}

/// Whether `condition` came true. The limit only keeps a failure from hanging the suite.
fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > Duration::from_secs(120) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

#[track_caller]
fn check_no_survivors(repo: &Repo) {
    assert!(
        eventually(|| processes(repo).is_empty()),
        "{:#?}",
        processes(repo)
    );
}
