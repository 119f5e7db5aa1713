//! The writer that needs no model: documented examples first, then explored inputs.

mod application;
mod choose;
mod compose;
mod examples;
mod forecast;
mod groups;
mod naming;
mod reasons;
mod repair;
mod rounds;
mod suspects;
mod target;

pub use forecast::{Unreached, forecast};

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{
    Brief, Claim, Inquiry, Offer, Patch, Proposal, Reproduction, Round, Sight, Task, Witness,
    Writer,
};
use crate::error::Result;
use crate::explore::lab::{Crew, Lab};
use crate::explore::{Dialect, Place, Subject};
use crate::journal::{Deferral, Refusal};
use crate::languages::Language;
use crate::source::Function;
use examples::Example;
use target::Target;

/// Exploring again with another seed is worth its time only while it catches surviving mutants.
const HUNTING_ROUNDS: u32 = 3;
const MAX_CALLERS: usize = 20;

#[derive(Default)]
pub struct Builtin {
    crew: Option<Crew>,
    /// The text of the module that was last hunted in, and the functions found at fault.
    accused: Option<(String, Vec<Function>)>,
    /// The current target's functions that only a framework calls.
    entries: BTreeSet<String>,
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
        let place = place(brief, dialect);
        let (lab, api) = Lab::open(place, &mut self.crew)?;
        let manuals = brief.specs.texts.iter().map(|spec| spec.text.as_str());
        let mut subject = Subject::new(place, manuals.collect(), api);
        // A file that cannot be read shows no calls.
        let importers = brief.importers.iter().take(MAX_CALLERS);
        (subject.callers).extend(importers.filter_map(|it| brief.tree.read(it).ok()?));
        Ok(Some((Target { brief, subject }, lab)))
    }

    /// A module that cannot be run here gives none: another writer may still be able to test it.
    fn examples(&mut self, brief: &Brief) -> Result<Proposal> {
        match self.open(brief)? {
            Some((target, mut lab)) if target.api.error.is_none() => {
                rounds::documented(&target, &mut lab)
            }
            _ => Ok(Proposal::default()),
        }
    }

    fn hunt(&mut self, brief: &Brief) -> Result<Proposal> {
        let Some((target, mut lab)) = self.open(brief)?.filter(|(it, _)| it.api.error.is_none())
        else {
            return Ok(Proposal::default());
        };
        let breaches = suspects::of_module(&target, &mut lab, suspects::budget(brief.settings))?;
        let candidates = suspects::candidates(&target, &breaches);
        let accused = breaches.into_iter().map(|it| it.function);
        self.accused = Some((brief.module.text.clone(), accused.collect()));
        Ok(Proposal {
            candidates,
            ..Proposal::default()
        })
    }

    /// After a fix or a resume, it takes another hunt to tell.
    fn accused(&mut self, brief: &Brief) -> Result<Vec<Function>> {
        self.accused.take_if(|(text, _)| *text != brief.module.text);
        if self.accused.is_none() {
            self.hunt(brief)?;
        }
        Ok(self.accused.clone().unwrap_or_default().1)
    }

    /// With `is_wary`, nothing is pinned that a hunt finds at fault.
    fn explore(&mut self, brief: &Brief, round: Round, is_wary: bool) -> Result<Option<Proposal>> {
        let hunts =
            round.last_gained && !brief.survivors.is_empty() && round.number < HUNTING_ROUNDS;
        let again = round.number == 0 || hunts;
        if !again && !rounds::has_unexplored(brief, round) {
            return Ok(None);
        }
        let accused = is_wary.then(|| self.accused(brief)).transpose()?;
        let mut entries = self.entries.clone();
        let Some((target, mut lab)) = self.open(brief)? else {
            return Ok(None);
        };
        let accused = accused.as_deref();
        let mut plain = |target: &Target| match &target.api.error {
            None => rounds::explored(target, &mut lab, round, again, accused),
            Some(error) => Ok(unloadable(target.brief, error)),
        };
        let proposal = match round.number {
            0 => application::with_plain_calls(target, accused, &mut entries, plain)?,
            _ => {
                let mut proposal = plain(&target)?;
                application::leave_out(&entries, &mut proposal);
                proposal
            }
        };
        self.entries = entries;
        Ok(Some(proposal))
    }
}

fn place<'a>(brief: &Brief<'a>, dialect: &'static Dialect) -> Place<'a> {
    Place {
        tree: brief.tree,
        runner: brief.runner,
        dialect,
        module: brief.module,
        home: brief.home,
        settings: brief.settings,
    }
}

fn unloadable(brief: &Brief, error: &str) -> Proposal {
    let reason = format!("its module cannot be loaded: {error}");
    let deferrals = (brief.module.functions.iter())
        .filter(|it| it.public && !brief.left_alone.contains(&it.qualified))
        .map(|it| Deferral::new(&brief.module.path, &it.qualified, &reason));
    Proposal {
        deferrals: deferrals.collect(),
        ..Proposal::default()
    }
}

impl Writer for Builtin {
    fn propose(&mut self, brief: &Brief, task: Task) -> Result<Option<Proposal>> {
        let explored = &Default::default();
        let first = Round {
            number: 0,
            last_gained: true,
            explored,
        };
        match task {
            Task::Examples | Task::Audit(Sight::Spec) => self.examples(brief).map(Some),
            Task::Hunt => self.hunt(brief).map(Some),
            Task::Tests(round) => self.explore(brief, round, !brief.settings.no_hunt),
            // Every case was run before it was proposed, so a second try would be the same.
            Task::Revise { .. } => Ok(None),
            Task::Audit(Sight::Body) => self.explore(brief, first, false),
            Task::Audit(Sight::Both) => {
                let mut both = self.examples(brief)?;
                both.extend(self.explore(brief, first, false)?.unwrap_or_default());
                Ok(Some(both))
            }
        }
    }

    fn reproduce(&mut self, brief: &Brief, inquiry: &Inquiry) -> Result<Reproduction> {
        self.run_snippet(brief, inquiry)
    }

    fn witness(&mut self, brief: &Brief, claim: &Claim) -> Result<Witness> {
        // A failing example of the same function may be of another bug.
        if claim.candidate.suspicion.is_some() {
            return Ok(Witness::None);
        }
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
