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
}

impl Plan {
    /// Whether the two differ in their base alone, if at all.
    pub fn has_commits_of(&self, other: &Self) -> bool {
        self.head == other.head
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
        let mut fresh: Vec<Iteration> = summary.commits().map(|(it, _)| it.clone()).collect();
        // What was published before a `resume` is people's to keep or drop.
        if let Some(last) = fresh.iter().rposition(|it| memory.has_published(sha(it))) {
            fresh.drain(..=last);
        }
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
        Ok(Plan {
            base,
            head,
            carried,
            pending,
            reviewed,
        })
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
            (Some(head), []) if self.repo.is_ancestor(&plan.base, head)? => {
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
