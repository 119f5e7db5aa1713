//! Replays and merges commits in the object store, with no checkout.

use camino::Utf8Path;

use crate::error::{Error, Result};
use crate::journal::{Edit, TestId};
use crate::languages;
use crate::testfile::{Placement, Test, TestFile};
use crate::workspace::{Exit, Repo};

pub enum Picked {
    /// `tests` is set if they had to be placed anew, which may rename them.
    Commit {
        sha: String,
        tests: Option<Vec<String>>,
    },
    /// Why it cannot be replayed.
    Dropped(String),
}

/// Makes the change of `commit` again, on `onto`.
pub fn pick(repo: &Repo, commit: &str, onto: &str) -> Result<Picked> {
    let parent = repo.resolve(&format!("{commit}^"))?;
    if parent == onto {
        return Ok(Picked::Commit {
            sha: commit.to_owned(),
            tests: None,
        });
    }
    let message = repo.git_output(&["show", "--no-show-signature", "-s", "--format=%B", commit])?;
    let ours = repo.git_output(&["rev-parse", &format!("{onto}^{{tree}}")])?;
    // Gives the two sides `parent` as their base, which git takes as an option only from 2.40.
    let stand_in = repo.commit_tree(&ours, &[&parent], "Stand in")?;
    Ok(match merge_trees(repo, &stand_in, commit)? {
        Ok(tree) if tree == ours => Picked::Dropped("its change is there already".to_owned()),
        Ok(tree) => Picked::Commit {
            sha: repo.commit_tree(&tree, &[onto], &message)?,
            tests: None,
        },
        Err(files) => match place_again(repo, &parent, commit, onto)? {
            Some((edits, tests)) => Picked::Commit {
                sha: repo.write_commit(onto, &edits, &message)?,
                tests: Some(tests),
            },
            None => Picked::Dropped(format!("it conflicts in {files}")),
        },
    })
}

/// A merge of `base` into `head`, or the files that conflict.
pub fn merge(repo: &Repo, head: &str, base: &str) -> Result<Result<String, String>> {
    if repo.is_ancestor(base, head)? {
        return Ok(Ok(head.to_owned()));
    }
    match merge_trees(repo, head, base)? {
        Ok(tree) => repo
            .commit_tree(&tree, &[head, base], "Merge the base branch")
            .map(Ok),
        Err(files) => Ok(Err(files)),
    }
}

/// The merged tree, or the files that conflict.
pub fn merge_trees(repo: &Repo, ours: &str, theirs: &str) -> Result<Result<String, String>> {
    let args = [
        "merge-tree",
        "--write-tree",
        "--name-only",
        "--no-messages",
        ours,
        theirs,
    ];
    let output = repo.git().args(args).run()?;
    let mut lines = output.stdout.lines();
    match (output.exit, lines.next()) {
        (Exit::Code(0), Some(tree)) => Ok(Ok(tree.to_owned())),
        (Exit::Code(1), Some(_)) => Ok(Err(itertools::join(lines, ", "))),
        _ => Err(Error::unmeasurable(format!("git merge-tree failed: {}", output.excerpt()))
            .hint("joining branches needs git 2.38 or later, and full history (`git fetch --unshallow`)")),
    }
}

/// Two sessions that append to one test file conflict as text, but not as tests.
fn place_again(
    repo: &Repo,
    parent: &str,
    commit: &str,
    onto: &str,
) -> Result<Option<(Vec<Edit>, Vec<String>)>> {
    let (mut edits, mut tests) = (vec![], vec![]);
    for change in repo.changes(parent, commit)? {
        let path = change.path;
        let (old, ours) = (repo.read(parent, &path)?, repo.read(onto, &path)?);
        let Some(theirs) = repo.read(commit, &path)? else {
            return Ok(None);
        };
        let text = match ours {
            _ if ours == old || ours.as_ref() == Some(&theirs) => Some(theirs),
            Some(ours) => add_tests(&path, &old.unwrap_or_default(), &theirs, ours, &mut tests),
            None => None,
        };
        let Some(text) = text else { return Ok(None) };
        edits.push(Edit { path, text });
    }
    Ok((!tests.is_empty()).then_some((edits, tests)))
}

/// `ours` with the tests and rows that `theirs` adds to `old`; `None` if it does anything else.
fn add_tests(
    path: &Utf8Path,
    old: &str,
    theirs: &str,
    mut ours: String,
    ids: &mut Vec<String>,
) -> Option<String> {
    let syntax = languages::of(path)
        .map(|it| it.tests)
        .filter(|it| (it.is_test_path)(path))?;
    let [old, theirs] = [old, theirs].map(|text| TestFile::parse(syntax, path, text));
    let is_old = |name: &Vec<String>| old.tests.iter().any(|test| test.name == *name);
    let (kept, added): (Vec<_>, Vec<_>) = theirs.tests.iter().partition(|test| is_old(&test.name));
    let is_changed = |test: &&&Test| old.tests.iter().all(|it| it.text != test.text);
    let changed = Vec::from_iter(kept.iter().filter(is_changed));
    let are_rows = changed.iter().all(|it| theirs.only_gained_rows(&old, it));
    if added.len() + changed.len() == 0 || !are_rows || kept.len() != old.tests.len() {
        return None;
    }
    let mut note = |name| {
        let file = path.to_owned();
        ids.push(TestId { file, name }.to_string());
    };
    for table in changed {
        ours = old.reparse(&ours).with_rows_of(&old, &theirs, table)?;
        note(table.name.clone());
    }
    for test in added {
        let placement = Placement {
            comment: test.comments.first().map(|it| it.trim()),
            before: None,
        };
        let placed = TestFile::parse(syntax, path, &ours)
            .place(&theirs.isolate(test), &placement)
            .ok()?;
        note(placed.name);
        ours = placed.text;
    }
    Some(ours)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::OBSERVED_COMMENT;

    fn table(rows: &[&str]) -> String {
        let rows: String = rows.iter().map(|it| format!("  {it}\n")).collect();
        format!(
            "test.each([\n{rows}])('sign of %i', (n, expected) => {{\n  expect(sign(n)).toBe(expected);\n}});\n"
        )
    }

    fn merged(theirs: &str, ours: &str) -> Option<(String, Vec<String>)> {
        let (old, mut ids) = (table(&["[5, 1],"]), Vec::new());
        let text = add_tests("sign.test.js".into(), &old, theirs, ours.into(), &mut ids)?;
        Some((text, ids))
    }

    #[test]
    fn rows_of_two_commits_are_joined_once_each_and_stay_pins() {
        let pin = &format!("// {OBSERVED_COMMENT}");
        let ours = table(&["[5, 1],", "[9, 1],", "[0, 0],"]);
        let theirs = table(&["[5, 1],", "[0, 0],", pin, "[-5, -1],"]);
        let both = table(&["[5, 1],", "[9, 1],", "[0, 0],", pin, "[-5, -1],"]);
        let id = "sign.test.js::sign of %i".to_owned();
        assert_eq!(merged(&theirs, &ours), Some((both, vec![id])));
    }

    #[test]
    fn a_commit_that_changes_a_table_in_another_way_is_not_joined() {
        let ours = table(&["[5, 1],", "[9, 1],"]);
        let gained = table(&["[5, 1],", "[0, 0],"]);
        assert_eq!(merged(&table(&["[6, 1],", "[0, 0],"]), &ours), None);
        assert_eq!(merged(&gained.replace("toBe", "not.toBe"), &ours), None);
        assert_eq!(merged(&gained, &ours.replace("sign of", "signum of")), None);
    }
}
