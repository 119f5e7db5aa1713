//! The writer that asks: the spec first with bodies withheld, then what is still uncovered.

mod compose;
mod context;
mod conversation;
mod excerpt;
mod hunt;
mod related;
pub mod reply;
mod reproduce;
mod tools;
mod witness;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use compose::Composer;
pub use compose::{Purpose, Request};
pub use context::fit;

use super::prompts::Prompts;
use super::{
    Brief, Claim, Inquiry, Offer, Patch, Proposal, Reproduction, Round, Task, Witness, Writer,
};
use crate::error::{Error, Result};
use crate::journal::{Candidate, Oracle, Refusal, RefusalKind};
use crate::llm::Reply;
use crate::settings::Settings;

/// Below this many tokens, a prompt cannot hold even one function.
const SMALLEST_PROMPT: usize = 500;

/// Whoever answers the prompts.
pub trait Respondent {
    type Answer: Answer;
    /// How many suspicions one answer can bear witness on.
    const CLAIMS_AT_ONCE: usize = 1;

    /// `None` if the prompt does not fit the context.
    fn answer(&self, brief: &Brief, request: &Request) -> Result<Option<Self::Answer>>;

    /// As `Writer::expect`.
    fn expect(&self, _: &Request) -> Result<()> {
        Ok(())
    }

    /// As `Writer::finish`.
    fn finish(&self) -> Result<()> {
        Ok(())
    }
}

/// An answer, read as whatever was asked for.
pub trait Answer {
    /// What was said, beside any diff.
    fn text(&self) -> &str;
    fn proposal(&self, brief: &Brief, oracle: Oracle) -> Proposal;
    fn witness(&self, brief: &Brief) -> Witness;
    /// By the number of the case, from 1.
    fn witnesses(&self, _: &Brief) -> HashMap<usize, Witness> {
        HashMap::new()
    }
    fn patch(&self, brief: &Brief) -> Offer;
}

impl Answer for Reply {
    fn text(&self) -> &str {
        reply::text_of(self)
    }

    fn proposal(&self, brief: &Brief, oracle: Oracle) -> Proposal {
        reply::proposal(brief, self, oracle)
    }

    fn witness(&self, brief: &Brief) -> Witness {
        reply::witness(brief, self)
    }

    fn witnesses(&self, brief: &Brief) -> HashMap<usize, Witness> {
        reply::witnesses(brief, self)
    }

    fn patch(&self, brief: &Brief) -> Offer {
        reply::patch(brief, self)
    }
}

pub struct ModelWriter<R> {
    respondent: R,
    prompts: Prompts,
    /// Tokens that a prompt may take. It shrinks when the server says that its context is full.
    room: Cell<usize>,
    /// By the code of each claim that was put with others. `None` if it is still to be put alone.
    testimony: HashMap<String, Option<Witness>>,
    /// What the test runs whose patch was last asked for, kept for the next try.
    ran: Option<related::Ran>,
}

impl<R: Respondent> ModelWriter<R> {
    pub fn new(respondent: R, prompts: Prompts, settings: &Settings) -> Self {
        let room = prompt_room(settings);
        Self {
            respondent,
            prompts,
            room: Cell::new(room),
            testimony: HashMap::new(),
            ran: None,
        }
    }

    fn composer<'a>(&'a self, brief: &'a Brief<'a>) -> Composer<'a> {
        Composer {
            brief,
            prompts: &self.prompts,
            room: self.room.get(),
        }
    }

    /// Asks what `compose` makes, cut smaller for as long as the context is full.
    fn ask(
        &self,
        brief: &Brief,
        compose: impl Fn(&Composer) -> Result<Option<Request>>,
    ) -> Result<Option<(Request, R::Answer)>> {
        while self.room.get() >= SMALLEST_PROMPT {
            let Some(request) = compose(&self.composer(brief))? else {
                return Ok(None);
            };
            match self.respondent.answer(brief, &request)? {
                None => self.room.set(self.room.get().min(request.tokens()) / 2),
                Some(answer) => return Ok(Some((request, answer))),
            }
        }
        Err(
            Error::writer("the model's context is too small for the shortest prompt")
                .hint("give the server a larger context and set `context_tokens` to it, or lower `reply_tokens`"),
        )
    }

    fn ask_for_tests(
        &self,
        brief: &Brief,
        compose: impl Fn(&Composer) -> Result<Option<Request>>,
    ) -> Result<Option<Proposal>> {
        let answered = self.ask(brief, compose)?;
        Ok(answered.map(|(request, reply)| {
            let mut proposal = reply.proposal(brief, request.oracle);
            for candidate in &mut proposal.candidates {
                if quotes_a_declaration(brief, &request, candidate) {
                    (candidate.quote, candidate.oracle) = (None, Oracle::Inferred);
                }
            }
            proposal
        }))
    }

    /// Only suspicions count: to find nothing is an answer, and a question with no test is no finding.
    fn hunt(&self, brief: &Brief) -> Result<Proposal> {
        let mut candidates = vec![];
        let mut hunted = vec![];
        loop {
            // The parts are cut anew whenever the context turns out to be smaller.
            let asked = RefCell::new(vec![]);
            let request = |composer: &Composer| {
                let mut parts = composer.hunt_parts().into_iter().map(|mut part| {
                    part.retain(|it| !hunted.contains(&it.bytes));
                    part
                });
                let Some(part) = parts.find(|part| part.iter().any(|it| !it.trivial)) else {
                    return Ok(None);
                };
                asked.replace(part.iter().map(|it| it.bytes.clone()).collect());
                composer.hunt(&part).map(Some)
            };
            let Some(found) = self.ask_for_tests(brief, request)? else {
                break;
            };
            hunted.extend(asked.take());
            candidates.extend(
                found
                    .candidates
                    .into_iter()
                    .filter(|it| it.suspicion.is_some()),
            );
        }
        Ok(Proposal {
            candidates,
            ..Proposal::default()
        })
    }

    fn revise(
        &self,
        brief: &Brief,
        round: Round,
        rejected: &[(Candidate, Refusal)],
        refusals: &[Refusal],
    ) -> Result<Proposal> {
        if rejected.is_empty() {
            let again = |composer: &Composer| composer.round(round.number, refusals);
            return Ok(self.ask_for_tests(brief, again)?.unwrap_or_default());
        }
        // Asked apart, so that an actual value in one reason cannot colour a test of the spec.
        let (seeing, blind): (Vec<_>, Vec<_>) =
            rejected.iter().partition(|(candidate, refusal)| {
                candidate.oracle == Oracle::Observed || shows_values(refusal)
            });
        let mut all = Proposal::default();
        for (group, oracle) in [(blind, Oracle::Spec), (seeing, Oracle::Observed)] {
            if !group.is_empty() {
                all.extend(
                    self.ask_for_tests(brief, |composer| {
                        composer.revise(&group, oracle).map(Some)
                    })?
                    .unwrap_or_default(),
                );
            }
        }
        Ok(all)
    }
}

impl<R: Respondent> Writer for ModelWriter<R> {
    fn propose(&mut self, brief: &Brief, task: Task) -> Result<Option<Proposal>> {
        match task {
            Task::Tests(round) if !self.composer(brief).is_idle_round(round.number) => {
                self.ask_for_tests(brief, |composer| composer.round(round.number, &[]))
            }
            Task::Hunt => self.hunt(brief).map(Some),
            Task::Examples | Task::Tests(_) => Ok(Some(Proposal::default())),
            Task::Revise {
                round,
                rejected,
                refusals,
            } => self.revise(brief, round, rejected, refusals).map(Some),
            Task::Audit(sight) => {
                self.ask_for_tests(brief, |composer| composer.audit(sight).map(Some))
            }
        }
    }

    fn expect(&mut self, brief: &Brief, round: Round) -> Result<()> {
        let composer = self.composer(brief);
        let mut round = round.number;
        while composer.is_idle_round(round) {
            round += 1;
        }
        let request = composer.round(round, &[])?;
        request.map_or(Ok(()), |request| self.respondent.expect(&request))
    }

    fn finish(&mut self) -> Result<()> {
        self.respondent.finish()
    }

    fn reproduce(&mut self, brief: &Brief, inquiry: &Inquiry) -> Result<Reproduction> {
        let answered = self.ask(brief, |composer| composer.reproduce(inquiry).map(Some))?;
        Ok(answered
            .map(|(_, answer)| reproduce::read(brief, &answer))
            .unwrap_or_default())
    }

    fn expect_claims(&mut self, brief: &Brief, claims: &[Claim]) -> Result<()> {
        let composer = self.composer(brief);
        let is_due = |it: &&Claim| {
            !self.testimony.contains_key(&it.candidate.code) && composer.inputs_of(it).is_some()
        };
        let due: Vec<&Claim> = claims
            .iter()
            .filter(is_due)
            .take(R::CLAIMS_AT_ONCE)
            .collect();
        if due.len() < 2 || !claims.first().is_some_and(|next| is_due(&next)) {
            return Ok(());
        }
        let answered = self.ask(brief, |composer| composer.witnesses(&due).map(Some))?;
        let mut heard = answered
            .map(|(_, reply)| reply.witnesses(brief))
            .unwrap_or_default();
        for (number, claim) in (1..).zip(due) {
            self.testimony
                .insert(claim.candidate.code.clone(), heard.remove(&number));
        }
        Ok(())
    }

    fn witness(&mut self, brief: &Brief, claim: &Claim) -> Result<Witness> {
        if let Some(heard) = self.testimony.remove(&claim.candidate.code).flatten() {
            return Ok(heard);
        }
        let answered = self.ask(brief, |composer| composer.witness(claim).map(Some))?;
        Ok(
            match answered.map_or(Witness::None, |(_, reply)| reply.witness(brief)) {
                Witness::Test(code) if code.contains("spec: none") => Witness::Unquoted(code),
                witness => witness,
            },
        )
    }

    fn patch(
        &mut self,
        brief: &Brief,
        claim: &Claim,
        refused: &[(Patch, Refusal)],
    ) -> Result<Offer> {
        let ran = match self.ran.take().filter(|_| !refused.is_empty()) {
            Some(ran) => ran,
            None => related::run_by(brief, &claim.candidate.code)?,
        };
        let answered = self.ask(brief, |composer| {
            composer.fix(claim, &ran, refused).map(Some)
        })?;
        self.ran = Some(ran);
        Ok(answered.map_or(Offer::Nothing(None), |(_, reply)| reply.patch(brief)))
    }
}

/// The tokens that the context leaves for a prompt, beside its reply.
pub fn prompt_room(settings: &Settings) -> usize {
    (settings.context_tokens - settings.reply_share()) as usize
}

/// A type or a decorator that the prompt showed is no invention, but it is not words either.
fn quotes_a_declaration(brief: &Brief, request: &Request, candidate: &Candidate) -> bool {
    candidate.quote.as_ref().is_some_and(|quote| {
        let mut functions = brief.module.functions.iter();
        request.purpose == Purpose::Spec
            && quote.contains(['(', '=', ':'])
            && request.user.contains(quote)
            && functions.all(|it| brief.specs.cite(brief.module, Some(it), quote).is_none())
    })
}

fn shows_values(refusal: &Refusal) -> bool {
    !refusal.trace.is_empty()
        || matches!(
            refusal.kind,
            RefusalKind::WrongExpectation | RefusalKind::Flaky
        )
}
