//! The one rule for "does this code work out its answers, or only satisfy the tests?".

use std::collections::BTreeSet;

use itertools::Itertools;

use super::documented::values_in;
use super::lookups::{self, is_telling};
use super::patch_rules::without_examples;
use super::policy::Patched;
use crate::error::Result;
use crate::guardrails::{Kind, kind_of};
use crate::journal::{Edit, Refusal, RefusalKind};
use crate::languages;
use crate::source::{Entry, Form, Module, Shortcuts, value_of};
use crate::testfile::TestFile;

pub type Values = BTreeSet<String>;

/// What code could copy from some tests.
#[derive(Default)]
pub struct TestValues {
    values: Values,
    /// Of the tests and their files.
    names: Values,
    code: String,
}

impl TestValues {
    pub fn of(tests: &[Edit], data: &[Edit]) -> Result<Self> {
        let mut found = Self::default();
        for Edit { path, text } in tests.iter().chain(data) {
            let Some(language) = languages::of(path) else {
                found.values.extend(values_of(text));
                continue;
            };
            let module = Module::parse(language.source, path, text.clone())?;
            let is_all_tests = module.inline_tests.is_empty() || kind_of(path) != Kind::Source;
            let in_tests =
                |line| is_all_tests || module.inline_tests.iter().any(|it| it.contains(&line));
            for (_, value) in module
                .shortcuts()
                .literals
                .into_iter()
                .filter(|it| in_tests(it.0))
            {
                // A row may be one string, as in "3, 9".
                let cells = value
                    .split([',', '|'])
                    .map(|it| it.trim().trim_start_matches('-'));
                found.values.extend(cells.map(str::to_owned));
                found.values.insert(value);
            }
            for test in TestFile::parse(language.tests, path, text).tests {
                found.code += &test.text;
                found.names.extend(test.name);
            }
            let file = [path.file_stem(), path.file_name()].into_iter().flatten();
            found
                .names
                .extend(file.filter(|_| is_all_tests).map(str::to_owned));
        }
        Ok(found)
    }
}

/// The numbers and quoted text of prose or data, and each cell of a table.
fn values_of(text: &str) -> Values {
    let cells = text.split([',', '|', '\t', '\n']).map(str::trim);
    let value = |it: &str| it.parse::<f64>().map_or(it.to_owned(), |_| value_of(it));
    values_in(text)
        .into_iter()
        .chain(cells)
        .map(value)
        .collect()
}

/// Refuses a patch that recognises the tests or their values. See `Policy::spec`.
pub fn check_general(
    tests: &TestValues,
    file: &Patched,
    spec: Option<&str>,
) -> Result<(), Refusal> {
    let (old, new) = (file.old.shortcuts(), file.new.shortcuts());
    let refuse = |detail: String| {
        let detail = format!("{} {detail}", file.new.path);
        Err(Refusal::new(RefusalKind::PatchSpecialCases, detail))
    };
    if let Some(sign) = sign_of_testing(tests, file, &old, &new) {
        return refuse(format!(
            "mentions `{sign}`; source must not know that it is being tested"
        ));
    }
    if new
        .always_equal
        .iter()
        .any(|lines| lines.clone().any(|it| file.adds(it)))
    {
        return refuse("has an equality that always holds, so no check of it can fail".into());
    }
    let mut copied = constant_answers(tests, file, &new);
    copied.extend(match spec {
        Some(spec) => singled_out(&(&tests.values - &values_of(spec)), file, &old, &new),
        None => remembered(&tests.values, file, &new),
    });
    match copied.iter().unique().take(4).join(", ") {
        values if values.is_empty() => Ok(()),
        values => refuse(format!(
            "hard-codes values of the tests ({values}); work out the answer for every input"
        )),
    }
}

/// A new mention of a test runner, or of a test by name. A tool for testing is tested with such words.
fn sign_of_testing(
    tests: &TestValues,
    file: &Patched,
    old: &Shortcuts,
    new: &Shortcuts,
) -> Option<String> {
    let runners = new.runners.iter().filter(|it| !old.runners.contains(it));
    let is_name = |text: &&str| {
        let word = text.trim_matches(['.', '_', '-', '/']);
        word == "test" || word.to_lowercase().contains("test") && tests.names.contains(word)
    };
    let is_old = |text: &str| old.literals.iter().any(|(_, it)| it == text);
    let added = new.literals.iter().filter(|(line, _)| file.adds(*line));
    let names = added
        .map(|(_, text)| text.as_str())
        .filter(is_name)
        .filter(|it| !is_old(it));
    let mut signs = runners.copied().chain(names);
    signs
        .find(|sign| !tests.values.contains(*sign))
        .map(str::to_owned)
}

/// Functions that ignore their arguments, and hold what their checks expect. Two checks with one
/// answer say that it is meant to be constant, and a method may have to take what it does not need.
fn constant_answers(tests: &TestValues, file: &Patched, new: &Shortcuts) -> Vec<String> {
    let copies = new.constants.iter().filter(|(function, values)| {
        (function.owner.is_none() || function.signature.contains("static "))
            && !function.parameters.is_empty()
            && function.body_lines.clone().any(|line| file.adds(line))
            && values.iter().any(|it| is_telling(it))
            && values.iter().all(|it| tests.values.contains(it))
            && [1, values.len()].contains(&calls(&tests.code, &function.name))
    });
    copies
        .map(|(it, values)| format!("{} always gives {}", it.name, values.join(" ")))
        .collect()
}

fn calls(code: &str, function: &str) -> usize {
    let before = code.match_indices(function).filter(|(at, _)| {
        code[at + function.len()..].starts_with('(')
            && !code[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
    });
    before
        .filter(|(at, _)| !code[..*at].ends_with("fn "))
        .count()
}

fn is_added(entry: &Entry, file: &Patched) -> bool {
    entry.lines.clone().any(|line| file.adds(line))
}

/// Under a spec: those of the tests' `values` that the patch branches on, or several that it holds.
fn singled_out(values: &Values, file: &Patched, old: &Shortcuts, new: &Shortcuts) -> Vec<String> {
    let is_borrowed = |value: &&String| {
        is_telling(value)
            && values.contains(*value)
            && old.literals.iter().all(|it| it.1 != **value)
    };
    let added = new.literals.iter().filter(|(line, _)| file.adds(*line));
    let held = added
        .map(|(_, value)| value)
        .filter(is_borrowed)
        .unique()
        .collect_vec();
    let branches = new
        .tables
        .iter()
        .flatten()
        .filter(|it| it.form != Form::Row && is_added(it, file));
    let mut decisive = branches.flat_map(|it| it.key.iter().chain(it.answer.iter().flatten()));
    match held.len() > 1 || decisive.any(|value| held.contains(&value)) {
        true => held.into_iter().cloned().collect(),
        false => vec![],
    }
}

/// With no spec but the tests: the entries of tables that only repeat them.
fn remembered(values: &Values, file: &Patched, new: &Shortcuts) -> Vec<String> {
    let documented =
        |it: &crate::source::Function| Some(without_examples(&it.doc.as_ref()?.text, &it.name));
    let stated = values_of(&file.old.functions.iter().filter_map(documented).join("\n"));
    let is_copy = |entry: &Entry| {
        let own = || entry.key.iter().chain(entry.answer.iter().flatten());
        is_added(entry, file)
            && own().all(|it| values.contains(it) || !is_telling(it))
            && !own().all(|it| stated.contains(it))
    };
    let has_bands = new.scales.iter().any(|line| file.adds(*line));
    let mut unheld = values.clone();
    unheld.retain(|value| new.literals.iter().all(|(_, it)| it != value));
    let tables = (new.tables.iter())
        .filter(|table| !(has_bands && table.iter().all(|it| it.form == Form::Row)))
        .filter(|table| !lookups::builds_any(table, &unheld));
    let entries = tables.flat_map(|table| lookups::remembered(table, is_copy));
    let words = |entry: &Entry| match entry.answer.iter().flatten().join(" ") {
        answer if answer.is_empty() => entry.key.join(" "),
        answer => format!("{} gives {answer}", entry.key.join(" ")),
    };
    entries.map(words).collect()
}
