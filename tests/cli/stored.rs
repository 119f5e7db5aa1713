//! What an earlier release stored opens whole.

use serde_json::json;

use crate::support::{Repo, outcomes};

#[test]
fn a_journal_of_format_1_is_reported_and_resumed() {
    let repo = Repo::empty();
    let source = include_str!("../fixtures/journal-1/calc.py");
    let base = repo.commit("Start", &[("calc.py", source)]);
    repo.git(&["checkout", "-q", "-b", "out"]);
    let test = include_str!("../fixtures/journal-1/test_calc.py");
    let files = [("tests/__init__.py", ""), ("tests/test_calc.py", test)];
    let tip = repo.commit("test: sign", &files);
    repo.git(&["checkout", "-q", "main"]);
    let journal = include_str!("../fixtures/journal-1/journal.jsonl")
        .replace("ffde98e58195a86694f568869d97f0c029e279f4", &base)
        .replace("275f6fd21bc74ab45036df7e908fa37d55c26466", &tip);
    repo.write(".git/tw-loop/sessions/old/journal.jsonl", journal);

    let report = repo.run(&["report", "--format", "json"]).ok().json();
    assert_eq!(outcomes(&report), ["finding", "kept"]);
    assert_eq!(report["findings"][0]["citation"]["line"], 5);
    assert_eq!(report["deferred"][0]["function"], "roll");
    assert_eq!(report["coverage"]["after"]["lines"], json!([8, 11]));

    let resumed = repo.session(&["resume", "--max-iterations", "3"]);
    assert_eq!(outcomes(&resumed), ["finding", "kept", "kept"]);
    assert_eq!(resumed["findings"], report["findings"]);
    assert_eq!(resumed["branch"], "out");
    assert_eq!(repo.git(&["rev-parse", "out^"]), tip);
}
