//! Asks for a patch of a confirmed bug, and has it proven.

use super::investigate::Case;
use super::rounds::TRIES;
use super::work::Work;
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
        patch: String,
    },
    Failed {
        why: String,
        suggestion: Option<String>,
    },
    /// Why the writer of the patch holds the code to be right.
    Disputed(String),
}

impl Work<'_> {
    /// With a `doubt`, a patch is committed only if people approve it.
    pub fn repair(
        &mut self,
        case: &Case,
        witnesses: &[Admitted],
        doubt: Option<&Doubt>,
    ) -> Result<Repair> {
        let failed = |why: &str, suggestion| {
            let why = doubt.map_or(headline(why), Doubt::to_string);
            Ok(Repair::Failed { why, suggestion })
        };
        if self.session.settings().fix == FixPolicy::Never {
            return failed("--fix is never", None);
        }
        if self.session.baseline.red {
            return failed("the baseline is red", None);
        }
        let mut refused: Vec<(Patch, Refusal)> = vec![];
        for attempt in 1..=TRIES {
            let offer = self.with_writer(attempt, |writer, brief| {
                writer.patch(brief, &case.claim(), &refused)
            })?;
            let patch = match offer {
                Offer::Patch(patch) => patch,
                Offer::Dispute(why) => return Ok(Repair::Disputed(headline(&why))),
                Offer::Nothing(Some(why)) => return failed(&why, None),
                Offer::Nothing(None) => break,
            };
            if patch.suggestion_only || witnesses.is_empty() {
                let diff = Some(self.diff(&patch)).filter(|diff| !diff.is_empty());
                return failed("the evidence does not single out one patch", diff);
            }
            match decided(self.prove_patch(case, witnesses, &patch, doubt))? {
                Ok(repair) => return Ok(repair),
                Err(refusal) => {
                    let behaviour = format!("a patch for: {}", case.admitted.candidate.behaviour);
                    self.record_rejection(None, behaviour, &refusal)?;
                    refused.push((patch, refusal));
                }
            }
        }
        let last = refused.last().map(|(_, refusal)| refusal.detail.as_str());
        failed(last.unwrap_or("the writer found no patch"), None)
    }

    fn prove_patch(
        &self,
        case: &Case,
        witnesses: &[Admitted],
        patch: &Patch,
        doubt: Option<&Doubt>,
    ) -> Verdict<Repair> {
        let (session, target, gate) = (&*self.session, &self.target, self.session.gate());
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
            guards: &self.pool.guards(&case.function.body_lines),
        };
        let (asks, diff) = (session.settings().fix == FixPolicy::Ask, self.diff(patch));
        if let Some(doubt) = doubt.filter(|doubt| !asks || **doubt == Doubt::NothingCited) {
            gate.check_patch(target, &session.specs, &fix, &patch.edits)?;
            let why = doubt.to_string();
            return Ok(Repair::Withheld { why, patch: diff });
        }
        let proven = gate.prove_fix(target, &session.specs, &fix, &patch.edits)?;
        let sealed = gate.seal(target, proven, true, None)?;
        if let Some(doubt) = doubt {
            session
                .journal
                .notice(format!("before you decide: {doubt}"))?;
        }
        if asks && !(session.approve)(&diff) {
            let why = "the patch was not approved".into();
            return Ok(Repair::Withheld { why, patch: diff });
        }
        Ok(Repair::Sealed(Box::new(sealed)))
    }

    fn diff(&self, patch: &Patch) -> String {
        let (old, edits) = (&self.target.module.text, patch.edits.iter());
        edits
            .map(|edit| unified_diff(&edit.path, old, &edit.text))
            .collect()
    }
}
