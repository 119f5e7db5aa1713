//! A limit stops the session, but not before it has reported the bugs that it has seen.

use super::ahead::Ahead;
use super::current::Current;
use super::pool::Pool;
use super::rounds::Rounds;
use super::triage;
use crate::error::{ErrorKind, Result};
use crate::journal::{Candidate, Oracle, Refusal, StopReason};
use crate::writer::{Brief, Claim, Offer, Patch, Proposal, Task, Witness, Writer};

/// Commits nothing. With the budget spent, what needs a witness is left for `resume`.
pub fn report_what_was_seen(
    now: Current,
    ahead: &mut Ahead,
    writer: &mut dyn Writer,
    mut pool: Pool,
    reason: StopReason,
) -> Result<()> {
    match reason {
        StopReason::MaxIterations => {
            pool.keep_only(may_show_a_bug);
            match settle_all(now, ahead, writer, &mut pool) {
                Err(error) if error.kind == ErrorKind::Budget => {}
                settled => return settled,
            }
        }
        StopReason::Budget => {}
        _ => return Ok(()),
    }
    pool.keep_only(|it| may_show_a_bug(it) && is_by_rule(it));
    settle_all(now, ahead, &mut Spent, &mut pool)
}

fn settle_all(
    now: Current,
    ahead: &mut Ahead,
    writer: &mut dyn Writer,
    pool: &mut Pool,
) -> Result<()> {
    let rounds = &mut Rounds::new(writer);
    while pool.screen(now, ahead, rounds)? {}
    while let Some(suspect) = pool.take_suspect() {
        triage::settle(now, pool, rounds, suspect)?;
    }
    Ok(())
}

fn may_show_a_bug(candidate: &Candidate) -> bool {
    candidate.suspicion.is_some() || candidate.oracle != Oracle::Observed && !candidate.seen_to_pass
}

fn is_by_rule(candidate: &Candidate) -> bool {
    (candidate.suspicion.as_ref()).map_or(candidate.transcribed, |it| it.by_rule)
}

/// Stands in for a writer that may not be asked any more.
struct Spent;

impl Writer for Spent {
    fn propose(&mut self, _: &Brief, _: Task) -> Result<Option<Proposal>> {
        Ok(None)
    }

    fn witness(&mut self, _: &Brief, _: &Claim) -> Result<Witness> {
        Ok(Witness::None)
    }

    fn patch(&mut self, _: &Brief, _: &Claim, _: &[(Patch, Refusal)]) -> Result<Offer> {
        Ok(Offer::Nothing(Some("the session's budget is spent".into())))
    }
}
