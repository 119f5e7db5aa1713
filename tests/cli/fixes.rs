//! The `fix` proof, and all that must not lead to a patch.

use serde_json::Value;

use crate::support::{Model, Repo, fenced, outcomes};

const INVOICE: &str = r#"def total(price, quantity):
    """The amount to pay.

    A negative quantity raises InvalidQuantityError.
    Totals are rounded to whole cents.
    """
    amount = price * quantity
    return amount
"#;

const INVOICE_TESTS: &str = r#"
import pytest
from invoice import InvalidQuantityError, total

# spec: "A negative quantity raises InvalidQuantityError."
def test_total_rejects_negative_quantity():
    with pytest.raises(InvalidQuantityError):
        total(5.0, -3)

# spec: "Totals are rounded to whole cents."
def test_total_is_rounded_to_cents():
    assert total(0.333, 4) == 1.33
"#;

const DAYS: &str = r#"def days_left(today, deadline):
    """The days that are left. The deadline day itself counts."""
    return deadline - today
"#;

const DAYS_TEST: &str = r#"
from days import days_left

# spec: "The deadline day itself counts."
def test_days_left_counts_the_deadline_day():
    assert days_left(10, 14) == 5
"#;

const DAYS_PIN: &str = "from days import days_left\ndef test_days_left_subtracts():\n    assert days_left(10, 14) == 4";
const DAYS_FIX: &str = "def days_left(today, deadline):\n    return deadline - today + 1";

fn days_model(witness: &str, fix: &str) -> Model {
    Model::by_task(&[
        ("spec", DAYS_TEST),
        ("witness", witness),
        ("fix", fix),
        ("gaps", DAYS_PIN),
        ("revise", DAYS_PIN),
    ])
}

fn kinds(session: &Value) -> Vec<&str> {
    session["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["kind"].as_str().unwrap())
        .collect()
}

fn refusals(session: &Value) -> String {
    session["rejected"].to_string()
}

#[test]
fn two_documented_bugs_give_two_fix_commits() {
    let old_tests = "from invoice import total\n\n\ndef test_one():\n    assert total(2, 1) == 2\n\n\ndef test_none():\n    assert total(2, 0) == 0\n";
    let repo = Repo::new(&[
        ("invoice.py", INVOICE),
        ("tests/test_invoice.py", old_tests),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
    ]);
    let model = Model::new(|prompt| {
        let guard = "class InvalidQuantityError(ValueError):\n    pass\n\n\ndef total(price, quantity):\n    if quantity < 0:\n        raise InvalidQuantityError(quantity)\n    amount = price * quantity\n";
        match prompt.task.as_str() {
            "fix" if prompt.text.contains("test_total_rejects") => {
                fenced(&format!("{guard}    return amount"))
            }
            "fix" => fenced(&format!("{guard}    return round(amount, 2)")),
            _ => fenced(INVOICE_TESTS),
        }
    });
    let session = repo.session(&model.args(&["invoice.py"]));

    assert_eq!(outcomes(&session), ["fixed", "fixed"], "{session:#}");
    let branch = session["branch"].as_str().unwrap();
    let log = repo.git(&[
        "log",
        "--format=%s",
        "--reverse",
        &format!("main..{branch}"),
    ]);
    assert_eq!(
        log,
        "fix: total rejects negative quantity\nfix: total is rounded to cents"
    );
    assert!(repo.git(&["log", "-1", branch]).contains("invoice.py:"));
    assert!(
        repo.on_branch(&session, "invoice.py")
            .contains("Totals are rounded to whole cents.")
    );
    assert_eq!(repo.read("invoice.py"), INVOICE);

    repo.git(&["checkout", "-q", branch]);
    repo.python(&["-m", "pytest", "-q"]).ok().says("4 passed");
    repo.git(&["revert", "--no-edit", "HEAD~1"]);
    repo.python(&["-m", "pytest", "-q"]).ok().says("3 passed");
}

#[test]
fn a_bug_against_the_docstring_is_fixed_and_never_pinned() {
    let repo = Repo::new(&[("days.py", DAYS)]);
    let model = days_model(DAYS_TEST, DAYS_FIX);
    let session = repo.session(&model.args(&[]));

    let first = &session["iterations"][0];
    assert_eq!(
        (&first["outcome"], &first["proof"], &first["oracle"]),
        (&"fixed".into(), &"fix".into(), &"spec".into())
    );
    assert_eq!(
        repo.on_branch(&session, "days.py"),
        DAYS.replace("- today", "- today + 1").trim_end()
    );
    assert!(
        !repo
            .git(&["diff", "main", session["branch"].as_str().unwrap()])
            .contains("== 4")
    );

    let prompts = model.prompts();
    for blind in prompts
        .iter()
        .filter(|prompt| ["spec", "witness"].contains(&prompt.task.as_str()))
    {
        assert!(
            !blind.text.contains("deadline - today"),
            "the body was shown:\n{}",
            blind.text
        );
    }
    let witness = &prompts
        .iter()
        .find(|prompt| prompt.task == "witness")
        .unwrap()
        .text;
    assert!(
        witness.contains("days_left(10, 14)") && !witness.contains("== 5"),
        "{witness}"
    );
}

#[test]
fn a_test_that_reaches_the_bug_through_a_helper_still_shows_it() {
    let through_helper = r#"
from days import days_left

def check(today, deadline, expected):
    assert days_left(today, deadline) == expected

# spec: "The deadline day itself counts."
def test_the_last_day_counts():
    check(10, 14, 5)
"#;
    let repo = Repo::new(&[("days.py", DAYS)]);
    let model = Model::by_task(&[
        ("spec", through_helper),
        ("witness", DAYS_TEST),
        ("fix", DAYS_FIX),
    ]);
    let session = repo.session(&model.args(&[]));

    assert_eq!(outcomes(&session), ["fixed"], "{session:#}");
}

#[test]
fn a_bug_that_is_not_fixed_is_a_finding_and_gets_no_observed_test() {
    for policy in ["never", "ask"] {
        let repo = Repo::new(&[("days.py", DAYS)]);
        let model = days_model(DAYS_TEST, DAYS_FIX);
        let session = repo
            .run(&model.args(&["--fix", policy, "--fail-on", "bug", "--json"]))
            .exits(1)
            .json();

        assert_eq!(
            (kinds(&session), outcomes(&session)),
            (vec!["bug"], vec!["finding"])
        );
        assert_eq!(session["branch"], Value::Null);
        let finding = &session["findings"][0];
        assert_eq!(
            finding["citation"],
            serde_json::json!({"path": "days.py", "line": 2, "text": "The deadline day itself counts."})
        );
        assert!(finding["test"].as_str().unwrap().contains("== 5"));
    }
}

#[test]
fn a_patch_is_shown_on_a_terminal_and_committed_only_after_a_yes() {
    for (typed, commits) in [("y\n", 1), ("\n", 0)] {
        let repo = Repo::new(&[("days.py", DAYS)]);
        let model = days_model(DAYS_TEST, DAYS_FIX);
        repo.on_terminal(&model.args(&["--fix", "ask"]), typed)
            .ok()
            .says("+    return deadline - today + 1")
            .says("Commit this fix?");
        let subjects = repo.git(&["log", "--branches", "--format=%s"]);
        assert_eq!(subjects.matches("fix: ").count(), commits);
    }
}

#[test]
fn wrong_arithmetic_that_the_witness_contradicts_changes_nothing() {
    let repo = Repo::new(&[("days.py", &DAYS.replace("- today", "- today + 1"))]);
    let wrong = DAYS_TEST.replace("== 5", "== 6");
    let model = Model::by_task(&[
        ("spec", &wrong),
        ("witness", DAYS_TEST),
        ("fix", &DAYS_FIX.replace("+ 1", "+ 2")),
    ]);
    let session = repo.session(&model.args(&[]));

    assert!(
        kinds(&session).is_empty() && session["branch"].is_null(),
        "{session:#}"
    );
    assert!(refusals(&session).contains("witness_disagrees"));
    assert!(model.prompts().iter().all(|prompt| prompt.task != "fix"));
}

#[test]
fn two_wrong_readings_that_differ_are_a_question_and_no_patch() {
    let repo = Repo::new(&[("days.py", &DAYS.replace("- today", "- today + 1"))]);
    let [test, witness] = ["== 6", "== 7"].map(|wrong| DAYS_TEST.replace("== 5", wrong));
    let model = Model::by_task(&[
        ("spec", &test),
        ("witness", &witness),
        ("fix", &DAYS_FIX.replace("+ 1", "+ 2")),
    ]);
    let session = repo.session(&model.args(&[]));
    assert_eq!(
        (kinds(&session), &session["branch"]),
        (vec!["question"], &Value::Null)
    );
}

#[test]
fn a_package_that_is_not_installed_defers_its_function_and_is_no_bug() {
    let source = DAYS.replace("    return", "    import absent_calendar\n    return");
    let repo = Repo::new(&[("days.py", &source)]);
    let session = repo.session(&days_model(DAYS_TEST, DAYS_FIX).args(&[]));
    assert_eq!(
        (kinds(&session), &session["branch"]),
        (vec![], &Value::Null)
    );
    assert_eq!(
        session["deferred"][0]["reason"],
        "it imports absent_calendar, which is not installed"
    );
}

#[test]
fn a_docstring_older_than_the_code_gives_a_question() {
    let repo = Repo::new(&[("days.py", &DAYS.replace("- today", "- today + 1"))]);
    repo.commit("Stop counting the deadline day", &[("days.py", DAYS)]);
    let session = repo.session(&days_model(DAYS_TEST, DAYS_FIX).args(&["--on-question", "stop"]));

    assert_eq!(
        (kinds(&session), &session["branch"]),
        (vec!["question"], &Value::Null)
    );
    assert!(
        session["findings"][0]["summary"]
            .as_str()
            .unwrap()
            .contains("stale")
    );
    assert_eq!(session["stop"]["reason"], "needs_decision");
}

#[test]
fn an_answer_settles_a_question_in_the_next_session() {
    let undocumented = "def days_left(today, deadline):\n    return deadline - today\n";
    let repo = Repo::new(&[("days.py", undocumented)]);
    let guess = DAYS_TEST.replace(
        "spec: \"The deadline day itself counts.\"",
        "suspect: days_left",
    );
    let guesser = Model::by_task(&[("hunt", &guess), ("gaps", DAYS_PIN), ("fix", DAYS_FIX)]);
    repo.on_terminal(&guesser.args(&[]), "The deadline day itself counts.\n")
        .ok()
        .says("What should it do?");
    assert_eq!(repo.git(&["branch", "--list", "tw-loop/*"]), "");
    assert_eq!(
        repo.read("tw-loop-answers.md"),
        "\n## `days_left` in days.py\nThe deadline day itself counts.\n"
    );

    let model = days_model(DAYS_TEST, DAYS_FIX);
    let answered = repo.session(&model.args(&[]));
    assert_eq!(outcomes(&answered)[0], "fixed");
    assert!(
        model.prompts()[0]
            .text
            .contains("The deadline day itself counts.")
    );
}

#[test]
fn a_patch_that_special_cases_the_test_or_breaks_an_old_one_is_rolled_back() {
    let special = "def days_left(today, deadline):\n    if deadline == 14:\n        return 5\n    return deadline - today";
    let old_test =
        "from days import days_left\n\n\ndef test_same_day():\n    assert days_left(3, 3) == 0\n";
    for (fix, old, refusal) in [
        (special, "", "patch_special_cases"),
        (DAYS_FIX, old_test, "breaks_suite"),
    ] {
        let repo = Repo::new(&[("days.py", DAYS), ("test_days.py", old)]);
        let session = repo.session(&days_model(DAYS_TEST, fix).args(&["days.py"]));
        assert_eq!(
            (kinds(&session), &session["branch"]),
            (vec!["bug"], &Value::Null)
        );
        assert!(refusals(&session).contains(refusal), "{session:#}");
    }
}

#[test]
fn a_fix_replaces_the_observed_test_that_pinned_the_bug() {
    let repo = Repo::new(&[("days.py", DAYS)]);
    let pinned = repo.session(&Model::by_task(&[("gaps", DAYS_PIN)]).args(&[]));
    assert_eq!(pinned["iterations"][1]["oracle"], "observed", "{pinned:#}");
    repo.git(&["merge", "-q", pinned["branch"].as_str().unwrap()]);

    let fixed = repo.session(&days_model(DAYS_TEST, DAYS_FIX).args(&["days.py"]));
    let branch = fixed["branch"].as_str().unwrap();
    assert!(
        repo.git(&["log", "-1", branch])
            .contains("::test_days_left_subtracts")
    );
    repo.git(&["checkout", "-q", branch]);
    repo.python(&["-m", "pytest", "-q"]).ok().says("1 passed");
}

#[test]
fn a_reply_of_just_prose_and_a_test_file_can_still_find_the_bug() {
    let plain = DAYS_TEST.replace("# spec: \"The deadline day itself counts.\"\n", "");
    let repo = Repo::new(&[("days.py", DAYS)]);
    let session = repo.session(
        &Model::by_task(&[("spec", &plain), ("witness", &plain), ("fix", DAYS_FIX)]).args(&[]),
    );
    assert_eq!(outcomes(&session)[0], "fixed");
    assert!(
        repo.git(&["log", "-1", session["branch"].as_str().unwrap()])
            .contains("The deadline day itself counts.")
    );
}

#[test]
fn a_writer_that_declines_to_patch_has_its_reason_in_the_finding() {
    for (reply, kind) in [
        ("NO FIX: calendar.py is off by one.", "bug"),
        ("`DISPUTED: calendar days do not count.`", "question"),
    ] {
        let repo = Repo::new(&[("days.py", DAYS)]);
        let model = Model::new(move |prompt| match prompt.task.as_str() {
            "fix" => reply.into(),
            _ => fenced(DAYS_TEST),
        });
        let session = repo.session(&model.args(&[]));
        assert_eq!(
            (kinds(&session), &session["branch"]),
            (vec![kind], &Value::Null)
        );
        assert!(
            session["findings"][0]["summary"]
                .as_str()
                .unwrap()
                .contains(" calendar"),
            "{session:#}"
        );
    }
}

#[test]
fn a_witness_that_chose_its_own_inputs_confirms_a_bug_if_any_of_them_fails() {
    let source =
        "def is_big(n):\n    \"\"\"True from eight up.\"\"\"\n    return n >= 8 and n < 9\n";
    let looped = "from big import is_big\n# spec: \"True from eight up.\"\ndef test_is_big_from_eight():\n    for n in [8, 30]:\n        assert is_big(n) is True";
    let witness = "from big import is_big\ndef test_is_big():\n    assert is_big(8) is True\ndef test_is_big_other_input():\n    assert is_big(50) is True";
    let repo = Repo::new(&[("big.py", source)]);
    let model = Model::by_task(&[
        ("spec", looped),
        ("witness", witness),
        ("fix", "def is_big(n):\n    return n >= 8"),
    ]);
    assert_eq!(outcomes(&repo.session(&model.args(&[])))[0], "fixed");
}

#[test]
fn later_tests_stay_out_of_the_file_of_a_fix_so_that_it_can_be_dropped() {
    let repo = Repo::new(&[(
        "days.py",
        &format!("{DAYS}\n\ndef weeks(days):\n    return days // 7\n"),
    )]);
    let weeks = "from days import weeks\ndef test_weeks_rounds_down():\n    assert weeks(15) == 2";
    let model = Model::by_task(&[
        ("spec", DAYS_TEST),
        ("witness", DAYS_TEST),
        ("fix", DAYS_FIX),
        ("gaps", weeks),
    ]);
    let session = repo.session(&model.args(&[]));
    assert_eq!(outcomes(&session), ["fixed", "kept"]);
    repo.git(&["checkout", "-q", session["branch"].as_str().unwrap()]);
    assert_eq!(
        repo.git(&["ls-files", "tests/test_*"]),
        "tests/test_days.py\ntests/test_days_days_left.py"
    );
    repo.git(&["revert", "--no-edit", "HEAD~1"]);
    repo.python(&["-m", "pytest", "-q"]).ok().says("1 passed");
}
