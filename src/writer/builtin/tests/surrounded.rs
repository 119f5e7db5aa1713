//! Python code that needs its runner, files, variables or collaborators.

use super::*;
use crate::pattern::pattern;

/// The tests that exploring gives. They all pass, and between them run every line but `missed`.
#[track_caller]
pub(super) fn tests_of(project: &Project, missed: &[u32]) -> (String, Vec<Deferral>) {
    let proposal = project.propose(1);
    let text = code(&proposal.candidates);
    let why = &proposal.deferrals;
    assert_eq!(
        project.run(&proposal.candidates),
        (vec![], missed.to_vec()),
        "{text}\n{why:#?}"
    );
    (text, proposal.deferrals)
}

const NOTES: &str = r#"import contextlib
import os


def load(path):
    if not os.path.exists(path):
        raise ValueError("no such notes")
    with open(path) as file:
        return file.read().upper()


def save(filename: str, text: str):
    with open(filename, "w") as file:
        file.write(text + "!")


def greeting():
    if os.environ.get("NOTES_MODE") == "loud":
        return "HELLO"
    if os.environ.get("NOTES_LANGUAGE", "en") in ("fr", "be"):
        return "bonjour"
    return "hello"


def show(count: int):
    print(f"{count + 1} notes")


def confirm():
    return input("Sure? ") == "yes"


@contextlib.contextmanager
def pushed(stack: "list[int]", item: int):
    if item < 0:
        raise ValueError("item must not be negative")
    stack.append(item)
    yield len(stack)
    stack.pop()
"#;

#[test]
fn files_variables_input_output_and_blocks_get_pytest_s_own_means() {
    let (text, _) = tests_of(&Project::new(&[("notes.py", NOTES), PYTEST]), &[]);
    let wanted = [
        "path = tmp_path / ",
        "path.write_text(",
        "assert filename.read_text() == ",
        r#"monkeypatch.setenv("NOTES_MODE", "#,
        r#"monkeypatch.delenv("NOTES_MODE", raising=False)"#,
        "assert capsys.readouterr().out == ",
        r#"monkeypatch.setattr("sys.stdin", io.StringIO("#,
        "with pushed(",
    ];
    assert_holds(&text, &wanted, &["a_file", "no_file"]);
}

#[test]
fn under_unittest_they_get_those_of_the_standard_library() {
    let tests = "import unittest\n\n\nclass Notes(unittest.TestCase):\n    def test_sum(self):\n        self.assertEqual(1 + 1, 2)\n";
    let project = Project::new(&[("notes.py", NOTES), ("test_notes.py", tests)]);
    let (text, _) = tests_of(&project, &[]);
    let wanted = [
        "tempfile.mkdtemp()",
        "@patch.dict(os.environ)",
        "output.getvalue()",
    ];
    assert_holds(&text, &wanted, &["monkeypatch", "capsys", "pytest"]);
}

#[test]
fn a_call_that_is_given_a_folder_changes_nothing_outside_it() {
    let source = r#"import os
from pathlib import Path


def count_files(folder: Path) -> int:
    return sum(1 for it in folder.rglob("*") if it.is_file())


def export(path: Path) -> int:
    path.write_text("x")
    return (path.parent / ".." / ".." / "escaped.txt").write_text("x")


def purge(path: Path) -> bool:
    os.remove("kept" + ".txt")
    return path.exists()
"#;
    let project = Project::new(&[("store.py", source), PYTEST, ("kept.txt", "mine")]);
    let (text, deferrals) = tests_of(&project, &[10, 11, 15, 16]);
    assert_holds(&text, &["count_files(tmp_path)"], &[]);
    let stopped = deferrals
        .iter()
        .filter(|it| it.reason.contains("touches files"));
    assert_eq!(stopped.count(), 2, "{deferrals:#?}");
    assert!(project.trial.fixture.tree.root().join("kept.txt").exists());
}

#[test]
fn a_module_s_state_is_replaced_for_a_test_and_that_of_the_process_is_left_alone() {
    let source = r#"import logging
import os

VERBOSE = bool(os.environ.get("VERBOSE"))
GUESTS = []


def invite(name: str):
    GUESTS.append(name.upper())


def describe(count: int):
    return f"{count} guests" if VERBOSE else count


def be_loud():
    logging.getLogger().addHandler(logging.NullHandler())
    return 1


class Ticket:
    _issued = 0

    def __init__(self, price: int):
        Ticket._issued += 1
        self._serial, self._price = Ticket._issued, price

    def total(self):
        return self._price + 2

    def label(self):
        return f"no. {self._serial + 1}"
"#;
    let project = Project::new(&[("party.py", source), PYTEST]);
    let (text, deferrals) = tests_of(&project, &[17, 18, 32]);
    let wanted = [
        r#"monkeypatch.setattr("party.GUESTS", [])"#,
        "assert party.GUESTS == [",
        r#"monkeypatch.setattr("party.VERBOSE", "#,
    ];
    assert_holds(&text, &wanted, &["_issued"]);
    assert!(deferrals[0].reason.contains("the state of the process"));
}

#[test]
fn an_interface_gets_a_stand_in_and_a_class_of_another_module_is_built() {
    let source = r#"from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from goods import Parcel


class Rates(Protocol):
    def rate(self, currency: str) -> float: ...


def convert(rates: Rates, amount: int) -> float:
    return amount * rates.rate("EUR")


def postage(parcel: Parcel) -> int:
    return 9 if parcel.weight > 20 else 4


class Signup:
    def __init__(self, mailer):
        self._mailer = mailer

    def welcome(self, user):
        self._mailer.send(user.email, "Welcome")
"#;
    let goods =
        "class Parcel:\n    def __init__(self, weight: int):\n        self.weight = weight\n";
    let project = Project::new(&[("desk.py", source), ("goods.py", goods), PYTEST]);
    let (text, _) = tests_of(&project, &[]);
    let wanted = [
        "Mock(spec=Rates, rate=Mock(return_value=",
        "from goods import Parcel",
        r#"SimpleNamespace(email="ada@example.com")"#,
        r#"mailer.mock_calls == [call.send("ada@example.com", "Welcome")]"#,
    ];
    assert_holds(&text, &wanted, &[]);
}

#[test]
fn the_module_loads_after_conftest_and_starts_from_what_its_tests_pass() {
    let source = r#"import zlib
from local import request
from flags import PREFIX


def check(code):
    if zlib.crc32(code.encode()) != 3421780262:
        return None
    return PREFIX + code[::-1]


def audit(code, strict=False):
    return len(check(code)) + strict
"#;
    let proxy = "class Proxy:\n    @property\n    def __class__(self):\n        raise RuntimeError('no request')\n\n    def __getattr__(self, name):\n        raise RuntimeError('no request')\n\n    def __call__(self):\n        pass\n\n\nrequest = Proxy()\n";
    let conftest =
        "import sys, types\n\nsys.modules['flags'] = types.SimpleNamespace(PREFIX='#')\n";
    let tests = "from codes import check\n\n\ndef test_check():\n    assert check(''.join(map(str, range(1, 10))))\n";
    let project = Project::new(&[
        ("codes.py", source),
        ("local.py", proxy),
        ("conftest.py", conftest),
        ("test_codes.py", tests),
        PYTEST,
    ]);
    let (text, _) = tests_of(&project, &[]);
    assert_holds(&text, &[r#"audit('123456789'"#], &[]);
}

#[test]
fn a_django_model_is_tested_as_far_as_it_needs_no_database() {
    let source = r#"from django.db import models


class Member(models.Model):
    age = models.IntegerField()

    def fee(self):
        return 10 if self.age < 18 else 30

    def peers(self):
        return Member.objects.filter(age=self.age).count()
"#;
    let manage = "import os, sys\nfrom django.core.management import execute_from_command_line\n\nos.environ.setdefault('DJANGO_SETTINGS_MODULE', 'settings')\nexecute_from_command_line(sys.argv)\n";
    let settings = "SECRET_KEY = 'x'\nINSTALLED_APPS = ['gym']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'gym.db'}}\n";
    let files = [
        ("gym/models.py", source),
        ("gym/__init__.py", ""),
        ("manage.py", manage),
        ("settings.py", settings),
    ];
    let project = Project::with_tools(&files, (".venv", "python-full"));
    let (text, deferrals) = tests_of(&project, &[11]);
    assert_holds(&text, &["Member(age="], &[]);
    assert!(deferrals[0].reason.starts_with("it uses a database"));
    assert!(!project.trial.fixture.tree.root().join("gym.db").exists());
}

#[test]
fn arrays_and_syntax_trees_are_built_and_read() {
    let source = r#"import ast

import numpy as np


def rescale(levels: np.ndarray) -> np.ndarray:
    if levels.ndim != 1:
        raise ValueError("levels must be a flat series")
    return levels / 4


def floods(levels, wall: float):
    return np.sum(levels.ravel() > wall)


def callee(node: ast.Call) -> str:
    return node.func.id.upper()
"#;
    let project = Project::with_tools(&[("tides.py", source), PYTEST], (".venv", "python-numpy"));
    let (text, _) = tests_of(&project, &[]);
    let wanted = [
        "import numpy as np",
        "np.array([",
        ".tolist() == ",
        "ast.parse(",
    ];
    assert_holds(&text, &wanted, &["_tolist"]);
}

#[test]
fn inputs_make_sense_and_names_are_true() {
    let source = r#"def error_response(status_code):
    return {"error": {404: "Not found"}.get(status_code, "Unknown error")}, status_code


def parse_origins(value):
    if isinstance(value, str) and not value.startswith("["):
        return [it.strip() for it in value.split(",")]
    elif isinstance(value, (list, str)):
        return value


def title(kind):
    return kind.title_text if not isinstance(kind, type) else kind.__name__


def decode(token: str):
    if "." not in token:
        raise ValueError("Decode failed. Is this really a token?")
    return token.split(".")[0]
"#;
    let (text, _) = tests_of(&Project::new(&[("web.py", source), PYTEST]), &[]);
    let statuses = pattern(r"\}, (-?\d+)\)");
    let mut statuses = statuses
        .captures_iter(&text)
        .map(|it| it[1].parse::<i32>().unwrap())
        .peekable();
    assert!(
        statuses.peek().is_some() && statuses.all(|it| (100..600).contains(&it)),
        "{text}"
    );
    assert_holds(&text, &[], &["as_list", r#""[")"#, "decode_failed"]);
}
