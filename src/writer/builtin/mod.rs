//! The writer that needs no model: documented examples first, then explored inputs.

use super::{Brief, Claim, Patch, Proposal, Witness, Writer};
use crate::error::Result;
use crate::journal::{Candidate, Refusal};
use crate::languages::Language;

/// Round 0 proposes documented examples and errors only, so that it can also precede a model.
#[derive(Default)]
pub struct Builtin {}

impl Builtin {
    pub fn supports(language: &Language) -> bool {
        false
    }
}

impl Writer for Builtin {
    fn propose(&mut self, brief: &Brief) -> Result<Option<Proposal>> {
        Ok(None)
    }
    fn revise(
        &mut self,
        brief: &Brief,
        rejected: &[(Candidate, Refusal)],
        refusals: &[Refusal],
    ) -> Result<Proposal> {
        Ok(Proposal::default())
    }
    fn witness(&mut self, brief: &Brief, claim: &Claim) -> Result<Witness> {
        Ok(Witness::None)
    }
    fn patch(
        &mut self,
        brief: &Brief,
        claim: &Claim,
        refused: &[(Patch, Refusal)],
    ) -> Result<Option<Patch>> {
        Ok(None)
    }
}
