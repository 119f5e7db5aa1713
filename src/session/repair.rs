//! Asks for a patch of a confirmed bug, and has it proven.

use super::case::Case;
use super::current::Current;
use super::pool::Pool;
use super::rounds::{Rounds, TRIES};
use crate::error::Result;
use crate::gate::{Admitted, Doubt, FixCase, Sealed, Trial, Verdict, decided, headline};
use crate::guardrails::{Kind, kind_of};
use crate::journal::{Edit, Outcome, Refusal, RefusalKind};
use crate::settings::{FixPolicy, WriterKind};
use crate::writer::{Offer, Patch};

pub enum Repair {
    Sealed(Box<Sealed>),
    /// The patch turns the test green, and people must decide on it.
    Withheld {
        why: String,
        suggestion: String,
        patch: Vec<Edit>,
    },
    Failed {
        why: String,
        suggestion: Option<String>,
    },
    /// Why the writer of the patch, or the suite, holds the code to be right.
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
    let mut last_word = None;
    for attempt in 1..=TRIES {
        let offer = rounds.consult(now, pool, attempt, |writer, brief| {
            writer.patch(brief, &case.claim(), &refused)
        })?;
        let patch = match offer {
            Offer::Patch(patch) => patch,
            Offer::Dispute(why) => return Ok(Repair::Disputed(headline(&why))),
            Offer::Nothing(why) => {
                last_word = why;
                break;
            }
        };
        if patch.suggestion_only || witnesses.is_empty() && !case.is_suspicion() {
            let diff =
                Some(now.session.project.tree.diff(&patch.edits)?).filter(|diff| !diff.is_empty());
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
    let breaks_tests = |(_, refusal): &(Patch, Refusal)| refusal.kind == RefusalKind::BreaksSuite;
    if let Some(last) = last
        && case.admitted.evidence.is_report()
        && refused.iter().all(breaks_tests)
    {
        let why = format!("each patch breaks a passing test: {}", headline(last));
        return Ok(Repair::Disputed(why));
    }
    let no_patch = match now.settings().writer_kind() {
        WriterKind::Builtin => "it takes a model or an agent to write this patch",
        _ => "the writer found no patch",
    };
    failed(last_word.as_deref().or(last).unwrap_or(no_patch), None)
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
    let elsewhere = patch.edits.iter().map(|it| &it.path);
    let elsewhere = elsewhere
        .filter(|it| *it != target.path())
        .collect::<Vec<_>>();
    for path in elsewhere.iter().filter(|it| kind_of(it) == Kind::Source) {
        if let Some(why) = session.off_limits(path)? {
            let detail = format!("the patch changes {path}, which it may not: {why}");
            return Err(Refusal::new(RefusalKind::SourceChanged, detail).into());
        }
    }
    let changed_since = gate.doubt_about(&elsewhere, &session.specs, &session.base, case.red())?;
    let doubt = doubt.or(changed_since.as_ref());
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
        staged: &gate.finish(target, staged, &Trial::NotGreen(case.red().failure.clone()))?,
        witnesses,
        guards: &pool.guards(&case.red().function.body_lines),
    };
    let asks = session.settings().fix == FixPolicy::Ask;
    let diff = session.project.tree.diff(&patch.edits)?;
    let withheld = |why: String| {
        Ok(Repair::Withheld {
            why,
            suggestion: diff.clone(),
            patch: patch.edits.clone(),
        })
    };
    let is_capped = now.iterations_left() == Some(0);
    let obstacle = (doubt
        .filter(|doubt| !(asks && doubt.may_be_overruled()))
        .map(Doubt::to_string))
    .or(is_capped.then(|| "the session had reached --max-iterations".into()));
    if let Some(why) = obstacle {
        gate.check_patch(target, &session.specs, &fix, &patch.edits)?;
        return withheld(why);
    }
    let proven = gate.prove_fix(target, &session.specs, &fix, &patch.edits)?;
    let sealed = gate.seal(target, proven, true, None)?;
    if let Some(doubt) = doubt {
        session
            .journal
            .notice(format!("before you decide: {doubt}"))?;
    }
    if asks && !(session.approve)(&diff) {
        return withheld("the patch was not approved".into());
    }
    Ok(Repair::Sealed(Box::new(sealed)))
}
