//! Turns a candidate into the edits that a commit of it would hold.

use std::collections::BTreeSet;

use camino::Utf8Path;
use heck::ToSnakeCase;
use itertools::Itertools;

use super::{Admitted, Evidence, Gate, Verdict, headline, refuse, shortened};
use crate::error::Result;
use crate::journal::{Edit, OBSERVED_COMMENT, Refusal, RefusalKind, RepoPath, TestId};
use crate::project::{Project, Target};
use crate::testfile::{Joined, Placed, Placement, TestFile};

/// With its label and in a class, the comment then fits the 79 columns that linters ask for.
const MAX_COMMENT_CHARS: usize = 65;
const TOPIC_WORDS: usize = 5;

/// A test in its place.
#[derive(Debug, Clone)]
pub struct Staged {
    pub id: TestId,
    pub edits: Vec<Edit>,
    /// Where `id` is an old table that the test has joined, the runner's names of the new rows.
    pub(super) rows: BTreeSet<String>,
    /// How to place it again: in another form, or in source that gets mutated or patched.
    recipe: Option<Recipe>,
}

#[derive(Debug, Clone)]
struct Recipe {
    code: String,
    comment: Option<String>,
    before: Option<Vec<String>>,
}

impl Recipe {
    fn place_in(&self, file: &TestFile) -> Result<Placed, Refusal> {
        let placement = Placement {
            comment: self.comment.as_deref(),
            before: self.before.as_deref(),
        };
        file.place(&self.code, &placement)
    }
}

impl Staged {
    /// A test that the worktree's commit already holds.
    pub fn committed(id: TestId) -> Self {
        Self {
            id,
            edits: vec![],
            rows: BTreeSet::new(),
            recipe: None,
        }
    }

    /// The edits, with `source` as the target's text.
    pub(super) fn with_source(&self, target: &Target, source: String) -> Verdict<Vec<Edit>> {
        let path = target.path().into();
        self.with_patch(target, &[Edit { path, text: source }])
    }

    /// The edits, on top of a patch.
    pub(super) fn with_patch(&self, target: &Target, patch: &[Edit]) -> Verdict<Vec<Edit>> {
        let mut edits = self.edits.clone();
        for Edit { path, text } in patch {
            let text = match &self.recipe {
                Some(recipe) if self.id.file == *path => {
                    let patched = TestFile::parse(target.language.tests, path, text);
                    recipe.place_in(&patched)?.text
                }
                _ => text.clone(),
            };
            edits.retain(|edit| edit.path != *path);
            edits.push(Edit {
                path: path.clone(),
                text,
            });
        }
        Ok(edits)
    }

    /// The test with all that it needs, as it was given to be placed.
    pub(super) fn code(&self) -> Option<&str> {
        self.recipe.as_ref().map(|recipe| recipe.code.as_str())
    }

    /// With another form of the test's `code`, placed in `file`.
    pub(super) fn placed_again(&self, file: &TestFile, code: String) -> Verdict<Self> {
        let mut staged = self.clone();
        let Some(recipe) = &mut staged.recipe else {
            return Ok(staged);
        };
        recipe.code = code;
        let placed = recipe.place_in(file)?;
        staged.id.name = placed.name;
        Ok(staged.with_text(placed.text))
    }

    /// As rows of a table of `file`, and how many, if one makes the same check.
    pub(super) fn as_rows(&self, file: &TestFile) -> Option<(Self, usize)> {
        let recipe = self.recipe.as_ref().filter(|_| self.edits.len() == 1)?;
        let Joined { placed, rows } = file.as_rows(&recipe.code, recipe.comment.as_deref())?;
        let mut staged = self.clone();
        staged.id.name = placed.name;
        Some((staged.with_text(placed.text), rows))
    }

    /// Whether a case of the test's run is its own, and not an old row.
    pub(super) fn owns(&self, row: Option<&String>) -> bool {
        self.rows.is_empty() || row.is_some_and(|it| self.rows.contains(it))
    }

    /// The edits, with `text` for the file at `path`.
    pub(super) fn with_file(&self, path: &RepoPath, text: String) -> Vec<Edit> {
        let others = self.edits.iter().filter(|it| it.path != *path).cloned();
        let path = path.clone();
        others.chain([Edit { path, text }]).collect()
    }

    /// With another text of the test's file.
    pub(super) fn with_text(mut self, text: String) -> Self {
        if let Some(edit) = self.edits.iter_mut().find(|it| it.path == self.id.file) {
            edit.text = text;
        }
        self
    }

    pub fn text_of(&self, path: &Utf8Path) -> Option<&str> {
        self.edits
            .iter()
            .find(|edit| edit.path == path)
            .map(|edit| edit.text.as_str())
    }
}

impl Gate<'_> {
    /// Places a test at the end of the target's test file.
    pub fn stage(&self, target: &Target, admitted: &Admitted) -> Verdict<Staged> {
        let path = admitted
            .candidate
            .file
            .as_ref()
            .unwrap_or(&target.home.path);
        self.stage_at(target, admitted, path, &target.home.companions, None)
    }

    /// Places the test of a session's `nth` fix apart from where other tests go, so that its commit
    /// can be dropped alone: before an old test, or in a file of its own where there is none.
    pub fn stage_fix(
        &self,
        target: &Target,
        admitted: &Admitted,
        base: &str,
        nth: usize,
    ) -> Verdict<Staged> {
        let home = &target.home.path;
        if admitted.candidate.file.is_some() || home == target.path() {
            return self.stage(target, admitted);
        }
        if let Some(old) = self.project.tree.repo().read(base, home)? {
            let old = TestFile::parse(target.language.tests, home, &old);
            let before = old
                .tests
                .iter()
                .rev()
                .nth(nth)
                .map(|test| test.name.as_slice());
            return self.stage_at(target, admitted, home, &[], before);
        }
        let runner = self.project.units[target.unit].runner();
        for name in admitted
            .function
            .iter()
            .chain([&admitted.candidate.behaviour])
        {
            let words = name.to_snake_case();
            let topic = words
                .split('_')
                .filter(|word| word.is_ascii())
                .take(TOPIC_WORDS)
                .join("_");
            let own = runner.test_home(&self.project.tree, target.path(), Some(&topic))?;
            if !topic.is_empty()
                && own.module == target.home.module
                && self.committed_text(&own.path)?.is_none()
            {
                return self.stage_at(target, admitted, &own.path, &own.companions, None);
            }
        }
        self.stage(target, admitted)
    }

    fn stage_at(
        &self,
        target: &Target,
        admitted: &Admitted,
        path: &RepoPath,
        companions: &[RepoPath],
        before: Option<&[String]>,
    ) -> Verdict<Staged> {
        let old = self.committed_text(path)?.unwrap_or_default();
        let old = TestFile::parse(target.language.tests, path, &old);
        let mut recipe = Recipe {
            code: old.reparse(&admitted.candidate.code).without_labels(),
            comment: comment_for(admitted),
            before: before.map(<[String]>::to_vec),
        };
        let placed = match recipe.place_in(&old) {
            // The test's set-up would replace that of the old tests, so it has to do with theirs.
            Err(refusal) if refusal.kind == RefusalKind::BreaksSuite => {
                let shared = old.sharings(&recipe.code).into_iter().next();
                recipe.code = shared.ok_or(refusal)?.isolated;
                recipe.place_in(&old)?
            }
            placed => placed?,
        };
        let is_new = |path: &&RepoPath| self.project.tree.files().binary_search(path).is_err();
        let mut edits = vec![Edit {
            path: path.clone(),
            text: placed.text,
        }];
        edits.extend(companions.iter().filter(is_new).map(|path| Edit {
            path: path.clone(),
            text: String::new(),
        }));
        edits.extend(
            admitted
                .candidate
                .support
                .iter()
                .filter(|edit| is_new(&&edit.path))
                .cloned(),
        );
        self.check_encoding(&edits)?;
        Ok(Staged {
            id: TestId {
                file: path.clone(),
                name: placed.name,
            },
            edits,
            rows: BTreeSet::new(),
            recipe: Some(recipe),
        })
    }

    pub(super) fn check_encoding(&self, edits: &[Edit]) -> Verdict<()> {
        let tree = &self.project.tree;
        match edits
            .iter()
            .find(|edit| !tree.can_hold(&edit.path, &edit.text))
        {
            Some(Edit { path, .. }) => refuse(
                RefusalKind::Syntax,
                format!(
                    "{path} is not saved as UTF-8, and cannot hold some of these characters; write them as escapes"
                ),
            ),
            None => Ok(()),
        }
    }

    /// A file as the worktree's commit has it, whatever is loaded on top.
    pub(super) fn committed_text(&self, path: &Utf8Path) -> Result<Option<String>> {
        let Project { tree, assumed, .. } = self.project;
        match assumed.iter().find(|edit| edit.path == path) {
            Some(edit) => Ok(Some(edit.text.clone())),
            None => tree.repo().read(tree.commit(), path),
        }
    }
}

fn comment_for(admitted: &Admitted) -> Option<String> {
    match &admitted.evidence {
        Evidence::Observed => Some(OBSERVED_COMMENT.to_owned()),
        Evidence::Quote(citation) => Some(format!(
            "Spec: \"{}\"",
            shortened(citation.words(), MAX_COMMENT_CHARS)
        )),
        Evidence::Law(footing) => Some(format!(
            "Law: {}",
            shortened(&headline(&footing.words), MAX_COMMENT_CHARS)
        )),
        // A stranger's words do not go into code.
        Evidence::Report(_) => None,
        // An example would only repeat the test below it.
        Evidence::Example(_) | Evidence::Crash(_) | Evidence::Inferred => None,
    }
}
