//! Laws and crashes. Each sample is sound as it stands, and has a slip wherever `«sound¦wrong»` takes the other side.

use super::*;
use crate::journal::{Ground, Oracle};

const BUDGET: usize = 9_000;
const PYTHON_OBJECTS: &str = include_str!("samples/objects.py.txt");
const PYTHON_CALLS: &str = include_str!("samples/calls.py.txt");
const JAVASCRIPT: &str = include_str!("samples/laws.js.txt");

fn side(sample: &str, is_wrong: bool) -> String {
    let choice = crate::pattern::pattern("«([^¦]*)¦([^»]*)»");
    let chosen = if is_wrong { "$2" } else { "$1" };
    choice.replace_all(sample, chosen).into_owned()
}

fn project(path: &str, text: &str) -> Project {
    let marker = if path.ends_with(".py") {
        PYTEST
    } else {
        PACKAGE
    };
    Project::new(&[(path, text), marker])
}

impl Project {
    fn hunt(&self) -> Vec<Candidate> {
        self.with_brief(|brief| {
            let mut writer = Builtin::default();
            let (target, mut lab) = writer.open(brief).unwrap().unwrap();
            suspects::candidates(
                &target,
                &suspects::of_module(&target, &mut lab, BUDGET).unwrap(),
            )
        })
    }
}

/// Each slip is found once, by a test that is red with the slips and green without.
#[track_caller]
fn assert_finds(path: &str, sample: &str, expected: &[&str]) -> Vec<Candidate> {
    let (sound, wrong) = (
        project(path, &side(sample, false)),
        project(path, &side(sample, true)),
    );
    assert_eq!(code(&sound.hunt()), "");
    let found = wrong.hunt();
    let behaviours = found.iter().map(|it| it.behaviour.as_str()).sorted();
    assert_eq!(
        behaviours.collect_vec(),
        expected.iter().copied().sorted().collect_vec(),
        "{}",
        code(&found)
    );
    assert_eq!(wrong.run(&found).0.len(), found.len(), "{}", code(&found));
    assert_eq!(sound.run(&found).0, [""; 0], "{}", code(&found));
    found
}

#[test]
fn python_objects_are_held_to_their_protocols() {
    let expected = [
        "Tag hashes equal objects alike",
        "Tag can be compared with an object of another type",
        "Level has comparisons that agree with one another",
        "Level is read back from its own text",
        "Basket shares nothing that changes with another instance",
        "Row answers as a list of its items does",
        "Row changes as a list does",
        "Bag changes as a set does",
        "Table is not changed through its copy",
    ];
    assert_finds("shelf.py", PYTHON_OBJECTS, &expected);
}

#[test]
fn python_calls_are_held_to_their_names_docs_and_types() {
    let expected = [
        "normalize changes nothing the second time",
        "escape is undone by unescape",
        "ranked leaves its argument as it was",
        "subtract subtracts",
        "chunked loses no item and adds none",
        "shares takes an iterator as it takes a list",
        "is_code refuses a trailing line break as it does a space",
        "format_size carries a full unit over to the next",
        "with_ends accepts empty items",
        "spread accepts a count of 1",
    ];
    let found = assert_finds("tools.py", PYTHON_CALLS, &expected);
    let crash = found
        .iter()
        .find(|it| it.behaviour.starts_with("with_ends"))
        .unwrap();
    let suspicion = crash.suspicion.as_ref().unwrap();
    let valid_because = "the declared type of `items` allows a collection of any length".to_owned();
    assert_eq!(suspicion.ground, Ground::crash(valid_because));
    assert_eq!(suspicion.got, "IndexError: list index out of range");
    assert_holds(
        &crash.code,
        &["assert isinstance(with_ends([]), list)\n"],
        &[],
    );
}

#[test]
fn pairs_of_functions_and_overloads_are_heeded() {
    let expected = [
        "parse_pair reads back what format_pair writes",
        "is_slug is false of what slugify would change",
        "split gives parts that hold only items of the whole",
        "truncate keeps within its limit",
        "gcd gives the same with its arguments swapped",
        "columns accepts empty rows",
    ];
    assert_finds("pairs.py", include_str!("samples/pairs.py.txt"), &expected);
}

#[test]
fn javascript_is_held_to_the_same() {
    let expected = [
        "tally accepts the word constructor",
        "render accepts trim together with upper",
        "sort sorts",
        "compare reverses its answer when its arguments are swapped",
        "words takes an infinite limit as it takes one that is not reached",
        "Line changes as an array does",
    ];
    assert_finds("tools.js", JAVASCRIPT, &expected);
}

#[test]
fn a_name_alone_is_a_guess_and_a_call_of_the_project_can_disown_it() {
    let grounds = |doc: &str| {
        let text = format!(
            "def add(a: int, b: int):\n    \"\"\"{doc}\"\"\"\n    return 0 if a == 9 else a + b\n"
        );
        let found = project("sums.py", &text).hunt();
        (found.into_iter().map(|it| it.suspicion.unwrap().ground)).collect_vec()
    };
    let law = |guessed| Ground::Law {
        law: "add adds".to_owned(),
        guessed,
    };
    assert_eq!(grounds("Joins two."), [law(true)]);
    assert_eq!(grounds("add(1, 2) == 3"), [law(false)]);
    assert_eq!(grounds("add(1, 2) == 3, but add(9, 1) == 0"), []);
}

#[test]
fn what_breaks_a_law_is_pinned_neither_directly_nor_through_a_caller() {
    let text = "def subtract(a: int, b: int):\n    \"\"\"subtract(5, 3) == 2\"\"\"\n    if b == 0:\n        return 0\n    return a - b\n\n\ndef change(paid: int, price: int):\n    return subtract(paid, price) * 100\n\n\ndef double(a: int):\n    return a * 2\n";
    let proposal = project("sums.py", text).propose(1);
    let pins = proposal
        .candidates
        .iter()
        .filter(|it| it.oracle == Oracle::Observed);
    let pinned = pins.filter_map(|it| it.function.as_deref()).collect_vec();
    assert_eq!(pinned, ["double"]);
}
