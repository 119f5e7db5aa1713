//! Takes a test that does not pass to its end: a wrong test, a question, or a bug to fix or report.

use super::case::{Case, Note};
use super::commit::Ready;
use super::current::Current;
use super::pool::{Pool, Suggested, Suspect};
use super::repair::{Repair, repair};
use super::rounds::Rounds;
use crate::error::Result;
use crate::gate::{Admitted, Doubt, Testimony, Triage, triage};
use crate::journal::{Basis, Refusal, RefusalKind};

/// Returns the fix, if there is one to commit.
pub fn settle(
    now: Current,
    pool: &mut Pool,
    rounds: &mut Rounds,
    suspect: Suspect,
) -> Result<Option<Ready>> {
    let (id, candidate) = (suspect.id, suspect.admitted.candidate.clone());
    let mut case = match Case::open(now, suspect)? {
        Ok(case) => case,
        Err(refusal) => return rounds.reject(now, id, &candidate, refusal).map(|()| None),
    };
    if let Some(cause) = case.known_cause(now, &pool.suggested)? {
        return case.join(now, cause).map(|()| None);
    }
    if case.is_confined() {
        pool.confined.push(case.cause().into());
    }
    let objection = case.objection(now)?;
    let hearing = match objection {
        Some(_) => Testimony::Contradicts.into(),
        // The user who gave the report vouches for it.
        None if case.admitted.evidence.is_report() => Testimony::Missing.into(),
        None => {
            let witness = rounds.consult(now, pool, 1, |writer, brief| {
                if case.is_suspicion() {
                    let claims =
                        std::iter::once(case.claim()).chain(pool.red_suspicions(now.target));
                    writer.expect_claims(brief, &claims.collect::<Vec<_>>())?;
                }
                writer.witness(brief, &case.claim())
            })?;
            case.hear(now, witness)?
        }
    };
    let evidence = &case.admitted.evidence;
    match triage(evidence.basis(), evidence.is_firm(), hearing.testimony) {
        Triage::WrongTest => {
            let detail = "a second reading of the spec agrees with the code";
            let refusal = Refusal::new(RefusalKind::WitnessDisagrees, detail);
            rounds.reject(now, id, &candidate, refusal)?;
        }
        Triage::Question(why) => {
            let place =
                objection.map(|it| format!(": {}:{} has \"{}\"", it.path, it.line, it.text));
            let why = why.to_owned() + &place.unwrap_or_default();
            let note = Note {
                docs_likely_wrong: evidence.basis() == Basis::Example
                    && hearing.testimony == Testimony::Contradicts,
                ..Note::new(why)
            };
            case.ask(now, rounds, note)?;
        }
        verdict => return fix_or_report(now, pool, rounds, case, verdict, &hearing.tests),
    }
    Ok(None)
}

fn fix_or_report(
    now: Current,
    pool: &mut Pool,
    rounds: &mut Rounds,
    case: Case,
    verdict: Triage,
    witnesses: &[Admitted],
) -> Result<Option<Ready>> {
    let (session, is_alone) = (now.session, witnesses.is_empty());
    let is_report = case.admitted.evidence.is_report();
    let doubt = match is_alone && case.is_suspicion() && !is_report {
        true => Some(Doubt::NoWitness),
        false => (now.gate()).doubt(now.target, &session.specs, &session.base, case.red())?,
    };
    let (why, suggestion) = match repair(now, pool, rounds, &case, witnesses, doubt.as_ref())? {
        Repair::Sealed(sealed) => return Ok(Some(Ready::fix(case.id, case.admitted, *sealed))),
        Repair::Disputed(why) if is_report => {
            let note = Note::new(format!("the report may be at fault: {why}"));
            return case.ask(now, rounds, note).map(|()| None);
        }
        Repair::Disputed(why) => {
            let is_cited = case.admitted.evidence.citation().is_some();
            let blamed = if is_cited { "spec" } else { "test" };
            let note = Note {
                docs_likely_wrong: is_cited,
                ..Note::new(format!("the {blamed} may be at fault: {why}"))
            };
            return case.ask(now, rounds, note).map(|()| None);
        }
        Repair::Failed { .. } if verdict == Triage::BugIfPatched => {
            let why = "two readings of the spec differ from the code and from each other";
            return case.ask(now, rounds, Note::new(why)).map(|()| None);
        }
        Repair::Failed { why, suggestion } => (why, suggestion),
        Repair::Withheld {
            why,
            suggestion,
            patch,
        } => {
            pool.suggested.push(Suggested {
                cause: case.cause().into(),
                patch,
                allows_pins: case.is_suspicion(),
            });
            (why, Some(suggestion))
        }
    };
    if let Some(stale @ Doubt::Stale { .. }) = doubt {
        let note = Note {
            why: stale.to_string(),
            suggestion,
            docs_likely_wrong: true,
        };
        return case.ask(now, rounds, note).map(|()| None);
    }
    // One example against a suite that runs every line of the function.
    let is_outvoted =
        is_alone && case.admitted.evidence.basis() == Basis::Example && case.is_fully_tested(now);
    rounds.note_gain(true);
    let note = Note {
        why,
        suggestion,
        docs_likely_wrong: is_outvoted,
    };
    case.report(now, !is_alone, note).map(|()| None)
}
