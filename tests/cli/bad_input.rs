//! Each mistake gets one message with the cause and the next step, and its exit code.

use crate::support::{Ran, Repo};

const SOURCE: (&str, &str) = (
    "sign.py",
    "def sign(n):\n    if n < 0:\n        return -1\n    return 1\n",
);

#[track_caller]
fn check(ran: Ran, code: i32, cause: &str, next_step: &str) {
    let ran = ran.exits(code);
    let (error, hint) = ran
        .stderr
        .rsplit_once("\nhint: ")
        .unwrap_or_else(|| panic!("no hint in {ran:?}"));
    assert_eq!(
        error
            .lines()
            .filter(|line| line.starts_with("error: "))
            .count(),
        1,
        "{ran:?}"
    );
    assert!(error.contains(cause) && hint.contains(next_step), "{ran:?}");
}

fn with_test(body: &str) -> Repo {
    Repo::new(&[SOURCE, ("test_sign.py", body), (".gitignore", "*.secret\n")])
}

#[test]
fn outside_a_repository_and_before_its_first_commit() {
    let repo = Repo::empty();
    check(
        repo.run(&["-C", repo.temp.path().to_str().unwrap()]),
        3,
        "git repository",
        "git init",
    );
    check(repo.run(&["-C", "nowhere"]), 2, "nowhere", "-C");
    check(repo.run(&[]), 3, "commit", "commit");
}

#[test]
fn no_runner() {
    let repo = Repo::new(&[("notes.txt", "")]);
    for command in [&[][..], &["doctor"], &["coverage"], &["rank"]] {
        check(repo.run(command), 3, "no test runner", "--coverage-command");
    }
    check(repo.run(&["resume"]), 2, "no session", "tw-loop");
}

#[test]
fn a_target_that_is_missing_uncommitted_or_outside() {
    let repo = Repo::new(&[SOURCE]);
    repo.write("new.py", "");
    check(
        repo.run(&["sing.py"]),
        2,
        "no file or folder sing.py",
        "sign.py",
    );
    check(
        repo.run(&["new.py"]),
        2,
        "not in the last commit",
        "--dirty",
    );
    check(repo.run(&["../x.py"]), 2, "outside the repository", "-C");
    check(
        repo.run(&["--branch", "main"]),
        2,
        "exists already",
        "--branch",
    );
    check(
        repo.run(&["--spec", "nothing.md"]),
        2,
        "nothing.md",
        "--spec",
    );
}

#[test]
fn a_typo_in_the_settings() {
    let repo = Repo::new(&[
        SOURCE,
        ("tw-loop.yaml", "\u{feff}seed: 1\r\nmax_iteratons: 3\r\n"),
    ]);
    check(repo.run(&[]), 2, "tw-loop.yaml:2", "max_iterations");
    repo.write("tw-loop.yaml", "");
    check(
        repo.run(&["--min-gain", "101"]),
        2,
        "--min-gain",
        "min_gain",
    );
}

#[test]
fn an_unreachable_endpoint() {
    let port = std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port();
    let url = format!("http://127.0.0.1:{port}/v1");
    check(
        Repo::new(&[SOURCE]).run(&["--model", "m", "--base-url", &url]),
        4,
        &port.to_string(),
        "base",
    );
}

#[test]
fn a_suite_that_cannot_start() {
    check(
        with_test("import no_such_package\n").run(&[]),
        3,
        "cannot start",
        "no_such_package",
    );
}

#[test]
fn a_red_baseline_names_the_setting_that_it_lacks() {
    let variable = with_test("import os\ndef test_a():\n    assert os.environ['SHOP_URL']\n");
    check(
        variable.run(&[]),
        3,
        "1 of 1 tests fail",
        "--pass-env SHOP_URL",
    );
    let passed = variable
        .command(&["coverage", "--pass-env", "SHOP_URL"])
        .env("SHOP_URL", "x")
        .output()
        .unwrap();
    Ran::from(passed).ok();

    let file = with_test("def test_a():\n    assert open('key.secret').read()\n");
    file.write("key.secret", "x");
    check(
        file.run(&[]),
        3,
        "test_sign.py::test_a",
        "--copy-file key.secret",
    );
    file.run(&["coverage", "--copy-file", "key.secret"]).ok();

    let plain = with_test("def test_a():\n    assert 1 == 2\n");
    check(plain.run(&[]), 3, "assert 1 == 2", "--allow-red-baseline");
    plain
        .run(&["coverage", "--allow-red-baseline"])
        .ok()
        .says("test_sign.py::test_a");
}

#[test]
fn a_suite_that_tests_another_copy_is_caught_by_the_canary() {
    let repo = Repo::new(&[SOURCE]);
    let elsewhere = repo.temp.path().join("installed");
    std::fs::create_dir(&elsewhere).unwrap();
    std::fs::write(elsewhere.join(SOURCE.0), SOURCE.1).unwrap();
    let test = format!(
        "import sys\nsys.path.insert(0, {elsewhere:?})\nfrom sign import sign\ndef test_a():\n    assert sign(1) == 1\n"
    );
    repo.commit("Test", &[("test_sign.py", &test)]);
    check(
        repo.run(&["--sandbox", "none"]),
        3,
        "another copy",
        "installed",
    );
}

#[test]
fn stale_examples_in_a_manual_are_named_and_stop_nothing() {
    let config = ("pytest.ini", "[pytest]\naddopts = --doctest-glob=*.rst\n");
    let repo = Repo::new(&[SOURCE, config, ("docs/use.rst", ">>> 1 + 1\n3\n")]);
    repo.run(&["coverage"]).ok().says("docs/use.rst");
}

#[test]
fn a_setup_command_that_fails() {
    check(
        Repo::new(&[SOURCE]).run(&["--setup-command", "echo no luck; exit 1"]),
        3,
        "no luck",
        "fresh copy",
    );
}

#[test]
fn a_target_with_a_syntax_error_is_named_with_its_line() {
    let source = "exports.sign = function (n) {\n  if (n < 0) return -1;\n  return 1 +* n;\n};\n";
    let package = r#"{"scripts": {"test": "node --test"}}"#;
    let repo = Repo::new(&[("package.json", package), ("sign.js", source)]);
    repo.run(&[])
        .ok()
        .says("sign.js:3 seems to have a syntax error");
}
