//! The tests and fixes that people dropped, which are not offered again until their code changes.

use std::fs;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::memory::Code;
use crate::error::{Context, Error, Result};
use crate::gate::{Admitted, Gain};
use crate::journal::{Commit, Iteration, Oracle, Red, RepoPath, Summary};
use crate::project::Target;
use crate::source::Module;
use crate::workspace::Repo;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Unwanted(Vec<Offer>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Offer {
    path: RepoPath,
    function: Option<String>,
    behaviour: String,
    oracle: Option<Oracle>,
    is_fix: bool,
    /// The lines that it was the first to cover, which know it under any name.
    lines: Vec<Line>,
    /// The behaviours of the function's other tests, which people kept and may cover those lines too.
    spared: Vec<String>,
    /// Of its code, whether or not the rest of its branch is merged.
    fingerprints: Vec<String>,
}

/// A function, and a line counted from its first, so that edits elsewhere do not move it.
type Line = (String, u32);

impl Unwanted {
    fn file(repo: &Repo) -> Utf8PathBuf {
        repo.git_dir.join("tw-loop/dropped.json")
    }

    /// What was dropped in this clone.
    pub fn at_this_desk(repo: &Repo) -> Result<Self> {
        let path = Self::file(repo);
        if !path.exists() {
            return Ok(Self::default());
        }
        let bytes = fs::read(&path).cannot(format!("read {path}"))?;
        serde_json::from_slice(&bytes).map_err(|cause| {
            Error::usage(format!("{path} is unreadable: {cause}"))
                .hint("delete it; what you dropped may then be offered again")
        })
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        let path = Self::file(repo);
        let text = serde_json::to_string_pretty(self).cannot(format!("encode {path}"))?;
        let draft = path.with_extension("new");
        fs::create_dir_all(path.parent().unwrap_or(&repo.git_dir))
            .and_then(|()| fs::write(&draft, text))
            .and_then(|()| fs::rename(&draft, &path))
            .cannot(format!("write {path}"))
    }

    /// `head` is the session's branch without it.
    pub fn add(
        &mut self,
        repo: &Repo,
        summary: &Summary,
        (iteration, commit): (&Iteration, &Commit),
        head: &str,
    ) -> Result<()> {
        let futures = [summary.start.base.as_str(), head];
        let spared = summary.commits().map(|(it, _)| it).filter(|it| {
            *it != iteration
                && (&it.target, &it.function) == (&iteration.target, &iteration.function)
        });
        let (path, function) = (&iteration.target, iteration.function.as_deref());
        let fingerprint = |commit: &&str| Code::at(repo, commit)?.fingerprint(path, function);
        let mut code = Code::at(repo, &commit.sha)?;
        let module = code.file(path)?.1.as_ref();
        self.extend(Self(vec![Offer {
            path: path.clone(),
            function: iteration.function.clone(),
            behaviour: iteration.behaviour.clone(),
            oracle: iteration.oracle,
            is_fix: matches!(commit.red, Red::Fix { .. }),
            lines: module.map_or(vec![], |it| in_functions(it, &commit.new_lines)),
            spared: spared.map(|it| it.behaviour.clone()).collect(),
            fingerprints: futures.iter().map(fingerprint).collect::<Result<_>>()?,
        }]));
        Ok(())
    }

    pub fn extend(&mut self, more: Self) {
        for offer in more.0 {
            if !self.0.contains(&offer) {
                self.0.push(offer);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Forgets each whose code has changed.
    pub(super) fn expire(&mut self, code: &mut Code) -> Result<()> {
        for offer in std::mem::take(&mut self.0) {
            let now = code.fingerprint(&offer.path, offer.function.as_deref())?;
            if offer.fingerprints.contains(&now) {
                self.0.push(offer);
            }
        }
        Ok(())
    }

    /// The functions whose fix was dropped. To test one would find its bug again, or pin it.
    pub(super) fn unfixed(&self) -> impl Iterator<Item = (&RepoPath, &String)> {
        let fixes = self.0.iter().filter(|it| it.is_fix);
        fixes.filter_map(|it| Some((&it.path, it.function.as_ref()?)))
    }

    /// Whether a test is one that was dropped, or adds only what that one did on no better ground.
    pub(super) fn holds(&self, target: &Target, test: &Admitted, gain: &Gain) -> bool {
        let lines = in_functions(&target.module, &gain.lines);
        let function = test.function_in(target).map(|it| &it.qualified);
        let mut offers = self.0.iter().filter(|it| it.path == target.path());
        offers.any(|it| {
            let same_function = it.function.as_ref() == function;
            let adds_the_same = match lines.is_empty() {
                true => same_function && it.lines.is_empty(),
                false => lines.iter().all(|line| it.lines.contains(line)),
            };
            let behaviour = &test.candidate.behaviour;
            same_function && it.behaviour == *behaviour
                || adds_the_same
                    && !it.spared.contains(behaviour)
                    && !it.is_fix
                    && it.oracle <= Some(test.evidence.oracle())
        })
    }
}

fn in_functions(module: &Module, lines: &[u32]) -> Vec<Line> {
    let place = |line: &u32| {
        let function = module.function_at(*line)?;
        let offset = line.checked_sub(*function.lines.start())?;
        Some((function.qualified.clone(), offset))
    };
    lines.iter().filter_map(place).collect()
}
