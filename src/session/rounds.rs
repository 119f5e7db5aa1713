//! Asking the writer: a round of new tests, then up to two revisions of those that were rejected.

use super::ahead::is_next_round_certain;
use super::current::Current;
use super::pool::{Entry, Pool};
use crate::error::Result;
use crate::gate::{Admitted, headline};
use crate::journal::{
    Candidate, Deferral, Event, FindingKind, Iteration, Oracle, Outcome, Refusal, RefusalKind,
    TargetSummary,
};
use crate::writer::{Brief, Proposal, Question, Round, Task, Writer};

/// Tries at one round's tests, and at one patch.
pub const TRIES: u32 = 3;
/// No honest writer needs this many rounds on one file.
const MAX_ROUNDS: u32 = 200;

pub struct Rounds<'w> {
    writer: &'w mut dyn Writer,
    open: Option<OpenRound>,
    /// Rounds in a row that brought no real gain.
    barren: u32,
    exhausted: bool,
    rejected: Vec<(Candidate, Refusal)>,
    /// Of whole replies.
    refusals: Vec<Refusal>,
}

#[derive(Default)]
struct OpenRound {
    /// The writer made a real attempt, and did not just transcribe, defer or pass.
    attempted: bool,
    /// Something in it passed alone, or became a finding.
    survived: bool,
    gained: bool,
    /// The writer has been told of the round after it.
    announced_next: bool,
    last_rejection: Option<(String, Refusal)>,
}

impl<'w> Rounds<'w> {
    pub fn new(writer: &'w mut dyn Writer) -> Self {
        Self {
            writer,
            open: None,
            barren: 0,
            exhausted: false,
            rejected: vec![],
            refusals: vec![],
        }
    }

    /// Revises, closes or opens a round. Returns false when there is nothing more to ask.
    pub fn ask(&mut self, now: Current, pool: &Pool) -> Result<bool> {
        let so_far = so_far(now);
        let rejected = self.worth_revising(now, pool);
        let refusals = std::mem::take(&mut self.refusals);
        let has_problems = !(rejected.is_empty() && refusals.is_empty());
        let (task, attempt) = match self.round(&so_far, so_far.rounds.saturating_sub(1)) {
            Some(round) if self.open.is_some() && has_problems && so_far.attempt < TRIES => {
                let (rejected, refusals) = (&rejected[..], &refusals[..]);
                (
                    Task::Revise {
                        round,
                        rejected,
                        refusals,
                    },
                    so_far.attempt + 1,
                )
            }
            _ if self.open.is_some() => return self.close(now, pool).map(|()| true),
            _ if now.settings().only_hunts() && so_far.rounds > 0 => return Ok(false),
            _ if self.exhausted || self.has_faded(now) || so_far.rounds >= MAX_ROUNDS => {
                return Ok(false);
            }
            _ => (
                self.round(&so_far, so_far.rounds)
                    .map_or(Task::Examples, Task::Tests),
                1,
            ),
        };
        match self.consult(now, pool, attempt, |writer, brief| {
            writer.propose(brief, task)
        })? {
            None if attempt == 1 => self.exhausted = true,
            proposal => self.accept(now, proposal.unwrap_or_default(), attempt)?,
        }
        Ok(true)
    }

    /// Asks for the target's suspicions. That is no round: it is not revised, and costs no iteration.
    pub fn hunt(&mut self, now: Current, pool: &Pool) -> Result<()> {
        let left_alone = &now.out_of_reach();
        let proposal = self.consult(now, pool, 1, |writer, brief| {
            writer.propose(
                &Brief {
                    left_alone,
                    ..*brief
                },
                Task::Hunt,
            )
        })?;
        let Proposal {
            candidates,
            deferrals,
            questions,
            refusals,
            cut_short,
        } = proposal.unwrap_or_default();
        self.note_remarks(now, deferrals, questions)?;
        now.record(Event::Hunted {
            target: now.target.path().into(),
            first_id: now.read(|summary| summary.next_candidate),
            candidates,
            cut_short: cut_short.is_some(),
        })?;
        for refusal in &refusals {
            self.refuse(now, format!("a hunt in {}", now.target.path()), refusal)?;
        }
        cut_short.map_or(Ok(()), Err)
    }

    /// The round that follows `earlier` ones. `None` for the first, which is of the examples.
    fn round<'s>(&self, so_far: &'s TargetSummary, earlier: u32) -> Option<Round<'s>> {
        Some(Round {
            number: earlier.checked_sub(1)?,
            last_gained: self.barren == 0,
            explored: &so_far.explored,
        })
    }

    /// Lets the next round's request run beside the proof of `taken`, if that round is all but certain.
    pub fn announce_next(&mut self, now: Current, pool: &Pool, taken: &Entry) -> Result<()> {
        let mut rejected = self.rejected.iter();
        let will_revise = !self.refusals.is_empty()
            || rejected.any(|(candidate, refusal)| may_be_revised(candidate, refusal));
        let so_far = so_far(now);
        let (Some(round), Some(open)) = (self.round(&so_far, so_far.rounds), &mut self.open) else {
            return Ok(());
        };
        if open.announced_next || will_revise || !is_next_round_certain(now, pool, taken) {
            return Ok(());
        }
        open.announced_next = true;
        self.consult(now, pool, 1, |writer, brief| {
            let mut coverage = brief.coverage.clone();
            coverage.merge(&taken.green.covered);
            let mut survivors = brief.survivors.to_vec();
            survivors.retain(|mutant| !taken.catches.contains(mutant));
            let (coverage, survivors) = (&coverage, &survivors[..]);
            writer.expect(
                &Brief {
                    coverage,
                    survivors,
                    ..*brief
                },
                round,
            )
        })
    }

    pub fn consult<T>(
        &mut self,
        now: Current,
        pool: &Pool,
        attempt: u32,
        ask: impl FnOnce(&mut dyn Writer, &Brief) -> Result<T>,
    ) -> Result<T> {
        let Current { session, target } = now;
        session.project.load(&[])?;
        let left_alone = pool.left_alone(now);
        let brief = Brief {
            coverage: &pool.expected_coverage(target),
            importers: (session.importers.get(target.path())).map_or(&[], Vec::as_slice),
            survivors: &pool.open_survivors(),
            attempt,
            iterations_left: now.iterations_left(),
            ..Brief::new(
                &session.project,
                target,
                &session.specs,
                &session.base,
                &left_alone,
            )
        };
        (session.project.timings).time("writer", || ask(self.writer, &brief))
    }

    /// Journals a proposal, whose candidates then wait to be screened.
    pub fn accept(&mut self, now: Current, proposal: Proposal, attempt: u32) -> Result<()> {
        let Proposal {
            candidates,
            deferrals,
            questions,
            refusals,
            ..
        } = proposal;
        let known = now.left_alone();
        let mut remarks = (deferrals.iter().map(|it| &it.function))
            .chain(questions.iter().map(|it| &it.function))
            .peekable();
        let repeats_itself = remarks.peek().is_some() && remarks.all(|it| known.contains(it));
        self.open.get_or_insert_default().attempted |= !refusals.is_empty()
            || repeats_itself
            || candidates.iter().any(|candidate| !candidate.transcribed);

        self.note_remarks(now, deferrals, questions)?;
        now.record(Event::Proposed {
            target: now.target.path().into(),
            attempt,
            first_id: now.read(|summary| summary.next_candidate),
            candidates,
        })?;
        for refusal in refusals {
            self.refuse(now, format!("tests of {}", now.target.path()), &refusal)?;
            self.refusals.push(refusal);
        }
        Ok(())
    }

    fn note_remarks(
        &mut self,
        now: Current,
        deferrals: Vec<Deferral>,
        questions: Vec<Question>,
    ) -> Result<()> {
        deferrals.into_iter().try_for_each(|it| now.defer(it))?;
        for question in questions {
            if !now.left_alone().contains(&question.function) {
                self.note_survivor();
                let finding = now.finding(FindingKind::Question, &question.function, question.text);
                now.record(Event::Finding(finding))?;
            }
        }
        Ok(())
    }

    /// Journals the rejection of a test, and keeps it for the writer's next try.
    pub fn reject(
        &mut self,
        now: Current,
        id: usize,
        candidate: &Candidate,
        refusal: Refusal,
    ) -> Result<()> {
        self.rejected.push((candidate.clone(), refusal.clone()));
        let function = Admitted::function_of(now.target, candidate);
        self.record_rejection(
            now,
            (Some(id), function),
            candidate.behaviour.clone(),
            refusal,
        )
    }

    /// Journals the refusal of a whole reply, or of a patch.
    pub fn refuse(&mut self, now: Current, what: String, refusal: &Refusal) -> Result<()> {
        self.record_rejection(now, (None, None), what, refusal.clone())
    }

    fn record_rejection(
        &mut self,
        now: Current,
        (candidate, function): (Option<usize>, Option<String>),
        behaviour: String,
        refusal: Refusal,
    ) -> Result<()> {
        if let Some(open) = &mut self.open {
            open.last_rejection = Some((behaviour.clone(), refusal.clone()));
        }
        now.record(Event::Rejected {
            candidate,
            target: now.target.path().into(),
            function,
            behaviour,
            refusal,
        })
    }

    /// Takes the rejected tests, and returns those that could still add something or show a bug.
    fn worth_revising(&mut self, now: Current, pool: &Pool) -> Vec<(Candidate, Refusal)> {
        let (coverage, left_alone) = (pool.expected_coverage(now.target), pool.left_alone(now));
        let branches = coverage.branches_where(false).map(|branch| branch.line);
        let is_open = |line| {
            (now.target.module.function_at(line))
                .is_none_or(|it| !left_alone.contains(&it.qualified))
        };
        let has_gaps = coverage.lines_where(false).chain(branches).any(is_open)
            || !pool.open_survivors().is_empty();
        let mut rejected = std::mem::take(&mut self.rejected);
        rejected.retain(|(candidate, refusal)| {
            may_be_revised(candidate, refusal) && (has_gaps || candidate.oracle == Oracle::Spec)
        });
        rejected
    }

    /// A round that gave nothing at all costs one iteration.
    fn close(&mut self, now: Current, pool: &Pool) -> Result<()> {
        let round = self.open.take().unwrap_or_default();
        if round.gained {
            self.barren = 0;
        } else if round.attempted {
            self.barren += 1;
        }
        let is_empty =
            round.attempted && !round.gained && (!round.survived || pool.entries.is_empty());
        let Some((behaviour, refusal)) = round.last_rejection.filter(|_| is_empty) else {
            return Ok(());
        };
        now.record(Event::Iteration(Iteration {
            reason: Some(format!("{}: {}", refusal.kind, headline(&refusal.detail))),
            ..Iteration::new(behaviour, now.target.path().into(), Outcome::Rejected)
        }))
    }

    pub fn note_survivor(&mut self) {
        self.open.iter_mut().for_each(|open| open.survived = true);
    }

    pub fn note_gain(&mut self, is_real: bool) {
        self.open.iter_mut().for_each(|open| open.gained |= is_real);
    }

    pub fn has_faded(&self, now: Current) -> bool {
        self.barren >= now.settings().patience.max(2)
    }
}

fn so_far(now: Current) -> TargetSummary {
    now.read(|summary| summary.targets.last().cloned().unwrap_or_default())
}

fn may_be_revised(candidate: &Candidate, refusal: &Refusal) -> bool {
    use RefusalKind::{Dropped, Duplicate, NoGain, OpenFinding, WitnessDisagrees};
    let is_final = matches!(
        refusal.kind,
        NoGain | Duplicate | Dropped | OpenFinding | WitnessDisagrees
    );
    !is_final && !candidate.transcribed && candidate.suspicion.is_none()
}
