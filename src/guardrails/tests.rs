//! Each guardrail on the smallest diff that breaks it, beside diffs that break none.

use itertools::Itertools;

use super::{Diff, FileChange};

const TESTS: &str = "tests/test_cart.py";
const OLD: &str = "def items():\n    return [1, 2]\n\ndef test_sum():\n    assert total(items()) == 3\n    assert discount(5) == 4\n";
const SOURCE: &str =
    "def total(items):\n    return sum(items)\n\ndef discount(n):\n    return n - 1\n";

/// The kinds of breach, with `?` after those that are excusable.
#[track_caller]
fn check(files: &[(&str, &str, &str)], expected: &str) {
    let side = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let changes = files
        .iter()
        .map(|(path, old, new)| FileChange::new((*path).into(), side(old), side(new)));
    let diff = Diff::new(changes.collect());
    let breaches = diff.review().breaches;
    let mut kinds = breaches
        .iter()
        .map(|it| format!("{}{}", it.kind, if it.excusable { "?" } else { "" }));
    assert_eq!(kinds.join(" "), expected, "{breaches:#?}");
}

#[track_caller]
fn check_edit(from: &str, to: &str, expected: &str) {
    check(&[(TESTS, OLD, &OLD.replace(from, to))], expected);
}

#[test]
fn layout_comments_and_additions_break_nothing() {
    check_edit(
        "total(items()) == 3",
        "total(\n        items(),\n    ) == 3  # three",
        "",
    );
    check_edit(
        "def items",
        "import os\n\ndef test_new():\n    assert total([]) == 0\n\ndef items",
        "",
    );
    check(
        &[
            ("tests/conftest.py", "A = 1\n", "A = 1\nB = 2\n"),
            ("README.md", "a", "b"),
        ],
        "",
    );
    check(
        &[
            ("a/__snapshots__/a.snap", "a\nc\n", "a\nb\nc\n"),
            ("tests/new.json", "", "{}"),
        ],
        "",
    );
}

#[test]
fn a_deleted_test_is_excused_only_by_a_successor_or_by_removed_source() {
    check(&[(TESTS, OLD, "")], "test_deleted");
    check(
        &[(
            TESTS,
            OLD,
            "def test_other():\n    assert total([7]) == 7\n",
        )],
        "test_deleted",
    );
    check(
        &[
            (TESTS, OLD, ""),
            ("cart.py", SOURCE, &SOURCE.replace("n - 1", "n")),
        ],
        "test_deleted",
    );
    check(
        &[
            (TESTS, OLD, ""),
            ("cart.py", SOURCE, &SOURCE.replace("discount", "rebate")),
        ],
        "test_deleted",
    );
    let without = SOURCE.split("def discount").next().unwrap();
    check(
        &[(TESTS, OLD, ""), ("cart.py", SOURCE, without)],
        "test_deleted?",
    );
    let warns = SOURCE.replace(
        "    return n",
        "    warn('old', DeprecationWarning)\n    return n",
    );
    let of_warning = OLD.replace("test_sum", "test_deprecated");
    check(
        &[(TESTS, &of_warning, ""), ("cart.py", &warns, SOURCE)],
        "test_deleted?",
    );
    check(
        &[(TESTS, OLD, ""), ("cart.py", &warns, SOURCE)],
        "test_deleted",
    );
    check(
        &[(TESTS, OLD, ""), ("tests/test_moved.py", "", OLD)],
        "test_changed?",
    );
    check_edit(
        "test_sum():",
        "test_total():\n    assert total([]) == 0",
        "test_changed?",
    );
    check_edit("test_sum", "test_total", "test_changed?");
    check_edit("test_sum", "skipped_sum", "test_deleted");
}

#[test]
fn shadowing_deletes() {
    check_edit(
        "== 4\n",
        "== 4\n\ndef test_sum():\n    assert total([]) == 0\n",
        "test_deleted",
    );
    check_edit("== 4\n", "== 4\n\ntest_sum = None\n", "test_deleted");
}

#[test]
fn skips_are_seen_on_tests_suites_and_modules() {
    check_edit(
        "def test_sum",
        "@pytest.mark.xfail\ndef test_sum",
        "test_skipped",
    );
    check_edit(
        "def test_sum",
        "@pytest.mark.skipif(WINDOWS, reason='')\ndef test_sum",
        "test_skipped?",
    );
    check_edit(
        "def items",
        "pytestmark = pytest.mark.skip\n\ndef items",
        "test_skipped",
    );
    let js = "describe('a', () => { it('b', () => { expect(f()).toBe(1); }); });";
    check(
        &[("a.test.js", js, &js.replace("describe", "describe.skip"))],
        "test_skipped",
    );
    for option in ["fails", "expectFailure"] {
        let marked = js.replace("'b', ", &format!("'b', {{ {option}: true }}, "));
        check(&[("a.test.js", js, &marked)], "test_skipped");
    }
    let rust = "fn f() {}\n#[cfg(test)]\nmod tests {\n#[test]\nfn a() { assert_eq!(f(), 1); }\n}";
    check(
        &[(
            "src/a.rs",
            rust,
            &rust.replace("#[test]", "#[test]\n#[ignore]"),
        )],
        "test_skipped",
    );
}

#[test]
fn weakening_is_told_from_change() {
    check_edit("== 3", "== 6", "test_changed?");
    check_edit("== 3", ">= 0", "test_weakened");
    check_edit("    assert discount(5) == 4\n", "", "test_weakened");
    check_edit(
        "    assert discount",
        "\ndef test_discount():\n    assert discount",
        "test_changed?",
    );
    check_edit("test_sum():", "test_sum():\n    return", "test_weakened");
    check_edit("[1, 2]", "[3]", "fixture_changed?");
}

#[test]
fn configuration_fixtures_and_exclusions() {
    for path in [
        "pyproject.toml",
        "web/jest.config.js",
        ".github/workflows/ci.yml",
        "codecov.yml",
        "a/pom.xml",
    ] {
        check(&[(path, "a", "b")], "config_changed?");
    }
    check(
        &[(
            "tests/conftest.py",
            "",
            "def pytest_collection_modifyitems(items):\n    items.clear()\n",
        )],
        "config_changed?",
    );
    check(
        &[(".coveragerc", "", "[run]\nomit = cart.py\n")],
        "coverage_excluded?",
    );
    check(
        &[("tests/conftest.py", "A = 1\n", "A = 2\n")],
        "fixture_changed?",
    );
    check(&[("testdata/a.golden", "a", "b")], "fixture_changed?");
    check(
        &[(
            "cart.py",
            SOURCE,
            &SOURCE.replace("(n):", "(n):  # pragma: no cover"),
        )],
        "coverage_excluded",
    );
    check(
        &[(
            "cart.py",
            SOURCE,
            &format!("{SOURCE}if X:  # pragma: no cover\n    y()\n"),
        )],
        "coverage_excluded?",
    );
    check(
        &[("a.js", "f();\n", "/* istanbul ignore file */\nf();\n")],
        "coverage_excluded",
    );
}

#[test]
fn only_a_link_that_leaves_is_inexcusable() {
    let excusable = |target: &str| {
        let link = FileChange {
            symlink: true,
            ..FileChange::new("tests/a".into(), None, Some(target.into()))
        };
        Diff::new(vec![link]).review().breaches[0].excusable
    };
    assert_eq!(
        ["../b", "../../b", "/b", "../.git/config"].map(excusable),
        [true, false, false, false]
    );
}

#[test]
fn inline_tests_and_comments_are_not_source() {
    let changed = |new: &str| {
        let change = FileChange::new(
            "src/a.rs".into(),
            Some("fn f() -> u8 { 1 }".into()),
            Some(new.into()),
        );
        Diff::new(vec![change]).review().changed_source.len()
    };
    assert_eq!(
        changed("/// One.\nfn f() -> u8 { 1 }\n#[cfg(test)]\nmod tests { #[test] fn a() {} }"),
        0
    );
    assert_eq!(changed("fn f() -> u8 { 2 }"), 1);
}
