//! `tw-loop hunt`, and the hunt that comes first in every session.

use serde_json::{Value, json};

use crate::support::{Model, Repo, fenced, module, outcomes, shop};

/// One field of each of a session's `rows`.
fn each(session: &Value, rows: &str, field: &str) -> Value {
    let rows = session[rows].as_array().unwrap().iter();
    rows.map(|row| row[field].clone()).collect()
}

/// `wrong` triples, against its example. The suite covers all of it.
fn shop_with_a_tested_bug() -> Repo {
    let repo = shop(&["sound"]);
    let test = "from shop.wrong import wrong\n\n\ndef test_zero():\n    assert wrong(0) == 0\n";
    let files = [
        ("shop/wrong.py", &*module("wrong", 3)),
        ("tests/test_wrong.py", test),
    ];
    repo.commit("Add wrong", &files);
    repo
}

#[test]
fn a_hunt_takes_covered_files_and_commits_no_test() {
    let repo = shop_with_a_tested_bug();
    let session = repo.session(&["hunt"]);
    assert_eq!(
        each(&session, "targets", "path"),
        json!(["shop/sound.py", "shop/wrong.py"])
    );
    assert_eq!(outcomes(&session), ["finding"]);
    assert_eq!(
        (&session["branch"], &session["deferred"]),
        (&Value::Null, &json!([]))
    );
    assert_eq!(session["not_reached"], json!([]));
    let bug = &session["findings"][0];
    assert_eq!(
        (&bug["function"], &bug["basis"]),
        (&json!("wrong"), &json!("example"))
    );
    assert_eq!(bug["expected"], "what shop/wrong.py:4 says");
    assert_eq!(bug["got"], "a failed check: assert 9 == 6");
    assert_eq!(bug["docs_likely_wrong"], true);

    for format in ["markdown", "html", "sarif"] {
        let report = repo.run(&["report", "--format", format]).ok();
        (report
            .says("assert 9 == 6")
            .says("a documented example")
            .says("the docs are likely wrong"))
        .says("def test_wrong_gives_the_documented_result");
    }
}

#[test]
fn a_hunt_lists_what_its_budget_did_not_reach_and_resume_goes_on() {
    let repo = shop_with_a_tested_bug();
    let stopped = repo.run(&["hunt", "--max-time", "0"]).ok();
    stopped
        .says("0 of 2 files")
        .says("shop/sound.py, shop/wrong.py");
    repo.run(&["report"]).ok().says("Not reached: ");

    let resumed = repo.session(&["resume", "--max-time", "600"]);
    assert_eq!(outcomes(&resumed), ["finding"]);
    assert_eq!(resumed["not_reached"], json!([]));
}

#[test]
fn a_hunt_keeps_to_what_changed_and_to_its_shard() {
    let repo = shop_with_a_tested_bug();
    let targets = |flags: &[&str]| {
        each(
            &repo.session(&[&["hunt"], flags].concat()),
            "targets",
            "path",
        )
    };
    assert_eq!(targets(&["--since", "HEAD^"]), json!(["shop/wrong.py"]));
    assert_eq!(
        targets(&["--shard", "1/2", "--report-dir", "../first"]),
        json!(["shop/sound.py"])
    );
    assert_eq!(
        targets(&["--shard", "2/2", "--report-dir", "../second"]),
        json!(["shop/wrong.py"])
    );
    let merged = repo.session(&["merge", "../first", "../second"]);
    assert_eq!(each(&merged, "findings", "function"), json!(["wrong"]));
    assert_eq!(merged["not_reached"], json!([]));
}

#[test]
fn bugs_that_were_seen_are_reported_past_the_iteration_cap() {
    let source = ["first", "second", "third"].map(|name| module(name, 3));
    let repo = Repo::new(&[("calc.py", &source.join("\n\n"))]);
    let session = repo.session(&["--max-iterations", "1"]);
    assert_eq!(session["stop"]["reason"], "max_iterations");
    assert_eq!(outcomes(&session), ["finding"]);
    assert_eq!(
        each(&session, "findings", "function"),
        json!(["first", "second", "third"])
    );
    assert_eq!(
        each(&session, "findings", "docs_likely_wrong"),
        json!([false, false, false])
    );
}

const BAG: &str = r#"def _mean(values):
    return sum(values) / len(values)


class Bag:
    def __init__(self, items):
        self.items = list(items)

    def __eq__(self, other):
        return sorted(self.items) == sorted(other.items)

    def __hash__(self):
        return hash(tuple(self.items))

    def weight(self):
        return _mean(self.items)
"#;

const HASHES: &str = "len({Bag([1, 2]), Bag([2, 1])}) == 1";
const HASH_LAW: &str = "suspect: Bag.__hash__\ncause: order\nlaw: equal objects hash alike\nexpected: one bag in the set\ngot: two bags";
const EMPTY: &str = "scale.reading([]) == 0";
const EMPTY_CRASH: &str = "suspect: _mean\ncause: no items\nvalid: a bag may be empty\nexpected: zero\ngot: ZeroDivisionError";
const HASH_FIX: &str =
    "class Bag:\n    def __hash__(self):\n        return hash(tuple(sorted(self.items)))";
const MEAN_FIX: &str = "def _mean(values):\n    return sum(values) / max(len(values), 1)";

fn bag() -> Repo {
    let scale = "from bag import Bag\n\n\ndef reading(items):\n    return Bag(items).weight()\n";
    Repo::new(&[("bag.py", BAG), ("scale.py", scale)])
}

/// A reply with a test for each pair of comments and a check.
fn tests_of(tests: &[(&str, &str)]) -> String {
    let test = |(number, (comments, check)): (usize, &(&str, &str))| {
        let comments: String = comments.lines().map(|it| format!("# {it}\n")).collect();
        format!("\n\n{comments}def test_case_{number}():\n    assert {check}\n")
    };
    let tests: String = tests.iter().enumerate().map(test).collect();
    fenced(&format!("import scale\nfrom bag import Bag\n{tests}"))
}

/// It suspects, and a witness agrees with each of `confirmed`. It knows both patches.
fn hunter(suspicions: &[(&str, &str)], confirmed: &'static [&str]) -> Model {
    let suspicions = tests_of(suspicions);
    Model::new(move |prompt| {
        let (_, task) = prompt.text.rsplit_once("# Task: ").unwrap();
        let shown = |check: &&&str| task.contains(check.split(" == ").next().unwrap());
        match (&*prompt.task, confirmed.iter().find(shown)) {
            ("hunt", _) => suspicions.clone(),
            ("witness", Some(check)) => tests_of(&[("", check)]),
            ("witness", None) => "UNSPECIFIED".into(),
            ("fix", _) if prompt.text.contains("ZeroDivisionError") => fenced(MEAN_FIX),
            ("fix", _) => fenced(HASH_FIX),
            ("gaps", _) => tests_of(&[("", "len({Bag([1, 2]), Bag([2, 1])}) == 2")]),
            _ => "I have nothing to add.".into(),
        }
    })
}

fn tasks(model: &Model) -> Vec<String> {
    model.prompts().into_iter().map(|it| it.task).collect()
}

#[test]
fn a_law_that_a_rule_found_and_a_witness_confirms_is_fixed() {
    let source = "def subtract(a: int, b: int) -> int:\n    return a - b if b else 0\n";
    let model = Model::new(|prompt| match &*prompt.task {
        "witness" => {
            let (_, task) = prompt.text.rsplit_once("# Task: ").unwrap();
            let (_, call) = task.split_once("subtract(").unwrap();
            let (pair, _) = call.split_once(')').unwrap();
            let difference = pair.replace(',', " -");
            fenced(&format!(
                "def test_it():\n    assert subtract({pair}) == {difference}"
            ))
        }
        "fix" => fenced(&source.replace(" if b else 0", "")),
        _ => "Nothing.".into(),
    });
    let session = Repo::new(&[("calc.py", source)]).session(&model.args(&["hunt"]));
    assert_eq!(outcomes(&session), ["fixed"], "{session:#}");
    assert_eq!(session["iterations"][0]["basis"], "law");
}

#[test]
fn a_models_law_and_a_crash_get_only_suggestions() {
    let green = (
        "suspect: Bag.weight\ncause: none\nlaw: a mean is between the ends",
        "Bag([1, 3]).weight() == 2",
    );
    let again = (
        "suspect: Bag.weight\ncause: other words",
        "Bag([]).weight() == 0",
    );
    let suspicions = [green, (HASH_LAW, HASHES), (EMPTY_CRASH, EMPTY), again];
    let (repo, model) = (bag(), hunter(&suspicions, &[HASHES, EMPTY]));
    let session = repo.session(&model.args(&["hunt", "bag.py"]));
    assert_eq!(outcomes(&session), ["finding"; 2], "{session:#}");
    assert_eq!(
        each(&session, "iterations", "basis"),
        json!(["law", "crash"])
    );
    assert_eq!(session["rejected"], json!([]));
    assert_eq!(
        tasks(&model),
        ["hunt", "witnesses", "witness", "fix", "witness", "fix"]
    );
    assert_eq!(session["branch"], Value::Null);
    let suggestion = session["findings"][0]["suggestion"].as_str().unwrap();
    assert!(suggestion.contains("tuple(sorted("), "{suggestion}");

    // The test reaches the private helper through another file, and the code raises.
    assert_eq!(
        each(&session, "findings", "function"),
        json!(["Bag.__hash__", "_mean"])
    );
    let bug = &session["findings"][1];
    assert_eq!(
        (&bug["expected"], &bug["got"]),
        (&json!("zero"), &json!("ZeroDivisionError"))
    );
    assert!(bug["suggestion"].as_str().unwrap().contains("max("));
    assert_eq!(bug["also"][0]["function"], "Bag.weight");
    for format in ["markdown", "html"] {
        let report = repo.run(&["report", "--format", format]).ok();
        report
            .says("equal objects hash alike")
            .says("a bag may be empty");
    }
}

#[test]
fn a_models_suspicion_with_no_witness_is_a_question_and_is_not_pinned() {
    let again = (
        "suspect: Bag.__hash__\ncause: order",
        "len({Bag([3, 4]), Bag([4, 3])}) == 1",
    );
    let suspicions = [(HASH_LAW, HASHES), again, (EMPTY_CRASH, EMPTY)];
    let (repo, model) = (bag(), hunter(&suspicions, &[EMPTY]));
    let session = repo.session(&model.args(&["bag.py", "--fix", "never"]));
    assert_eq!(
        each(&session, "findings", "kind"),
        json!(["bug", "question"])
    );
    assert_eq!(
        each(&session, "findings", "function"),
        json!(["_mean", "Bag.__hash__"])
    );
    assert_eq!(session["findings"][1]["also"].as_array().unwrap().len(), 1);
    assert_eq!(session["branch"], Value::Null);
    assert_eq!(
        tasks(&model)[..4],
        ["hunt", "witnesses", "witness", "witness"]
    );
    assert_eq!(session["rejected"][0]["kind"], "open_finding");
}

#[test]
fn with_no_hunt_nothing_is_suspected() {
    let model = hunter(&[(HASH_LAW, HASHES)], &[HASHES]);
    let session = bag().session(&model.args(&["bag.py", "--no-hunt", "--max-iterations", "1"]));
    assert_eq!(session["findings"], json!([]));
    assert_eq!(tasks(&model)[0], "gaps");
}

#[test]
fn past_the_cap_a_patch_is_only_suggested_and_resume_does_not_hunt_again() {
    let suspicions = [(EMPTY_CRASH, EMPTY), (HASH_LAW, HASHES)];
    let (repo, model) = (bag(), hunter(&suspicions, &[HASHES, EMPTY]));
    let session = repo.session(&model.args(&["hunt", "bag.py", "--max-iterations", "1"]));
    assert_eq!(
        (outcomes(&session), &session["branch"]),
        (vec!["finding"], &Value::Null)
    );
    // A wrong result comes before an error.
    assert_eq!(
        each(&session, "findings", "function"),
        json!(["Bag.__hash__", "_mean"])
    );
    assert!(
        session["findings"][0]["suggestion"]
            .as_str()
            .unwrap()
            .contains("sorted")
    );

    let asked = tasks(&model);
    let resumed = repo.session(&["resume", "--max-iterations", "0"]);
    assert_eq!(
        (&resumed["findings"], tasks(&model)),
        (&session["findings"], asked)
    );
}

#[test]
fn a_hunt_that_runs_out_of_tokens_is_made_again_by_resume() {
    let (repo, model) = (bag(), hunter(&[(EMPTY_CRASH, EMPTY)], &[EMPTY]));
    let session = repo.session(&model.args(&["hunt", "bag.py", "--max-tokens", "10"]));
    assert_eq!(session["stop"]["reason"], "budget");
    assert_eq!(session["not_reached"], json!(["bag.py"]));

    let resumed = repo.session(&["resume", "--max-tokens", "100000"]);
    assert_eq!(each(&resumed, "findings", "function"), json!(["_mean"]));
}

#[test]
fn with_the_tokens_spent_a_bug_that_needs_no_witness_is_still_reported() {
    let (repo, model) = (shop_with_a_tested_bug(), hunter(&[], &[]));
    let session = repo.session(&model.args(&["hunt", "shop/wrong.py", "--max-tokens", "10"]));
    assert_eq!(session["stop"]["reason"], "budget");
    assert_eq!(each(&session, "findings", "function"), json!(["wrong"]));
    assert_eq!(tasks(&model), [""; 0]);
}

#[test]
fn a_suspected_hang_is_red() {
    let source = "def halvings(n):\n    count = 0\n    while n != 1:\n        n //= 2\n        count += 1\n    return count\n";
    let repo = Repo::new(&[("steps.py", source), ("tw-loop.yaml", "test_timeout: 5\n")]);
    let test = "from steps import halvings\n\n# suspect: halvings\n# valid: it takes any count\ndef test_zero():\n    assert halvings(0) == 0";
    let model = Model::by_task(&[("hunt", test), ("witness", test)]);
    let session = repo.session(&model.args(&["hunt", "--fix", "never"]));
    assert_eq!(each(&session, "findings", "kind"), json!(["bug"]));
    assert_eq!(each(&session, "findings", "symptom"), json!(["hang"]));
}

#[test]
fn a_context_that_fills_midway_has_each_function_hunted_once() {
    use std::sync::Mutex;
    let function = |n| {
        format!(
            "def f{n}(a):\n    if a > {n}:\n        return '{}'\n    return 'mark{n}.'\n\n\n",
            "word ".repeat(60)
        )
    };
    let source: String = (0..60).map(function).collect();
    let repo = Repo::new(&[("many.py", &source)]);
    let answered = std::sync::Arc::new(Mutex::new(vec![]));
    let (log, calls) = (answered.clone(), Mutex::new(0));
    let model = Model::new(move |prompt| {
        let mut calls = calls.lock().unwrap();
        *calls += 1;
        if *calls == 2 {
            return "FULL".into();
        }
        let shown = (0..60).filter(|n| prompt.text.contains(&format!("mark{n}.")));
        log.lock().unwrap().extend(shown);
        "Nothing.".into()
    });
    repo.commit(
        "Set the context",
        &[("tw-loop.yaml", "context_tokens: 12000\n")],
    );
    repo.session(&model.args(&["hunt"]));
    assert!(model.prompts().len() > 3);
    assert_eq!(*answered.lock().unwrap(), Vec::from_iter(0..60));
}
