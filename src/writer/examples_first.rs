//! Spends no tokens on what needs no model: documented examples come first, by rule.

use super::builtin::Builtin;
use super::{Brief, Claim, Offer, Patch, Proposal, Sight, Witness, Writer};
use crate::error::Result;
use crate::journal::{Candidate, Refusal};

pub struct ExamplesFirst<W> {
    builtin: Builtin,
    then: W,
}

impl<W> ExamplesFirst<W> {
    pub fn new(then: W) -> Self {
        Self {
            builtin: Builtin::default(),
            then,
        }
    }
}

/// The brief as the second writer sees it: the round of examples was not its own.
fn without_examples_round<'a>(brief: &Brief<'a>) -> Brief<'a> {
    Brief {
        round: brief.round.saturating_sub(1),
        ..*brief
    }
}

impl<W: Writer> Writer for ExamplesFirst<W> {
    fn propose(&mut self, brief: &Brief) -> Result<Option<Proposal>> {
        match brief.round {
            0 if Builtin::supports(brief.language) => {
                // What the built-in writer cannot run, the other writer may still be able to test.
                let candidates = self.builtin.propose(brief)?.unwrap_or_default().candidates;
                Ok(Some(Proposal {
                    candidates,
                    ..Proposal::default()
                }))
            }
            0 => Ok(Some(Proposal::default())),
            _ => self.then.propose(&without_examples_round(brief)),
        }
    }

    fn expect(&mut self, brief: &Brief) -> Result<()> {
        self.then.expect(&without_examples_round(brief))
    }

    fn finish(&mut self) -> Result<()> {
        self.then.finish()
    }

    fn draft(&mut self, brief: &Brief, sight: Sight) -> Result<Proposal> {
        self.then.draft(brief, sight)
    }

    fn revise(
        &mut self,
        brief: &Brief,
        rejected: &[(Candidate, Refusal)],
        refusals: &[Refusal],
    ) -> Result<Proposal> {
        match brief.round {
            0 | 1 => Ok(Proposal::default()),
            _ => self
                .then
                .revise(&without_examples_round(brief), rejected, refusals),
        }
    }

    fn witness(&mut self, brief: &Brief, claim: &Claim) -> Result<Witness> {
        if claim.candidate.transcribed
            && let second @ Witness::Test(_) = self.builtin.witness(brief, claim)?
        {
            return Ok(second);
        }
        self.then.witness(brief, claim)
    }

    fn patch(
        &mut self,
        brief: &Brief,
        claim: &Claim,
        refused: &[(Patch, Refusal)],
    ) -> Result<Offer> {
        self.then.patch(brief, claim, refused)
    }
}
