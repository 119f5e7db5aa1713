//! `audit` over revisions and over files, with given and with written tests.

use serde_json::json;

use crate::support::{Model, Repo};

const BUGGY: &str = "def half(n):\n    \"\"\"Half of n, rounded up.\"\"\"\n    while n < 0:\n        pass\n    return n // 2\n";
const FIXED: &str =
    "def half(n):\n    \"\"\"Half of n, rounded up.\"\"\"\n    return (n + 1) // 2\n";
const TESTS: &str = "import pytest
from half import half

def test_pins():
    assert half(3) == 1

def test_catches():
    assert half(5) == 3

def test_even():
    assert half(4) == 2

def test_wrong():
    assert half(4) == 9

@pytest.mark.skip
def test_skipped():
    assert half(0) == 0
";

fn history() -> Repo {
    let repo = Repo::new(&[("half.py", BUGGY)]);
    repo.commit("Round up", &[("half.py", FIXED)]);
    repo
}

#[test]
fn tests_go_into_four_boxes_and_one_that_hangs_spoils_no_other() {
    let repo = history();
    repo.write(
        "test_half.py",
        format!("{TESTS}\ndef test_hangs():\n    assert half(-2) == -1\n"),
    );
    repo.write("tw-loop.yaml", "test_timeout: 8");
    let boxes = repo
        .run(&[
            "audit",
            "--buggy",
            "HEAD~1",
            "--fixed",
            "HEAD",
            "--tests",
            "test_half.py",
            "--json",
        ])
        .exits(1)
        .json();
    for (name, tests) in [
        ("misguided", &["pins"][..]),
        ("effective", &["catches", "hangs"]),
        ("both_pass", &["even"]),
        ("both_fail", &["wrong"]),
        ("skipped", &["skipped"]),
    ] {
        assert_eq!(
            boxes[name],
            json!(
                tests
                    .iter()
                    .map(|test| format!("test_half.py::test_{test}"))
                    .collect::<Vec<_>>()
            ),
            "{name}"
        );
    }
}

#[test]
fn two_files_need_no_repository() {
    let repo = Repo::empty();
    let outside = repo.temp.path();
    for (name, text) in [
        ("old.py", BUGGY),
        ("half.py", FIXED),
        (
            "test_half.py",
            &TESTS.replace("half(3) == 1", "half(2) == 1"),
        ),
    ] {
        std::fs::write(outside.join(name), text).unwrap();
    }
    let args = [
        "-C",
        outside.to_str().unwrap(),
        "audit",
        "--buggy",
        "old.py",
        "--fixed",
        "half.py",
        "--tests",
        "test_half.py",
    ];
    repo.run(&args)
        .ok()
        .says("pass on the fix): 1\n  test_half.py::test_catches");
}

#[test]
fn the_writer_sees_only_what_show_allows_and_never_the_fix() {
    for (show, sees_body, sees_spec) in [
        ("spec", false, true),
        ("body", true, false),
        ("both", true, true),
    ] {
        let model = Model::by_task(&[("spec", TESTS), ("audit", TESTS)]);
        let boxes = history()
            .run(&model.args(&[
                "audit", "--buggy", "HEAD~1", "--fixed", "HEAD", "--show", show, "--json",
            ]))
            .exits(1)
            .json();
        assert_eq!(boxes["misguided"].as_array().unwrap().len(), 1);
        let prompt = &model.prompts()[0].text;
        assert_eq!(
            (prompt.contains("n // 2"), prompt.contains("rounded up")),
            (sees_body, sees_spec),
            "{prompt}"
        );
        assert!(!prompt.contains("(n + 1)"));
    }
}

/// Audits a test of `f`, whose fix turns `n + 1` into `n + 2`. Of its subtests, named after what
/// they got and wanted, the first is misguided, the second effective, and the third passes on both.
fn sorts_subtests(source: (&str, &str), others: &[(&str, &str)], test: (&str, &str)) {
    let repo = Repo::new(&[&[source], others].concat());
    repo.commit("Fix", &[(source.0, &source.1.replace("+ 1", "+ 2"))]);
    repo.write(test.0, test.1);
    let args = ["--buggy", "HEAD~1", "--fixed", "HEAD", "--tests", test.0];
    let ran = repo.run(&[&["audit", "--json"], &args[..]].concat());
    let boxes = ran.exits(1).json();
    for (name, case) in [
        ("misguided", "old"),
        ("effective", "new"),
        ("both_pass", "any"),
    ] {
        let tests = boxes[name].as_array().unwrap();
        assert!(
            tests.len() == 1 && tests[0].to_string().contains(case),
            "{boxes}"
        );
    }
    assert_eq!([&boxes["both_fail"], &boxes["skipped"]], [&json!([]); 2]);
}

#[test]
fn python_subtests_are_sorted_one_by_one() {
    let source = ("m.py", "def f(n):\n    return n + 1\n");
    let test = r#"import unittest
from m import f

class T(unittest.TestCase):
    def test_f(self):
        for name, wanted in [("old", [2]), ("new", [3]), ("any", [2, 3])]:
            with self.subTest(name, got=f(1)):
                self.assertIn(f(1), wanted)
"#;
    sorts_subtests(source, &[], ("test_m.py", test));
    sorts_subtests(source, &[("pytest.ini", "[pytest]\n")], ("test_m.py", test));
    let test = r#"from m import f

def test_f(subtests):
    for name, wanted in [("old", [2]), ("new", [3]), ("any", [2, 3])]:
        with subtests.test(name):
            assert f(1) in wanted
"#;
    sorts_subtests(source, &[], ("test_m.py", test));
}

#[test]
fn node_subtests_are_sorted_one_by_one() {
    let test = r#"const assert = require("node:assert");
const test = require("node:test");
const { f } = require("./m.js");

test("f", async (t) => {
  for (const [name, wanted] of [["old", [2]], ["new", [3]], ["any", [2, 3]]]) {
    await t.test(`${name} ${f(1)}`, () => assert.ok(wanted.includes(f(1))));
  }
});
"#;
    sorts_subtests(
        ("m.js", "exports.f = (n) => n + 1;\n"),
        &[("package.json", r#"{"scripts": {"test": "node --test"}}"#)],
        ("m.test.js", test),
    );
}

#[test]
fn go_subtests_are_sorted_one_by_one() {
    let test = r#"package m

import (
	"fmt"
	"testing"
)

func TestF(t *testing.T) {
	for i, ok := range []bool{F(1) == 2, F(1) == 3, F(1) > 0} {
		t.Run(fmt.Sprint((F(1)+i)%3, F(1), []string{"old", "new", "any"}[i]), func(t *testing.T) {
			if !ok {
				t.Error("wrong")
			}
		})
	}
}
"#;
    sorts_subtests(
        ("m.go", "package m\n\nfunc F(n int) int { return n + 1 }\n"),
        &[("go.mod", "module m\n\ngo 1.21\n")],
        ("m_test.go", test),
    );
}
