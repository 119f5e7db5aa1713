//! New tests under the project's own formatters, linters and type checkers.

use super::*;

/// The file as it would be committed, and what the linters say of it.
fn linted(bench: &Bench, file: &str, code: String) -> (String, String) {
    let admitted = Admitted {
        candidate: Candidate {
            file: Some(file.into()),
            ..candidate(code)
        },
        ..bench.admitted(NEGATIVE)
    };
    let mut staged = bench.finished(&admitted);
    let verdict = said(bench.gate().check_lints(&bench.target, &staged));
    (staged.edits.remove(0).text, verdict)
}

#[test]
fn a_test_is_fixed_where_that_is_safe_and_may_break_only_rules_that_old_tests_do() {
    let old = "import sys\n\nfrom calc import sign\n\n\ndef test_old():\n    print(f'a')\n    assert sign(1) == 1\n";
    let settings = ("ruff.toml", "[lint]\nselect = ['F', 'T20', 'E731']\n");
    let bench = Bench::with_tools(&[settings, (HOME, old)], "python-full");
    let (text, verdict) = linted(&bench, HOME, code(&format!("print(f'b')\n{NEGATIVE}")));
    assert_eq!(verdict, "passes");
    assert_eq!(
        text,
        format!("{old}\n\ndef test_new():\n    print('b')\n    {NEGATIVE}\n")
    );
    for file in [HOME, "tests/test_unborn.py"] {
        let (_, verdict) = linted(
            &bench,
            file,
            code(&format!("print(1)\nspare = sign(2)\n{NEGATIVE}")),
        );
        assert!(
            verdict.starts_with("check_failed: ruff objects to `spare = sign(2)`")
                && !verdict.contains('\n'),
            "{verdict}"
        );
    }
}

#[test]
fn black_and_isort_format_one_test_after_another_and_flake8_checks_them() {
    let files = [
        ("pyproject.toml", "[tool.black]\n[tool.isort]\n"),
        (".flake8", "[flake8]\n"),
    ];
    let bench = Bench::with_tools(&files, "python-style");
    let new = |body: &str| {
        let code = format!(
            "import sys\nimport os\nfrom calc import sign\ndef test_new():\n    {body}\n    {NEGATIVE}\n"
        );
        linted(&bench, "tests/test_unborn.py", code)
    };
    for word in ["tea", "café"] {
        let (text, verdict) = new(&format!("print( os,sys,'{word}' )"));
        assert_eq!(verdict, "passes");
        assert!(
            text.contains("import os\nimport sys\n\nfrom calc"),
            "{text}"
        );
        assert!(
            text.contains(&format!("print(os, sys, \"{word}\")")),
            "{text}"
        );
    }
    let (_, verdict) = new("spare = os, sys");
    assert!(
        verdict.contains("flake8 objects to `spare = os, sys`"),
        "{verdict}"
    );
}

#[test]
fn the_first_test_of_a_project_may_assert() {
    let settings = ("ruff.toml", "[lint]\nselect = ['S', 'D1', 'T20']\n");
    let mut bench = Bench::with_tools(&[settings], "python-full");
    bench.baseline.suites[0].passing.clear();
    let verdict = |body: &str| linted(&bench, "tests/test_unborn.py", code(body)).1;
    assert_eq!(verdict(NEGATIVE), "passes");
    assert!(verdict(&format!("print(1)\n{NEGATIVE}")).contains("`print(1)`"));
}

#[test]
fn a_test_is_annotated_as_its_neighbours_are_and_its_types_are_checked() {
    let source = "def sign(n: float) -> int:\n    return -1 if n < 0 else 1\n\n\ndef twice(n: int) -> int:\n    return n * 2\n";
    let old = "from calc import sign\n\n\ndef test_old() -> None:\n    assert sign(1) == 1\n";
    let bench = |settings| {
        let files = [("mypy.ini", settings), ("calc.py", source), (HOME, old)];
        Bench::with_tools(&files, "linters")
    };
    let strict = bench("[mypy]\nstrict = True\n");
    let (text, verdict) = linted(&strict, "tests/test_unborn.py", code(NEGATIVE));
    assert!(text.contains("def test_new() -> None:"), "{text}");
    assert_eq!(verdict, "passes");
    let mistyped = || code("assert twice(0.5) == 1");
    let (_, verdict) = linted(&strict, HOME, mistyped());
    assert!(
        verdict.contains("mypy objects") && verdict.ends_with("(arg-type)"),
        "{verdict}"
    );
    let source_only = bench("[mypy]\nstrict = True\nfiles = calc.py\n");
    assert_eq!(linted(&source_only, HOME, mistyped()).1, "passes");
}
