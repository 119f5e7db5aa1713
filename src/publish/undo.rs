//! Takes one of a session's commits out of a later tree, in the object store.

use camino::Utf8Path;

use super::pick::merge_trees;
use crate::error::Result;
use crate::journal::{Commit, Edit, Red};
use crate::languages;
use crate::testfile::TestFile;
use crate::workspace::Repo;

/// A scratch commit of `later`'s tree without the change of `commit`; or the files that conflict.
///
/// Tests are taken out by their syntax, since two that were appended to one file conflict as text.
/// Git merges the rest.
pub fn undo(repo: &Repo, commit: &Commit, later: &str) -> Result<Result<String, String>> {
    let parent = repo.resolve(&format!("{}^", commit.sha))?;
    let is_fix = matches!(commit.red, Red::Fix { .. });
    let (mut ours, mut base, mut settled, mut others) = (vec![], vec![], vec![], vec![]);
    for change in repo.changes(&parent, &commit.sha)? {
        let path = change.path;
        let read = |commit: &str| repo.read(commit, &path).map(Option::unwrap_or_default);
        let texts = [read(&parent)?, read(&commit.sha)?, read(later)?];
        let syntax = languages::of(&path).map(|it| it.tests);
        let files = syntax.map(|it| {
            texts
                .each_ref()
                .map(|text| TestFile::parse(it, &path, text))
        });
        let holds_source = is_fix && !syntax.is_some_and(|it| (it.is_test_path)(&path));
        let edit = |text| Edit {
            path: path.clone(),
            text,
        };
        match files.filter(|[before, after, _]| !texts_of(before).eq(texts_of(after))) {
            Some([_, after, now]) if now.text == after.text => {}
            Some([before, after, now]) => {
                ours.push(edit(now.undoing(&before, &after)));
                match holds_source {
                    true => base.push(edit(after.undoing(&before, &after))),
                    false => settled.push(path),
                }
            }
            None if holds_source && syntax.is_some() => {}
            None => others.push(edit(texts[1].clone())),
        }
    }
    let ours = repo.write_scratch(later, &ours)?;
    for support in others {
        if is_needed(repo, &support, &parent, &commit.sha, later, &ours)? {
            settled.push(support.path);
        }
    }
    // With those files as the parent has them, git finds nothing to undo in them.
    let base = repo.write_scratch(&commit.sha, &base)?;
    let base = repo.write_blend(&base, &parent, &Vec::from_iter(&settled))?;
    let on_base = |commit: &str| repo.scratch_commit(&format!("{commit}^{{tree}}"), &base);
    match merge_trees(repo, &on_base(&ours)?, &on_base(&parent)?)? {
        Ok(tree) => repo.scratch_commit(&tree, later).map(Ok),
        Err(files) => Ok(Err(files)),
    }
}

fn texts_of(file: &TestFile) -> impl Iterator<Item = &String> {
    file.tests.iter().map(|test| &test.text)
}

/// Whether a test that came after `commit` needs `support`, which that commit wrote.
fn is_needed(
    repo: &Repo,
    support: &Edit,
    parent: &str,
    commit: &str,
    later: &str,
    undone: &str,
) -> Result<bool> {
    let Edit { path, text } = support;
    // A package's marker, a runner's hooks and the line that declares a module work unnamed.
    let is_hook = languages::of(path).is_some_and(|it| (it.tests.hooks)(path).is_some());
    let works_unnamed = text.is_empty() || is_hook || repo.read(parent, path)?.is_some();
    let folder = path.parent().unwrap_or(Utf8Path::new(""));
    let name = path.file_stem().unwrap_or_default();
    let changed = repo.changes(commit, later)?.into_iter();
    for test in changed.map(|it| it.path) {
        if let Some(text) = repo.read(undone, &test)?
            && (works_unnamed && test.starts_with(folder) || text.contains(name))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
