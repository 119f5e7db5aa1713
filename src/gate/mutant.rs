//! The `mutant` proof: a passing test fails, by its own check, once a line that it covers is broken.

use std::collections::HashMap;
use std::sync::LazyLock;
use std::time::Duration;

use itertools::Itertools;
use regex::Regex;

use super::likely::by_shared_words;
use super::trial::Purpose;
use super::{Admitted, Gain, Gate, Green, KnownCaught, Proven, Staged, Verdict, headline, refuse};
use crate::coverage::FileCoverage;
use crate::journal::{Red, Refusal, RefusalKind, RepoPath};
use crate::pattern::pattern;
use crate::project::Target;
use crate::runner::{Run, Status};
use crate::source::{Function, Mutant, MutantKind};

/// A mutant that loops for ever costs this long at least. It proves nothing, so the next is tried.
const MIN_MUTANT_LIMIT: Duration = Duration::from_secs(2);
/// The test's own run may have found the source built already.
const MIN_BUILD_LIMIT: Duration = Duration::from_secs(5);

/// How many guards are taken away for a test that adds no coverage.
const GUARDS_TRIED: usize = 3;
const BREAKS_SHOWN: usize = 3;

static NOTHING: LazyLock<Regex> = LazyLock::new(|| pattern(r"\b(None|undefined|null)\b"));
/// A test with one of these words asks whether something is there.
static ASKS_FOR_NOTHING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"None\b|[uU]ndefined\b|[nN]ull\b|\bquery(All)?By|\bquerySelector"));

/// What is known of a green test when its proof begins.
pub struct Grounds<'a> {
    pub admitted: &'a Admitted,
    pub green: &'a Green,
    /// Mutants that the suite is known to miss and the test to catch.
    pub catches: &'a [Mutant],
    /// Given where a test with no other gain may earn its place by a mutant that the suite misses.
    pub known_caught: Option<&'a KnownCaught>,
}

/// A mutant to try against a test that passes.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub target: &'a Target,
    pub green: &'a Green,
    pub mutant: &'a Mutant,
}

/// A mutant that a test caught, and how the test failed.
pub struct Catch {
    pub path: RepoPath,
    pub mutant: Mutant,
    /// The row that failed, in a table.
    pub row: Option<String>,
    pub message: String,
}

impl Catch {
    fn into_red(self) -> Red {
        Red::Mutant {
            path: self.path,
            line: self.mutant.line,
            before: self.mutant.before,
            after: self.mutant.after,
            message: self.message,
        }
    }
}

impl Gate<'_> {
    /// Shows that a green test adds something, can fail, and passes every time.
    pub fn prove(&self, target: &Target, staged: Staged, grounds: &Grounds) -> Verdict<Proven> {
        let (catch, adds) = self.earn(target, &staged, grounds)?;
        let red = catch.into_red();
        let green_runs = 1 + self.check_stable(target, &staged, &[])?;
        Ok(Proven {
            staged,
            red,
            adds,
            green_runs,
        })
    }

    /// The first part of `prove` alone: the test adds something, and can fail.
    pub fn check_earns(&self, target: &Target, grounds: &Grounds) -> Verdict<()> {
        let staged = self.stage(target, grounds.admitted)?;
        self.earn(target, &staged, grounds).map(drop)
    }

    fn earn<'m>(
        &self,
        target: &'m Target,
        staged: &Staged,
        grounds: &Grounds<'m>,
    ) -> Verdict<(Catch, String)> {
        let Grounds {
            admitted, green, ..
        } = grounds;
        let missed_by_suite = "a mutant that the suite missed".to_owned();
        let catch_any = |mutants: Vec<&'m Mutant>| {
            self.first_catch(target, staged, &admitted.test.text, green, mutants)
        };
        if !grounds.catches.is_empty() {
            return Ok((
                catch_any(grounds.catches.iter().collect())?,
                missed_by_suite,
            ));
        }
        let likely = admitted.candidate.likely_catches.iter();
        let likely = likely
            .filter_map(|at| target.mutants.get(*at))
            .collect_vec();
        let unlikeliness = |mutant: &&Mutant| {
            let is_elsewhere = Some(&mutant.function) != admitted.function.as_ref();
            (!likely.contains(mutant), is_elsewhere)
        };
        let gain = Gain::between(&target.coverage, &green.covered);
        let gained: Vec<_> = gain
            .all_lines()
            .filter_map(|line| target.module.function_at(line))
            .collect();
        // A request that is turned away may gain in a hook, and never reach the function that it is about.
        let is_its_own =
            |function: &&Function| Some(&function.qualified) == admitted.function.as_ref();
        if !gained.iter().any(is_its_own)
            && let Some(catch) = self.unchecked_guard(target, staged, grounds)?
        {
            return Ok((catch, "a guard that nothing checked".to_owned()));
        }
        if gain.reaches_function(&target.module) {
            let in_gained = |mutant: &&Mutant| {
                gained
                    .iter()
                    .any(|function| function.qualified == mutant.function)
            };
            let mut mutants = in_order(reached(target, &green.covered).filter(in_gained), &gain);
            // A module's first test also gains in whatever runs on import, which it does not check.
            mutants.sort_by_cached_key(unlikeliness);
            return Ok((catch_any(mutants)?, gain.in_words()));
        }
        let mut mutants = in_order(reached(target, &green.covered), &gain);
        if mutants.is_empty() {
            return refuse(
                RefusalKind::NoGain,
                format!("it runs no logic in {}", target.path()),
            );
        }
        mutants.sort_by_cached_key(unlikeliness);
        if let Some(what) = self.unchecked_documentation(target, admitted)? {
            return Ok((
                catch_any(mutants)?,
                format!("a documented {what} that nothing checked"),
            ));
        }
        let Some(known_caught) = grounds.known_caught else {
            return refuse(RefusalKind::NoGain, "it adds no line or branch");
        };
        // In the writer's order, which begins with those that its other tests miss.
        if !likely.is_empty() {
            mutants = likely
                .into_iter()
                .filter(|it| mutants.contains(it))
                .collect();
        }
        mutants.retain(|mutant| !known_caught.contains(mutant));
        for mutant in mutants.into_iter().take(self.project.settings.max_mutants) {
            if let Some(catch) = self.catch(target, staged, &admitted.test.text, green, mutant)?
                && !self.suite_catches(target, mutant, known_caught)?
            {
                return Ok((catch, missed_by_suite));
            }
        }
        refuse(
            RefusalKind::NoGain,
            "it adds no line or branch, and catches no mutant that the suite misses",
        )
    }

    /// A guard that the test needs and the suite does not. Such a test may run no new line at all.
    fn unchecked_guard(
        &self,
        target: &Target,
        staged: &Staged,
        grounds: &Grounds,
    ) -> Verdict<Option<Catch>> {
        let (test, unknown) = (&grounds.admitted.test.text, KnownCaught::default());
        let known = grounds.known_caught.unwrap_or(&unknown);
        let outer = target.module.outer_mutants();
        let guards = outer.iter().filter(|it| it.kind == MutantKind::Guard);
        let guards = guards.filter(|it| !known.contains(it)).collect();
        let likeliest = by_shared_words(guards, test, |it| (&target.module, *it));
        for (_, guard) in likeliest.into_iter().take(GUARDS_TRIED) {
            if let Some(catch) = self.catch(target, staged, test, grounds.green, guard)?
                && !self.suite_catches(target, guard, known)?
            {
                return Ok(Some(catch));
            }
        }
        Ok(None)
    }

    /// Tries `mutants` in order, up to the limit, and then as many lines that this left out.
    /// `test` is the test's own text.
    pub fn first_catch(
        &self,
        target: &Target,
        staged: &Staged,
        test: &str,
        green: &Green,
        mut mutants: Vec<&Mutant>,
    ) -> Verdict<Catch> {
        let limit = self.project.settings.max_mutants;
        let mut rest = mutants.split_off(limit.min(mutants.len()));
        rest.retain(|it| mutants.iter().all(|tried| tried.line != it.line));
        rest.sort_by_key(|it| it.line);
        let rest = by_shared_words(rest, test, |it| (&target.module, *it));
        let rest = rest.into_iter().map(|(_, it)| it).unique_by(|it| it.line);
        let tried = mutants.into_iter().chain(rest.take(limit)).collect_vec();
        let attempts = tried.iter().map(|mutant| Attempt {
            target,
            green,
            mutant,
        });
        let found = self.search(staged, test, attempts, |found| !found.is_empty())?;
        if let Some(catch) = found.into_iter().next() {
            return Ok(catch);
        }
        let detail = match tried
            .iter()
            .map(|mutant| mutant.line)
            .sorted()
            .dedup()
            .join(", ")
        {
            lines if lines.is_empty() => {
                "the lines that it adds hold nothing that could be broken".to_owned()
            }
            lines => format!(
                "its assertions did not fail for any deliberate break of {}:{lines}; check exact results",
                target.path()
            ),
        };
        let missed = tried.iter().take(BREAKS_SHOWN);
        let mut missed =
            missed.map(|it| format!("It missed that `{}` became `{}`.", it.before, it.after));
        Err(Refusal::new(RefusalKind::NoMutantCaught, detail)
            .with_trace(missed.join("\n"))
            .into())
    }

    pub(super) fn catch(
        &self,
        target: &Target,
        staged: &Staged,
        test: &str,
        green: &Green,
        mutant: &Mutant,
    ) -> Verdict<Option<Catch>> {
        let attempt = Attempt {
            target,
            green,
            mutant,
        };
        let found = self.search(staged, test, [attempt], |_| false)?;
        Ok(found.into_iter().next())
    }

    /// What a test catches of `attempts`, which are made in order until that `is_enough`.
    pub(super) fn search<'a>(
        &self,
        staged: &Staged,
        test: &str,
        attempts: impl IntoIterator<Item = Attempt<'a>>,
        is_enough: impl Fn(&[Catch]) -> bool,
    ) -> Verdict<Vec<Catch>> {
        let mut found = vec![];
        for attempt in attempts {
            let run = self.run_broken(staged, attempt)?;
            let failed = run
                .results
                .iter()
                .filter(|it| it.status == Status::Failed && staged.owns(it.case.as_ref()));
            let catches = failed.filter(|_| run.problems.is_empty()).map(|it| Catch {
                path: attempt.target.path().into(),
                mutant: attempt.mutant.clone(),
                row: it.case.clone(),
                message: headline(&it.message),
            });
            // Any check at all notices a result that has gone missing.
            let asks = ASKS_FOR_NOTHING.is_match(test);
            found.extend(catches.filter(|it| asks || !is_about_nothing(&it.message)));
            if is_enough(&found) {
                break;
            }
        }
        Ok(found)
    }

    fn run_broken(&self, staged: &Staged, attempt: Attempt) -> Verdict<Run> {
        let Attempt { target, green, .. } = attempt;
        let runner = self.project.units[target.unit].runner();
        let least = match runner.interpreter(&self.project.tree) {
            Some(_) => MIN_MUTANT_LIMIT,
            None => MIN_BUILD_LIMIT,
        };
        let purpose = Purpose::Mutant((green.elapsed * 5).max(least));
        let edits = staged.with_source(target, target.module.mutated(attempt.mutant))?;
        let unit = self.project.unit_of(&staged.id.file).unwrap_or(target.unit);
        Ok(self.run_alone(unit, &staged.id, &edits, purpose)?)
    }
}

/// Whether a failure is about a missing value, and does not just show one inside a larger value.
fn is_about_nothing(message: &str) -> bool {
    // What a promise gave instead is beside the point where it was to be rejected.
    if message.contains("instead of reject") {
        return false;
    }
    NOTHING.find_iter(message).any(|found| {
        let before = &message[..found.start()];
        let opened = before.matches(['(', '[', '{']).count();
        let is_field = before.ends_with('=');
        opened <= before.matches([')', ']', '}']).count() && !is_field
    })
}

/// The target's mutants on lines that a test runs.
pub fn reached<'t>(target: &'t Target, covered: &FileCoverage) -> impl Iterator<Item = &'t Mutant> {
    (target.mutants.iter()).filter(|mutant| is_reached(mutant, covered))
}

pub fn is_reached(mutant: &Mutant, covered: &FileCoverage) -> bool {
    match covered.lines.get(&mutant.line) {
        Some(ran) => *ran,
        None => mutant.lines().any(|line| covered.covers(line)),
    }
}

/// Nearest to the gain first, and one for each line before a second for any. Every third is an
/// altered result: it says less to a reader than a swapped operator, but an exact check never misses it.
pub fn in_order<'m>(mutants: impl Iterator<Item = &'m Mutant>, gain: &Gain) -> Vec<&'m Mutant> {
    let distance = |mutant: &Mutant| {
        let to = |line: u32| {
            line.abs_diff(mutant.line)
                .min(line.abs_diff(mutant.statement_line))
        };
        gain.all_lines().map(to).min().unwrap_or(0).min(2)
    };
    let mut seen: HashMap<u32, usize> = HashMap::new();
    let keyed = mutants
        .sorted_by_key(|mutant| (mutant.line, mutant.kind))
        .map(|mutant| {
            let earlier = seen.entry(mutant.line).or_default();
            *earlier += usize::from(mutant.kind != MutantKind::Result);
            (
                (distance(mutant), *earlier, std::cmp::Reverse(mutant.line)),
                mutant,
            )
        });
    let ordered = keyed
        .sorted_by_key(|(key, _)| *key)
        .map(|(_, mutant)| mutant);
    let (results, others): (Vec<_>, Vec<_>) =
        ordered.partition(|mutant| mutant.kind == MutantKind::Result);
    let mut results = results.into_iter();
    let mut order = vec![];
    for pair in others.chunks(2) {
        order.extend(pair);
        order.extend(results.next());
    }
    order.extend(results);
    order
}

#[cfg(test)]
mod tests {
    use super::is_about_nothing;

    #[test]
    fn a_missing_result_is_told_from_a_result_with_an_empty_field() {
        for message in [
            "assert None == (1, 2)",
            "assert (1, 2) == None",
            "AssertionError: None != 5",
            "expected undefined to be 5",
            "expected: <5> but was: <null>",
        ] {
            assert!(is_about_nothing(message), "{message}");
        }
        for message in [
            "assert Version(major=1, build=None) < Version(major=1, build=None)",
            "assert <Job unit=None> == 5",
            "assert [1, None] == [2]",
            "expected { next: null } to deeply equal { next: 1 }",
            "assert 4 == 5",
            r#"promise resolved "undefined" instead of rejecting"#,
            "Received promise resolved instead of rejected; Resolved to value: undefined",
        ] {
            assert!(!is_about_nothing(message), "{message}");
        }
    }
}
