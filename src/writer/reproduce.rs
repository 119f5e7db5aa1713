//! What a writer is asked about a bug report, and what it answers.

use super::Proposal;
use crate::journal::{
    Candidate, Ground, Oracle, Refusal, RefusalKind, Rejection, RepoPath, Suspicion,
};
use crate::project::Lead;

pub struct Inquiry<'a> {
    /// A stranger may have written it.
    pub report: &'a str,
    pub leads: &'a [Lead],
    /// The tests and answers that were turned down so far.
    pub tried: &'a [Rejection],
}

#[derive(Default)]
pub struct Reproduction {
    /// The file at fault, where that is not the brief's. The tests are then of that file.
    pub file: Option<RepoPath>,
    pub proposal: Proposal,
    /// Another try would bring nothing new.
    pub is_last: bool,
}

impl Reproduction {
    pub fn given_up(why: impl Into<String>) -> Self {
        let mut answer = Self::default();
        (answer.proposal.refusals).push(Refusal::new(RefusalKind::NoTest, why));
        Self {
            is_last: true,
            ..answer
        }
    }
}

/// Makes a test one of the report. `against` is a quote of the docs or of a test that says otherwise.
pub fn of_report(candidate: Candidate, by_rule: bool, against: Option<String>) -> Candidate {
    let said = candidate.suspicion.clone();
    let (cause, expected, got) = said
        .map(|it| (it.cause, it.expected, it.got))
        .unwrap_or_default();
    Candidate {
        oracle: Oracle::Spec,
        suspicion: Some(Suspicion {
            given: None,
            ground: Ground::Report { against },
            by_rule,
            cause,
            expected,
            got,
        }),
        ..candidate
    }
}
