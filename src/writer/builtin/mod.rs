//! The writer that needs no model: documented examples first, then explored inputs.

mod choose;
mod compose;
mod errors;
mod examples;
mod lab;
mod naming;
mod parameters;
mod reasons;
mod repair;
mod rounds;
mod search;
mod target;

use itertools::Itertools;

use super::{Brief, Claim, Offer, Patch, Proposal, Witness, Writer};
use crate::error::Result;
use crate::journal::{Candidate, Deferral, Refusal};
use crate::languages::Language;
use examples::Example;
use lab::{Crew, Lab};
use target::Target;

/// Exploring again with another seed is worth its time only while it catches surviving mutants.
const LAST_ROUND: u32 = 3;

/// Round 0 proposes documented examples and errors only, so that it can also precede a model.
#[derive(Default)]
pub struct Builtin {
    crew: Option<Crew>,
}

impl Builtin {
    pub fn supports(language: &Language) -> bool {
        language.dialect.is_some()
    }

    /// Loads the target in a worker. `None` for a language that the writer does not know.
    fn open<'a>(&'a mut self, brief: &'a Brief<'a>) -> Result<Option<(Target<'a>, Lab<'a>)>> {
        let Some(dialect) = brief.language.dialect else {
            return Ok(None);
        };
        let (lab, api) = Lab::open(brief, dialect, &mut self.crew)?;
        Ok(Some((Target::new(brief, dialect, api), lab)))
    }
}

impl Writer for Builtin {
    fn propose(&mut self, brief: &Brief) -> Result<Option<Proposal>> {
        let hunts = brief.last_round_gained && !brief.survivors.is_empty();
        if brief.round > if hunts { LAST_ROUND } else { 1 } && !rounds::has_unexplored(brief) {
            return Ok(None);
        }
        let Some((target, mut lab)) = self.open(brief)? else {
            return Ok(None);
        };
        Ok(Some(match (&target.api.error, brief.round) {
            (Some(_), 0) => Proposal::default(),
            (Some(error), _) => {
                let reason =
                    format!("its module cannot be loaded outside the test runner: {error}");
                let functions = brief.module.functions.iter();
                let deferrals = functions
                    .filter(|it| it.public && !brief.left_alone.contains(&it.qualified))
                    .map(|it| Deferral::new(&brief.module.path, &it.qualified, &reason));
                Proposal {
                    deferrals: deferrals.collect(),
                    ..Proposal::default()
                }
            }
            (None, 0) => rounds::documented(&target, &mut lab)?,
            (None, _) => {
                let again = brief.round == 1 || hunts && brief.round <= LAST_ROUND;
                rounds::explored(&target, &mut lab, again)?
            }
        }))
    }

    /// Every case was run before it was proposed, so a second try would be the same.
    fn revise(&mut self, _: &Brief, _: &[(Candidate, Refusal)], _: &[Refusal]) -> Result<Proposal> {
        Ok(Proposal::default())
    }

    fn witness(&mut self, brief: &Brief, claim: &Claim) -> Result<Witness> {
        let Some((target, mut lab)) = self.open(brief)? else {
            return Ok(Witness::None);
        };
        let examples = examples::run(&target, &mut lab)?;
        let failing = of_claim(&examples, claim)
            .into_iter()
            .filter(|it| !it.holds)
            .collect_vec();
        let second = failing
            .iter()
            .find(|it| claim.candidate.quote.as_ref() != Some(&it.script.quote));
        let test = second.and_then(|it| examples::candidate(&target, &[it]));
        Ok(test.map_or(Witness::None, |it| Witness::Test(it.code)))
    }

    fn patch(
        &mut self,
        brief: &Brief,
        claim: &Claim,
        refused: &[(Patch, Refusal)],
    ) -> Result<Offer> {
        let Some((target, mut lab)) = self.open(brief)? else {
            return Ok(Offer::Nothing(None));
        };
        let examples = examples::run(&target, &mut lab)?;
        let examples = of_claim(&examples, claim);
        if examples.iter().all(|it| it.holds) {
            return Ok(Offer::Nothing(None));
        }
        let refused = refused
            .iter()
            .flat_map(|(patch, _)| &patch.edits)
            .map(|it| it.text.as_str())
            .collect_vec();
        let patch = repair::patch(&target, &mut lab, claim.function, &examples, &refused)?;
        Ok(patch.map_or(Offer::Nothing(None), Offer::Patch))
    }
}

fn of_claim<'e, 'a>(examples: &'e [Example<'a>], claim: &Claim) -> Vec<&'e Example<'a>> {
    examples
        .iter()
        .filter(|it| it.function.qualified == claim.function.qualified)
        .collect()
}

#[cfg(test)]
mod tests;
