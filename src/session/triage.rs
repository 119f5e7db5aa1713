//! Takes a test that does not pass to its end: a wrong test, a question, or a bug to fix or report.

use super::commit::Ready;
use super::current::Current;
use super::pool::{Pool, Suspect};
use super::repair::{Repair, repair};
use super::rounds::Rounds;
use crate::error::Result;
use crate::gate::{
    Admitted, Doubt, Evidence, Failure, Hearing, RedTest, Testimony, Triage, decided, headline,
    triage,
};
use crate::journal::{
    Deferral, Event, Finding, FindingKind, Iteration, Outcome, Refusal, RefusalKind,
};
use crate::source::Function;
use crate::writer::{Claim, Witness};

/// More than this about one function is noise.
const FINDINGS_PER_FUNCTION: usize = 3;

/// A test that is red for the right reason.
pub struct Case<'a> {
    id: usize,
    pub admitted: Admitted,
    failure: Failure,
    function: &'a Function,
}

/// Returns the fix, if there is one to commit.
pub fn settle(
    now: Current,
    pool: &Pool,
    rounds: &mut Rounds,
    suspect: Suspect,
) -> Result<Option<Ready>> {
    let (id, candidate) = (suspect.id, suspect.admitted.candidate.clone());
    let mut case = match Case::open(now, suspect)? {
        Ok(case) => case,
        Err(refusal) => return rounds.reject(now, id, &candidate, refusal).map(|()| None),
    };
    let witness = rounds.consult(now, pool, 1, |writer, brief| {
        writer.witness(brief, &case.claim())
    })?;
    let hearing = case.hear(now, witness)?;
    let evidence = &case.admitted.evidence;
    match triage(evidence.basis(), evidence.is_firm(), hearing.testimony) {
        Triage::WrongTest => {
            let detail = "a second reading of the spec agrees with the code";
            let refusal = Refusal::new(RefusalKind::WitnessDisagrees, detail);
            rounds.reject(now, id, &candidate, refusal)?;
        }
        Triage::Question(why) => case.ask(now, rounds, why, None)?,
        verdict => return fix_or_report(now, pool, rounds, case, verdict, &hearing.tests),
    }
    Ok(None)
}

fn fix_or_report(
    now: Current,
    pool: &Pool,
    rounds: &mut Rounds,
    case: Case,
    verdict: Triage,
    witnesses: &[Admitted],
) -> Result<Option<Ready>> {
    let doubt = (now.gate()).doubt(
        now.target,
        &now.session.specs,
        &now.session.base,
        case.red(),
    )?;
    match repair(now, pool, rounds, &case, witnesses, doubt.as_ref())? {
        Repair::Sealed(sealed) => return Ok(Some(Ready::fix(case.id, case.admitted, *sealed))),
        Repair::Disputed(why) => {
            case.ask(
                now,
                rounds,
                &format!("the spec may be at fault: {why}"),
                None,
            )?;
        }
        Repair::Failed { .. } if verdict == Triage::BugIfPatched => {
            let why = "two readings of the spec differ from the code and from each other";
            case.ask(now, rounds, why, None)?;
        }
        Repair::Failed { why, suggestion } | Repair::Withheld { why, suggestion } => match doubt {
            Some(stale @ Doubt::Stale { .. }) => {
                case.ask(now, rounds, &stale.to_string(), suggestion)?
            }
            _ => {
                rounds.note_gain(true);
                case.report(now, !witnesses.is_empty(), why, suggestion)?;
            }
        },
    }
    Ok(None)
}

impl<'a> Case<'a> {
    /// Refuses a test whose failure says nothing about the code, or nothing new.
    fn open(now: Current<'a>, suspect: Suspect) -> Result<Result<Self, Refusal>> {
        let (
            target,
            gate,
            Suspect {
                id,
                admitted,
                failure,
            },
        ) = (now.target, now.gate(), suspect);
        let admitted = admitted.into_claim(target, &now.session.specs);
        let Some(function) = admitted.function_in(target) else {
            return Ok(Err(failure.refusal()));
        };
        if let Some(package) = failure.missing_package(target) {
            let reason = format!("it imports {package}, which is not installed");
            now.defer(Deferral::new(target.path(), &function.qualified, reason))?;
            return Ok(Err(failure.refusal()));
        }
        if !failure.counts_against(target, &admitted) || gate.passes_as_doctest(target, &admitted) {
            return Ok(Err(failure.refusal()));
        }
        if is_reported(now, function, &admitted) {
            let detail = format!("{} has an open finding already", function.qualified);
            return Ok(Err(Refusal::new(RefusalKind::OpenFinding, detail)));
        }
        if failure == Failure::Hung {
            let staged = decided(gate.stage(target, &admitted))?;
            if !staged.map_or(Ok(false), |staged| gate.hangs_for_certain(target, &staged))? {
                return Ok(Err(failure.refusal()));
            }
        }
        Ok(Ok(Self {
            id,
            admitted,
            failure,
            function,
        }))
    }

    pub fn claim(&self) -> Claim<'_> {
        Claim {
            candidate: &self.admitted.candidate,
            function: self.function,
            citation: self.admitted.evidence.citation(),
            failure: self.failure.message(),
        }
    }

    pub fn red(&self) -> RedTest<'_> {
        RedTest {
            admitted: &self.admitted,
            failure: &self.failure,
            function: self.function,
        }
    }

    fn hear(&mut self, now: Current, witness: Witness) -> Result<Hearing> {
        if let (Witness::Unquoted(_), Evidence::Quote(_)) = (&witness, &self.admitted.evidence) {
            self.admitted.evidence = Evidence::Inferred;
        }
        match witness {
            Witness::Test(code) | Witness::Unquoted(code) => {
                (now.gate()).hear(now.target, &now.session.specs, self.red(), &code)
            }
            Witness::Unspecified => Ok(Testimony::Undecided.into()),
            Witness::None => Ok(Testimony::Missing.into()),
        }
    }

    /// Records a question. It uses up no iteration, and its function is left alone from here on.
    fn ask(
        &self,
        now: Current,
        rounds: &mut Rounds,
        why: &str,
        suggestion: Option<String>,
    ) -> Result<()> {
        rounds.note_survivor();
        self.record(now, FindingKind::Question, why, suggestion)?;
        now.record(Event::Settled { candidate: self.id })
    }

    fn report(
        &self,
        now: Current,
        confirmed: bool,
        why: String,
        suggestion: Option<String>,
    ) -> Result<()> {
        self.record(
            now,
            FindingKind::Bug,
            &format!("not fixed, because {why}"),
            suggestion,
        )?;
        now.record(Event::Iteration(Iteration {
            confirmed_bug: confirmed,
            reason: Some(why),
            ..self
                .admitted
                .iteration(self.id, now.target, Outcome::Finding)
        }))
    }

    fn record(
        &self,
        now: Current,
        kind: FindingKind,
        why: &str,
        suggestion: Option<String>,
    ) -> Result<()> {
        let (candidate, evidence) = (&self.admitted.candidate, &self.admitted.evidence);
        let failure = headline(self.failure.message());
        let summary = format!("\"{}\" fails ({failure}); {why}", candidate.behaviour);
        now.record(Event::Finding(Finding {
            basis: Some(evidence.basis()),
            citation: evidence.citation().cloned(),
            test: Some(candidate.code.clone()),
            suggestion,
            suspicion: candidate.suspicion.clone(),
            ..now.finding(kind, &self.function.qualified, summary)
        }))
    }
}

fn is_reported(now: Current, function: &Function, admitted: &Admitted) -> bool {
    let mut earlier = now.findings();
    if let Some(ours) = &admitted.candidate.suspicion {
        let mut suspicions = earlier.iter().filter_map(|it| it.suspicion.as_ref());
        return suspicions.any(|theirs| theirs.cause == ours.cause);
    }
    earlier.retain(|finding| finding.function == function.qualified);
    let citation = admitted.evidence.citation();
    let repeats = |finding: &Finding| citation.is_none() || finding.citation.as_ref() == citation;
    earlier.len() >= FINDINGS_PER_FUNCTION || earlier.iter().any(repeats)
}
