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
