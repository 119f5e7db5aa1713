//! The definitions in other files that a prompt's code leads to, so that a model need not look them up.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;
use serde_json::{Value, json};

use super::context::fit;
use super::tools::run;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::languages;
use crate::llm::estimate_tokens;
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::source::{Detail, FileIndex, Function, Module, words};
use crate::writer::Brief;

const MOST_FILES: usize = 60;
const MOST_FRAMES: usize = 3;
/// What a factory wires together comes at its start.
const FACTORY_TOKENS: usize = 500;

/// Code from one file.
pub type Extract = (RepoPath, String);

pub fn module_at(brief: &Brief, path: &Utf8Path) -> Result<Option<Module>> {
    let Some(language) = languages::of(path) else {
        return Ok(None);
    };
    let text = brief.tree.read(path)?;
    Ok(text.and_then(|text| Module::parse(language.source, path, text).ok()))
}

/// For a template. The short ones come whole, and the rest share what is left of `tokens`.
pub fn within(extracts: &[Extract], tokens: usize) -> Vec<Value> {
    let sizes = extracts
        .iter()
        .map(|(_, text)| estimate_tokens(text))
        .sorted();
    let (mut left, mut share) = (tokens, tokens);
    for (size, sharers) in sizes.zip((1..=extracts.len()).rev()) {
        share = left / sharers;
        if size > share {
            break;
        }
        left -= size;
    }
    let shown = extracts
        .iter()
        .map(|(path, text)| json!({"path": path, "text": fit(text.trim(), share)}));
    shown.collect()
}

/// The declarations that `code` names, from the files that `from` can use.
pub fn declarations(brief: &Brief, from: &[&Module], code: &str) -> Result<Vec<Extract>> {
    let named: BTreeSet<&str> = words(code).collect();
    let mut found = vec![];
    for module in in_reach(brief, from)? {
        let direct = module.declarations(|name| named.contains(name), Detail::Signatures);
        // A type in quotes is a relation, such as a user's posts, and no part.
        let unquoted: String = direct
            .lines()
            .flat_map(|line| line.split(['\'', '"']).step_by(2).chain([" "]))
            .collect();
        let parts: BTreeSet<&str> = words(&unquoted).collect();
        let is_part = |name: &str| name.starts_with(char::is_uppercase) && parts.contains(name);
        let text = module.declarations(
            |name| named.contains(name) || is_part(name),
            Detail::Signatures,
        );
        found.extend((!text.is_empty()).then_some((module.path, text)));
    }
    Ok(found)
}

/// The body of each function that the tests' `set_up` calls, such as an app factory.
pub fn factories(brief: &Brief, from: &[&Module], set_up: &str) -> Result<Vec<Extract>> {
    static CALL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^.\w])(\w+)\("));
    let called: BTreeSet<&str> = CALL
        .captures_iter(set_up)
        .map(|it| it.extract::<1>().1[0])
        .collect();
    let found = bodies(in_reach(brief, from)?, |_, it| {
        called.contains(&*it.qualified)
    });
    let cut = |(path, text): Extract| (path, fit(&text, FACTORY_TOKENS));
    Ok(found.into_iter().map(cut).collect())
}

/// The functions outside the target that the frames of an error pass through.
pub fn frames(brief: &Brief, trace: &str) -> Result<Vec<Extract>> {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\w./@-]+\.\w+):(\d+)"));
    let places = FRAME.captures_iter(trace).filter_map(|found| {
        let (_, [file, line]) = found.extract();
        let file = Utf8Path::new(file);
        let path =
            (brief.tree.files().iter()).find(|it| file.ends_with(it) || it.ends_with(file))?;
        Some((path, line.parse::<u32>().ok()?))
    });
    let is_elsewhere = |path: &RepoPath| *path != brief.module.path && *path != brief.home.path;
    let places = places
        .filter(|(path, _)| is_elsewhere(path))
        .unique()
        .take(MOST_FRAMES)
        .collect_vec();
    let modules = modules_at(brief, places.iter().map(|(path, _)| *path).unique())?;
    Ok(bodies(modules, |module, function| {
        (places.iter()).any(|(path, line)| **path == module.path && function.lines.contains(line))
    }))
}

/// What a test runs: the names of the target's functions, and the functions of other files.
pub type Ran = (BTreeSet<String>, Vec<Extract>);

pub fn run_by(brief: &Brief, test: &str) -> Result<Ran> {
    let files = (run::tests(brief, test)?.and_then(|it| it.run.coverage))
        .map(|it| it.files)
        .unwrap_or_default();
    let ran = |module: &Module, function: &Function| {
        let covered = files.get(&module.path);
        covered.is_some_and(|it| function.body_lines.clone().any(|line| it.covers(line)))
    };
    let own = brief
        .module
        .functions
        .iter()
        .filter(|it| ran(brief.module, it));
    let entered = files
        .iter()
        .filter(|(path, it)| **path != brief.module.path && it.lines_where(true).next().is_some());
    let others = modules_at(brief, entered.map(|(path, _)| path))?;
    Ok((
        own.map(|it| it.qualified.clone()).collect(),
        bodies(others, ran),
    ))
}

fn bodies(modules: Vec<Module>, wanted: impl Fn(&Module, &Function) -> bool) -> Vec<Extract> {
    let extract = |module: Module| {
        let functions = module.functions.iter().filter(|it| wanted(&module, it));
        let text = functions.map(|it| with_owner(&module, it)).join("\n\n");
        (!text.is_empty()).then_some((module.path, text))
    };
    modules.into_iter().filter_map(extract).collect()
}

/// A function as written, under a comment that names its type.
pub fn with_owner(module: &Module, function: &Function) -> String {
    let comment = module.syntax.line_comment;
    let owner = (function.owner.as_ref()).map(|owner| format!("{comment} in {owner}\n"));
    owner.unwrap_or_default() + &module.text[function.bytes.clone()]
}

/// The files that `from` import or share a package with, and those that an index among them passes on.
fn in_reach(brief: &Brief, from: &[&Module]) -> Result<Vec<Module>> {
    let index = FileIndex::new(brief.tree.files());
    let mut paths = vec![];
    for module in from {
        paths.extend(module.imported_in(&index));
        if module.text.lines().any(|line| line.starts_with("package ")) {
            let siblings = index
                .files_in(folder_of(&module.path))
                .map(Utf8Path::to_owned);
            paths.extend(siblings.filter(|it| !(brief.language.tests.is_test_path)(it)));
        }
    }
    let is_index =
        |path: &&RepoPath| matches!(path.file_stem(), Some("__init__" | "index" | "mod" | "lib"));
    let indexes = modules_at(brief, paths.iter().filter(is_index).unique())?;
    // The target's own package would pass on every file that it has.
    let foreign = indexes
        .iter()
        .filter(|it| !brief.module.path.starts_with(folder_of(&it.path)));
    paths.extend(foreign.flat_map(|it| it.imported_in(&index)));
    let is_new =
        |path: &&RepoPath| **path != brief.module.path && from.iter().all(|it| it.path != **path);
    modules_at(brief, paths.iter().filter(is_new).unique())
}

fn modules_at<'p>(brief: &Brief, paths: impl Iterator<Item = &'p RepoPath>) -> Result<Vec<Module>> {
    paths
        .take(MOST_FILES)
        .map(|path| module_at(brief, path))
        .flatten_ok()
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_extract_takes_the_room_that_short_ones_leave() {
        let extracts = [
            ("a.py".into(), "long line\n".repeat(300)),
            ("b.py".into(), "short".to_owned()),
        ];
        let shown = within(&extracts, 100);
        let long = estimate_tokens(shown[0]["text"].as_str().unwrap());
        assert!((90..=100).contains(&long), "{long}");
        assert_eq!(shown[1]["text"], "short");
    }
}
