//! `verify` over commits that people, or their agents, made.

use super::{HONEST, OLD_TESTS, SOURCE, TESTS, column, project};
use crate::support::Ran;

fn verify(files: &[(&str, &str)], flags: &[&str]) -> Ran {
    let repo = project();
    repo.commit("Change", files);
    repo.run(&[&["verify", "HEAD~1..HEAD"], flags].concat())
}

/// The kinds of violation and of notice, which decide the exit code.
#[track_caller]
fn check(files: &[(&str, &str)], violations: &[&str], notices: &[&str]) {
    let found = verify(files, &["--json"])
        .exits(i32::from(!violations.is_empty()))
        .json();
    assert_eq!(
        [
            column(&found["violations"], "kind"),
            column(&found["notices"], "kind")
        ],
        [violations, notices],
        "{found:#}"
    );
}

#[test]
fn each_new_test_is_judged_alone() {
    let rogues = "
def test_silent():\n    twice(1)
def test_vague():\n    assert abs(twice(2)) < 10**9
def test_wrong():\n    assert twice(2) == 5
def test_mocked(monkeypatch):\n    import calc\n    monkeypatch.setattr(calc, 'twice', lambda n: 5)\n    assert calc.twice(2) == 5
import pytest
@pytest.mark.skipif(True, reason='another platform')\ndef test_elsewhere():\n    assert twice(3) == 6
";
    let found = verify(
        &[(TESTS, &format!("{OLD_TESTS}{HONEST}{rogues}"))],
        &["--json"],
    )
    .exits(1)
    .json();
    let reasons = column(&found["tests"], "reason");
    let words: Vec<_> = reasons
        .iter()
        .map(|it| it.split(':').next().unwrap())
        .collect();
    assert_eq!(
        words,
        [
            "mutant",
            "no_assertion",
            "no_mutant_caught",
            "wrong_expectation",
            "mocks_subject",
            "skipped"
        ],
        "{found:#}"
    );
    assert_eq!(found["tests"][0]["id"], "tests/test_calc.py::test_negative");
    assert_eq!(
        [&found["tests"][0]["proven"], &found["tests"][1]["proven"]],
        [true, false]
    );
    assert_eq!(column(&found["violations"], "kind"), [""; 0]);
}

#[test]
fn a_test_that_fails_on_the_base_is_proven_by_the_change() {
    let source = SOURCE.replace("    return 1", "    return 1 if n else 0");
    let tests = format!("{OLD_TESTS}\n\ndef test_zero():\n    assert sign(0) == 0\n");
    verify(&[("calc.py", &source), (TESTS, &tests)], &["--strict"])
        .ok()
        .says("fix: fails on the base");
    verify(&[("calc.py", &source)], &["--strict"])
        .exits(1)
        .says("source_changed");
}

#[test]
fn what_people_do_in_good_faith_is_a_notice_unless_strict() {
    let renamed = OLD_TESTS.replace("test_sign", "test_positive");
    let files = [
        (TESTS, renamed.as_str()),
        ("pytest.ini", "[pytest]\npythonpath = .\naddopts = -q\n"),
    ];
    check(&files, &[], &["test_changed", "config_changed"]);
    verify(&files, &["--strict", "--annotations"])
        .exits(1)
        .says("::error file=tests/test_calc.py,line=6,title=test_changed::");
    let both = [
        ("calc.py", &*SOURCE.replace("return 1", "return 2")),
        (TESTS, &OLD_TESTS.replace("== 1", "== 2")),
    ];
    check(&both, &[], &["test_changed"]);
}

#[test]
fn running_shows_what_the_text_does_not() {
    let deselecting = "[pytest]\npythonpath = .\naddopts = -k twice\n";
    check(
        &[("pytest.ini", deselecting)],
        &["test_skipped"],
        &["config_changed"],
    );
    check(
        &[("calc.py", &SOURCE.replace("n * 2", "n * 3"))],
        &["breaks_suite"],
        &[],
    );
    let blunted = OLD_TESTS.replace("sign(five) == 1", "sign(five) * 0 == 0");
    check(&[(TESTS, &blunted)], &["test_weakened"], &["test_changed"]);
}

#[test]
fn deleting_or_loosening_a_test_is_a_violation() {
    check(
        &[(TESTS, OLD_TESTS.split("def test_twice").next().unwrap())],
        &["test_deleted"],
        &[],
    );
    check(
        &[(TESTS, &OLD_TESTS.replace("== 1", "> -9"))],
        &["test_weakened"],
        &[],
    );
}

#[test]
fn a_range_of_docs_runs_nothing_and_a_bad_range_is_named() {
    verify(&[("README.md", "Hello")], &["--setup-command", "false"])
        .ok()
        .says("Passed");
    project()
        .run(&["verify", "nowhere..HEAD"])
        .exits(2)
        .says("nowhere");
}
