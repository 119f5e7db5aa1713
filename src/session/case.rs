//! A test that is red for the right reason, and how it goes into the journal as a finding.

use super::current::Current;
use super::pool::Suggested;
use super::pool::Suspect;
use super::rounds::Rounds;
use crate::error::Result;
use crate::gate::{Admitted, Evidence, Failure, Hearing, RedTest, Testimony, decided, headline};
use crate::journal::{
    Account, Citation, Deferral, Event, Finding, FindingKind, Ground, Iteration, Outcome,
    Recurrence, Refusal, RefusalKind, Symptom,
};
use crate::source::Function;
use crate::writer::{Claim, Witness};

/// More than this about one function is noise, unless each names a cause of its own.
const FINDINGS_PER_FUNCTION: usize = 3;

pub struct Case<'a> {
    pub id: usize,
    pub admitted: Admitted,
    failure: Failure,
    function: &'a Function,
    witnessed: bool,
}

/// What triage has to say beside a finding.
pub struct Note {
    /// Why it is only a question, or why it was not fixed.
    pub why: String,
    pub suggestion: Option<String>,
    pub docs_likely_wrong: bool,
}

impl Note {
    pub fn new(why: impl Into<String>) -> Self {
        Self {
            why: why.into(),
            suggestion: None,
            docs_likely_wrong: false,
        }
    }
}

impl<'a> Case<'a> {
    /// Refuses a test whose failure says nothing about the code, or nothing new.
    pub fn open(now: Current<'a>, suspect: Suspect) -> Result<Result<Self, Refusal>> {
        let Suspect {
            id,
            admitted,
            failure,
        } = suspect;
        let (target, gate) = (now.target, now.gate());
        let admitted = admitted.into_claim(target, &now.session.specs);
        let Some(function) = admitted.function_in(target) else {
            return Ok(Err(failure.refusal()));
        };
        if let Some(package) = failure.missing_package(target) {
            let reason = format!("it imports {package}, which is not installed");
            now.defer(Deferral::new(target.path(), &function.qualified, reason))?;
            return Ok(Err(failure.refusal()));
        }
        if let Some(report) = &now.session.specs.report
            && let Err(refusal) = failure.check_reported(&report.text, &admitted)
        {
            return Ok(Err(refusal));
        }
        if !failure.counts_against(target, &admitted) || gate.passes_as_doctest(target, &admitted) {
            return Ok(Err(failure.refusal()));
        }
        if admitted.candidate.suspicion.is_none() && is_reported(now, function, &admitted.evidence)
        {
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
            witnessed: false,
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

    pub fn is_suspicion(&self) -> bool {
        self.admitted.candidate.suspicion.is_some()
    }

    pub fn is_confined(&self) -> bool {
        let ground = self
            .admitted
            .candidate
            .suspicion
            .as_ref()
            .map(|it| &it.ground);
        matches!(
            ground,
            Some(Ground::Crash {
                is_confined: true,
                ..
            })
        )
    }

    pub fn cause(&self) -> &str {
        let candidate = &self.admitted.candidate;
        let named = candidate.suspicion.as_ref().map(|it| &it.cause);
        named
            .filter(|it| !it.is_empty())
            .unwrap_or(&candidate.behaviour)
    }

    /// Whether the suite runs every line of the function.
    pub fn is_fully_tested(&self, now: Current) -> bool {
        let has = |hit| {
            now.target
                .coverage
                .lines_where(hit)
                .any(|it| self.function.body_lines.contains(&it))
        };
        has(true) && !has(false)
    }

    /// The cause of the finding that this only repeats: the one that its writer names too, or whose
    /// `suggested` patch turns it green.
    pub fn known_cause(&self, now: Current, suggested: &[Suggested]) -> Result<Option<String>> {
        if self.is_suspicion() && now.findings().iter().any(|it| it.has_cause(self.cause())) {
            return Ok(Some(self.cause().into()));
        }
        for Suggested { cause, patch, .. } in suggested {
            if now.gate().passes_with(now.target, &self.admitted, patch)? {
                return Ok(Some(cause.clone()));
            }
        }
        Ok(None)
    }

    pub fn join(&self, now: Current, cause: String) -> Result<()> {
        let candidate = &self.admitted.candidate;
        let mut findings = now.findings().into_iter();
        // A hunt that was cut short is made again by `resume`.
        if findings.any(|it| it.tests().any(|test| *test == candidate.code)) {
            return now.record(Event::Settled { candidate: self.id });
        }
        now.record(Event::Recurred {
            candidate: self.id,
            target: now.target.path().into(),
            cause,
            recurrence: Recurrence {
                function: self.function.qualified.clone(),
                behaviour: candidate.behaviour.clone(),
                test: candidate.code.clone(),
            },
        })
    }

    /// The words of the docs or of a passing test that the writer holds against a report.
    pub fn objection(&self, now: Current) -> Result<Option<Citation>> {
        let suspicion = self.admitted.candidate.suspicion.as_ref();
        match suspicion.map(|it| &it.ground) {
            Some(Ground::Report {
                against: Some(quote),
            }) => (now.gate()).says_otherwise(now.target, &now.session.specs, quote),
            _ => Ok(None),
        }
    }

    pub fn hear(&mut self, now: Current, witness: Witness) -> Result<Hearing> {
        if let (Witness::Unquoted(_), Evidence::Quote(_)) = (&witness, &self.admitted.evidence) {
            self.admitted.evidence = Evidence::Inferred;
        }
        let hearing = match witness {
            Witness::Test(code) | Witness::Unquoted(code) => {
                (now.gate()).hear(now.target, &now.session.specs, self.red(), &code)?
            }
            Witness::Unspecified => Testimony::Undecided.into(),
            Witness::None => Testimony::Missing.into(),
        };
        self.witnessed = hearing.testimony == Testimony::Agrees;
        Ok(hearing)
    }

    /// Records a question. It uses up no iteration, and its function is left alone from here on.
    pub fn ask(&self, now: Current, rounds: &mut Rounds, note: Note) -> Result<()> {
        rounds.note_survivor();
        now.record(Event::Finding(self.finding(
            now,
            FindingKind::Question,
            note,
        )))?;
        now.record(Event::Settled { candidate: self.id })
    }

    /// Records a bug. It uses up an iteration, if one is left.
    pub fn report(&self, now: Current, confirmed: bool, note: Note) -> Result<()> {
        let reason = Some(note.why.clone());
        now.record(Event::Finding(self.finding(now, FindingKind::Bug, note)))?;
        if now.iterations_left() == Some(0) {
            return now.record(Event::Settled { candidate: self.id });
        }
        now.record(Event::Iteration(Iteration {
            confirmed_bug: confirmed,
            reason,
            ..(self.admitted).iteration(self.id, now.target, Outcome::Finding)
        }))
    }

    fn finding(&self, now: Current, kind: FindingKind, note: Note) -> Finding {
        let (candidate, evidence) = (&self.admitted.candidate, &self.admitted.evidence);
        let failure = headline(self.failure.message());
        let why = match kind {
            FindingKind::Bug => format!("not fixed, because {}", note.why),
            FindingKind::Question => note.why,
        };
        let summary = format!("\"{}\" fails ({failure}); {why}", candidate.behaviour);
        let (expected, got) = self.expected_and_got(failure);
        let account = Account {
            behaviour: candidate.behaviour.clone(),
            expected,
            got,
            symptom: match self.failure {
                Failure::Assertion(_) => Symptom::WrongResult,
                Failure::Hung => Symptom::Hang,
                _ => Symptom::Error,
            },
            ground: match evidence {
                Evidence::Law(footing) | Evidence::Crash(footing) => Some(footing.words.clone()),
                _ => None,
            },
            by_rule: evidence.is_firm() || matches!(evidence, Evidence::Example(_)),
            witnessed: self.witnessed,
            docs_likely_wrong: note.docs_likely_wrong,
            open_because: why,
            test_file: candidate
                .file
                .as_ref()
                .unwrap_or(&now.target.home.path)
                .clone(),
            cause: self.cause().into(),
            also: vec![],
        };
        Finding {
            basis: Some(evidence.basis()),
            citation: evidence.citation().cloned(),
            test: Some(candidate.code.clone()),
            suggestion: note.suggestion,
            account: Some(Box::new(account)),
            ..now.finding(kind, &self.function.qualified, summary)
        }
    }

    /// In the writer's words, where it has any.
    fn expected_and_got(&self, failure: String) -> (String, String) {
        let candidate = &self.admitted.candidate;
        let expected = match self.admitted.evidence.citation() {
            Some(citation) => format!("what {}:{} says", citation.path, citation.line),
            None => candidate.behaviour.clone(),
        };
        let got = match self.failure {
            Failure::Assertion(_) => format!("a failed check: {failure}"),
            _ => failure,
        };
        let said = |words: &String, otherwise| {
            if words.is_empty() {
                otherwise
            } else {
                words.clone()
            }
        };
        match &candidate.suspicion {
            Some(it) => (said(&it.expected, expected), said(&it.got, got)),
            None => (expected, got),
        }
    }
}

fn is_reported(now: Current, function: &Function, evidence: &Evidence) -> bool {
    let mut earlier = now.findings();
    earlier.retain(|finding| finding.functions().any(|it| *it == function.qualified));
    let citation = evidence.citation();
    let repeats = |finding: &Finding| citation.is_none() || finding.citation.as_ref() == citation;
    earlier.len() >= FINDINGS_PER_FUNCTION || earlier.iter().any(repeats)
}
