//! The words of the pull request, which may gather several nights, and of the findings issue.

use itertools::Itertools;

use super::Publisher;
use super::forge::Text;
use super::join::Joined;
use crate::journal::{Finding, Rejection, Summary, TargetSummary};
use crate::report::{self, wording};
use crate::session::memory::{Memory, Proposal};

impl Publisher<'_> {
    /// `earlier` with this session in it. `memory` has learnt from the session already.
    pub(super) fn proposal(
        &self,
        mut earlier: Proposal,
        joined: &Joined,
        memory: &Memory,
    ) -> Proposal {
        let summary = &self.session.summary;
        if summary.branch().is_some() {
            let targets = summary
                .targets
                .iter()
                .map(|it| (it.path.clone(), it.reason.clone()));
            earlier.targets.extend(targets);
            earlier
                .findings
                .retain(|old| !summary.findings.contains(old));
            earlier.findings.extend_from_slice(&summary.findings);
        }
        earlier
            .findings
            .retain(|finding| memory.findings().contains(finding));
        Proposal {
            iterations: joined.kept.clone(),
            ..earlier
        }
    }

    pub(super) fn pull_text(&self, proposal: &Proposal, joined: &Joined, limit: usize) -> Text {
        let tonight = &self.session.summary;
        let mut summary = Summary {
            findings: proposal.findings.clone(),
            files: joined.after.clone(),
            ..tonight.clone()
        };
        // Which targets ended is not kept from night to night.
        summary.ranking.targets.clear();
        summary.start.branch.clone_from(&proposal.branch);
        summary.baseline.files.clone_from(&joined.before);
        summary.iterations.retain(|it| it.commit.is_none());
        summary.iterations.splice(..0, joined.kept.iter().cloned());
        summary.targets =
            Vec::from_iter(proposal.targets.iter().map(|(path, reason)| TargetSummary {
                path: path.clone(),
                reason: reason.clone(),
                before: joined.before.get(path).copied().unwrap_or_default(),
                ..TargetSummary::default()
            }));
        summary.rejections.splice(
            ..0,
            joined.dropped.iter().map(|(it, refusal)| Rejection {
                code: None,
                function: None,
                target: it.target.clone(),
                behaviour: it.behaviour.clone(),
                refusal: refusal.clone(),
            }),
        );
        if let Some(stop) = &mut summary.stop
            && joined.kept.len() + joined.dropped.len() > tonight.commits().count()
        {
            stop.detail += " (in the latest of the sessions that this pull request gathers)";
        }
        Text {
            title: format!("tw-loop: {}", wording::headline(&summary)),
            body: report::markdown(&summary, limit),
        }
    }
}

/// The open findings that no pull request shows.
pub fn loose_findings(memory: &Memory) -> Vec<Finding> {
    let shown = |finding: &Finding| {
        memory
            .pulls
            .values()
            .any(|pull| pull.findings.contains(finding))
    };
    memory.findings().filter(|it| !shown(it)).cloned().collect()
}

pub fn issue_text(findings: &[Finding], limit: usize) -> Text {
    Text {
        title: format!(
            "tw-loop: {} to decide",
            wording::count(findings.len(), "finding")
        ),
        body: report::findings_markdown(findings, limit),
    }
}
