//! The one rule for "did this change break the suite?".

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::headline;
use crate::journal::{Refusal, RefusalKind, RepoPath, TestId};
use crate::project::SuiteRecord;
use crate::runner::{Problem, Run, Status};

/// The tree in which to run the suite again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    Before,
    After,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Suite,
    /// A test file; `None` where the runner does not say which.
    File(Option<RepoPath>),
    Test(TestId),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fate {
    Fails(String),
    /// Or expected to fail.
    Skipped,
    NotCollected,
}

#[derive(Debug, Default)]
pub struct Regressions {
    /// What goes wrong twice with the change, and not without it.
    pub broken: BTreeMap<Part, Fate>,
    /// Tests that went wrong, but not by that rule.
    pub flaky: BTreeSet<TestId>,
}

/// Compares the run `after` a change with how the suite stood `before` it. Only where something went
/// wrong does it `rerun` the suite: without the change, and then with it.
pub fn regressions<E>(
    before: &SuiteRecord,
    after: &Run,
    mut rerun: impl FnMut(State) -> Result<Run, E>,
) -> Result<Regressions, E> {
    let suspects = setbacks(before, after);
    let mut broken = suspects.clone();
    for state in [State::Before, State::After] {
        if !broken.is_empty() {
            let again = setbacks(before, &rerun(state)?);
            broken.retain(|part, _| again.contains_key(part) == (state == State::After));
        }
    }
    let cleared = suspects.keys().filter(|it| !broken.contains_key(it));
    let flaky = cleared.filter_map(Part::test).cloned().collect();
    Ok(Regressions { broken, flaky })
}

/// What is worse in one run than it was `before`.
fn setbacks(before: &SuiteRecord, run: &Run) -> BTreeMap<Part, Fate> {
    let passing = SuiteRecord::of(run).passing;
    let lost = before.passing.difference(&passing);
    let mut found: BTreeMap<_, _> = lost
        .map(|id| (Part::Test(id.clone()), Fate::NotCollected))
        .collect();
    // Backwards, so that a table's first failure is the one that stays.
    for result in run.results.iter().rev() {
        let part = Part::Test(result.id.clone());
        match result.status {
            Status::Passed => {}
            Status::Skipped => {
                if let Some(fate @ Fate::NotCollected) = found.get_mut(&part) {
                    *fate = Fate::Skipped;
                }
            }
            _ if before.unreliable.contains(&result.id) => {}
            _ => _ = found.insert(part, Fate::Fails(headline(&result.message))),
        }
    }
    for problem in &run.problems {
        let (part, why) = match problem {
            Problem::Build { file, .. } if before.unloadable.contains(file) => continue,
            Problem::Build { file, message } => (Part::File(file.clone()), headline(message)),
            Problem::NoResults { message } => (Part::Suite, headline(message)),
            Problem::TimedOut => (Part::Suite, "it did not end in time".to_owned()),
        };
        found.insert(part, Fate::Fails(why));
    }
    found
}

impl Regressions {
    /// The gravest of them, in words.
    pub fn first(&self) -> Option<String> {
        let (part, fate) = self.broken.first_key_value()?;
        Some(format!("{part} {fate}"))
    }

    /// The flaky tests, unless something is broken.
    pub fn check(self) -> Result<BTreeSet<TestId>, Refusal> {
        match self.first() {
            Some(first) => Err(Refusal::new(
                RefusalKind::BreaksSuite,
                format!("with this change, {first}"),
            )),
            None => Ok(self.flaky),
        }
    }
}

impl Part {
    pub fn test(&self) -> Option<&TestId> {
        match self {
            Self::Test(id) => Some(id),
            _ => None,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Suite => f.write_str("the suite"),
            Self::File(None) => f.write_str("a test file"),
            Self::File(Some(path)) => path.fmt(f),
            Self::Test(id) => id.fmt(f),
        }
    }
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fails(message) => write!(f, "fails: {message}"),
            Self::Skipped => f.write_str("is skipped, or expected to fail"),
            Self::NotCollected => f.write_str("is no longer collected"),
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::gate::tests::run;

    /// `runs` are the one before, the one after, and the reruns, all of which must be asked for.
    fn found(runs: &[&str]) -> String {
        let mut reruns = runs[2..].iter().zip([State::Before, State::After]);
        let found = regressions(&SuiteRecord::of(&run(runs[0])), &run(runs[1]), |state| {
            let (results, expected) = reruns.next().unwrap();
            assert_eq!(state, expected);
            Ok::<_, ()>(run(results))
        });
        assert_eq!(reruns.next(), None);
        let Regressions { broken, flaky } = found.unwrap();
        let broken = broken.iter().map(|(part, fate)| format!("{part} {fate}"));
        broken
            .chain(flaky.iter().map(|id| format!("{id} is flaky")))
            .join("; ")
    }

    #[test]
    fn what_goes_wrong_twice_with_a_change_and_not_without_it_is_broken() {
        for (before, after, expected) in [
            ("a::x", "!a::x", "a::x fails: !a::x said so"),
            ("a::x", "-a::x", "a::x is skipped, or expected to fail"),
            ("a::x a::y", "a::y", "a::x is no longer collected"),
            ("a::x", "a::x !a::new", "a::new fails: !a::new said so"),
            ("a::x", "-a::x !a::x a::x", "a::x fails: !a::x said so"),
            ("a::x", "a::x ?b", "b fails: no module"),
            (
                "a::x",
                "hangs",
                "the suite fails: it did not end in time; a::x is no longer collected",
            ),
        ] {
            assert_eq!(found(&[before, after, before, after]), expected);
        }
    }

    #[test]
    fn what_was_wrong_before_costs_no_rerun() {
        assert_eq!(found(&["a::x !a::y -a::z ?b", "a::x !a::y a::new ?b"]), "");
    }

    #[test]
    fn a_test_that_fails_without_the_change_or_passes_with_it_is_flaky() {
        assert_eq!(found(&["a::x", "!a::x", "!a::x"]), "a::x is flaky");
        assert_eq!(found(&["a::x", "!a::x", "a::x", "a::x"]), "a::x is flaky");
    }
}
