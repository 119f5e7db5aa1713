//! What the pull request's branch should become, given where it and its base stand.

use serde::{Deserialize, Serialize};

use super::Publisher;
use super::join::{Joined, Joiner};
use crate::error::Result;
use crate::journal::Iteration;
use crate::session::memory::Memory;
use crate::settings::Settings;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    /// The base branch's commit.
    pub base: String,
    /// The open pull request's commit.
    pub head: Option<String>,
    /// Our commits that the pull request has.
    pub carried: Vec<Iteration>,
    /// The session's commits that it lacks.
    pub pending: Vec<Iteration>,
    /// It also has commits that we did not make, so it must never be rewritten.
    pub reviewed: bool,
    /// It has commits that `drop` has since taken off the session's branch, or written again.
    #[serde(default)]
    pub outdated: bool,
}

impl Plan {
    /// Whether the two differ in their base alone, if at all.
    pub fn has_commits_of(&self, other: &Self) -> bool {
        self.head == other.head
            && self.outdated == other.outdated
            && (!self.outdated || self.carried == other.carried)
            && self
                .pending
                .iter()
                .map(sha)
                .eq(other.pending.iter().map(sha))
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Self) -> bool {
        self.base == other.base && self.has_commits_of(other)
    }
}

fn sha(iteration: &Iteration) -> &str {
    iteration.commit.as_ref().map_or("", |commit| &commit.sha)
}

impl Publisher<'_> {
    pub(super) fn plan(&self, memory: &Memory, base: String, head: Option<String>) -> Result<Plan> {
        let summary = &self.session.summary;
        // What was published before a `resume` is people's to keep or drop.
        let unpublished = summary.iterations.iter().skip(memory.published_of(summary));
        let fresh = Vec::from_iter(unpublished.filter(|it| it.commit.is_some()).cloned());
        if !fresh.is_empty() {
            self.session.check_branch(self.repo)?;
        }
        let Some(tip) = &head else {
            return Ok(Plan {
                base,
                head,
                carried: vec![],
                pending: fresh,
                reviewed: false,
                outdated: false,
            });
        };
        let range = format!("{base}..{tip}");
        let commits = self.repo.git_output(&["rev-list", &range])?;
        let is_there = |it: &Iteration| commits.lines().any(|commit| commit == sha(it));
        let (there, pending): (Vec<_>, Vec<_>) = fresh.into_iter().partition(is_there);
        let remembered = memory
            .pulls
            .get(&self.base_branch)
            .into_iter()
            .flat_map(|it| &it.iterations);
        let mut carried: Vec<_> = remembered
            .filter(|it| !there.iter().any(|same| sha(same) == sha(it)))
            .cloned()
            .collect();
        carried.extend(there);
        let reviewed = commits
            .lines()
            .any(|commit| !carried.iter().any(|it| sha(it) == commit));
        // A reviewer's rebase gives our commits new ids, and may drop some.
        let subjects = self.repo.git_output(&["log", "--format=%s", &range])?;
        let named = |it: &Iteration| {
            let mut starts = subjects
                .lines()
                .filter_map(|subject| subject.split_once(": "));
            starts.any(|(_, start)| it.behaviour.starts_with(start.trim_end_matches('.')))
        };
        carried.retain(|it| is_there(it) || reviewed && named(it));
        let is_dropped = |it: &Iteration| self.current(it).is_none();
        let outdated = !reviewed && carried.iter().any(is_dropped);
        if outdated {
            carried = carried.iter().filter_map(|it| self.current(it)).collect();
        }
        Ok(Plan {
            base,
            head,
            carried,
            pending,
            reviewed,
            outdated,
        })
    }

    /// A published iteration as the session has it now; `None` if it was dropped.
    pub(super) fn current(&self, published: &Iteration) -> Option<Iteration> {
        let summary = &self.session.summary;
        // Its commit may have been replayed on a newer base.
        let key = |it: &Iteration| (it.candidate, it.target.clone(), it.behaviour.clone());
        let own = summary
            .iterations
            .iter()
            .filter(|_| !summary.dropped.is_empty());
        let mut own = own.filter(|it| key(it) == key(published));
        let now = own.next_back().unwrap_or(published);
        now.commit.is_some().then(|| now.clone())
    }

    /// The result, where it is a tip whose suite has been seen already.
    pub(super) fn settled(&self, plan: &Plan) -> Result<Option<Joined>> {
        let summary = &self.session.summary;
        let (tip, kept) = match (&plan.head, &plan.pending[..]) {
            (None, []) => (plan.base.as_str(), &plan.pending),
            (None, pending)
                if plan.base == summary.start.base
                    && pending.len() == summary.commits().count() =>
            {
                (summary.tip(), &plan.pending)
            }
            (Some(head), []) if !plan.outdated && self.repo.is_ancestor(&plan.base, head)? => {
                (head.as_str(), &plan.carried)
            }
            _ => return Ok(None),
        };
        Ok(Some(self.as_the_session_saw(tip, kept.clone())))
    }

    pub(super) fn as_the_session_saw(&self, tip: &str, kept: Vec<Iteration>) -> Joined {
        let summary = &self.session.summary;
        let (before, after) = (summary.baseline.files.clone(), summary.files.clone());
        Joined {
            tip: tip.to_owned(),
            kept,
            dropped: vec![],
            before,
            after,
        }
    }

    /// Builds the branch and runs the suite on it.
    pub(super) fn carry_out(&self, plan: &Plan, settings: &Settings) -> Result<Joined> {
        if let Some(joined) = self.settled(plan)? {
            return Ok(joined);
        }
        let mut joiner = Joiner::at(self.repo, &plan.base, settings, &[], self.journal)?;
        match &plan.head {
            Some(head) if plan.reviewed => {
                joiner.keep_branch(head, &plan.carried)?;
                joiner.add(&plan.pending)?;
            }
            _ => joiner.add(&[&plan.carried[..], &plan.pending].concat())?,
        }
        Ok(joiner.finish()?.0)
    }
}
