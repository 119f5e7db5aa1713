//! With no model, the report's own code is run.

use serde_json::Value;

use super::{file_report, kinds, project};
use crate::conformance;
use crate::support::{Ran, Repo};

fn run(repo: &Repo, report: &str, flags: &[&str]) -> Ran {
    file_report(repo, report);
    repo.run(&[&["reproduce", "../bug.md", "--json"], flags].concat())
}

#[track_caller]
fn assert_finds(session: &Value, kind: &str, code: &str) {
    assert_eq!(kinds(&session["findings"]), [kind], "{session:#}");
    let test = session["findings"][0]["test"].as_str().unwrap();
    assert!(test.contains(code), "{test}");
}

#[test]
fn an_expected_value_an_assertion_or_a_crash_makes_a_red_test() {
    let repo = project();
    for (report, code) in [
        (
            "`postage(10)` gives 30, but I expected 20.",
            "assert postage(10) == 20",
        ),
        (
            "```python\nfrom shop import post\nfor kilos in [9, 10]:\n    assert post.postage(kilos) == 2 * kilos\n```",
            "    for kilos in [9, 10]:\n        assert post",
        ),
        (
            ">>> from shop.cart import total\n>>> total(['1'])\nTraceback (most recent call last):\nTypeError: unsupported operand",
            "total(['1'])",
        ),
        (
            "```\ndef test_ten():\n    assert postage(10) == 20\n```",
            "def test_ten",
        ),
    ] {
        assert_finds(&run(&repo, report, &[]).ok().json(), "bug", code);
    }
    let against_a_test = run(&repo, "`postage(1)` should be 1.", &[]).ok().json();
    assert_finds(&against_a_test, "question", "postage(1) == 1");
}

#[test]
fn a_report_that_is_mended_already_or_has_no_code_is_not_reproduced() {
    let repo = project();
    for (report, words) in [
        (
            ">>> postage(2)\n5\n\nI expected 4.",
            "passes on today's code",
        ),
        (
            "`total([None])` gives a KeyError.",
            "not what the report describes",
        ),
        (
            "Postage is too dear.\n```sh\nrm -r shop\n```",
            "only a model can read",
        ),
    ] {
        run(&repo, report, &[]).exits(1).says(words);
    }
}

#[test]
fn a_snippet_cannot_write_outside_the_sandbox_and_is_not_run_without_one() {
    let repo = project();
    let mark = repo.root.join("mark");
    let report = format!("```\nopen({mark:?}, 'w').close()\nassert postage(10) == 20\n```");
    run(&repo, &report, &[]).exits(1).says("Error");
    run(&repo, &report, &["--sandbox", "none"])
        .exits(1)
        .says("never run without");
    assert!(!mark.exists());
}

#[test]
fn a_javascript_snippet_gets_the_tests_own_imports() {
    let repo = conformance::project(&[("javascript", ""), ("node-test", "")]);
    for (report, code) in [
        (
            "```js\nconst calc = require('calc');\nconst a = 2;\nconsole.log(calc.larger(a, 3)); // 2, expected 3\n```",
            "(larger(a, 3), 3)",
        ),
        (
            "```js\nconst assert = require('assert');\nconst { larger } = require('./calc');\nassert.equal(larger(2, 3), 3);\n```",
            "assert.equal(larger(2, 3), 3)",
        ),
    ] {
        assert_finds(&run(&repo, report, &[]).ok().json(), "bug", code);
    }
}
