//! Each function of a target ends with a test, a finding or a true reason.

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Model, Repo, outcomes};

fn reason<'a>(session: &'a Value, function: &str) -> &'a str {
    let mut deferred = session["deferred"].as_array().unwrap().iter();
    let found = deferred.find(|it| it["function"] == function);
    found
        .and_then(|it| it["reason"].as_str())
        .unwrap_or_else(|| panic!("{function}: {session:#}"))
}

#[test]
fn the_built_in_writer_says_why_it_gave_a_function_no_test() {
    let source = "from pathlib import Path


def count_files(folder: Path) -> int:
    return sum(1 for p in folder.rglob('*') if p.is_file())


def close(connection):
    connection.pool.release(connection)


def _unused(n):
    return n + 1
";
    let session = Repo::new(&[("files.py", source)]).session(&[]);
    assert!(reason(&session, "count_files").contains("could not build"));
    assert!(reason(&session, "close").contains("raises AttributeError"));
    assert!(reason(&session, "_unused").contains("private"));
    assert!(
        session["stop"]["detail"]
            .as_str()
            .unwrap()
            .contains("untested")
    );
}

#[test]
fn functions_that_give_no_test_do_not_crowd_out_one_that_does() {
    let hard = |n| {
        format!("def send{n}(link):\n    link.open()\n    link.put({n})\n    link.close()\n\n\n")
    };
    let source = (0..5).map(hard).join("") + "def twice(n: int) -> int:\n    return n * 2\n";
    let session = Repo::new(&[("link.py", &source)]).session(&["--max-iterations", "1"]);
    assert_eq!(session["iterations"][0]["function"], "twice", "{session:#}");
}

#[test]
fn what_a_model_passes_over_or_gets_wrong_has_a_reason() {
    let source = "def twice(n):\n    return n * 2\n\n\ndef half(n):\n    return n // 2\n";
    let wrong = "from calc import twice\ndef test_twice():\n    assert twice(2) == 5";
    let session =
        Repo::new(&[("calc.py", source)]).session(&Model::by_task(&[("gaps", wrong)]).args(&[]));
    assert!(reason(&session, "twice").contains("wrong_expectation"));
    assert!(reason(&session, "half").contains("untested lines"));
}

#[test]
fn a_pin_is_not_named_after_a_doc_that_it_may_contradict() {
    let source = "def is_even(n: int) -> bool:\n    \"\"\"Return True if n is even.\"\"\"\n    return n % 2 == 1\n";
    let session = Repo::new(&[("even.py", source)]).session(&[]);
    assert_eq!(
        session["iterations"][0]["behaviour"],
        "is_even gives true for n"
    );
}

#[test]
fn a_test_that_its_file_cannot_hold_is_escaped_or_turned_down() {
    let repo = Repo::empty();
    let old = b"# -*- coding: latin-1 -*-\n# n\xe9\nfrom arrow import arrow\n\n\ndef test_old():\n    assert arrow(False) == '-'\n";
    repo.write("test_arrow.py", old);
    let source =
        "def arrow(right: bool) -> str:\n    if right:\n        return '→'\n    return '-'\n";
    repo.commit("Start", &[("arrow.py", source)]);
    let session = repo.session(&[]);
    assert_eq!(outcomes(&session), ["kept"]);
    assert!(
        repo.on_branch(&session, "test_arrow.py")
            .contains("\\u2192")
    );

    let test = "from arrow import arrow\ndef test_right():\n    assert arrow(True) == '→'";
    let session = repo.session(&Model::by_task(&[("gaps", test)]).args(&[]));
    assert!(reason(&session, "arrow").contains("escapes"));
}
