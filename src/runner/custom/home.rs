//! Where tests go when no runner knows the project: beside its other tests, and named like them.

use camino::Utf8Path;

use crate::error::{Error, Result};
use crate::journal::RepoPath;
use crate::paths::import_path;
use crate::runner::{Checks, Framework, TestHome};
use crate::workspace::Worktree;

const MARKS: [&str; 4] = ["test", "Test", "spec", "Spec"];
const MAX_HEADER_LINES: usize = 20;

pub fn like_the_others(
    tree: &Worktree,
    source: &Utf8Path,
    topic: Option<&str>,
) -> Result<TestHome> {
    let stem = source.file_stem().unwrap_or_default();
    let is_test =
        |path: &&RepoPath| path.extension() == source.extension() && path.iter().any(is_marked);
    let closeness = |path: &&RepoPath| {
        let shared = path
            .iter()
            .zip(source.iter())
            .take_while(|(a, b)| a == b)
            .count();
        (
            subject(path) == stem,
            path.file_name().is_some_and(is_marked),
            shared,
        )
    };
    let model = tree
        .files()
        .iter()
        .filter(is_test)
        .rev()
        .max_by_key(closeness)
        .ok_or_else(|| {
            Error::unmeasurable(format!(
                "no test file shows where the tests of {source} belong"
            ))
            .hint("commit one test, for tw-loop to follow")
        })?;
    let own_stem = topic.map_or(stem.to_owned(), |topic| format!("{stem}_{topic}"));
    let name = model.file_name().unwrap_or_default();
    let path = match subject(model) {
        "" => model.clone(),
        subject => model.with_file_name(name.replacen(subject, &own_stem, 1)),
    };

    // A test file opens with its framework's imports; those of the project's code are the model's own.
    let text = tree.read(model)?.unwrap_or_default();
    let opening = text
        .trim_start()
        .lines()
        .take(MAX_HEADER_LINES)
        .take_while(|line| !line.trim().is_empty());
    let is_import = |line: &&str| {
        ["import ", "require", "use ", "package "]
            .iter()
            .any(|it| line.contains(it))
    };
    let header = opening
        .filter(is_import)
        .filter(|line| !line.contains("./"))
        .map(|line| format!("{line}\n"));
    Ok(TestHome {
        module: import_path(&path, source),
        framework: Framework::new(format!("the framework that {model} uses"), Checks::Native),
        header: header.collect(),
        path,
        companions: vec![],
    })
}

fn is_marked(name: &str) -> bool {
    let mut words = name
        .split(['.', '_', '-'])
        .map(|word| word.trim_end_matches('s'));
    words.any(|word| MARKS.contains(&word) || word.ends_with("Test") || word.ends_with("Spec"))
}

/// A test file's name without its mark: `cart` for `test_cart.py`, `cart.spec.js` or `cartTest.java`.
fn subject(path: &Utf8Path) -> &str {
    let stem = path.file_stem().unwrap_or_default();
    let unmarked = MARKS
        .iter()
        .find_map(|mark| stem.strip_suffix(mark).or(stem.strip_prefix(mark)));
    unmarked.unwrap_or(stem).trim_matches(['.', '_', '-'])
}
