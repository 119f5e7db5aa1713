//! Builds a session's branch again without some of its commits, and runs the suite on the result.

use super::join::Joiner;
use super::undo::undo;
use crate::coverage::Coverage;
use crate::error::{Error, Result};
use crate::gate::Gain;
use crate::journal::{Commit, Dropped, Iteration, Journal, Red, Rewrite, Summary};
use crate::report::wording::short;
use crate::settings::{Settings, SuitePolicy};
use crate::workspace::{Repo, text};

/// A branch that no ref holds yet.
pub struct Rewritten {
    /// With any commits that people made on top of the session's.
    pub head: String,
    pub rewrite: Rewrite,
    /// At the last commit of the session.
    pub coverage: Coverage,
}

pub struct Rewriter<'a> {
    pub repo: &'a Repo,
    pub summary: &'a Summary,
    pub settings: &'a Settings,
    pub journal: &'a Journal,
}

impl Rewriter<'_> {
    /// `head` without the `unwanted` commits. Where one is a fix, the session's later commits that
    /// cannot stand without it go too.
    pub fn without(&self, unwanted: &[&str], head: &str) -> Result<Rewritten> {
        if self.settings.suite == SuitePolicy::Affected {
            let mut trial = self.rebuild(unwanted, false)?;
            match trial.joiner.advance(&trial.tip, &trial.kept)? {
                None => return self.finish(trial, head),
                Some(why) => self
                    .journal
                    .notice(format!("{why}; checking each commit"))?,
            }
        }
        self.finish(self.rebuild(unwanted, true)?, head)
    }

    fn rebuild(&self, unwanted: &[&str], checks_each: bool) -> Result<Progress<'_>> {
        let is_unwanted = |commit: &Commit| unwanted.contains(&commit.sha.as_str());
        let commits = Vec::from_iter(self.summary.commits());
        let first = commits.iter().position(|(_, it)| is_unwanted(it));
        let (same, later) = commits.split_at(first.unwrap_or(commits.len()));
        let start = &self.summary.start;
        let tip = same.last().map_or(&start.base, |(_, it)| &it.sha).clone();
        let mut now = Progress {
            joiner: Joiner::at(self.repo, &tip, self.settings, &start.scope, self.journal)?,
            tip,
            kept: vec![],
            undone: vec![],
            rewrite: Rewrite::default(),
        };
        for &(iteration, commit) in later {
            let obstacle = match is_unwanted(commit) {
                true => None,
                false => match self.carry_over(&mut now, iteration, commit, checks_each)? {
                    Some(why) if now.has_undone_a_fix() => Some(why),
                    Some(why) => return Err(stuck(&commit.sha, &why)),
                    None => continue,
                },
            };
            now.undone.push(commit);
            now.rewrite.dropped.push(Dropped {
                commit: commit.sha.clone(),
                needs_fix: obstacle,
            });
        }
        Ok(now)
    }

    /// Adds the commit to `now`, or says why it does not fit.
    fn carry_over(
        &self,
        now: &mut Progress,
        iteration: &Iteration,
        old: &Commit,
        checks: bool,
    ) -> Result<Option<String>> {
        let sha = match self.recommit(now, &old.sha)? {
            Ok(sha) => sha,
            Err(why) => return Ok(Some(why)),
        };
        let mut new = Commit {
            diff: self.diff(&now.tip, &sha)?,
            sha,
            ..old.clone()
        };
        if let Red::Fix { replaced, .. } = &mut new.red {
            replaced.retain(|test| !now.undone.iter().any(|it| it.tests.contains(test)));
        }
        if checks {
            let target = |joiner: &Joiner| {
                let file = joiner.coverage().files.get(&iteration.target);
                file.cloned().unwrap_or_default()
            };
            let before = target(&now.joiner);
            self.journal.notice(format!(
                "running the suite with \"{}\"",
                iteration.behaviour
            ))?;
            if let Some(why) = now
                .joiner
                .advance(&new.sha, std::slice::from_ref(iteration))?
            {
                return Ok(Some(why));
            }
            let after = target(&now.joiner);
            (new.target_after, new.total_after) = (after.totals(), now.joiner.coverage().totals());
            if matches!(new.red, Red::Mutant { .. }) {
                new.new_lines = Gain::between(&before, &after).lines;
            }
        }
        now.tip.clone_from(&new.sha);
        now.kept.push(iteration.clone());
        now.rewrite.rewritten.insert(old.sha.clone(), new);
        Ok(None)
    }

    /// Adds people's commits, none of which may be lost.
    fn finish(&self, mut now: Progress, head: &str) -> Result<Rewritten> {
        let coverage = now.joiner.coverage().clone();
        let range = format!("{}..{head}", self.summary.tip());
        let theirs = self.repo.git_output(&["rev-list", "--reverse", &range])?;
        for commit in theirs.lines() {
            now.tip = (self.recommit(&now, commit)?).map_err(|why| stuck(commit, &why))?;
        }
        if !theirs.is_empty()
            && let Some(why) = now.joiner.advance_over_review(&now.tip)?
        {
            return Err(stuck(head, &why));
        }
        Ok(Rewritten {
            head: now.tip,
            rewrite: now.rewrite,
            coverage,
        })
    }

    /// `commit` again, on the new tip and without all that is undone.
    fn recommit(&self, now: &Progress, commit: &str) -> Result<Result<String, String>> {
        let mut state = commit.to_owned();
        for undone in now.undone.iter().rev() {
            state = match undo(self.repo, undone, &state)? {
                Ok(state) => state,
                Err(files) => return Ok(Err(format!("it changes the same lines of {files}"))),
            };
        }
        self.repo.recommit(commit, &state, &now.tip).map(Ok)
    }

    fn diff(&self, from: &str, to: &str) -> Result<String> {
        let of_file = |path| {
            let read = |commit| self.repo.read(commit, path).map(Option::unwrap_or_default);
            Ok(text::unified_diff(path, &read(from)?, &read(to)?))
        };
        let changes = self.repo.changes(from, to)?;
        changes.iter().map(|it| of_file(&it.path)).collect()
    }
}

struct Progress<'a> {
    joiner: Joiner,
    tip: String,
    kept: Vec<Iteration>,
    /// Oldest first.
    undone: Vec<&'a Commit>,
    rewrite: Rewrite,
}

impl Progress<'_> {
    fn has_undone_a_fix(&self) -> bool {
        (self.undone.iter()).any(|it| matches!(it.red, Red::Fix { .. }))
    }
}

fn stuck(commit: &str, why: &str) -> Error {
    let commit = short(commit);
    Error::declined(format!(
        "nothing was dropped, since {commit} needs what would go: {why}"
    ))
    .hint(format!(
        "drop {commit} with it, or, if that commit is yours, take it off the branch first"
    ))
}
