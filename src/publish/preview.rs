//! A dry run: what `publish` would do, judged from the last fetch. It contacts nothing.

use super::describe::{issue_text, loose_findings};
use super::forge::{Choice, Kind, Place};
use super::{Published, Publisher, variable};
use crate::error::Result;
use crate::report::wording::count;
use crate::session::memory;

impl Publisher<'_> {
    pub fn preview(&self, choice: &Choice) -> Result<Published> {
        let place = self
            .remote()
            .url()
            .and_then(|url| Place::find(&url, choice, &variable));
        let limit = place
            .as_ref()
            .map_or(Kind::Github, |place| place.kind)
            .body_limit();
        let mut would = Published::default();
        would.actions.push(match place {
            Ok(place) => format!(
                "would publish to {} through {}",
                place.repository, place.api
            ),
            Err(error) => format!("could not publish yet: {error}"),
        });
        let summary = &self.session.summary;
        let mut memory = self.memory()?;
        let plan = self.likely_plans()?.swap_remove(0);
        memory.learn(self.repo, summary)?;
        if self.settled(&plan)?.is_none() {
            would
                .actions
                .push("would need the joined branch to have passed the suite".to_owned());
        }
        if plan.pending.is_empty() && !plan.outdated {
            would
                .actions
                .push("no new commit, so no new pull request".to_owned());
        } else {
            let joined =
                self.as_the_session_saw(summary.tip(), [&plan.carried[..], &plan.pending].concat());
            let open = memory
                .pulls
                .remove(&self.base_branch)
                .filter(|_| plan.head.is_some());
            let mut proposal = self.proposal(open.unwrap_or_default(), &joined, &memory);
            let then = match plan.head {
                Some(_) => format!("update pull request {}", proposal.number),
                None => {
                    proposal.branch.clone_from(&summary.start.branch);
                    format!("open a pull request into {}", self.base_branch)
                }
            };
            let rewritten = if plan.outdated { plan.carried.len() } else { 0 };
            let commits = count(plan.pending.len() + rewritten, "commit");
            would.actions.push(format!(
                "would push {commits} to {} and {then}",
                proposal.branch
            ));
            would.body = Some(self.pull_text(&proposal, &joined, limit).body);
            would.branch = Some(proposal.branch.clone());
            memory.pulls.insert(self.base_branch.clone(), proposal);
        }
        let findings = loose_findings(&memory);
        if !findings.is_empty() {
            would.actions.push(format!(
                "would list {} in one issue",
                count(findings.len(), "finding")
            ));
            would.body.get_or_insert(issue_text(&findings, limit).body);
        }
        would.actions.push(format!(
            "would keep its memory on the branch {}",
            memory::BRANCH
        ));
        Ok(would)
    }
}
