//! Python code that needs the clock stopped, a working folder, or values that fit one another.

use super::surrounded::tests_of;
use super::*;

const KIOSK: &str = r#"import argparse
import os
import time
import warnings
from datetime import datetime

try:
    import turbo_sum
except ImportError:
    turbo_sum = None

_greeting = "Hello"


def is_due(deadline: datetime):
    if not isinstance(deadline, datetime):
        raise TypeError("deadline must be a datetime")
    return deadline < datetime.now()


def expiry(seconds: int):
    return time.time() + seconds


def old_total(price: int):
    warnings.warn("use total", DeprecationWarning)
    return price + 2


def total(price: int):
    if turbo_sum is None:
        return price * 3
    return turbo_sum.triple(price)


def choose_mode(mode: str):
    os.environ["KIOSK_MODE"] = mode.upper()


def motto():
    if not os.path.exists("motto.txt"):
        return "none yet"
    with open("motto.txt") as file:
        return file.read().strip()


def set_greeting(greeting: str):
    global _greeting
    _greeting = greeting.title() + "!"


def get_greeting():
    return _greeting


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    parser.add_argument("--loud", action="store_true")
    options = parser.parse_args()
    with open(options.file) as file:
        text = file.read()
    if options.loud:
        text = text.upper()
    print(text)
"#;
/// The call into the package that is not there.
const NOT_RUN: [u32; 1] = [33];

#[test]
fn the_clock_warnings_and_the_surroundings_get_pytest_s_means() {
    let (text, _) = tests_of(&Project::new(&[("kiosk.py", KIOSK), PYTEST]), &NOT_RUN);
    let wanted = [
        "class StoppedDatetime(datetime.datetime):",
        r#"@patch("kiosk.datetime", StoppedDatetime)"#,
        r#"@patch("time.time", lambda: 1710498600.0)"#,
        "with pytest.warns(DeprecationWarning):",
        r#"monkeypatch.setattr("kiosk.turbo_sum", None)"#,
        r#"assert os.environ.get("KIOSK_MODE") == "#,
        r#"(tmp_path / "motto.txt").write_text("#,
        "monkeypatch.chdir(tmp_path)",
        r#"monkeypatch.setattr("kiosk._greeting", "Hello")"#,
        "assert get_greeting() == ",
        r#"monkeypatch.setattr("sys.argv", ["kiosk", str(path), "--loud"])"#,
    ];
    let needless = ")\ndef test_is_due_rejects";
    assert_holds(&text, &wanted, &["freeze_time", "a_folder", needless]);
}

#[test]
fn under_unittest_they_get_the_standard_library_s() {
    let tests = "import unittest\n\n\nclass Kiosk(unittest.TestCase):\n    def test_sum(self):\n        self.assertEqual(1 + 1, 2)\n";
    let project = Project::new(&[("kiosk.py", KIOSK), ("test_kiosk.py", tests)]);
    let (text, _) = tests_of(&project, &NOT_RUN);
    let wanted = [
        "with self.assertWarns(DeprecationWarning):",
        "self.addCleanup(os.chdir, os.getcwd())",
        "@patch.dict(os.environ)",
        r#"sys.argv = ["kiosk", "#,
    ];
    assert_holds(&text, &wanted, &["monkeypatch", "pytest"]);
}

#[test]
fn a_date_that_only_the_stopped_clock_disowns_is_not_pinned() {
    let source = r#"import datetime

OPENING = datetime.datetime(2020, 1, 1)


def days_open():
    now = datetime.datetime.now()
    if isinstance(OPENING, datetime.datetime):
        return (now - OPENING).days
    return -1
"#;
    let proposal = Project::new(&[("shop.py", source), PYTEST]).propose(1);
    assert_eq!(code(&proposal.candidates), "");
    assert!(proposal.deferrals[0].reason.contains("reads the clock"));
}

#[test]
fn values_that_must_fit_one_another_are_made_once() {
    let source = r#"import ast


def depth(tree: ast.AST, node: ast.AST) -> int:
    parents = {child: it for it in ast.walk(tree) for child in ast.iter_child_nodes(it)}
    steps = 0
    while node is not tree:
        node, steps = parents[node], steps + 1
    return steps


def count_functions(source):
    found = 0
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef):
            found += 1
    return found


class Seat:
    def __init__(self, row: int):
        self.row = row


class Hall:
    def __init__(self):
        self._taken = []

    def take(self, seat: Seat):
        self._taken.append(seat)

    def is_taken(self, seat: Seat):
        if seat in self._taken:
            return "taken"
        return "free"
"#;
    let (text, _) = tests_of(&Project::new(&[("fits.py", source), PYTEST]), &[]);
    let wanted = [
        "depth(tree, tree.body[0]",
        "hall.take(seat)",
        "hall.is_taken(seat)",
    ];
    assert_holds(&text, &wanted, &[]);
}

#[test]
fn a_parameter_with_no_type_gets_what_its_name_or_its_doc_suggests() {
    let source = r#"def locate(template, aliases, branch, no_input):
    """Finds a template.

    :param aliases: A dictionary of short names.
    """
    if template in aliases:
        return "alias of " + template
    return f"{template}@{branch}"
"#;
    let (text, _) = tests_of(&Project::new(&[("finder.py", source), PYTEST]), &[]);
    let calls =
        crate::pattern::pattern(r#"locate\("\w+", (\{.*\}|aliases), "branch", (True|False)\)"#);
    assert!(calls.is_match(&text), "{text}");
}

#[test]
fn an_object_is_filled_before_it_is_read_and_a_lazy_one_is_read_through_the_next_call() {
    let source = r#"from argparse import Namespace
from typing import Callable

try:
    import urlparse
except ImportError:
    from urllib import parse as urlparse


def host(url: str):
    return urlparse.urlsplit(url).netloc


def body(message):
    return message.get_payload().upper()


def copies(options: Namespace):
    return options.count * 2 if options.duplex else options.count + 1


class Note:
    def __init__(self, text: str):
        self.text = text


class Page:
    def __init__(self):
        self.parts = []

    def notes(self):
        return [it.text for it in self.parts if isinstance(it, Note)]


class Stack:
    def __init__(self):
        self._items = []

    def push(self, size: int):
        self._items.append(size)

    def top(self):
        return self._items[-1]


class Later:
    def __init__(self, make: Callable[[], int]):
        self._make = make

    def plus(self, amount: int):
        def make():
            return self._make() + amount

        return Later(make)

    def get(self):
        return self._make()
"#;
    let (text, _) = tests_of(&Project::new(&[("things.py", source), PYTEST]), &[]);
    let wanted = [
        "page.parts = [",
        ".plus(",
        "email.message_from_string(",
        "Namespace(",
    ];
    assert_holds(&text, &wanted, &[]);
    let top = text.split("def test_stack_top").nth(1).unwrap();
    let steps = top.split("assert").next().unwrap();
    assert_eq!(steps.matches(".push(").count(), 2, "{text}");
}

#[test]
fn a_call_that_would_wait_for_ever_is_stopped_at_once() {
    let source = "import asyncio\nimport queue\n\n\nasync def answer():\n    return await asyncio.Future()\n\n\ndef take():\n    return queue.Queue().get()\n\n\ndef serve():\n    loop = asyncio.new_event_loop()\n    loop.call_soon(take)\n    loop.run_forever()\n";
    let proposal = Project::new(&[("waits.py", source), PYTEST]).propose(1);
    let reasons = proposal
        .deferrals
        .iter()
        .map(|it| it.reason.split(',').next().unwrap());
    assert_eq!(reasons.collect_vec(), ["it waits"; 3]);
}

#[test]
fn a_library_s_warning_stands_in_the_way_only_where_warnings_are_errors() {
    let source = "import re\n\n\ndef brackets(text: str):\n    re.purge()\n    return re.sub('[[a]', '<', text) + '>'\n";
    let lenient = Project::new(&[("marks.py", source), PYTEST]);
    assert_holds(&tests_of(&lenient, &[]).0, &["brackets("], &["warns"]);
    let strict = ("pytest.ini", "[pytest]\nfilterwarnings = error\n");
    let proposal = Project::new(&[("marks.py", source), strict]).propose(1);
    assert!(proposal.deferrals[0].reason.contains("gives a warning"));
}
