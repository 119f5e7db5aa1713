//! The test syntax of Rust: integration tests, and the `#[cfg(test)]` module of a source file.

mod imports;

use camino::Utf8Path;
use itertools::Itertools;

use crate::testfile::{Item, Join, Role, TestFile, TestSyntax};

pub static SYNTAX: TestSyntax = TestSyntax {
    is_test_path,
    configuration: &[
        "Cargo.toml",
        ".cargo/config{,.toml}",
        "nextest.toml",
        "{,.}tarpaulin.toml",
    ],
    hooks: |_| None,
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    outline: include_str!("outline.scm"),
    checks: include_str!("checks.scm"),
    tables: None,
    role,
    imports: imports::SYNTAX,
    adapt: &[adapt],
    join: |_| Join::Always,
    inline_tests: true,
    later_names_shadow: false,
    line_comment: "//",
    indent: "    ",
    blank_lines: 1,
    word_separator: "_",
    test_opening: r"^(async )?fn \w+\(\).*\{$",
    test_closing: "}",
};

fn is_test_path(path: &Utf8Path) -> bool {
    let stem = path.file_stem().unwrap_or_default();
    let mut folders = path.parent().into_iter().flat_map(Utf8Path::iter);
    folders.any(|it| matches!(it, "tests" | "testdata" | "snapshots"))
        || matches!(stem, "test" | "tests")
        || stem.ends_with("_test")
        || stem.ends_with("_tests")
}

fn role(head: &str, _name: &str) -> Role {
    let mut attributes = head
        .split("#[")
        .skip(1)
        .filter_map(|it| it.split([']', '(']).next());
    let marks_test = |path: &str| {
        matches!(
            path.rsplit("::").next(),
            Some("test" | "rstest" | "test_case")
        )
    };
    if attributes.any(marks_test) {
        Role::Test
    } else {
        Role::Definition
    }
}

/// The module that holds a file's tests: the last one that is compiled for every test run.
fn test_module(file: &TestFile) -> Option<&Item> {
    let modules = file.items().iter().filter(|item| item.role == Role::Suite);
    let modules = modules
        .filter(|it| file.slice(&it.head()).contains("#[cfg(test)]"))
        .collect_vec();
    let usual = modules
        .iter()
        .find(|it| matches!(it.name.as_str(), "tests" | "test"));
    usual.or(modules.iter().rfind(|it| it.has_tests())).copied()
}

/// Puts the test into the file's test module, or takes it out of its own where the file has none.
fn adapt(file: &TestFile, new: &TestFile) -> Option<String> {
    let is_source = !is_test_path(&file.path);
    let wrapper = new
        .items()
        .iter()
        .find(|it| it.role == Role::Suite && it.has_tests())
        .filter(|it| is_source || matches!(it.name.as_str(), "tests" | "test"));
    // A condition that the writer set must stay, or a test that never runs would seem to.
    if wrapper.is_some_and(|it| {
        new.slice(&it.head())
            .replace("#[cfg(test)]", "")
            .contains("#[cfg")
    }) {
        return None;
    }
    let outer = new
        .items()
        .iter()
        .filter(|it| wrapper.is_none_or(|own| own.span != it.span));
    let inner = wrapper.into_iter().flat_map(|it| &it.children);
    let mut items = outer
        .chain(inner)
        .filter(|it| it.role != Role::Header)
        .collect_vec();
    items.sort_by_key(|item| item.role != Role::Import);
    let home = test_module(file);
    if !is_source && home.is_none() {
        // An integration test is a crate's root and has no `super`; a `tests.rs` under `src` has.
        let is_root = !file.path.iter().any(|it| it == "src");
        items.retain(|item| {
            !(is_root && wrapper.is_some() && item.imports.iter().any(|it| it.module == "super"))
        });
        return Some(new.laid_out(&items, "") + "\n");
    }
    // `use super::*` brings in whatever the source file defines.
    let is_defined = |name: &String| file.items().iter().any(|item| item.defines.contains(name));
    let is_local = |item: &Item| {
        !item.imports.is_empty()
            && item.imports.iter().all(|it| {
                (it.is_wildcard() && it.module == "super")
                    || (it.alias.is_none() && it.name.as_ref().is_some_and(is_defined))
            })
    };
    let has_glob = home.is_none_or(|it| {
        it.children
            .iter()
            .flat_map(|it| &it.imports)
            .any(|it| it.is_wildcard() && it.module == "super")
    });
    let mut head = format!(
        "#[cfg(test)]\nmod {} {{",
        home.map_or("tests", |it| &it.name)
    );
    if is_source && (has_glob || items.iter().all(|it| it.imports.is_empty())) {
        items.retain(|item| !is_local(item));
        let gap = if items.first().is_some_and(|it| it.role == Role::Import) {
            ""
        } else {
            "\n"
        };
        head += &format!("\n{}use super::*;{gap}", new.indent());
    }
    // Inside the test module, a writer's own `#[cfg(test)]` says nothing.
    let body = new.laid_out(&items, new.indent());
    let marker = format!("{}#[cfg(test)]", new.indent());
    let body = body.split('\n').filter(|line| *line != marker).join("\n");
    Some(format!("{head}\n{body}\n}}\n"))
}
