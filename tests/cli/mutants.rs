//! `mutants` on pytest projects: its output, what it keeps, and where a shortcut could give a wrong verdict.

use std::fs;

use serde_json::{Value, json};

use crate::support::Repo;

const CALC: &str = "def sign(n):
    if n < 0:
        return -1
    return 1


def twice(n):
    return n * 2


def shout(text):
    return text + '<b>'
";
const TESTS: &str = "from calc import sign, twice


def test_sign():
    assert [sign(-5), sign(5)] == [-1, 1]


def test_twice():
    assert twice(3) == 6


def test_smoke():
    [0, 0][sign(5)]
";

fn project(source: &str, tests: &str) -> Repo {
    Repo::new(&[
        ("pytest.ini", "[pytest]\npythonpath = .\n"),
        ("calc.py", source),
        ("tests/test_calc.py", tests),
    ])
}

fn mutants(repo: &Repo, args: &[&str]) -> Value {
    repo.run(&[&["mutants", "--json"], args].concat())
        .ok()
        .json()
}

fn column<'a>(found: &'a Value, list: &str, field: &str) -> Vec<&'a str> {
    let rows = found[list].as_array().unwrap().iter();
    rows.map(|it| it[field].as_str().unwrap()).collect()
}

fn weak(found: &Value) -> Vec<&str> {
    let ids = column(found, "weak_tests", "id").into_iter();
    ids.map(|id| id.rsplit("::").next().unwrap()).collect()
}

#[test]
fn misses_and_weak_tests_are_named_in_each_format_and_the_project_is_left_alone() {
    let repo = project(CALC, TESTS);
    let out = repo.temp.path().join("out");
    let (page, patches) = (out.join("page.html"), out.to_str().unwrap());
    let found = mutants(
        &repo,
        &["--html", page.to_str().unwrap(), "--patches", patches],
    );
    assert_eq!(
        found["missed"][0],
        json!({"path": "calc.py", "line": 2, "function": "sign", "from": "if n < 0:", "to": "if n <= 0:", "reached": true})
    );
    assert_eq!(
        found["weak_tests"],
        json!([{
            "id": "tests/test_calc.py::test_smoke",
            "reason": "its checks miss all 5 mutants in the code that it runs; 1 only made it crash",
        }])
    );
    let page = fs::read_to_string(page).unwrap();
    assert!(page.contains("test_smoke") && page.contains("if n &lt;= 0:"));
    assert!(page.contains("&lt;b&gt;X") && !page.contains("<b>X"));
    repo.run(&["mutants"])
        .ok()
        .says("tests run the line\n  calc.py:2: if n < 0:  →  if n <= 0:\n")
        .says("no test runs\n  calc.py:12: ")
        .says("; 1 weak test\n");
    assert_eq!(repo.git(&["status", "--porcelain", "--ignored"]), "");

    for (verdict, code) in [("missed", 0), ("caught", 1)] {
        let patch = fs::read_dir(out.join(verdict)).unwrap().next().unwrap();
        repo.git(&["apply", patch.unwrap().path().to_str().unwrap()]);
        repo.python(&["-m", "pytest"]).exits(code);
        repo.git(&["checkout", "."]);
    }
}

#[test]
fn verdicts_are_kept_until_their_code_or_their_tests_change() {
    let repo = project(CALC, TESTS);
    let first = mutants(&repo, &[]);
    let all = first["caught"].as_u64().unwrap() + column(&first, "missed", "to").len() as u64;
    assert_eq!(first["reused"], 0);

    // Uncommitted, and everything below it moves.
    let changed = CALC.replace("    if n < 0:", "    # Zero is positive.\n    if n < 0:");
    repo.write("calc.py", changed);
    let second = mutants(&repo, &[]);
    let since = mutants(&repo, &["--since", "HEAD"]);
    assert_eq!(column(&since, "missed", "function"), ["sign", "sign"]);
    let in_sign = since["caught"].as_u64().unwrap() + 2;
    assert_eq!(second["reused"], all - in_sign);
    assert_eq!(
        column(&second, "missed", "to"),
        column(&first, "missed", "to")
    );
    assert_eq!(second["missed"][0]["line"], 3);

    let tests = TESTS.replace("[0, 0][sign(5)]", "assert sign(0) == 1");
    repo.write("tests/test_calc.py", tests.replace("== 6", "is not None"));
    let third = mutants(&repo, &[]);
    let functions = column(&third, "missed", "function");
    assert!(functions.contains(&"twice") && !functions.contains(&"sign"));
    assert_eq!(weak(&third), ["test_twice"]);
    assert_eq!(mutants(&repo, &["--fresh"])["reused"], 0);
}

/// What was found, how many cases each trace ran, and how many other runs there were.
fn counted(repo: &Repo) -> (Value, Vec<usize>, usize) {
    let ran = repo.run(&["mutants", "--json", "-vv"]).ok();
    let log = console::strip_ansi_codes(&ran.stderr).into_owned();
    let traces = log
        .lines()
        .filter_map(|it| it.split_once(" cases=")?.1.parse().ok());
    (
        ran.json(),
        traces.collect(),
        log.matches("a run ended").count(),
    )
}

fn verdicts(found: &Value) -> [&Value; 4] {
    ["caught", "missed", "weak_tests", "inert"].map(|it| &found[it])
}

#[test]
fn a_second_run_traces_only_the_tests_of_what_changed_and_asks_the_last_catcher_first() {
    let source = "def half(n):\n    return n // 2\n\n\ndef quarter(n):\n    return half(half(n))\n\n\ndef twice(n):\n    return n * 2\n";
    let tests = "import pytest\n\nimport calc\n\n\n@pytest.mark.parametrize('n', [8, 12, 16])\ndef test_quarter(n):\n    assert calc.quarter(n) * 4 == n\n";
    let other = "import calc\n\n\ndef test_twice():\n    assert calc.twice(3) == 6\n";
    let repo = project(source, tests);
    repo.write("tests/test_other.py", other);
    let (first, traced, _) = counted(&repo);
    assert_eq!(traced, [4, 4]);
    let (_, traced, runs) = counted(&repo);
    assert_eq!((traced, runs), (vec![0], 0));

    repo.write(
        "calc.py",
        source.replace("def quarter(n):", "def quarter(n):\n    # Twice."),
    );
    let (second, traced, runs) = counted(&repo);
    assert_eq!((verdicts(&second), traced), (verdicts(&first), vec![3, 3]));
    let due = first["caught"].as_u64().unwrap() - second["reused"].as_u64().unwrap();
    assert_eq!(runs as u64, due, "one run for each verdict that was due");

    repo.write("tests/test_other.py", other.replace("(3) == 6", "(4) == 8"));
    assert_eq!(counted(&repo).1, [1, 1]);
    repo.write("calc.py", source.replace("n * 2", "n * 3"));
    repo.run(&["mutants"]).exits(3).says("test_twice");
}

#[test]
fn a_second_run_gives_the_verdicts_of_a_fresh_one_whatever_way_a_change_takes_to_a_test() {
    let source = "class Base:
    def size(self):
        return 1


class Box(Base):
    def label(self):
        return 'box'


def rate():
    return 2


def price():
    return rate() and 10


def spare():
    return 7


def stock():
    return 3


def shelf():
    return stock() and 3


def main():
    print(5)
";
    let tests = "import subprocess
import sys

import pytest

import calc


@pytest.fixture(scope='module')
def shelf():
    return calc.shelf()


def test_first(shelf):
    pass


def test_shelf(shelf):
    assert shelf == 3


def test_size():
    assert calc.Box().size() == 1


def test_price():
    assert calc.price() == 10
";
    let in_child = "\n\ndef test_main():\n    script = 'import calc; calc.main()'\n    assert subprocess.check_output([sys.executable, '-c', script]) == b'5\\n'\n";
    let (repo, mut source) = (project(source, tests), source.to_owned());
    let mut last = mutants(&repo, &[]);
    for (old, new) in [
        ("rate() and 10", "rate() * 5"),
        ("stock() and 3", "stock()"),
        (
            "    def label",
            "    def size(self):\n        return 1\n\n    def label",
        ),
        ("print(5)", "print(spare() - 2)"),
    ] {
        if old == "print(5)" {
            repo.write("tests/test_calc.py", format!("{tests}{in_child}"));
            last = mutants(&repo, &[]);
        }
        source = source.replace(old, new);
        repo.write("calc.py", &source);
        let again = mutants(&repo, &[]);
        let fresh = mutants(&repo, &["--fresh"]);
        assert_eq!(verdicts(&again), verdicts(&fresh), "{new}");
        let misses = |found| column(found, "missed", "function");
        assert_ne!(misses(&again), misses(&last), "{new}");
        last = again;
    }
}

#[test]
fn a_table_whose_rows_differ_in_each_process_gives_the_same_verdicts_in_each() {
    let source =
        String::from_iter((0..16).map(|n| format!("def add{n}(x):\n    return x + {n}\n\n\n")));
    let tests = "import random

import pytest

import calc

ROWS = [(n, [n + 2]) for n in range(1, 16)]
random.SystemRandom().shuffle(ROWS)


@pytest.mark.parametrize('n, sums', ROWS)
def test_add(n, sums):
    assert [getattr(calc, f'add{n}')(2)] == sums
";
    let repo = project(&source, tests);
    let first = mutants(&repo, &["--jobs", "1"]);
    assert!(
        column(&first, "missed", "function")
            .iter()
            .all(|it| *it == "add0")
    );
    repo.write("calc.py", source.replace("x + 9", "9 + x"));
    let second = mutants(&repo, &["--jobs", "2"]);
    assert_eq!(verdicts(&second), verdicts(&first));
    assert_eq!(second["reused"], 45, "{second:#}");
    let fresh = mutants(&repo, &["--jobs", "2", "--fresh"]);
    assert_eq!(verdicts(&fresh), verdicts(&first));
}

#[test]
fn a_mutant_that_acts_on_import_is_made_sure_of_by_the_one_row_that_caught_it() {
    let source = "def last():\n    return 19\n\n\nTABLE = [*range(19), last()]\n\n\ndef get(n):\n    return TABLE[n]\n";
    let tests = "import pytest\n\nimport calc\n\n\n@pytest.mark.parametrize('n', range(20))\ndef test_get(n):\n    assert calc.get(n) == n\n";
    let ran = project(source, tests)
        .run(&["mutants", "--json", "-vv"])
        .ok();
    assert_eq!(ran.json()["missed"], json!([]));
    let log = console::strip_ansi_codes(&ran.stderr);
    assert_eq!(log.matches("results=20").count(), 1, "{log}");
}

#[test]
fn a_catch_is_not_kept_once_a_caller_hides_the_result() {
    let source = "def rate():\n    return 2\n\n\ndef price():\n    return rate() * 5\n";
    let tests = "from calc import price\n\n\ndef test_price():\n    assert price() == 10\n";
    let repo = project(source, tests);
    assert_eq!(mutants(&repo, &[])["missed"], json!([]));
    repo.write("calc.py", source.replace("rate() * 5", "rate() and 10"));
    assert!(column(&mutants(&repo, &[]), "missed", "function").contains(&"rate"));
}

#[test]
fn paths_narrow_the_mutants_and_do_not_make_a_test_of_other_code_weak() {
    let repo = project(CALC, TESTS);
    let other = "from calc import sign\nfrom other import one\n\n\ndef test_sign_of_one():\n    one()\n    assert sign(1) == 1\n\n\ndef test_nothing():\n    assert True\n";
    let source = "def one():\n    return 1\n";
    repo.commit(
        "More",
        &[("other.py", source), ("tests/test_other.py", other)],
    );
    let found = mutants(&repo, &["other.py"]);
    assert_eq!(column(&found, "missed", "path"), ["other.py"]);
    assert_eq!(weak(&found), [""; 0]);

    let found = mutants(&repo, &["tests/test_other.py"]);
    assert_eq!(
        (&found["caught"], weak(&found)),
        (&json!(0), vec!["test_nothing"])
    );
}

#[test]
fn code_that_runs_on_import_in_a_cache_in_a_closure_or_in_a_child_is_caught() {
    let source = "import functools

LIMIT = 7


def on_import():
    return 3


TABLE = on_import()


@functools.cache
def cached():
    return 4


def doubled(function):
    def wrapper():
        return function() * 2

    return wrapper


@doubled
def wrapped():
    return 5


class Box(list):
    def __len__(self):
        self.__size = super().__len__()
        return self.__size


def in_child():
    return 6
";
    let tests = "import subprocess
import sys

import calc


def test_fills_the_cache():
    calc.cached()


def test_cached():
    assert calc.cached() == 4


def test_table():
    assert calc.TABLE == 3


def test_limit():
    assert calc.LIMIT == 7


def test_wrapped():
    assert calc.wrapped() == 10


def test_box():
    box = calc.Box([1])
    assert (len(box), box._Box__size) == (1, 1)


def test_child():
    script = 'import calc; print(calc.in_child())'
    assert subprocess.check_output([sys.executable, '-c', script]) == b'6\\n'
";
    let found = mutants(&project(source, tests), &[]);
    assert_eq!(found["missed"], json!([]));
    assert_eq!(weak(&found), ["test_fills_the_cache"]);
}

#[test]
fn an_endless_loop_is_caught_and_a_value_that_cannot_be_altered_is_no_miss() {
    let source = "def drain(items):
    while items:
        items.pop()


def find(table, key):
    return table.get(key)
";
    let tests = "import calc


def test_drain():
    items = [1]
    calc.drain(items)
    assert items == []


def test_find():
    assert calc.find({}, 1) is None
";
    let found = mutants(&project(source, tests), &[]);
    assert_eq!([&found["hung"], &found["inert"]], [1, 1], "{found:#}");
    assert_eq!([&found["missed"], &found["weak_tests"]], [&json!([]); 2]);
}

#[test]
fn a_test_that_is_flaky_or_needs_another_catches_nothing_by_that() {
    let tests = "import pathlib
import tempfile

from calc import twice

SEEN = []


def test_goes_first():
    SEEN.append(1)


def test_needs_the_first():
    twice(3)
    assert SEEN


def test_flaky():
    twice(3)
    counter = pathlib.Path(tempfile.gettempdir(), 'runs')
    counter.touch()
    counter.write_text(counter.read_text() + '.')
    assert len(counter.read_text()) % 2
";
    let found = mutants(&project("def twice(n):\n    return n * 2\n", tests), &[]);
    assert_eq!(found["caught"], 0, "{found:#}");
    assert_eq!(column(&found, "missed", "to").len(), 3);
}

#[test]
fn two_jobs_give_the_verdicts_of_one() {
    let source = (0..16).map(|n| format!("def add{n}(x):\n    return x + {n}\n\n\n"));
    let tests = "import calc\n\n\ndef test_even():\n    for n in range(0, 16, 2):\n        assert getattr(calc, f'add{n}')(1) == n + 1\n";
    let repo = project(&String::from_iter(source), tests);
    let found = mutants(&repo, &["--jobs", "2"]);
    assert_eq!(found, mutants(&repo, &["--jobs", "1", "--fresh"]));
    assert!(column(&found, "missed", "function").contains(&"add15"));
}

#[test]
fn a_red_suite_is_refused_with_the_next_step() {
    let repo = project(CALC, &TESTS.replace("== 6", "== 7"));
    repo.run(&["mutants"]).exits(3).says("--allow-red-baseline");
    let found = mutants(&repo, &["--allow-red-baseline"]);
    assert!(column(&found, "missed", "function").contains(&"twice"));
}
