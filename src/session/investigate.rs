//! Sorts a test that does not pass into a wrong test, a question, or a bug to fix or report.

use super::repair::Repair;
use super::work::Work;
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
pub struct Case {
    pub id: usize,
    pub admitted: Admitted,
    pub failure: Failure,
    pub function: Function,
}

impl Case {
    pub fn claim(&self) -> Claim<'_> {
        Claim {
            candidate: &self.admitted.candidate,
            function: &self.function,
            citation: self.admitted.evidence.citation(),
            failure: self.failure.message(),
        }
    }

    pub fn red(&self) -> RedTest<'_> {
        RedTest {
            admitted: &self.admitted,
            failure: &self.failure,
            function: &self.function,
        }
    }
}

impl Work<'_> {
    pub fn investigate(&mut self, id: usize) -> Result<()> {
        let Some((admitted, failure)) = self.suspects.remove(&id) else {
            return Ok(());
        };
        let candidate = admitted.candidate.clone();
        let mut case = match self.open_case(id, admitted, failure)? {
            Ok(case) => case,
            Err(refusal) => return self.reject(id, &candidate, refusal),
        };
        let hearing = self.hear_witness(&mut case)?;
        match triage(case.admitted.evidence.basis(), hearing.testimony) {
            Triage::WrongTest => {
                let detail = "a second reading of the spec agrees with the code";
                self.reject(
                    id,
                    &candidate,
                    Refusal::new(RefusalKind::WitnessDisagrees, detail),
                )
            }
            Triage::Question(why) => self.ask(&case, why, None),
            verdict => self.fix_or_report(&case, verdict, &hearing.tests),
        }
    }

    /// Refuses a test whose failure says nothing about the code, or nothing new.
    fn open_case(
        &self,
        id: usize,
        admitted: Admitted,
        failure: Failure,
    ) -> Result<Result<Case, Refusal>> {
        let (target, gate) = (&self.target, self.session.gate());
        let admitted = admitted.into_claim(target, &self.session.specs);
        let Some(function) = admitted.function_in(target).cloned() else {
            return Ok(Err(failure.refusal()));
        };
        if let Some(package) = failure.missing_package(target) {
            let reason = format!("it imports {package}, which is not installed");
            self.defer(Deferral::new(target.path(), &function.qualified, reason))?;
            return Ok(Err(failure.refusal()));
        }
        if !failure.counts_against(target, &admitted) {
            return Ok(Err(failure.refusal()));
        }
        if self.is_reported(&function, &admitted.evidence) {
            let detail = format!("{} has an open finding already", function.qualified);
            return Ok(Err(Refusal::new(RefusalKind::OpenFinding, detail)));
        }
        if failure == Failure::Hung {
            let staged = decided(gate.stage(target, &admitted))?;
            if !staged.map_or(Ok(false), |staged| gate.hangs_for_certain(target, &staged))? {
                return Ok(Err(failure.refusal()));
            }
        }
        Ok(Ok(Case {
            id,
            admitted,
            failure,
            function,
        }))
    }

    fn is_reported(&self, function: &Function, evidence: &Evidence) -> bool {
        let citation = evidence.citation();
        self.session.journal.read(|summary| {
            let is_same = |finding: &&Finding| {
                finding.path == self.target.path() && finding.function == function.qualified
            };
            let earlier: Vec<&Finding> = summary.findings.iter().filter(is_same).collect();
            let repeats =
                |finding: &&Finding| citation.is_none() || finding.citation.as_ref() == citation;
            earlier.len() >= FINDINGS_PER_FUNCTION || earlier.iter().any(repeats)
        })
    }

    fn hear_witness(&mut self, case: &mut Case) -> Result<Hearing> {
        let witness = self.with_writer(1, |writer, brief| writer.witness(brief, &case.claim()))?;
        let code = match witness {
            Witness::Test(code) => code,
            Witness::Unquoted(code) => {
                if let Evidence::Quote(_) = case.admitted.evidence {
                    case.admitted.evidence = Evidence::Inferred;
                }
                code
            }
            Witness::Unspecified => return Ok(Testimony::Undecided.into()),
            Witness::None => return Ok(Testimony::Missing.into()),
        };
        (self.session.gate()).hear(&self.target, &self.session.specs, case.red(), &code)
    }

    fn fix_or_report(
        &mut self,
        case: &Case,
        verdict: Triage,
        witnesses: &[Admitted],
    ) -> Result<()> {
        let session = &self.session;
        let doubt =
            (session.gate()).doubt(&self.target, &session.specs, &session.base, case.red())?;
        let (why, suggestion) = match self.repair(case, witnesses, doubt.as_ref())? {
            Repair::Sealed(sealed) => {
                self.commit(case.id, &case.admitted, &sealed, None)?;
                return self.forget_trials();
            }
            Repair::Disputed(why) => {
                return self.ask(case, &format!("the spec may be at fault: {why}"), None);
            }
            Repair::Failed { .. } if verdict == Triage::BugIfPatched => {
                let why = "two readings of the spec differ from the code and from each other";
                return self.ask(case, why, None);
            }
            Repair::Failed { why, suggestion } => (why, suggestion),
            Repair::Withheld { why, patch } => (why, Some(patch)),
        };
        match doubt {
            Some(stale @ Doubt::Stale { .. }) => self.ask(case, &stale.to_string(), suggestion),
            _ => self.report_bug(case, !witnesses.is_empty(), &why, suggestion),
        }
    }

    /// Records a question. It uses up no iteration, and its function is left alone from here on.
    fn ask(&mut self, case: &Case, why: &str, suggestion: Option<String>) -> Result<()> {
        self.rounds.note_survivor();
        self.record_finding(FindingKind::Question, case, why, suggestion)?;
        (self.session.journal).record(Event::Settled { candidate: case.id })
    }

    fn report_bug(
        &mut self,
        case: &Case,
        confirmed: bool,
        why_not_fixed: &str,
        suggestion: Option<String>,
    ) -> Result<()> {
        self.rounds.note_gain();
        let why = format!("not fixed, because {why_not_fixed}");
        self.record_finding(FindingKind::Bug, case, &why, suggestion)?;
        self.session.journal.record(Event::Iteration(Iteration {
            confirmed_bug: confirmed,
            reason: Some(why_not_fixed.into()),
            ..case
                .admitted
                .iteration(case.id, &self.target, Outcome::Finding)
        }))
    }

    fn record_finding(
        &self,
        kind: FindingKind,
        case: &Case,
        why: &str,
        suggestion: Option<String>,
    ) -> Result<()> {
        let Admitted {
            candidate,
            evidence,
            ..
        } = &case.admitted;
        let failure = headline(case.failure.message());
        let summary = format!("\"{}\" fails ({failure}); {why}", candidate.behaviour);
        self.session.journal.record(Event::Finding(Finding {
            basis: Some(evidence.basis()),
            citation: evidence.citation().cloned(),
            test: Some(candidate.code.clone()),
            suggestion,
            ..self.finding(kind, &case.function.qualified, summary)
        }))
    }

    pub fn finding(&self, kind: FindingKind, function: &str, summary: String) -> Finding {
        let line = (self.target.module.function(function)).map_or(1, |it| *it.lines.start());
        Finding {
            kind,
            path: self.target.path().into(),
            function: function.into(),
            line,
            summary,
            basis: None,
            citation: None,
            test: None,
            suggestion: None,
        }
    }
}
