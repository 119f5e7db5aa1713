//! Sorts a test that does not pass into a wrong test, a question, or a bug to fix or report.

use super::rounds::TRIES;
use super::work::Work;
use crate::error::Result;
use crate::gate::{Admitted, Failure, FixCase, Sealed, Testimony, Verdict, decided, headline};
use crate::journal::{
    Citation, Deferral, Event, Finding, FindingKind, Iteration, Oracle, Outcome, Red, Refusal,
    RefusalKind,
};
use crate::settings::FixPolicy;
use crate::source::Function;
use crate::workspace::text::unified_diff;
use crate::writer::{Claim, Offer, Patch, Witness};

/// More than this about one function is noise.
const FINDINGS_PER_FUNCTION: usize = 3;

/// A red test that rests on a citation.
struct Case {
    id: usize,
    admitted: Admitted,
    failure: Failure,
    function: Function,
    citation: Citation,
}

impl Case {
    fn claim(&self) -> Claim<'_> {
        Claim {
            candidate: &self.admitted.candidate,
            function: &self.function,
            citation: &self.citation,
            failure: self.failure.message(),
        }
    }
}

enum Repair {
    Proven(Box<Sealed>),
    /// Why not, and the writer's suggestion if it made one.
    Failed(String, Option<String>),
    /// Why the writer of the patch holds the code to be right.
    Disputed(String),
}

impl Work<'_> {
    pub fn investigate(&mut self, id: usize) -> Result<()> {
        let Some((mut admitted, failure)) = self.suspects.remove(&id) else {
            return Ok(());
        };
        let function = admitted
            .function
            .as_ref()
            .and_then(|name| self.target.module.function(name))
            .cloned();
        let missing = failure.missing_package(&self.target);
        if let (Some(function), Some(package)) = (&function, missing) {
            self.defer(Deferral {
                path: self.target.path().into(),
                function: function.qualified.clone(),
                reason: format!("it imports {package}, which is not installed"),
            })?;
            return self.record_rejection(
                Some(id),
                admitted.candidate.behaviour,
                &failure.refusal(),
            );
        }
        let citation = admitted.claimed_citation(&self.target, &self.session.specs);
        let Some(function) = function.filter(|_| admitted.oracle != Oracle::Observed) else {
            return self.reject(id, &admitted.candidate, failure.refusal());
        };
        let is_red = match &citation {
            Some(citation) => failure.counts_against(&self.target, &admitted, citation),
            None => matches!(failure, Failure::Assertion(_)),
        };
        if !is_red {
            return self.reject(id, &admitted.candidate, failure.refusal());
        }
        if self.is_reported(&function, citation.as_ref()) {
            let refusal = Refusal::new(
                RefusalKind::OpenFinding,
                format!("{} has an open finding already", function.qualified),
            );
            return self.reject(id, &admitted.candidate, refusal);
        }
        if failure == Failure::Hung {
            let gate = self.session.gate();
            let staged = decided(gate.stage(&self.target, &admitted))?;
            if !staged.map_or(Ok(false), |staged| {
                gate.hangs_for_certain(&self.target, &staged)
            })? {
                return self.reject(id, &admitted.candidate, failure.refusal());
            }
        }
        let Some(citation) = citation else {
            return self.ask(
                id,
                &admitted,
                &failure,
                "no spec says whether the test or the code is right",
            );
        };
        (admitted.oracle, admitted.citation) = (Oracle::Spec, Some(citation.clone()));
        self.confirm(Case {
            id,
            admitted,
            failure,
            function,
            citation,
        })
    }

    fn is_reported(&self, function: &Function, citation: Option<&Citation>) -> bool {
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

    fn confirm(&mut self, case: Case) -> Result<()> {
        let Case {
            id,
            admitted,
            failure,
            citation,
            ..
        } = &case;
        let transcribed = admitted.candidate.transcribed;
        let witness = self.with_writer(1, |writer, brief| writer.witness(brief, &case.claim()))?;
        let (session, gate) = (&*self.session, self.session.gate());
        let testimony = match witness {
            Witness::Test(code) => gate.hear(
                &self.target,
                &session.specs,
                (admitted, failure, citation),
                &code,
            )?,
            Witness::Unspecified if !transcribed => {
                return self.ask(*id, admitted, failure, "the spec does not settle it");
            }
            Witness::Unspecified | Witness::None => Testimony::Unusable,
        };
        let (certain, witnesses) = match testimony {
            Testimony::Red { certain, tests } => (certain || transcribed, tests),
            // People wrote this very example, so it is a finding with or without a witness.
            Testimony::Unusable if transcribed => (true, vec![]),
            Testimony::Unusable => {
                return self.ask(*id, admitted, failure, "no second witness could confirm it");
            }
            Testimony::Contradicts if transcribed => {
                return self.ask(
                    *id,
                    admitted,
                    failure,
                    "the rest of the spec agrees with the code, so the example may be wrong",
                );
            }
            Testimony::Contradicts => {
                let refusal = Refusal::new(
                    RefusalKind::WitnessDisagrees,
                    "a second reading of the spec agrees with the code",
                );
                return self.reject(*id, &admitted.candidate, refusal);
            }
        };
        if let Some(commit) = gate.newer_commit(
            &self.target,
            &session.specs,
            &session.base,
            &case.function.qualified,
            citation,
        )? {
            let why = format!(
                "the code changed in {commit:.7}, after those words were written, so the docs may be stale"
            );
            return self.ask(*id, admitted, failure, &why);
        }
        match self.repair(&case, &witnesses)? {
            Repair::Proven(sealed) => match sealed.proven().red() {
                Red::Fix { patch, .. }
                    if self.session.settings().fix == FixPolicy::Ask
                        && !(self.session.approve)(patch) =>
                {
                    self.report_bug(
                        &case,
                        true,
                        "the patch was not approved",
                        Some(patch.clone()),
                    )
                }
                _ => {
                    self.commit(*id, admitted, &sealed, None)?;
                    self.forget_trials()
                }
            },
            Repair::Disputed(why) => self.ask(
                *id,
                admitted,
                failure,
                &format!("the spec may be at fault: {why}"),
            ),
            Repair::Failed(why, suggestion) if certain => {
                self.report_bug(&case, !witnesses.is_empty(), &why, suggestion)
            }
            Repair::Failed(..) => self.ask(
                *id,
                admitted,
                failure,
                "two readings of the spec differ from the code and from each other",
            ),
        }
    }

    fn repair(&mut self, case: &Case, witnesses: &[Admitted]) -> Result<Repair> {
        if self.session.settings().fix == FixPolicy::Never {
            return Ok(Repair::Failed("--fix is never".into(), None));
        }
        if self.session.baseline.red {
            return Ok(Repair::Failed("the baseline is red".into(), None));
        }
        let mut refused: Vec<(Patch, Refusal)> = vec![];
        for attempt in 1..=TRIES {
            let offer = self.with_writer(attempt, |writer, brief| {
                writer.patch(brief, &case.claim(), &refused)
            })?;
            let patch = match offer {
                Offer::Patch(patch) => patch,
                Offer::Dispute(why) => return Ok(Repair::Disputed(headline(&why))),
                Offer::Nothing(Some(why)) => return Ok(Repair::Failed(headline(&why), None)),
                Offer::Nothing(None) => break,
            };
            if patch.suggestion_only || witnesses.is_empty() {
                let diffs = patch
                    .edits
                    .iter()
                    .map(|edit| unified_diff(&edit.path, &self.target.module.text, &edit.text));
                let suggestion = Some(diffs.collect::<String>()).filter(|diff| !diff.is_empty());
                return Ok(Repair::Failed(
                    "the evidence does not single out one patch".into(),
                    suggestion,
                ));
            }
            match decided(self.prove_patch(case, witnesses, &patch))? {
                Ok(sealed) => return Ok(Repair::Proven(Box::new(sealed))),
                Err(refusal) => {
                    self.record_rejection(
                        None,
                        format!("a patch for: {}", case.admitted.candidate.behaviour),
                        &refusal,
                    )?;
                    refused.push((patch, refusal));
                }
            }
        }
        let why = refused
            .last()
            .map_or("the writer found no patch".into(), |(_, refusal)| {
                headline(&refusal.detail)
            });
        Ok(Repair::Failed(why, None))
    }

    fn prove_patch(&self, case: &Case, witnesses: &[Admitted], patch: &Patch) -> Verdict<Sealed> {
        let (session, target, gate) = (&*self.session, &self.target, self.session.gate());
        let fixes = session.journal.read(|summary| {
            summary
                .iterations
                .iter()
                .filter(|it| it.outcome == Outcome::Fixed && it.target == target.path())
                .count()
        });
        let staged = gate.format(
            target,
            gate.stage_fix(target, &case.admitted, &session.base, fixes)?,
        )?;
        let fix = FixCase {
            admitted: &case.admitted,
            staged: &staged,
            failure: &case.failure,
            citation: &case.citation,
            witnesses,
            guards: &self.pool.guards(&case.function.body_lines),
        };
        gate.seal(
            target,
            gate.prove_fix(target, &session.specs, &fix, &patch.edits)?,
            true,
            None,
        )
    }

    /// Records a question. It uses up no iteration, and its function is left alone from here on.
    fn ask(&mut self, id: usize, admitted: &Admitted, failure: &Failure, why: &str) -> Result<()> {
        let finding = self.finding_of(FindingKind::Question, admitted, failure, why);
        self.rounds.note_survivor();
        self.session.journal.record(Event::Finding(finding))?;
        self.session
            .journal
            .record(Event::Settled { candidate: id })
    }

    fn report_bug(
        &mut self,
        case: &Case,
        confirmed: bool,
        why_not_fixed: &str,
        suggestion: Option<String>,
    ) -> Result<()> {
        let Case {
            admitted, failure, ..
        } = case;
        let finding = self.finding_of(
            FindingKind::Bug,
            admitted,
            failure,
            &format!("not fixed, because {why_not_fixed}"),
        );
        self.rounds.note_gain();
        self.session.journal.record(Event::Finding(Finding {
            suggestion,
            ..finding
        }))?;
        let iteration = Iteration {
            candidate: Some(case.id),
            function: admitted.function.clone(),
            oracle: Some(admitted.oracle),
            confirmed_bug: confirmed,
            reason: Some(why_not_fixed.into()),
            ..Iteration::new(
                admitted.candidate.behaviour.clone(),
                self.target.path().into(),
                Outcome::Finding,
            )
        };
        self.session.journal.record(Event::Iteration(iteration))
    }

    fn finding_of(
        &self,
        kind: FindingKind,
        admitted: &Admitted,
        failure: &Failure,
        why: &str,
    ) -> Finding {
        let summary = format!(
            "\"{}\" fails ({}); {why}",
            admitted.candidate.behaviour,
            headline(failure.message())
        );
        Finding {
            citation: admitted.citation.clone(),
            test: Some(admitted.candidate.code.clone()),
            ..self.finding(
                kind,
                admitted.function.as_deref().unwrap_or_default(),
                summary,
            )
        }
    }

    pub fn finding(&self, kind: FindingKind, function: &str, summary: String) -> Finding {
        Finding {
            kind,
            path: self.target.path().into(),
            function: function.into(),
            line: self
                .target
                .module
                .function(function)
                .map_or(1, |function| *function.lines.start()),
            summary,
            citation: None,
            test: None,
            suggestion: None,
        }
    }
}
