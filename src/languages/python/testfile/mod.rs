//! The test syntax of Python: pytest, unittest and Django.

pub mod annotations;
mod habits;
mod imports;

use camino::Utf8Path;
use itertools::Itertools;

use crate::testfile::{Join, Joining, Role, TestFile, TestSyntax};

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path,
    configuration: &[
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
        "tox.ini",
        "noxfile.py",
        "{,.}pytest.{ini,toml}",
        ".coveragerc{,.toml}",
        "{site,user}customize.py",
        "*.pth",
    ],
    hooks: |path| {
        (path.file_name() == Some("conftest.py")).then_some(
            r"\bpytest_[a-z_]+\(|pytest_plugins|collect_ignore|autouse=True|sys\.(path|modules)",
        )
    },
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    outline: include_str!("outline.scm"),
    checks: include_str!("checks.scm"),
    tables: Some(include_str!("tables.scm")),
    role,
    imports: imports::SYNTAX,
    adapt: &[
        marks_as_decorators,
        habits::without_own_import,
        habits::in_files_import_form,
        habits::as_method,
        habits::as_function,
    ],
    join,
    inline_tests: false,
    later_names_shadow: true,
    line_comment: "#",
    indent: "    ",
    blank_lines: 2,
    word_separator: "_",
    test_opening: r"^(async )?def test",
    test_closing: "0",
};

fn is_test_path(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let mut folders = path.parent().into_iter().flat_map(Utf8Path::iter);
    folders.any(|it| {
        matches!(
            it,
            "test" | "tests" | "unittests" | "unit_tests" | "__snapshots__"
        )
    }) || path.starts_with("testing")
        || matches!(name, "conftest.py" | "test.py" | "tests.py")
        || (name.starts_with("test_") && name.ends_with(".py"))
        || name.ends_with("_test.py")
        || name.ends_with("_tests.py")
}

fn role(head: &str, name: &str) -> Role {
    let is_hook = ["setUp", "tearDown", "asyncSetUp", "asyncTearDown"]
        .iter()
        .any(|it| name.starts_with(it))
        || ["setup", "teardown"]
            .iter()
            .filter_map(|it| name.strip_prefix(it))
            .any(|scope| matches!(scope, "" | "_method" | "_class" | "_function" | "_module"))
        || matches!(name, "pytest_generate_tests" | "load_tests");
    let is_fixture = head.lines().any(|line| {
        line.split('(')
            .next()
            .is_some_and(|it| it.ends_with("fixture"))
    });
    if is_hook || (is_fixture && head.contains("autouse=True")) {
        Role::SetUp
    } else if name.starts_with("test") && !is_fixture {
        Role::Test
    } else {
        Role::Definition
    }
}

/// A class's decorators, and the last word of each of its bases.
fn ancestry(head: &str) -> (Vec<&str>, Vec<&str>) {
    // A comment above the first method is part of the head, and may say anything.
    let (decorators, class) = match head.strip_prefix("class ") {
        Some(class) => ("", class),
        None => head
            .split_once("\nclass ")
            .or(head.rsplit_once("class "))
            .unwrap_or(("", head)),
    };
    let line = class.split(':').next().unwrap_or_default();
    let bases = line
        .split(['(', ',', ')'])
        .skip(1)
        .filter_map(|it| it.trim().rsplit('.').next());
    (
        decorators.split_whitespace().collect(),
        bases.filter(|it| !matches!(*it, "" | "object")).collect(),
    )
}

/// Whether a test takes no fixtures or cases, which a `TestCase` cannot give it.
fn is_plain(test_head: &str) -> bool {
    let signature = test_head.rsplit("def ").next().unwrap_or_default();
    signature.contains("()") || signature.contains("(self)")
}

fn join(it: &Joining) -> Join {
    let ((old_decorators, old), (new_decorators, new)) =
        (ancestry(it.old_head), ancestry(it.new_head));
    let is_test_case = old
        .iter()
        .any(|base| base.contains("Test") || base.contains("Case"));
    let bases_agree = old == new
        || (new == ["TestCase"] && is_test_case)
        || (new.is_empty() && is_plain(it.test_head));
    if bases_agree && old_decorators == new_decorators {
        Join::IfSetUpAgrees
    } else {
        Join::Never
    }
}

/// `pytestmark` would mark the file's old tests too, so its marks move onto the new one.
fn marks_as_decorators(file: &TestFile, new: &TestFile) -> Option<String> {
    let item = new.items().iter().find(|item| item.name == "pytestmark")?;
    let statement = new.slice(&item.span);
    if file.tests.is_empty() || file.text.contains(statement) {
        return None;
    }
    let mark = statement
        .split_once('=')?
        .1
        .trim()
        .trim_start_matches('[')
        .trim_end_matches(']');
    let marks = mark
        .split("pytest.mark.")
        .map(|it| it.trim().trim_end_matches(','))
        .filter(|it| !it.is_empty());
    let decorators = marks.map(|mark| format!("@pytest.mark.{mark}\n")).join("");
    let start = new.items().iter().find(|item| item.has_tests())?.span.start;
    Some(new.spliced(vec![
        (item.span.clone(), String::new()),
        (start..start, decorators),
    ]))
}
