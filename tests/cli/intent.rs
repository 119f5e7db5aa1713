//! A patch is committed only where nothing suggests that the code is as people meant it.

use serde_json::Value;

use crate::support::{Model, Repo, outcomes};

const FEES: &str = r#"from rates import extra

HANDLING = 2


def packing(quantity):
    return 0


def total(price, quantity):
    """The price of an order.

    >>> total(10, 3)
    32
    >>> total(7, 1)
    9
    """
    amount = price * quantity
    amount += 0
    return amount + HANDLING + packing(quantity) + extra()


def unrelated():
    return 1
"#;
const RATES: &str = "def extra():\n    return 0\n";

const SHIP: &str = r#"def ships_free(total, member):
    """Whether an order ships free.

    >>> ships_free(10, True)
    True
    >>> ships_free(80, False)
    True
    >>> ships_free(10, False)
    False
    """
    return total >= 50 and member
"#;

fn first_iteration(repo: &Repo, path: &str, more: &[&str]) -> Value {
    repo.session(&[&[path, "--max-iterations", "1"], more].concat())
}

#[track_caller]
fn assert_only_suggested(session: &Value, kind: &str, why: &str) {
    let finding = &session["findings"][0];
    assert_eq!(
        (&session["bugs_fixed"], &finding["kind"]),
        (&0.into(), &kind.into()),
        "{session:#}"
    );
    let summary = finding["summary"].as_str().unwrap();
    assert!(summary.contains(why), "{summary}");
    assert!(finding["suggestion"].as_str().unwrap().contains("\n+"));
}

#[test]
fn a_change_of_a_constant_a_helper_or_another_file_is_not_undone() {
    let changes = [
        ("fees.py", FEES.replace("HANDLING = 2", "HANDLING = 3")),
        ("fees.py", FEES.replace("return 0", "return 1")),
        ("rates.py", RATES.replace('0', "1")),
    ];
    for (path, text) in changes {
        let repo = Repo::new(&[("fees.py", FEES), ("rates.py", RATES)]);
        repo.commit("Charge more", &[(path, &text)]);
        assert_only_suggested(&first_iteration(&repo, "fees.py", &[]), "question", "stale");
    }
}

#[test]
fn a_deleted_line_stays_deleted_through_a_move_and_a_new_layout_of_the_docs() {
    let with_line = FEES.replace("+= 0", "-= 1").replace("= 2", "= 3");
    let repo = Repo::new(&[("old.py", &with_line), ("rates.py", RATES)]);
    let without = with_line.replace("    amount -= 1\n", "");
    repo.commit("End the discount", &[("old.py", &without)]);
    let moved = without.replace("(10, 3)", "(10,3)");
    repo.commit("Move it", &[("old.py", "X = 1\n"), ("fees.py", &moved)]);
    let session = first_iteration(&repo, "fees.py", &[]);
    assert_only_suggested(&session, "bug", "changed the code after");
}

#[test]
fn an_uncommitted_change_is_not_undone() {
    let repo = Repo::new(&[("ship.py", &SHIP.replace(" and ", " or "))]);
    repo.write("ship.py", SHIP);
    let session = first_iteration(&repo, "ship.py", &["--dirty"]);
    assert_only_suggested(&session, "question", "stale");
}

#[test]
fn changes_of_other_code_and_of_comments_do_not_stand_in_the_way_of_a_fix() {
    let repo = Repo::new(&[("ship.py", SHIP), ("rates.py", RATES)]);
    let later = SHIP.replace("    return", "    # The policy.\n    return") + "\n\nLIMIT = 3\n";
    repo.commit("Tidy", &[("ship.py", &later), ("rates.py", "")]);
    let session = first_iteration(&repo, "ship.py", &[]);
    assert_eq!(outcomes(&session), ["fixed"], "{session:#}");
    assert_eq!(session["iterations"][0]["basis"], "example");
}

#[test]
fn a_past_that_cannot_be_run_gets_a_suggestion() {
    let repo = Repo::new(&[("ship.py", SHIP), ("data", "1\n")]);
    repo.git(&["rm", "-q", "data"]);
    repo.commit("Make it a folder", &[("data/rates", "1\n")]);
    assert_only_suggested(&first_iteration(&repo, "ship.py", &[]), "bug", "history");
}

#[test]
fn a_shallow_clone_gets_a_suggestion() {
    let origin = Repo::new(&[("ship.py", &SHIP.replace(" and ", " or "))]);
    origin.commit("Members only", &[("ship.py", SHIP)]);
    let clone = Repo::empty();
    let address = format!("file://{}", origin.root.display());
    clone.git(&["pull", "-q", "--depth", "1", &address, "main"]);
    assert_only_suggested(&first_iteration(&clone, "ship.py", &[]), "bug", "shallow");
}

#[test]
fn a_manual_permits_a_patch_only_once_the_user_gives_it() {
    let source = "def nights(arrival, departure):\n    return departure - arrival\n";
    let manual = "    nights(1, 4) == 4\n    nights(10, 11) == 2\n";
    let repo = Repo::new(&[("stay.py", source), ("README.md", manual)]);
    assert_only_suggested(&first_iteration(&repo, "stay.py", &[]), "bug", "own doc");
    let given = first_iteration(&repo, "stay.py", &["--spec", "README.md"]);
    assert_eq!(outcomes(&given), ["fixed"]);
}

#[test]
fn a_manual_of_any_size_and_line_end_is_read() {
    let source = "def rate(n):\n    return n + 1\n";
    let filler = "Some words that name no function at all.\n\n".repeat(30_000);
    for manual in [
        format!("{filler}rate(1) == 5\n"),
        "Rates\r\r>>> rate(1)\r5\r\rMore.\r".into(),
    ] {
        let repo = Repo::new(&[("rate.py", source), ("README.md", &manual)]);
        let session = first_iteration(&repo, "rate.py", &[]);
        assert_eq!(session["findings"][0]["citation"]["path"], "README.md");
    }
}

#[test]
fn an_answers_file_with_cr_line_ends_is_read_by_its_lines() {
    let repo = Repo::new(&[("rate.py", "def rate(n):\n    return n * 2\n")]);
    repo.write(
        "tw-loop-answers.md",
        "## `rate`\r>>> rate(1)\r3\r>>> rate(4)\r12\r",
    );
    assert_eq!(outcomes(&first_iteration(&repo, "rate.py", &[])), ["fixed"]);
}

#[test]
fn a_quote_that_settles_nothing_demands_no_fix() {
    let source = "def label(name):\n    \"\"\"Original string encoding.\n\n    Every label is shown on the page.\n    \"\"\"\n    return name\n";
    let test = |quote: &str| {
        format!(
            "from label import label\n# spec: {quote}\ndef test_label():\n    assert label('a') == 'A'"
        )
    };
    let (caption, beside_the_point) = (
        test("\"Original string encoding.\""),
        test("\"Every label is shown on the page.\""),
    );
    for (red, witness) in [(&caption, &caption), (&beside_the_point, &test("none"))] {
        let repo = Repo::new(&[("label.py", source)]);
        let fix = "def label(name):\n    return name.upper()";
        let model = Model::by_task(&[("spec", red), ("witness", witness), ("fix", fix)]);
        let session = repo.session(&model.args(&[]));
        assert_only_suggested(&session, "bug", "no sentence of the docs settles");
        let finding = &session["findings"][0];
        assert_eq!(
            (&finding["basis"], &finding["citation"]),
            (&"inferred".into(), &Value::Null)
        );
    }
}

#[test]
fn a_doctest_that_passes_in_the_projects_own_suite_is_no_finding() {
    let source = "def pad(text):\n    \"\"\"\n    >>> pad('a')\n    'a |'\n    \"\"\"\n    if not text:\n        return ''\n    return text + '    |'\n";
    let lenient =
        "[pytest]\naddopts = --doctest-modules\ndoctest_optionflags = NORMALIZE_WHITESPACE\n";
    for (settings, findings) in [("[pytest]\n", 1), (lenient, 0)] {
        let repo = Repo::new(&[("pad.py", source), ("pytest.ini", settings)]);
        let session = first_iteration(&repo, "pad.py", &[]);
        assert_eq!(session["findings"].as_array().unwrap().len(), findings);
    }
}
