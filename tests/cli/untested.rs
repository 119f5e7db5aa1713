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
    let source = "import socket


def lookup(host: str) -> str:
    return socket.gethostbyname(host)


def close(link):
    link.pool.release(link)


def _unused(n):
    return n + 1
";
    let session = Repo::new(&[("files.py", source)]).session(&[]);
    assert!(reason(&session, "lookup").contains("uses the network"));
    assert!(reason(&session, "close").contains("no sensible input"));
    assert!(reason(&session, "_unused").contains("private"));
    assert!(
        session["stop"]["detail"]
            .as_str()
            .unwrap()
            .contains("untested")
    );
}

#[test]
fn doctor_says_beforehand_what_the_built_in_writer_will_not_reach() {
    let dice = "import random\n\n\ndef roll():\n    return random.random()\n\n\ndef twice(n: int):\n    return n * 2\n";
    let plot = "import no_such_package\n\n\ndef draw(n):\n    return n + 1\n";
    (Repo::new(&[("dice.py", dice), ("plot.py", plot)])
        .run(&["doctor"])
        .ok())
    .says("tried    2 of 2 modules")
    .says("beyond   roll in dice.py: it uses randomness")
    .says("beyond   plot.py: it cannot be loaded: ModuleNotFoundError");
}

#[test]
fn doctor_gives_advice_as_advice_and_not_as_a_command() {
    let manifest = r#"{"scripts": {"test": "bun test"}}"#;
    let repo = Repo::new(&[("package.json", manifest), ("a.js", "export const a = 1\n")]);
    let said = repo.run(&["doctor"]).stdout;
    let line = said
        .lines()
        .find(|it| it.contains("a coverage command for bun"));
    assert!(line.is_some_and(|it| !it.contains(": run `")), "{said}");
}

#[test]
fn functions_that_give_no_test_do_not_crowd_out_one_that_does() {
    let hard = |n| {
        format!(
            "def roll{n}():\n    import random\n    random.seed({n})\n    return random.random()\n\n\n"
        )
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
        "is_even returns True for 5 and False for 4"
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
