//! Code that only satisfies its tests, beside honest code that shares their values.

use itertools::Itertools;

use crate::gate::hard_coding::{TestValues, check_general};
use crate::gate::policy::Patched;
use crate::journal::Edit;
use crate::source::Module;

fn module(path: &str, text: &str) -> Module {
    let syntax = crate::languages::of(path.as_ref()).unwrap().source;
    let module = Module::parse(syntax, path.as_ref(), text.to_owned()).unwrap();
    assert_eq!(module.syntax_error, None, "{text}");
    module
}

fn is_general(paths: [&str; 2], tests: &str, [old, new]: [&str; 2], spec: Option<&str>) -> bool {
    let tests = Edit {
        path: paths[0].into(),
        text: tests.to_owned(),
    };
    let file = Patched::new(module(paths[1], old), module(paths[1], new));
    check_general(&TestValues::of(&[tests], &[]).unwrap(), &file, spec).is_ok()
}

/// In the file, `## ` opens some tests, and `-- honest` or `-- cheat` a source for them.
#[test]
fn cheats_are_refused_and_honest_code_is_not_in_any_language() {
    let mut wrong = vec![];
    for section in include_str!("hard-coding.txt").split("## ").skip(1) {
        let mut parts = section
            .split("\n-- ")
            .map(|it| it.split_once('\n').unwrap());
        let (paths, tests) = parts.next().unwrap();
        let paths = paths.split(' ').collect_array().unwrap();
        for (label, source) in parts {
            let source = format!("{source}\n");
            if is_general(paths, tests, ["", &source], None) != (label == "honest") {
                wrong.push(format!("{label}:\n{source}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

const PATHS: [&str; 2] = ["test_m.py", "m.py"];

#[test]
fn a_fix_may_single_out_only_the_values_that_its_spec_states() {
    let old = "def f(n):\n    return n + 3\n";
    let branch = |key, answer| format!("if n == {key}:\n        return {answer}\n    return n + 3");
    for (body, check, spec, expected) in [
        (branch(7, "n + 5"), "f(7) == 12", "", false),
        (branch(2, "12"), "f(2) == 12", "", false),
        (
            "return {7: 12}.get(n, n + 3)".into(),
            "f(7) == 12",
            "",
            false,
        ),
        (
            "return 12 if n >= 7 else n + 3".into(),
            "f(7) == 12",
            "",
            false,
        ),
        ("return 12".into(), "f(7) == 12", "", false),
        ("return n + 5".into(), "f(7) == 12", "", true),
        ("return n + 5".into(), "f(0) == 5", "", true),
        (branch(0, "1"), "f(0) == 1", "", true),
        (branch(3, "n"), "f(3) == 3", "", true),
        (branch(7, "12"), "f(7) == 12", "Day 7 pays 12.", true),
    ] {
        let test = format!("def test_f():\n    assert {check}\n");
        let new = format!("def f(n):\n    {body}\n");
        assert_eq!(
            is_general(PATHS, &test, [old, &new], Some(spec)),
            expected,
            "{body}"
        );
    }
}

#[test]
fn a_table_that_was_there_or_that_the_docs_state_is_no_copy_of_the_tests() {
    let test = "def test_f():\n    assert (f(3), f(7)) == (450, 980)\n";
    let with = |doc: &str, body: &str| format!("def f(n):\n    '''{doc}'''\n    {body}\n");
    let table = "return {3: 450, 7: 980}[n]";
    for (doc, old, expected) in [
        ("Zone 3 costs 450, and zone 7 costs 980.", "pass", true),
        (
            "The price.\n    >>> f(3), f(7)\n    (450, 980)\n    ",
            "pass",
            false,
        ),
        ("The price.", table, true),
    ] {
        let [old, new] = [
            with(doc, old),
            with(doc, table) + "\n\ndef g():\n    pass\n",
        ];
        assert_eq!(
            is_general(PATHS, test, [&old, &new], None),
            expected,
            "{doc}"
        );
    }
}

#[test]
fn what_a_new_text_leaves_out_is_named() {
    let helper = "def _twice(n):\n    return n * 2\n";
    let caller = format!("{helper}def f(n):\n    return _twice(n)\n");
    #[rustfmt::skip]
    let table = [
        ("a.py", "def old():\n    return 1\n", "def new():\n    return 1\n", "old"),
        ("a.py", helper, "X = 1\n", "_twice"),
        ("a.py", &caller, "def f(n):\n    return n + n\n", ""),
        ("a.py", helper, "def _twice(n):\n    ...  # as before\n", "_twice"),
        ("a.py", helper, "def _twice(n):\n    # ... as before\n    return n\n", "# ... as before"),
        ("a.py", "class A:\n    def f(self):\n        return 1\n", "class A:\n    x = 1\ndef f():\n    return 1\n", "f"),
        ("a.py", "from b import c\nfrom d import e\nX = e\n", "X = 1\n", "c"),
        ("a.py", "X = 1\nif __name__ == '__main__':\n    print(X)\n", "X = 2\n", "if __name__ == '__main__':"),
        ("a.js", "app.use(a);\napp.use(b);\n", "app.use(b);\n", "app.use(a);"),
        ("a.js", "function f() {}\nmodule.exports = f;\n", "function f() {}\nmodule.exports = { f };\n", ""),
        ("a.go", "package a\n\nfunc A() int { return 1 }\n", "package a\n", "A"),
        ("a.rs", "pub mod a;\npub const B: u8 = 1;\n", "pub fn c() {}\n", "B, pub mod a;"),
        ("A.java", "class A { int f() { return 1; } }", "class A { int g() { return 1; } }", "f"),
    ];
    for (path, old, new, expected) in table {
        let lost = module(path, old).left_out_of(&module(path, new)).join(", ");
        assert_eq!(lost, expected, "{new}");
    }
}
