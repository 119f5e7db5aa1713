//! Weighs a second witness against a red test.

use std::sync::LazyLock;

use heck::ToSnakeCase;
use regex::Regex;

use super::documented::{errors_in, values_in};
use super::{Admitted, Evidence, Failure, Gate, RedTest, Staged, Testimony, decided, headline};
use crate::error::Result;
use crate::journal::Candidate;
use crate::pattern::pattern;
use crate::project::{Specs, Target};
use crate::testfile::TestFile;

/// A witness may name one test so: it takes inputs that the writer of the patch never sees.
const OTHER_INPUT: &str = "other_input";
const MAX_WITNESS_TESTS: usize = 6;

pub struct Hearing {
    pub testimony: Testimony,
    /// Where the witness is red: that test, and those on other inputs.
    pub tests: Vec<Admitted>,
}

impl From<Testimony> for Hearing {
    fn from(testimony: Testimony) -> Self {
        let tests = vec![];
        Self { testimony, tests }
    }
}

impl Failure {
    /// The test's check failed, or the result did not come.
    pub(super) fn is_red(&self) -> bool {
        matches!(self, Self::Assertion(_) | Self::Raised(_) | Self::Hung)
    }

    /// An error with no frame of the code under test looks like the test's own. But the language
    /// raises such errors for a broken protocol too, as when an object cannot be copied or hashed.
    fn was_foretold(&self, got: &str) -> bool {
        let Self::Errored(message) = self else {
            return false;
        };
        !errors_in(got).is_disjoint(&errors_in(&headline(message)))
    }

    /// Whether this can be the code's fault. For a suspicion, any red counts. With a citation, a name that the spec gives and that is
    /// missing counts too; without one, only a failed check does.
    pub fn counts_against(&self, target: &Target, admitted: &Admitted) -> bool {
        if let Some(suspicion) = &admitted.candidate.suspicion {
            return self.is_red() || self.was_foretold(&suspicion.got);
        }
        if admitted.candidate.seen_to_pass || admitted.evidence == Evidence::Observed {
            return false;
        }
        let Some(citation) = admitted.evidence.citation() else {
            return matches!(self, Self::Assertion(_));
        };
        let message = match self {
            Self::Assertion(_) | Self::Raised(_) | Self::Hung => return true,
            Self::Build(message) | Self::Errored(message) => message,
            Self::Skipped | Self::NotRun(_) => return false,
        };
        let doc = admitted
            .function_in(target)
            .and_then(|function| function.doc.as_ref())
            .map_or("", |doc| &doc.text);
        let spec = format!("{doc}\n{}", citation.text);
        let is_defined = |name: &str| {
            let docs = target
                .module
                .functions
                .iter()
                .filter_map(|function| function.doc.as_ref());
            let in_docs: usize = docs
                .chain(&target.module.doc)
                .map(|doc| doc.text.matches(name).count())
                .sum();
            target.module.text.matches(name).count() > in_docs
        };
        // At the very start, the name is the kind of the error and not its subject.
        let is_complained_of = |name: &str| message.contains(name) && !message.starts_with(name);
        let names = errors_in(&spec);
        names.iter().any(|name| {
            admitted.test.text.contains(name) && is_complained_of(name) && !is_defined(name)
        })
    }

    /// For a suspicion, whose witness words its check in its own way: one message holds all the
    /// values of the other, or both miss an error, whichever they name.
    fn bears_out(&self, other: &Self) -> bool {
        static NO_ERROR: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)did not (raise|throw)|not raised|missing expected (exception|rejection)|to throw|nothing was thrown|(expected|want) an? ?err",
            )
        });
        let (Self::Assertion(ours), Self::Assertion(theirs)) = (self, other) else {
            return false;
        };
        if NO_ERROR.is_match(ours) || NO_ERROR.is_match(theirs) {
            return NO_ERROR.is_match(ours) && NO_ERROR.is_match(theirs);
        }
        let (ours, theirs) = (headline(ours), headline(theirs));
        let (ours, theirs) = (values_in(&ours), values_in(&theirs));
        ours.is_subset(&theirs) || theirs.is_subset(&ours)
    }

    /// Whether two red tests complain of the same values.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Assertion(ours), Self::Assertion(theirs)) => {
                let (ours, theirs) = (headline(ours), headline(theirs));
                let named = |text| &errors_in(text) - &["AssertionError"].into();
                values_in(&ours) == values_in(&theirs) && named(&ours) == named(&theirs)
            }
            (Self::Raised(ours), Self::Raised(theirs))
            | (Self::Errored(ours), Self::Errored(theirs)) => {
                errors_in(&headline(ours)) == errors_in(&headline(theirs))
            }
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl Gate<'_> {
    /// Runs the tests in the witness's `code` on today's source.
    pub fn hear(
        &self,
        target: &Target,
        specs: &Specs,
        RedTest {
            admitted: red,
            failure,
            ..
        }: RedTest,
        code: &str,
    ) -> Result<Hearing> {
        let file = TestFile::parse(target.language.tests, &target.home.path, code);
        let (mut unseen, mut unsure, mut passed) = (vec![], None, false);
        let mut agreeing = None;
        // A witness that had to choose its own inputs contradicts the test only if all of them pass.
        let ours = TestFile::parse(
            target.language.tests,
            &target.home.path,
            &red.candidate.code,
        );
        let knew_inputs = ours
            .tests
            .first()
            .is_some_and(|test| ours.inputs(test).is_some());
        for test in file.tests.iter().take(MAX_WITNESS_TESTS) {
            let candidate = Candidate {
                code: file.isolate(test),
                quote: None,
                seen_to_pass: false,
                ..red.candidate.clone()
            };
            let Ok(mut witness) = Admitted::new(target, specs, &candidate) else {
                continue;
            };
            witness.evidence = red.evidence.clone();
            let is_other = test.name.join("_").to_snake_case().contains(OTHER_INPUT);
            if is_other && (knew_inputs || agreeing.is_some() || unsure.is_some()) {
                unseen.push(witness);
                continue;
            }
            if agreeing.is_some() {
                continue;
            }
            let Ok(Staged { id, edits, .. }) = decided(self.stage(target, &witness))? else {
                continue;
            };
            match self.failure_on(target, &id, &edits)? {
                None => passed = true,
                Some(its) if its.counts_against(target, &witness) => {
                    if its.agrees_with(failure)
                        || red.candidate.suspicion.is_some() && its.bears_out(failure)
                    {
                        agreeing = Some(witness);
                    } else {
                        unsure.get_or_insert(witness);
                    }
                }
                Some(_) => {}
            }
        }
        let (testimony, witness) = match (agreeing, unsure) {
            (Some(witness), _) => (Testimony::Agrees, witness),
            (_, Some(witness)) if !(passed && knew_inputs) => (Testimony::Differs, witness),
            _ if passed => return Ok(Testimony::Contradicts.into()),
            _ => return Ok(Testimony::Missing.into()),
        };
        let tests = [vec![witness], unseen].concat();
        Ok(Hearing { testimony, tests })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_witness_may_word_its_check_of_a_suspicion_in_its_own_way() {
        let bears_out = |ours: &str, theirs: &str| {
            Failure::Assertion(ours.into()).bears_out(&Failure::Assertion(theirs.into()))
        };
        assert!(bears_out(
            "On bytes(11460), expected 11, but got 12",
            "Expected 11, got 12"
        ));
        assert!(bears_out(
            "DID NOT RAISE ValueError",
            "DID NOT RAISE KeyError"
        ));
        assert!(!bears_out("Expected 10, got 12", "Expected 11, got 12"));
        assert!(!bears_out("DID NOT RAISE ValueError", "assert 12 == 11"));
    }

    #[test]
    fn red_tests_agree_when_they_complain_of_the_same_values() {
        let failed = |message: &str| Failure::Assertion(message.into());
        assert!(
            failed("assert 4 == 5\n + where 4 = f(1)")
                .agrees_with(&failed("AssertionError: 4 != 5"))
        );
        assert!(!failed("assert 4 == 5").agrees_with(&failed("assert 4 == 6")));
        assert!(!failed("DID NOT RAISE ValueError").agrees_with(&failed("DID NOT RAISE KeyError")));
        assert!(!failed("assert 4 == 5").agrees_with(&Failure::Hung));
        let raised = |message: &str| Failure::Raised(message.into());
        assert!(raised("KeyError: 1").agrees_with(&raised("KeyError: 2")));
        assert!(!raised("KeyError: 1").agrees_with(&raised("TypeError: 1")));
    }

    #[test]
    fn an_error_in_the_test_counts_only_if_the_suspicion_named_it() {
        let errored = Failure::Errored("TypeError: cannot pickle 'generator' object".into());
        assert!(errored.was_foretold("a TypeError"));
        assert!(!errored.was_foretold("a KeyError") && !errored.was_foretold("[2]"));
        assert!(!Failure::Build("TypeError".into()).was_foretold("a TypeError"));
    }
}
