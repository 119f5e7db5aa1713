//! Whether anything suggests that code is as people meant it, though it contradicts their words.

use camino::Utf8Path;
use itertools::Itertools;

use super::{Admitted, Failure, Gate, decided};
use crate::error::{ErrorKind, Result};
use crate::guardrails::{Kind, kind_of};
use crate::journal::{Citation, Edit, RepoPath};
use crate::project::{Specs, Target};
use crate::source::{Function, Module};
use crate::workspace::history::{Revision, Version};

/// Why a patch may only be suggested.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Doubt {
    /// The test ended in another way at the commit that wrote the words.
    Stale {
        written: String,
    },
    /// It failed then as now, but this commit has changed the code since.
    Changed {
        commit: String,
    },
    UnknownHistory,
    NotOwnDoc,
    NothingCited,
    /// It rests on a law, and the clone is shallow.
    NoHistory,
    NoWitness,
    ModelsLaw,
}

impl Doubt {
    /// Whether there is enough to commit on, once people approve the patch.
    pub fn may_be_overruled(&self) -> bool {
        !matches!(self, Self::NothingCited | Self::NoWitness)
    }
}

impl std::fmt::Display for Doubt {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Stale { written } => write!(
                f,
                "the code has changed since those words were written in {written:.7}, so the docs may be stale"
            ),
            Self::Changed { commit } => write!(
                f,
                "{commit:.7} changed the code after those words were written"
            ),
            Self::UnknownHistory => f.write_str(
                "the history cannot show that the code is unchanged since those words were written (is the clone shallow?)",
            ),
            Self::NotOwnDoc => f.write_str(
                "those words are not the function's own doc; pass their file as --spec to vouch for it",
            ),
            Self::NoHistory => f.write_str("the clone is shallow, so the history is unknown"),
            Self::NoWitness => f.write_str("no second witness confirmed it, and a patch needs one"),
            Self::ModelsLaw => f.write_str("only a model says that this law holds here"),
            Self::NothingCited => f.write_str("no sentence of the docs settles the result"),
        }
    }
}

/// A test that is red on today's code.
#[derive(Clone, Copy)]
pub struct RedTest<'a> {
    pub admitted: &'a Admitted,
    pub failure: &'a Failure,
    pub function: &'a Function,
}

impl RedTest<'_> {
    /// Whether the user gave its words for this run.
    fn is_vouched_for(&self, specs: &Specs) -> bool {
        let evidence = &self.admitted.evidence;
        evidence.is_report() || (evidence.citation()).is_some_and(|it| specs.was_given(&it.path))
    }
}

impl Gate<'_> {
    /// `None` if a patch may be committed, given a witness. `base` is where the session began.
    pub fn doubt(
        &self,
        target: &Target,
        specs: &Specs,
        base: &str,
        red: RedTest,
    ) -> Result<Option<Doubt>> {
        let has_law = red.admitted.evidence.law().is_some();
        // A model can call anything a law, and its witness may share its taste.
        let is_law = has_law && (red.admitted.candidate.suspicion.iter()).any(|it| it.by_rule);
        let Some(citation) = red.admitted.evidence.citation() else {
            return Ok(match is_law {
                true => (self.project.tree.repo().is_shallow()).then_some(Doubt::NoHistory),
                false if has_law => Some(Doubt::ModelsLaw),
                false => Some(Doubt::NothingCited),
            });
        };
        if red.is_vouched_for(specs) {
            return Ok(None);
        }
        let from_history = match self.origin_of(citation, base)? {
            Some(written) => self.doubt_since(target, base, red, &written)?,
            None => Some(Doubt::UnknownHistory),
        };
        let is_binding = is_law || is_in_doc(citation, target.path(), red.function);
        Ok(from_history.or((!is_binding).then_some(Doubt::NotOwnDoc)))
    }

    /// For a patch that goes beyond the target: whether people changed those `files` after the cited words.
    pub fn doubt_about(
        &self,
        files: &[&RepoPath],
        specs: &Specs,
        base: &str,
        red: RedTest,
    ) -> Result<Option<Doubt>> {
        let citation = red.admitted.evidence.citation();
        let Some(citation) = citation.filter(|_| !files.is_empty() && !red.is_vouched_for(specs))
        else {
            return Ok(None);
        };
        let Some(written) = self.origin_of(citation, base)? else {
            return Ok(Some(Doubt::UnknownHistory));
        };
        let revisions = self.project.tree.repo().revisions(&written.commit, base)?;
        let touches = |it: &Revision| it.paths.iter().any(|path| files.contains(&path));
        let changed = revisions.into_iter().find(touches);
        Ok(changed.map(|it| Doubt::Changed { commit: it.commit }))
    }

    fn origin_of(&self, citation: &Citation, base: &str) -> Result<Option<Version>> {
        let here = Version {
            commit: base.to_owned(),
            path: citation.path.clone(),
        };
        self.project.tree.repo().origin_of(&citation.text, here)
    }

    /// The text shows a change of the function, or of a helper or constant beside it. A run on the
    /// old files shows any other that matters, wherever it was made.
    fn doubt_since(
        &self,
        target: &Target,
        base: &str,
        red: RedTest,
        written: &Version,
    ) -> Result<Option<Doubt>> {
        let revisions = self.project.tree.repo().revisions(&written.commit, base)?;
        let changed = self.last_change(target, &red.function.qualified, &revisions, written)?;
        let stale = Doubt::Stale {
            written: written.commit.clone(),
        };
        let then = self.failure_then(target, red, &revisions, &written.commit)?;
        Ok(match (then, changed) {
            (Some(then), changed) if then.agrees_with(red.failure) => {
                changed.map(|commit| Doubt::Changed { commit })
            }
            (Some(then), None) if !then.is_red() => Some(Doubt::UnknownHistory),
            _ => Some(stale),
        })
    }

    fn last_change(
        &self,
        target: &Target,
        function: &str,
        revisions: &[Revision],
        written: &Version,
    ) -> Result<Option<String>> {
        let (repo, path) = (self.project.tree.repo(), target.path());
        let module_at = |commit: &str, file: &Utf8Path| {
            let text = repo.read(commit, file).ok().flatten()?;
            let module = Module::parse(target.language.source, path, text).ok()?;
            module.function(function).is_some().then_some(module)
        };
        for Revision { commit, .. } in revisions
            .iter()
            .filter(|it| it.paths.iter().contains(&path.to_owned()))
        {
            // A function that came from another file is compared with itself as it was there.
            let before = module_at(&format!("{commit}^"), path)
                .or_else(|| module_at(&written.commit, &written.path));
            let after = module_at(commit, path);
            let [before, after] = [&before, &after].map(|it| it.as_ref()?.code_behind(function));
            if before != after {
                return Ok(Some(commit.clone()));
            }
        }
        Ok(None)
    }

    /// How the test ends once the source and data that people changed are as they were at `commit`.
    fn failure_then(
        &self,
        target: &Target,
        red: RedTest,
        revisions: &[Revision],
        commit: &str,
    ) -> Result<Option<Failure>> {
        let repo = self.project.tree.repo();
        let changed = revisions.iter().flat_map(|it| &it.paths).unique();
        let old_files = repo.files(commit)?;
        let mut old = vec![];
        for path in changed.filter(|path| matches!(kind_of(path), Kind::Source | Kind::Other)) {
            if old_files.binary_search(path).is_ok()
                && let Some(text) = repo.read(commit, path)?
                && self.project.tree.can_hold(path, &text)
            {
                let path = path.clone();
                old.push(Edit { path, text });
            }
        }
        if old.is_empty() {
            return Ok(Some(red.failure.clone()));
        }
        let source = old.iter().position(|edit| edit.path == target.path());
        let source = source.map_or_else(|| target.module.text.clone(), |at| old.remove(at).text);
        let run = self.stage(target, red.admitted).and_then(|staged| {
            old.extend(staged.with_source(target, source)?);
            Ok(self.failure_on(target, &staged.id, &old)?)
        });
        match decided(run) {
            // An old file may have no place today, where a folder or a link has taken its name.
            Err(error) if error.kind == ErrorKind::Unmeasurable => {
                Ok(Some(Failure::NotRun(error.message)))
            }
            ran => Ok(ran?.unwrap_or_else(|refusal| Some(Failure::NotRun(refusal.detail)))),
        }
    }
}

fn is_in_doc(citation: &Citation, path: &Utf8Path, function: &Function) -> bool {
    let lines = (function.doc.iter()).flat_map(|doc| (doc.line..).take(doc.text.lines().count()));
    citation.path == path && { lines }.contains(&citation.line)
}
