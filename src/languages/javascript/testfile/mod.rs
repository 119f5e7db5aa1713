//! The test syntax of JavaScript and TypeScript: vitest, jest, node:test and mocha.

mod imports;

use camino::Utf8Path;
use itertools::Itertools;

use crate::testfile::{Item, Join, Joining, Role, TestFile, TestSyntax};

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path,
    configuration: &[
        "package.json",
        "{jest,vitest,vite,babel,c8,nyc}.{config,setup,workspace}.*",
        ".{mocharc,nycrc,c8rc,babelrc}*",
        "mocha.opts",
        "tsconfig*.json",
        "setupTests.*",
    ],
    hooks: |_| None,
    grammar: |path| match path.extension() {
        Some("ts" | "mts" | "cts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        Some("tsx") => tree_sitter_typescript::LANGUAGE_TSX.into(),
        _ => tree_sitter_javascript::LANGUAGE.into(),
    },
    outline: include_str!("outline.scm"),
    checks: include_str!("checks.scm"),
    tables: Some(include_str!("tables.scm")),
    role: |_, _| Role::Definition,
    imports: imports::SYNTAX,
    adapt: &[
        with_usual_keyword,
        in_fitting_suite,
        without_needless_imports,
    ],
    join,
    inline_tests: false,
    later_names_shadow: false,
    line_comment: "//",
    indent: "  ",
    blank_lines: 1,
    word_separator: "",
    test_opening: r"^(it|test)\b.*\{$",
    test_closing: "})",
};

fn is_test_path(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    let mut folders = path.parent().into_iter().flat_map(Utf8Path::iter);
    let is_for_tests = |folder| {
        matches!(
            folder,
            "test"
                | "tests"
                | "spec"
                | "specs"
                | "__test__"
                | "e2e"
                | "__tests__"
                | "__mocks__"
                | "__snapshots__"
                | "__fixtures__"
        )
    };
    folders.any(is_for_tests)
        || matches!(stem, "test" | "tests")
        || stem.starts_with("test-")
        || [
            ".test", ".tests", ".spec", "_test", "-test", ".test-d", ".tst",
        ]
        .iter()
        .any(|it| stem.ends_with(it))
}

/// `describe.skip` and `describe.each` are other suites than a plain one of the same title.
fn join(it: &Joining) -> Join {
    let opening = |head: &str| head.split_whitespace().join("").replace('\'', "\"");
    let is_plain = |head: &str| {
        !head.split('(').next().unwrap_or_default().contains(['.']) && !head.starts_with(['x', 'f'])
    };
    let agree = (is_plain(it.old_head) && is_plain(it.new_head))
        || opening(it.old_head) == opening(it.new_head);
    if agree {
        Join::IfSetUpAgrees
    } else {
        Join::Never
    }
}

fn tests(file: &TestFile) -> Vec<&Item> {
    let all = file
        .items()
        .iter()
        .flat_map(|item| std::iter::once(item).chain(item.descendants()));
    all.filter(|item| item.role == Role::Test).collect()
}

/// `it` or `test`, as the file has it. The file then imports it too, if it must.
fn with_usual_keyword(file: &TestFile, new: &TestFile) -> Option<String> {
    let keywords = tests(file)
        .into_iter()
        .filter_map(|test| file.names(&test.span).next());
    let usual = keywords
        .dedup()
        .exactly_one()
        .ok()
        .filter(|it| matches!(*it, "it" | "test"))?;
    let test = *tests(new).first()?;
    let own = new
        .names(&test.span)
        .next()
        .filter(|it| matches!(*it, "it" | "test"))?;
    Some(new.spliced(vec![(
        test.span.start..test.span.start + own.len(),
        usual.to_owned(),
    )]))
}

/// A loose test joins the `describe` that is named after what it calls, or the only one.
fn in_fitting_suite(file: &TestFile, new: &TestFile) -> Option<String> {
    let test = new.items().iter().find(|item| item.role == Role::Test)?;
    if file.items().iter().any(|item| item.role == Role::Test) {
        return None;
    }
    let top = file
        .items()
        .iter()
        .filter(|item| item.role == Role::Suite)
        .collect_vec();
    let nested = top.iter().flat_map(|suite| suite.with_role(Role::Suite));
    let mut suites = top.iter().copied().chain(nested).collect_vec();
    suites.retain(|suite| file.slice(&suite.span).starts_with("describe("));
    let suite = match (file.closest_suite(&suites, new, test)?, &top[..]) {
        ((suite, true), _) => suite,
        (_, [only])
            if only
                .name
                .to_lowercase()
                .contains(&file.path.file_name()?.split('.').next()?.to_lowercase()) =>
        {
            only
        }
        _ => return None,
    };
    let head = format!("describe({}, () => {{", file.slice(&suite.name_span));
    Some(new.spliced(vec![(
        test.lead..test.span.end,
        new.wrapped(&[test], &head, "});"),
    )]))
}

/// A file whose tests use the runner's globals needs no import of them.
fn without_needless_imports(file: &TestFile, new: &TestFile) -> Option<String> {
    let is_of_runner = |item: &&Item| {
        item.imports
            .iter()
            .any(|it| matches!(it.module.as_str(), "vitest" | "@jest/globals"))
    };
    if file.tests.is_empty() || file.items().iter().any(|item| is_of_runner(&item)) {
        return None;
    }
    let needless = new.items().iter().filter(is_of_runner);
    Some(
        new.spliced(
            needless
                .map(|item| (item.span.clone(), String::new()))
                .collect(),
        ),
    )
}
