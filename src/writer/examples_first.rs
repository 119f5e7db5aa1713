//! Spends no tokens on what needs no model: documented examples, laws and crashes come first, by rule.

use super::builtin::Builtin;
use super::{
    Brief, Claim, Inquiry, Offer, Patch, Proposal, Reproduction, Round, Task, Witness, Writer,
};
use crate::error::Result;
use crate::journal::Refusal;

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

impl<W: Writer> Writer for ExamplesFirst<W> {
    fn propose(&mut self, brief: &Brief, task: Task) -> Result<Option<Proposal>> {
        match task {
            Task::Examples => self.builtin.propose(brief, task),
            Task::Hunt => {
                let mut both = self.builtin.propose(brief, task)?.unwrap_or_default();
                match self.then.propose(brief, task) {
                    Ok(more) => both.extend(more.unwrap_or_default()),
                    Err(error) => both.cut_short = Some(error),
                }
                Ok(Some(both))
            }
            _ => self.then.propose(brief, task),
        }
    }

    fn expect(&mut self, brief: &Brief, round: Round) -> Result<()> {
        self.then.expect(brief, round)
    }

    fn finish(&mut self) -> Result<()> {
        self.then.finish()
    }

    fn reproduce(&mut self, brief: &Brief, inquiry: &Inquiry) -> Result<Reproduction> {
        self.then.reproduce(brief, inquiry)
    }

    fn expect_claims(&mut self, brief: &Brief, claims: &[Claim]) -> Result<()> {
        self.then.expect_claims(brief, claims)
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
