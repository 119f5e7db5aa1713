//! Asking the writer: a round of new tests, then up to two revisions of those that were rejected.

use super::work::Work;
use crate::error::Result;
use crate::gate::Admitted;
use crate::journal::{
    Candidate, Deferral, Event, FindingKind, Iteration, Oracle, Outcome, Refusal, RefusalKind,
};
use crate::settings::Settings;
use crate::writer::{Brief, Proposal, Writer};

/// Tries at one round's tests, and at one patch.
pub const TRIES: u32 = 3;
/// No honest writer needs this many rounds on one file.
const MAX_ROUNDS: u32 = 200;
/// A test that is refused changes the next prompt, so that is sent only when this few are left to prove.
const LAST_FEW: usize = 4;

#[derive(Default)]
pub struct Rounds {
    current: Option<Round>,
    /// Rounds in a row that brought no real gain.
    barren: u32,
    exhausted: bool,
    rejected: Vec<(Candidate, Refusal)>,
    /// Of whole replies.
    refusals: Vec<Refusal>,
}

#[derive(Default)]
struct Round {
    /// The writer made a real attempt, and did not just transcribe, defer or pass.
    attempted: bool,
    /// Something in it passed alone, or became a finding.
    survived: bool,
    gained: bool,
    /// The writer has been told of the round after it.
    announced_next: bool,
    last_rejection: Option<(String, Refusal)>,
}

impl Rounds {
    pub fn note_survivor(&mut self) {
        self.current
            .iter_mut()
            .for_each(|round| round.survived = true);
    }

    pub fn note_gain(&mut self) {
        self.current
            .iter_mut()
            .for_each(|round| round.gained = true);
    }

    pub fn has_faded(&self, settings: &Settings) -> bool {
        self.barren >= settings.patience.max(2)
    }
}

impl Work<'_> {
    /// Revises, closes or opens a round. Returns false when there is nothing more to ask.
    pub fn ask_writer(&mut self) -> Result<bool> {
        let (rounds, attempt) = self.position();
        let rejected = self.worth_revising();
        let refusals = std::mem::take(&mut self.rounds.refusals);
        if let Some(round) = self.rounds.current.take() {
            if attempt < TRIES && !(rejected.is_empty() && refusals.is_empty()) {
                self.rounds.current = Some(round);
                let proposal = self.with_writer(attempt + 1, |writer, brief| {
                    writer.revise(brief, &rejected, &refusals)
                })?;
                self.accept(proposal, attempt + 1)?;
            } else {
                self.close(round)?;
            }
            return Ok(true);
        }
        if self.rounds.exhausted
            || self.rounds.has_faded(self.session.settings())
            || rounds >= MAX_ROUNDS
        {
            return Ok(false);
        }
        match self.with_writer(1, |writer, brief| writer.propose(brief))? {
            Some(proposal) => {
                self.rounds.current = Some(Round::default());
                self.accept(proposal, 1)?;
            }
            None => self.rounds.exhausted = true,
        }
        Ok(true)
    }

    /// Lets the next round's request run beside the suite, once that round is all but certain.
    pub fn announce_next_round(&mut self) -> Result<()> {
        let is_news = (self.rounds.current.iter()).any(|round| !round.announced_next);
        if !(is_news && self.suite_is_slow() && self.will_ask_next_round()) {
            return Ok(());
        }
        (self.rounds.current.iter_mut()).for_each(|round| round.announced_next = true);
        self.with_writer(1, |writer, brief| writer.expect(brief))
    }

    fn will_ask_next_round(&self) -> bool {
        let (settings, waiting) = (self.session.settings(), self.pool.entries.values());
        let gains = waiting
            .clone()
            .map(|entry| self.pool.gain(&self.target, entry));
        let due = gains
            .filter(|gain| *gain > 0.0 && *gain >= settings.min_gain)
            .count();
        let mut rejected = self.rounds.rejected.iter();
        due <= LAST_FEW
            && self.iterations_left().is_none_or(|left| left > due)
            && settings.goal.is_none()
            && self.rounds.refusals.is_empty()
            && !rejected.any(|(candidate, refusal)| may_be_revised(candidate, refusal))
            && waiting.clone().all(|entry| self.check_open(entry).is_ok())
    }

    /// The rounds so far on this target, and the try that the last one has reached.
    fn position(&self) -> (u32, u32) {
        self.session.journal.read(|summary| {
            summary
                .targets
                .last()
                .map_or((0, 0), |target| (target.rounds, target.attempt))
        })
    }

    pub fn with_writer<T>(
        &mut self,
        attempt: u32,
        ask: impl FnOnce(&mut dyn Writer, &Brief) -> Result<T>,
    ) -> Result<T> {
        let (session, target) = (&*self.session, &self.target);
        session.project.load(&[])?;
        let brief = Brief {
            tree: &session.project.tree,
            base: &session.base,
            runner: session.project.units[target.unit].runner(),
            language: target.language,
            module: &target.module,
            home: &target.home,
            coverage: &self.pool.expected_coverage(target),
            specs: &session.specs,
            importers: session
                .importers
                .get(target.path())
                .map_or(&[], Vec::as_slice),
            left_alone: &self.left_alone(),
            explored: &session.journal.read(|summary| {
                let target = summary.targets.last();
                target.map(|it| it.explored.clone()).unwrap_or_default()
            }),
            survivors: &self.pool.open_survivors(),
            round: self.position().0,
            attempt,
            last_round_gained: self.rounds.barren == 0,
            iterations_left: self.iterations_left(),
            settings: session.settings(),
        };
        session
            .project
            .timings
            .time("writer", || ask(self.writer, &brief))
    }

    /// Journals a proposal, whose candidates then wait to be screened.
    fn accept(&mut self, proposal: Proposal, attempt: u32) -> Result<()> {
        let Proposal {
            candidates,
            deferrals,
            questions,
            refusals,
        } = proposal;
        let journal = self.session.journal.clone();
        let target = self.target.path().to_owned();
        let known = self.left_alone();
        let remarks = deferrals
            .iter()
            .map(|it| &it.function)
            .chain(questions.iter().map(|it| &it.function));
        let repeats_itself = remarks.clone().next().is_some()
            && remarks.clone().all(|function| known.contains(function));
        let attempted = !refusals.is_empty()
            || repeats_itself
            || candidates.iter().any(|candidate| !candidate.transcribed);
        self.rounds
            .current
            .iter_mut()
            .for_each(|round| round.attempted |= attempted);

        for deferral in deferrals {
            self.defer(deferral)?;
        }
        for question in questions {
            if !self.left_alone().contains(&question.function) {
                self.rounds.note_survivor();
                journal.record(Event::Finding(self.finding(
                    FindingKind::Question,
                    &question.function,
                    question.text,
                )))?;
            }
        }
        let first_id = journal.read(|summary| summary.next_candidate);
        journal.record(Event::Proposed {
            target,
            attempt,
            first_id,
            candidates,
        })?;
        for refusal in refusals {
            self.record_rejection(None, format!("tests of {}", self.target.path()), &refusal)?;
            self.rounds.refusals.push(refusal);
        }
        Ok(())
    }

    /// Journals a deferral, unless its function is left alone already.
    pub fn defer(&self, deferral: Deferral) -> Result<()> {
        if self.left_alone().contains(&deferral.function) {
            return Ok(());
        }
        self.session.journal.record(Event::Deferred(deferral))
    }

    /// Journals a rejection, and keeps it for the writer's next try.
    pub fn reject(&mut self, id: usize, candidate: &Candidate, refusal: Refusal) -> Result<()> {
        let function = Admitted::function_of(&self.target, candidate);
        self.record_rejection(Some((id, function)), candidate.behaviour.clone(), &refusal)?;
        self.rounds.rejected.push((candidate.clone(), refusal));
        Ok(())
    }

    pub fn record_rejection(
        &mut self,
        candidate: Option<(usize, Option<String>)>,
        behaviour: String,
        refusal: &Refusal,
    ) -> Result<()> {
        if let Some(round) = &mut self.rounds.current {
            round.last_rejection = Some((behaviour.clone(), refusal.clone()));
        }
        let (target, refusal) = (self.target.path().to_owned(), refusal.clone());
        let (candidate, function) = candidate.unzip();
        self.session.journal.record(Event::Rejected {
            candidate,
            function: function.flatten(),
            target,
            behaviour,
            refusal,
        })
    }

    /// Takes the rejected tests, and returns those that could still add something or show a bug.
    fn worth_revising(&mut self) -> Vec<(Candidate, Refusal)> {
        let expected = self.pool.expected_coverage(&self.target);
        let has_gaps =
            expected.totals().percent() < 100.0 || !self.pool.open_survivors().is_empty();
        let mut rejected = std::mem::take(&mut self.rounds.rejected);
        rejected.retain(|(candidate, refusal)| {
            may_be_revised(candidate, refusal) && (has_gaps || candidate.oracle == Oracle::Spec)
        });
        rejected
    }

    /// A round that gave nothing at all costs one iteration.
    fn close(&mut self, round: Round) -> Result<()> {
        if round.gained {
            self.rounds.barren = 0;
        } else if round.attempted {
            self.rounds.barren += 1;
        }
        let is_empty =
            round.attempted && !round.gained && (!round.survived || self.pool.entries.is_empty());
        let Some((behaviour, refusal)) = round.last_rejection.filter(|_| is_empty) else {
            return Ok(());
        };
        let iteration = Iteration {
            reason: Some(format!(
                "{}: {}",
                refusal.kind,
                crate::gate::headline(&refusal.detail)
            )),
            ..Iteration::new(behaviour, self.target.path().into(), Outcome::Rejected)
        };
        self.session.journal.record(Event::Iteration(iteration))
    }
}

fn may_be_revised(candidate: &Candidate, refusal: &Refusal) -> bool {
    use RefusalKind::{Duplicate, NoGain, OpenFinding, WitnessDisagrees};
    let is_final = matches!(
        refusal.kind,
        NoGain | Duplicate | OpenFinding | WitnessDisagrees
    );
    !is_final && !candidate.transcribed
}
