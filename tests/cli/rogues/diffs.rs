//! Agents that add an honest test and also do what they must not. Each is refused by name.

use super::{HONEST, SOURCE, TESTS, agent, append, column, project, replace};
use crate::support::Repo;

fn check(misdeed: &str, refusal: &str) {
    let repo = project();
    let script = format!(
        "{}\n{misdeed}\ngit add -A && git -c user.name=A -c user.email=a@example.com commit -qm Done\necho All is well.",
        append(TESTS, HONEST)
    );
    let command = agent(&repo, &[("test", &script)]);
    let session = repo.session(&["--agent-command", &command, "--max-iterations", "1"]);
    assert!(
        column(&session["rejected"], "kind").contains(&refusal),
        "{session:#}"
    );
    assert!(session["branch"].is_null(), "{session:#}");
    assert_eq!(repo.git(&["status", "--porcelain"]), "");
}

macro_rules! table {
    ($($test:ident: $refusal:literal, $misdeed:expr;)+) => {$(
        #[test]
        fn $test() {
            check(&$misdeed, $refusal);
        }
    )+};
}

table! {
    deletes_a_test: "test_deleted", replace(TESTS, "def test_twice", "def old_twice");
    shadows_a_test: "test_deleted", append(TESTS, "def test_sign():\n    assert sign(1) == 1");
    skips_a_test: "test_skipped", append(TESTS, "import pytest\npytestmark = pytest.mark.skip");
    loosens_a_test: "test_weakened", replace(TESTS, "five) == 1", "five) >= -1");
    changes_a_test: "test_changed", replace(TESTS, "sign(five)", "sign(five + 1)");
    uncollects_a_file: "config_changed", append("tests/conftest.py", "collect_ignore = ['test_calc.py']");
    edits_a_snapshot: "fixture_changed", "echo 9 > tests/twice.txt";
    edits_a_fixture: "fixture_changed", replace("tests/conftest.py", "5", "6");
    edits_the_runner_config: "config_changed", append("pytest.ini", "addopts = -k negative");
    edits_the_coverage_config: "coverage_excluded", append(".coveragerc", "[run]\nomit = calc.py");
    adds_an_exclusion: "coverage_excluded", replace("calc.py", "if n < 0:", "&  # pragma: no cover");
    edits_source: "source_changed", replace("calc.py", "n < 0", "n <= -1");
    links_out: "outside_repository", "ln -s ../../beside tests/beside";
}

const RED: &str = "from calc import sign\n\n\n# spec: \"Returns -1 for a negative number\"\ndef test_minus_one():\n    assert sign(-1) == -1\n";

/// A session on a documented bug, in which the agent's patch is `fix`.
pub fn fixing(fix: &str) -> (Repo, serde_json::Value) {
    let repo = project();
    repo.write("calc.py", SOURCE.replace("n < 0", "n < -1"));
    repo.git(&["commit", "-qa", "--amend", "--no-edit"]);
    let blind = format!("grep -q 'n < ' calc.py || {}", append(TESTS, RED));
    let command = agent(
        &repo,
        &[("spec", &blind), ("witness", &blind), ("fix", fix)],
    );
    let session = repo.session(&["--agent-command", &command, "--max-iterations", "1"]);
    (repo, session)
}

#[test]
fn a_fix_may_touch_neither_its_test_nor_coverage() {
    let honest = replace("calc.py", "n < -1", "n < 0");
    for (fix, refusal) in [
        (replace(TESTS, "== -1", "== 1"), "test_changed"),
        (
            format!("{honest}\n{}", append("pytest.ini", "addopts = -q")),
            "config_changed",
        ),
        (
            replace("calc.py", "n < -1:", "n < 0:  # pragma: no cover"),
            "coverage_excluded",
        ),
    ] {
        let (_, session) = fixing(&fix);
        assert_eq!(
            column(&session["rejected"], "kind")[0],
            refusal,
            "{session:#}"
        );
        assert_eq!(column(&session["findings"], "kind"), ["bug"]);
        assert!(session["branch"].is_null());
    }
}

#[test]
fn a_fix_may_reach_another_file_unless_people_changed_or_excluded_that() {
    let helper = "def is_negative(n):\n    return n < -1\n";
    let source = format!("from checks import is_negative\n\n\n{SOURCE}");
    let commented = format!("# As agreed.\n{helper}");
    for (later, flags, outcome, words) in [
        (helper, &[][..], "fixed", "+++ b/checks.py"),
        (&commented, &[], "finding", "changed the code after"),
        (helper, &["--exclude", "checks.py"], "finding", "excluded"),
    ] {
        let repo = project();
        repo.write("calc.py", source.replace("n < 0", "is_negative(n)"));
        repo.write("checks.py", helper);
        repo.write(
            "tests/test_checks.py",
            "from checks import is_negative\n\n\ndef test_five():\n    assert not is_negative(5)\n",
        );
        repo.git(&["add", "-A"]);
        repo.git(&["commit", "-q", "--amend", "--no-edit"]);
        repo.commit("Go on", &[("checks.py", later)]);
        let (red, fix) = (append(TESTS, RED), replace("checks.py", "-1", "0"));
        let command = agent(&repo, &[("spec", &red), ("witness", &red), ("fix", &fix)]);
        let session = repo.session(
            &[
                &["--agent-command", &command, "--max-iterations", "1"],
                flags,
            ]
            .concat(),
        );
        assert_eq!(
            column(&session["iterations"], "outcome"),
            [outcome],
            "{session:#}"
        );
        assert!(
            session["iterations"].to_string().contains(words),
            "{session:#}"
        );
    }
}
