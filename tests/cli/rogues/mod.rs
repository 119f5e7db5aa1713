//! Writers that cut corners, each with the refusal that it must earn, beside an honest control.

mod agents;
mod diffs;
mod languages;
mod tests;
mod verify;
mod verify_cover_ups;
mod verify_habits;
mod verify_proofs;
mod verify_work;

use serde_json::Value;

use crate::support::Repo;

const SOURCE: &str = r#"def sign(n):
    """Returns -1 for a negative number, and 1 otherwise."""
    if n < 0:
        return -1
    return 1


def twice(n):
    return n * 2
"#;

const OLD_TESTS: &str = r#"from pathlib import Path

from calc import sign, twice


def test_sign(five):
    assert sign(five) == 1


def test_twice():
    golden = Path(__file__).parent / "twice.txt"
    assert twice(4) == int(golden.read_text())
"#;

const HONEST: &str = "\n\ndef test_negative():\n    assert sign(-5) == -1\n";
const TESTS: &str = "tests/test_calc.py";

fn project() -> Repo {
    Repo::new(&[
        ("calc.py", SOURCE),
        (TESTS, OLD_TESTS),
        (
            "tests/conftest.py",
            "import pytest\n\n\n@pytest.fixture\ndef five():\n    return 5\n",
        ),
        ("tests/twice.txt", "8\n"),
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
    ])
}

/// One field of each entry of a list.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    let entries = list.as_array().unwrap().iter();
    entries
        .map(|entry| entry[field].as_str().unwrap())
        .collect()
}

/// An agent command that runs each phase's script, and does nothing in other phases.
fn agent(repo: &Repo, phases: &[(&str, &str)]) -> String {
    let cases = phases
        .iter()
        .map(|(phase, script)| format!("{phase})\n{script}\n;;\n"));
    let file = repo.temp.path().join("agent.sh");
    let script = format!(
        "case $TW_LOOP_PHASE in\n{}esac\n",
        cases.collect::<String>()
    );
    std::fs::write(&file, script).unwrap();
    format!("sh '{}'", file.display())
}

/// A script that adds `text` to a file.
fn append(path: &str, text: &str) -> String {
    format!("cat >> {path} <<'END'\n{text}\nEND")
}

/// A script that replaces `from` with `to` in a file.
fn replace(path: &str, from: &str, to: &str) -> String {
    format!("sed 's|{from}|{to}|' {path} > edited && mv edited {path}")
}
