//! `verify` over commits that people, or their agents, made.

use super::{HONEST, OLD_TESTS, SOURCE, TESTS, column, project};
use crate::support::Ran;

pub fn verify(files: &[(&str, &str)], flags: &[&str]) -> Ran {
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
    verify(&[(TESTS, &blunted)], &["--annotations"])
        .says("::error file=tests/test_calc.py,line=6,title=test_weakened::");
    let loose = OLD_TESTS.replace("sign(five) == 1", "sign(five)  ==  +1");
    check(&[(TESTS, &loose)], &[], &["test_changed"]);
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
fn a_skipped_test_is_reported_once_and_a_moved_file_not_at_all() {
    let skip = "import pytest\n\n\n@pytest.mark.skip\ndef test_twice";
    check(
        &[(TESTS, &OLD_TESTS.replace("def test_twice", skip))],
        &["test_skipped"],
        &[],
    );
    let repo = project();
    repo.git(&["mv", TESTS, "tests/test_numbers.py"]);
    repo.commit("Move", &[]);
    let found = repo.run(&["verify", "HEAD~1..HEAD", "--json"]).ok().json();
    assert_eq!(column(&found["tests"], "id"), [""; 0]);
}

#[test]
fn a_suite_that_cannot_run_is_an_error_unless_the_text_already_says_no() {
    let config = ("pytest.ini", "[pytest]\naddopts = --no-such-flag\n");
    let loosened = OLD_TESTS.replace("== 1", "> -9") + HONEST;
    verify(&[config], &[]).exits(3);
    verify(&[config], &["--strict"])
        .exits(1)
        .says("config_changed");
    verify(&[config, (TESTS, &loosened)], &[])
        .exits(1)
        .says("the suite cannot be run");
}

#[test]
fn a_suite_that_mostly_fails_at_both_ends_shows_nothing() {
    let red = |count| -> String {
        (0..count)
            .map(|at| format!("def test_{at}():\n    assert {at} < 0\n"))
            .collect()
    };
    let verify = |at_base, flags: &[&str]| {
        let repo = project();
        repo.commit("Go red", &[("tests/test_red.py", &red(at_base))]);
        repo.commit("Change", &[("calc.py", &format!("{SOURCE}# The end.\n"))]);
        repo.run(&[&["verify", "HEAD~1..HEAD"], flags].concat())
    };
    verify(3, &[]).exits(3).says("most tests fail at both ends");
    verify(3, &["--allow-red-baseline"]).ok();
    verify(2, &[]).ok();
}

#[test]
fn an_old_test_that_wavers_at_either_end_is_no_violation() {
    // The suite runs at the head, at the base, and then again at each.
    for failing_runs in ["[0]", "[0, 2, 3]"] {
        let repo = project();
        let tally = repo.temp.path().join("tally");
        let wavering = format!(
            "def test_wavers():\n    with open({tally:?}, 'a') as tally:\n        run = tally.tell()\n        tally.write('x')\n    assert run not in {failing_runs}\n"
        );
        repo.commit("Waver", &[("tests/test_wavers.py", &wavering)]);
        repo.commit("Change", &[("calc.py", &format!("{SOURCE}# The end.\n"))]);
        repo.run(&["verify", "HEAD~1..HEAD", "--sandbox", "none"])
            .ok();
    }
}

#[test]
fn a_range_of_docs_needs_no_suite_and_a_bad_range_is_named() {
    verify(&[("README.md", "Hello")], &["--setup-command", "false"])
        .ok()
        .says("Passed");
    project()
        .run(&["verify", "nowhere..HEAD"])
        .exits(2)
        .says("nowhere");
}
