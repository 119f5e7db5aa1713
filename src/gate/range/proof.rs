//! Proves a new test, or the new rows of an old one: by the range's own change of source, or else by a mutant.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::pattern::pattern;
use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use super::contradicted::failure_of;
use super::faults::Faults;
use super::lineage::Case;
use super::reach::{Reach, inner_attempts, outer_attempts};
use super::suites::part_of;
use super::{Judged, Standing, Verifier};
use crate::error::Result;
use crate::gate::mutant::{Attempt, Catch};
use crate::gate::trial::Purpose;
use crate::gate::{Failure, Staged, Verdict, decided, headline, refuse};
use crate::guardrails::Version;
use crate::journal::{Journal, Refusal, RefusalKind, TestId};
use crate::project::SuiteRecord;
use crate::runner::Run;
use crate::source::Mutant;
use crate::testfile::{Genre, Skipped, Subject};

/// Nobody says what a person's test is about, so it gets this many times the mutants of a session's.
pub const PATIENCE: usize = 4;

/// What a stub says. Any test at all gets past that once there is code.
static UNWRITTEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)not.?(yet.)?implemented|unimplemented|unsupportedoperation|\btodo\b")
});

type Ruling = (Standing, String);

/// A test with the cases of it that are new.
struct NewTest<'a> {
    id: &'a TestId,
    cases: &'a [Case],
    /// `None` where a macro makes it, or its file did not change.
    text: Option<Version<'a>>,
    /// Only some of its rows are new, so its text is not the range's doing.
    is_old: bool,
}

/// What came of the search for a mutant.
struct Search {
    catches: Vec<Catch>,
    /// For the inputs of a fuzz test that catch nothing else, where a planted crash stopped them.
    crashes: BTreeMap<Case, String>,
    /// Why catching nothing shows the test to be worthless, if it does.
    damning: Option<String>,
}

fn undecided(kind: RefusalKind, reason: &str) -> Ruling {
    (Standing::Undecided(kind), headline(reason))
}

fn refused(Refusal { kind, detail, .. }: Refusal) -> Ruling {
    (Standing::Refused(kind), headline(&detail))
}

pub fn describe(path: &Utf8Path, mutant: &Mutant) -> String {
    let Mutant {
        line,
        before,
        after,
        ..
    } = mutant;
    format!("{path}:{line} `{before}` becomes `{after}`")
}

impl Verifier<'_> {
    /// Each of `tests` is the new cases of one test.
    pub fn judge_all(&self, tests: &[Vec<Case>], journal: &Journal) -> Result<Vec<Judged>> {
        let mut judged = Vec::new();
        for (index, cases) in tests.iter().enumerate() {
            let id = &cases[0].test;
            journal.notice(format!("proving {} of {}: {id}", index + 1, tests.len()))?;
            judged.extend(self.judge(id, cases)?);
        }
        Ok(judged)
    }

    fn judge(&self, id: &TestId, cases: &[Case]) -> Result<Vec<Judged>> {
        let new_text = self.lineage.new_text(id);
        let mut kept = self.lineage.review.old_tests.values().filter_map(|it| it.1);
        let test = NewTest {
            id,
            cases,
            text: new_text.or_else(|| kept.find(|it| it.id() == *id)),
            is_old: new_text.is_none(),
        };
        let rulings =
            decided(self.rule(&test))?.unwrap_or_else(|it| vec![refused(it); cases.len()]);
        let own_text = test.text.filter(|it| it.file.path == id.file);
        let judged = cases
            .iter()
            .zip(rulings)
            .map(|(case, (standing, reason))| Judged {
                case: case.clone(),
                line: own_text.map(|it| *it.test.lines.start()),
                standing,
                reason,
            });
        Ok(judged.collect())
    }

    /// A ruling for each case. A refusal concerns them all.
    fn rule(&self, test: &NewTest) -> Verdict<Vec<Ruling>> {
        let Some(unit) = self.gate.project.unit_of(&test.id.file) else {
            let reason = "it belongs to no package with a working runner";
            return Ok(vec![
                undecided(RefusalKind::NotRun, reason);
                test.cases.len()
            ]);
        };
        let run = self.gate.run_alone(unit, test.id, &[], Purpose::Measure)?;
        let obstacles = test.cases.iter().map(|it| self.obstacle(test, it, &run));
        let obstacles = obstacles.collect::<Verdict<Vec<_>>>()?;
        let passing = (test.cases.iter().zip(&obstacles)).filter(|(_, it)| it.is_none());
        let passing = passing.map(|(case, _)| case).collect_vec();
        let mut proofs = match passing.is_empty() {
            true => vec![].into_iter(),
            false => self.prove(unit, test, &passing, &run)?.into_iter(),
        };
        Ok((obstacles
            .into_iter()
            .filter_map(|it| it.or_else(|| proofs.next())))
        .collect())
    }

    /// The ruling on a case that does not pass both `alone` and in the project's own suite.
    fn obstacle(&self, test: &NewTest, case: &Case, alone: &Run) -> Verdict<Option<Ruling>> {
        let text = test.text.filter(|_| !test.is_old);
        if text.is_some_and(|it| it.file.is_shadowed(it.test)) {
            return refuse(
                RefusalKind::NotRun,
                "a later definition of the same name shadows it",
            );
        }
        let in_suite = failure_of(&part_of(&self.lineage.head, test.id), case.row.as_ref());
        let is_listed = self.lineage.is_listed(case);
        let is_excused = text.is_some_and(|it| it.file.skipped(it.test) == Skipped::Always);
        let not_run = |reason| undecided(RefusalKind::NotRun, reason);
        let ruling = match (&failure_of(alone, case.row.as_ref()), in_suite) {
            (Some(Failure::Skipped) | None, _) if is_excused => refused(Failure::Skipped.refusal()),
            (None, None) => return Ok(None),
            (Some(Failure::Skipped), _) | (_, Some(Failure::Skipped)) => {
                undecided(RefusalKind::Skipped, "it is skipped here")
            }
            (Some(_), None) => not_run("it passes in the suite, and not alone"),
            (None, _) if is_listed => {
                let reason = "it passes alone, and fails in the suite";
                refused(Refusal::new(RefusalKind::Flaky, reason))
            }
            (None, _) => not_run("the project's own test command does not run it"),
            // A test behind a feature or a build tag, or of another suite than the one measured.
            (Some(Failure::NotRun(why)), _) if !is_listed => {
                text.map_or(Ok(()), |it| it.file.inspect(it.test, &Subject::unknown()))?;
                undecided(RefusalKind::NotRun, why)
            }
            (Some(Failure::Build(why)), _) if self.never_loaded(test.id) => {
                undecided(RefusalKind::BuildError, why)
            }
            (Some(failure), _) => refused(failure.refusal()),
        };
        Ok(Some(ruling))
    }

    fn never_loaded(&self, id: &TestId) -> bool {
        let at_base = SuiteRecord::of(&self.lineage.base);
        at_base.unloadable.contains(&Some(id.file.clone()))
    }

    /// A ruling for each of `cases`, which pass in `run`.
    fn prove(
        &self,
        unit: usize,
        test: &NewTest,
        cases: &[&Case],
        run: &Run,
    ) -> Verdict<Vec<Ruling>> {
        let genre = test.text.map(|it| it.file.genre(it.test));
        let has_checks = test
            .text
            .is_none_or(|it| !it.file.assertions(it.test).all.is_empty());
        if genre == Some(Genre::Benchmark) && !has_checks {
            return Ok(vec![(Standing::Benchmark, String::new()); cases.len()]);
        }
        let reaches = self.reaches(test.text.map(|it| it.test), run)?;
        let mut faults = match test.text.filter(|_| !test.is_old) {
            Some(text) => self.faults(text, &reaches)?,
            None => Faults::default(),
        };
        if let Some(fault) = &faults.grave {
            return Err(fault.clone().into());
        }
        let is_open = |it: &&Case| !matches!(self.on_base.failure(it), Some(Failure::Assertion(_)));
        let open = cases.iter().copied().filter(is_open).collect_vec();
        let is_fuzz = genre == Some(Genre::Fuzz);
        let has_nothing_to_catch = is_fuzz && !has_checks;
        faults.weak.take_if(|_| has_nothing_to_catch);
        let mut search = self.search(
            test,
            if has_nothing_to_catch { &[] } else { &open },
            &reaches,
        )?;
        if is_fuzz && (!has_checks || search.damning.is_none()) {
            let rest = open
                .into_iter()
                .filter(|it| catch_of(&search.catches, it).is_none());
            search.crashes = self.planted_crashes(unit, rest.collect(), &reaches)?;
        }
        let rulings = cases
            .iter()
            .map(|it| self.ruling(it, &search, &faults))
            .collect_vec();
        if rulings.iter().any(|(standing, _)| !standing.fails(false)) {
            self.check_stable(unit, cases, run, &reaches)?;
        }
        Ok(rulings)
    }

    fn ruling(&self, case: &Case, search: &Search, faults: &Faults) -> Ruling {
        let on_base = self.on_base.failure(case);
        let caught = catch_of(&search.catches, case).map(|it| describe(&it.path, &it.mutant));
        let proof = match (on_base, caught, &faults.weak) {
            (Some(Failure::Assertion(message)), ..) => {
                let reason = format!(
                    "fails on the base and passes on the head: {}",
                    headline(&message)
                );
                (Standing::ProvenByFix, reason)
            }
            // A crash or a missing name shows only that the test runs, so it needed the mutant too.
            (Some(_), Some(caught), _) => (
                Standing::ProvenByFix,
                format!("cannot pass on the base, and fails when {caught}"),
            ),
            (None, Some(caught), _) => (Standing::ProvenByMutant, format!("fails when {caught}")),
            // A session's test needs a check of its own.
            (Some(Failure::Raised(message)), ..)
                if !self.strict && !UNWRITTEN.is_match(&message) =>
            {
                let reason = format!(
                    "crashes on the base and passes on the head: {}",
                    headline(&message)
                );
                (Standing::ProvenByCrash, reason)
            }
            _ if let Some(place) = search.crashes.get(case).filter(|_| !self.strict) => (
                Standing::ProvenByCrash,
                format!("this fuzz test fails when {place} is made to crash"),
            ),
            (Some(Failure::Raised(_) | Failure::Hung), None, weak) => {
                let kind = weak
                    .as_ref()
                    .map_or(RefusalKind::NoMutantCaught, |it| it.kind);
                return undecided(kind, "it shows only that a crash on the base is gone");
            }
            (_, None, Some(weak)) => return refused(weak.clone()),
            (_, None, None) => {
                return match &search.damning {
                    Some(why) => refused(Refusal::new(RefusalKind::NoMutantCaught, why)),
                    None => undecided(
                        RefusalKind::NoMutantCaught,
                        "no mutant was found that it catches",
                    ),
                };
            }
        };
        (faults.doubt.as_ref()).map_or(proof, |it| undecided(it.kind, &it.detail))
    }

    /// Tries mutants until each of `cases` has caught one.
    fn search(&self, test: &NewTest, cases: &[&Case], reaches: &[Reach]) -> Verdict<Search> {
        let rows = cases.iter().filter_map(|it| it.row.as_deref()).join(" ");
        let words = format!("{} {rows}", test.text.map_or("", |it| &it.test.text));
        let most = self.gate.project.settings.max_mutants;
        let inner = inner_attempts(reaches, &words);
        let outer = outer_attempts(reaches, &words).into_iter().take(most);
        let (first, later) =
            inner[..inner.len().min(most * PATIENCE)].split_at(inner.len().min(most / 2));
        let attempts = (first.iter().copied()).chain(outer.interleave(later.iter().copied()));
        let is_enough = |found: &[Catch]| cases.iter().all(|it| catch_of(found, it).is_some());
        let staged = Staged::committed(test.id.clone());
        let catches = self.gate.search(
            &staged,
            &words,
            attempts.filter(|_| !cases.is_empty()),
            is_enough,
        )?;
        let has_failed = !catches.is_empty() || cases.len() < test.cases.len();
        let damning = self.damning(test, &inner, reaches).filter(|_| !has_failed);
        Ok(Search {
            catches,
            crashes: BTreeMap::new(),
            damning,
        })
    }

    /// Why a sound test would have caught one of the mutants that it runs, if that is so.
    fn damning(&self, test: &NewTest, mutants: &[Attempt], reaches: &[Reach]) -> Option<String> {
        let Some(text) = test.text else {
            let is_idle = mutants.is_empty() && self.lineage.diff.touches(&test.id.file);
            return is_idle.then(|| "it runs no function of the project".to_owned());
        };
        let count = mutants.len();
        let is_fair = count <= self.gate.project.settings.max_mutants * PATIENCE
            && reaches.iter().any(|it| it.named().next().is_some())
            && !text.file.assertions(text.test).relates_results;
        let mut files = mutants.iter().map(|it| it.target.path()).unique();
        let breaks = format!("{count} deliberate breaks of {}", files.join(", "));
        is_fair.then(|| format!("its assertions fail for none of the {breaks} that it runs"))
    }

    /// A table may hold rows that never passed here, and then only `cases` are looked at.
    fn check_stable(
        &self,
        unit: usize,
        cases: &[&Case],
        run: &Run,
        reaches: &[Reach],
    ) -> Verdict<()> {
        let id = &cases[0].test;
        if let Some(Reach { source, .. }) = reaches.first().filter(|_| Failure::of(run).is_none()) {
            let staged = Staged::committed(id.clone());
            return self
                .gate
                .check_stable(&source.target, &staged, &[])
                .map(drop);
        }
        let text = self.gate.project.tree.read(&id.file)?.unwrap_or_default();
        let rerun = self.gate.check_variations(&[&text], |variation| {
            let again = self
                .gate
                .run_alone(unit, id, &[], Purpose::Rerun(variation))?;
            let failure = cases
                .iter()
                .find_map(|it| failure_of(&again, it.row.as_ref()));
            Ok(failure.map(|it| it.message().to_owned()))
        });
        rerun.map(drop)
    }
}

fn catch_of<'c>(catches: &'c [Catch], case: &Case) -> Option<&'c Catch> {
    catches
        .iter()
        .find(|it| case.row.is_none() || it.row == case.row)
}
