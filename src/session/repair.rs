//! Asks for a patch of a confirmed bug, and has it proven.

use super::case::Case;
use super::current::Current;
use super::pool::Pool;
use super::rounds::{Rounds, TRIES};
use crate::error::Result;
use crate::gate::{Admitted, Doubt, FixCase, Sealed, Verdict, decided, headline};
use crate::journal::{Outcome, Refusal};
use crate::settings::FixPolicy;
use crate::workspace::text::unified_diff;
use crate::writer::{Offer, Patch};

pub enum Repair {
    Sealed(Box<Sealed>),
    /// The patch turns the test green, and people must decide on it.
    Withheld {
        why: String,
        suggestion: String,
        /// The target's text under the patch.
        patched: String,
    },
    Failed {
        why: String,
        suggestion: Option<String>,
    },
    /// Why the writer of the patch holds the code to be right.
    Disputed(String),
}

/// With a `doubt`, a patch is committed only if people approve it.
pub fn repair(
    now: Current,
    pool: &Pool,
    rounds: &mut Rounds,
    case: &Case,
    witnesses: &[Admitted],
    doubt: Option<&Doubt>,
) -> Result<Repair> {
    let failed = |why: &str, suggestion: Option<String>| {
        let doubt = doubt.filter(|_| suggestion.is_some());
        let why = doubt.map_or(headline(why), Doubt::to_string);
        Ok(Repair::Failed { why, suggestion })
    };
    if now.settings().fix == FixPolicy::Never {
        return failed("--fix is never", None);
    }
    if now.session.baseline.red {
        return failed("the baseline is red", None);
    }
    let mut refused: Vec<(Patch, Refusal)> = vec![];
    for attempt in 1..=TRIES {
        let offer = rounds.consult(now, pool, attempt, |writer, brief| {
            writer.patch(brief, &case.claim(), &refused)
        })?;
        let patch = match offer {
            Offer::Patch(patch) => patch,
            Offer::Dispute(why) => return Ok(Repair::Disputed(headline(&why))),
            Offer::Nothing(Some(why)) => return failed(&why, None),
            Offer::Nothing(None) => break,
        };
        if patch.suggestion_only || witnesses.is_empty() && !case.is_suspicion() {
            let diff = Some(diff(now, &patch)).filter(|diff| !diff.is_empty());
            return failed("the evidence does not single out one patch", diff);
        }
        match decided(prove_patch(now, pool, case, witnesses, &patch, doubt))? {
            Ok(repair) => return Ok(repair),
            Err(refusal) => {
                let behaviour = format!("a patch for: {}", case.admitted.candidate.behaviour);
                rounds.refuse(now, behaviour, &refusal)?;
                refused.push((patch, refusal));
            }
        }
    }
    let last = refused.last().map(|(_, refusal)| refusal.detail.as_str());
    failed(last.unwrap_or("the writer found no patch"), None)
}

fn prove_patch(
    now: Current,
    pool: &Pool,
    case: &Case,
    witnesses: &[Admitted],
    patch: &Patch,
    doubt: Option<&Doubt>,
) -> Verdict<Repair> {
    let (session, target, gate) = (now.session, now.target, now.gate());
    let fixes = session.journal.read(|summary| {
        let on_target = summary
            .iterations
            .iter()
            .filter(|it| it.target == target.path());
        on_target.filter(|it| it.outcome == Outcome::Fixed).count()
    });
    let staged = gate.stage_fix(target, &case.admitted, &session.base, fixes)?;
    let fix = FixCase {
        red: case.red(),
        staged: &gate.format(target, staged)?,
        witnesses,
        guards: &pool.guards(&case.red().function.body_lines),
    };
    let (asks, diff) = (session.settings().fix == FixPolicy::Ask, diff(now, patch));
    let withheld = |why: String, patched: &str| {
        Ok(Repair::Withheld {
            why,
            suggestion: diff.clone(),
            patched: patched.into(),
        })
    };
    let is_capped = now.iterations_left() == Some(0);
    let obstacle = (doubt
        .filter(|doubt| !(asks && doubt.may_be_overruled()))
        .map(Doubt::to_string))
    .or(is_capped.then(|| "the session had reached --max-iterations".into()));
    if let Some(why) = obstacle {
        let (patched, ..) = gate.check_patch(target, &session.specs, &fix, &patch.edits)?;
        return withheld(why, &patched.module.text);
    }
    let proven = gate.prove_fix(target, &session.specs, &fix, &patch.edits)?;
    let sealed = gate.seal(target, proven, true, None)?;
    if let Some(doubt) = doubt {
        session
            .journal
            .notice(format!("before you decide: {doubt}"))?;
    }
    if asks && !(session.approve)(&diff) {
        let patched = sealed.proven().staged().text_of(target.path());
        return withheld(
            "the patch was not approved".into(),
            patched.unwrap_or_default(),
        );
    }
    Ok(Repair::Sealed(Box::new(sealed)))
}

fn diff(now: Current, patch: &Patch) -> String {
    let (old, edits) = (&now.target.module.text, patch.edits.iter());
    edits
        .map(|edit| unified_diff(&edit.path, old, &edit.text))
        .collect()
}
