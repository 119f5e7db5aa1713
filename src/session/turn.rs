//! One target's turn: ask, hunt, screen, triage, prove, suite, commit.

use super::ahead::Ahead;
use super::current::Current;
use super::pool::Pool;
use super::rounds::Rounds;
use super::{Session, triage, untested, wind_up};
use crate::error::{ErrorKind, Result};
use crate::gate::decided;
use crate::journal::{Event, StopReason, TargetEnd};
use crate::project::Target;
use crate::settings::Aim;
use crate::writer::Writer;

/// Returns when the target has ended, or the session must stop.
pub fn take(
    session: &mut Session,
    ahead: &mut Ahead,
    writer: &mut dyn Writer,
    mut target: Target,
) -> Result<()> {
    let mut pool = Pool::new(session.at(&target))?;
    let outcome = work(
        session,
        ahead,
        &mut Rounds::new(writer),
        &mut pool,
        &mut target,
    );
    let now = session.at(&target);
    let stop = match &outcome {
        Ok(()) => session.ending()?.map(|(reason, _)| reason),
        Err(error) => (error.kind == ErrorKind::Budget).then_some(StopReason::Budget),
    };
    if let Some(reason) = stop {
        wind_up::report_what_was_seen(now, ahead, writer, pool, reason)?;
    }
    outcome
}

fn work(
    session: &mut Session,
    ahead: &mut Ahead,
    rounds: &mut Rounds,
    pool: &mut Pool,
    target: &mut Target,
) -> Result<()> {
    while session.ending()?.is_none() {
        let now = session.at(target);
        // Hunt, once the examples are judged, and before any green test is committed.
        if now.is_hunt_due() && !pool.may_show_a_bug(now) {
            rounds.hunt(now, pool)?;
            continue;
        }
        if now.has_plateaued() {
            return end(now, pool, true);
        }
        // Ask. Small gains wait until the writer has nothing better: two in a row end the target.
        if !pool.has_work(now) && rounds.ask(now, pool)? {
            continue;
        }
        // Screen.
        if pool.screen(now, ahead, rounds)? {
            continue;
        }
        // Triage comes first, so that a bug is known before anything could pin it.
        let ready = if let Some(suspect) = pool.take_suspect() {
            triage::settle(now, pool, rounds, suspect)?
        } else if now.settings().only_hunts() {
            return end(now, pool, false);
        } else if ahead.weed(now, pool, rounds)? {
            None
        } else if let Some(entry) = pool.take_best(now) {
            // Prove, and run the suite.
            rounds.announce_next(now, pool, &entry)?;
            let verdict = ahead.prove_and_seal(now, pool, &entry);
            pool.conclude(now, rounds, entry, decided(verdict)?)?
        } else {
            return end(now, pool, rounds.has_faded(now));
        };
        // Commit.
        if let Some(ready) = ready {
            rounds.note_gain(session.commit(target, &ready)?);
            let fresh = session.reread(target)?;
            if ready.is_fix() || !fresh.has_code_of(target) {
                *pool = Pool::new(session.at(&fresh))?;
            }
            *target = fresh;
        }
    }
    Ok(())
}

/// It is no plateau where nothing is left to gain, or where `--min-gain` is 0.
fn end(now: Current, pool: &Pool, has_faded: bool) -> Result<()> {
    let settings = now.settings();
    let is_done = settings.aim != Aim::Mutants && now.target.coverage.totals().percent() >= 100.0;
    let end = match has_faded && !is_done && settings.min_gain > 0.0 {
        true => TargetEnd::Plateau,
        false => TargetEnd::Exhausted,
    };
    if !settings.only_hunts() {
        untested::account_for(now, pool, end)?;
    }
    let path = now.target.path().into();
    now.record(Event::TargetEnded { path, end })
}
