//! The parts in which a suite can run, and the lines that each reaches.

use std::collections::{HashMap, HashSet};
use std::slice;
use std::time::Duration;

use camino::Utf8Path;
use itertools::Itertools;

use super::Planted;
use super::lane::Lane;
use crate::coverage::Coverage;
use crate::error::Result;
use crate::gate::mutant::is_reached;
use crate::gate::test_limit;
use crate::journal::{RepoPath, TestId};
use crate::project::{Baseline, SuiteRecord};
use crate::runner::{Problem, Run, RunRequest, Selection, TestResult, Trace};

/// What a mutant that loops for ever costs at least: of processor time, and by the clock.
const MIN_CASE_LIMIT: Duration = Duration::from_millis(500);
const MIN_FILE_LIMIT: Duration = Duration::from_secs(1);
/// What a plain run may take for each test file, beyond what a resident does.
const FILE_START: Duration = Duration::from_millis(300);

pub enum Piece {
    /// As the resident numbers it.
    Case {
        number: usize,
        row: Option<String>,
    },
    File(RepoPath),
    Suite,
}

pub struct Part {
    pub piece: Piece,
    /// Those that pass today.
    pub tests: Vec<TestId>,
    /// `None` if it was not traced.
    pub covered: Option<Coverage>,
    pub elapsed: Duration,
}

impl Part {
    fn untraced(piece: Piece, tests: Vec<TestId>) -> Self {
        Self {
            piece,
            tests,
            covered: None,
            elapsed: Duration::ZERO,
        }
    }

    pub fn file(&self) -> Option<&RepoPath> {
        match &self.piece {
            Piece::Case { .. } => self.tests.first().map(|test| &test.file),
            Piece::File(file) => Some(file),
            Piece::Suite => None,
        }
    }

    /// The lines that it runs of a mutant's function.
    pub fn way_through(&self, Planted { module, mutant }: Planted) -> impl Iterator<Item = u32> {
        let file = self
            .covered
            .as_ref()
            .and_then(|it| it.files.get(&module.path));
        let lines = (file.zip(module.function_at(mutant.line)))
            .map(|(file, function)| file.lines.range(function.body_lines.clone()));
        let ran = lines.into_iter().flatten().filter(|(_, ran)| **ran);
        ran.map(|(line, _)| *line)
    }

    pub fn gave(&self, result: &TestResult) -> bool {
        let Piece::Case { row, .. } = &self.piece else {
            return self.file().is_none_or(|file| *file == result.id.file);
        };
        // A subtest's name follows that of its row.
        let is_its = |row: &String| {
            let rest = (result.case.as_ref()).and_then(|case| case.strip_prefix(row));
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
        };
        self.tests.contains(&result.id) && row.as_ref().is_none_or(is_its)
    }
}

/// A part is known by its place in `parts`.
pub struct Map {
    pub record: SuiteRecord,
    /// The whole suite, then each file, then each case if there are any.
    pub parts: Vec<Part>,
    /// What runs before the first case, and only in a plain run again.
    pub loading: Coverage,
    /// Lines whose result cases share, as through a cache: which case runs them depends on the order.
    shared: Coverage,
    /// Whether the cases have also passed backwards.
    pub passes_in_any_order: bool,
    /// What the suite runs, where its parts were not traced.
    pub overall: Option<Coverage>,
    /// For a run that no resident serves, which may have to build.
    pub plain_limit: Duration,
    /// A case that runs alone may have to do the set-up that the slowest one did for all.
    slowest_case: Duration,
}

pub const SUITE: usize = 0;

impl Map {
    pub fn untraced(record: &SuiteRecord, test_limit: Duration) -> Self {
        let tests = || record.passing.iter().cloned();
        let by_file = tests().chunk_by(|test| test.file.clone());
        let files = (by_file.into_iter())
            .map(|(file, tests)| Part::untraced(Piece::File(file), tests.collect()));
        let suite = Part::untraced(Piece::Suite, tests().collect());
        Self {
            parts: [suite].into_iter().chain(files).collect(),
            loading: Coverage::default(),
            shared: Coverage::default(),
            passes_in_any_order: false,
            overall: None,
            plain_limit: test_limit.max(record.elapsed * 3),
            slowest_case: Duration::ZERO,
            record: record.clone(),
        }
    }

    /// Traces the suite as finely as pays for this many `mutants`. `None` asks for a `baseline`.
    pub fn draw(
        lane: &mut Lane,
        baseline: Option<&Baseline>,
        mutants: usize,
    ) -> Result<Option<Self>> {
        let known = baseline.map(|it| &it.suites[lane.unit]);
        if let Some(map) = Self::by_resident(lane, known)? {
            return Ok(Some(map));
        }
        lane.dismiss_resident();
        let Some((baseline, record)) = baseline.zip(known) else {
            return Ok(None);
        };
        let mut map = Self::untraced(record, test_limit(&lane.project.settings, record));
        let files = map.parts.len() - 1;
        // The user's own command measures only the whole suite.
        let can_trace = lane.project.units[lane.unit].language.is_some();
        if !(can_trace && (2..=mutants).contains(&files) && map.trace_files(lane)?) {
            map.parts.iter_mut().for_each(|part| part.covered = None);
            map.overall = Some(baseline.coverage.clone());
        }
        Ok(Some(map))
    }

    /// `None` unless the suite does as well in the resident as it is `known` to, or else passes.
    fn by_resident(lane: &mut Lane, known: Option<&SuiteRecord>) -> Result<Option<Self>> {
        let settings = &lane.project.settings;
        let limit = Duration::from_secs(settings.suite_timeout);
        let Some(trace) = lane.trace(known.map_or(limit, SuiteRecord::suite_limit))? else {
            return Ok(None);
        };
        let mut seen = SuiteRecord::of(&trace.run);
        seen.elapsed += FILE_START
            * seen
                .passing
                .iter()
                .dedup_by(|a, b| a.file == b.file)
                .count() as u32;
        let has_ended = (trace.run.problems.iter()).all(|it| matches!(it, Problem::Build { .. }));
        let is_faithful = match known {
            Some(known) => known.passing.is_subset(&seen.passing),
            None => seen.is_clean(),
        };
        if !has_ended || !is_faithful || seen.passing.is_empty() {
            return Ok(None);
        }
        let record = known.unwrap_or(&seen);
        let mut map = Self::untraced(record, test_limit(settings, record));
        let is_traced = match trace.cases.is_empty() {
            true => map.trace_files(lane)?,
            false => {
                if let Some(backwards) = lane.trace_backwards(record.suite_limit())? {
                    map.compare_orders(&trace, &backwards);
                }
                map.add_cases(trace)
            }
        };
        Ok(is_traced.then_some(map))
    }

    fn compare_orders(&mut self, forwards: &Trace, backwards: &Trace) {
        self.passes_in_any_order =
            (self.record.passing).is_subset(&SuiteRecord::of(&backwards.run).passing);
        let by_number: HashMap<_, _> = backwards
            .cases
            .iter()
            .map(|it| (it.number, &it.covered))
            .collect();
        for case in &forwards.cases {
            for (path, file) in &case.covered.files {
                let then = by_number
                    .get(&case.number)
                    .and_then(|it| it.files.get(path));
                for line in file
                    .lines_where(true)
                    .filter(|line| !then.is_some_and(|it| it.covers(*line)))
                {
                    self.shared
                        .files
                        .entry(path.clone())
                        .or_default()
                        .lines
                        .insert(line, true);
                }
            }
        }
    }

    /// Whether any ran a line of the source.
    fn add_cases(&mut self, trace: Trace) -> bool {
        self.loading = trace.loading;
        let is_traced = trace.cases.iter().any(|it| !it.covered.files.is_empty());
        for case in trace.cases {
            self.slowest_case = self.slowest_case.max(case.elapsed);
            if self.record.passing.contains(&case.id) {
                let (number, row) = (case.number, case.row);
                self.parts.push(Part {
                    piece: Piece::Case { number, row },
                    tests: vec![case.id],
                    covered: Some(case.covered),
                    elapsed: case.elapsed,
                });
            }
        }
        is_traced
    }

    /// Whether each could be measured, and they ran the worktree's source.
    fn trace_files(&mut self, lane: &mut Lane) -> Result<bool> {
        let mut runs_source = false;
        for part in &mut self.parts {
            let Piece::File(file) = &part.piece else {
                continue;
            };
            let request = RunRequest {
                coverage: true,
                warm: true,
                ..RunRequest::new(
                    Selection::Files(slice::from_ref(file)),
                    self.record.suite_limit(),
                )
            };
            let Run {
                coverage,
                from_checkout,
                elapsed,
                ..
            } = lane.run_unbroken(&request)?;
            let Some(covered) = coverage.filter(|_| from_checkout.is_empty()) else {
                return Ok(false);
            };
            runs_source |= covered.totals().lines.0 > 0;
            (part.covered, part.elapsed) = (Some(covered), elapsed);
        }
        Ok(runs_source)
    }

    /// The traced parts that run a mutant's line, or may share its result. `None` if any part may.
    pub fn reaching(&self, planted: Planted) -> Option<Vec<usize>> {
        if reaches(self.overall.as_ref().unwrap_or(&self.loading), planted) {
            return None;
        }
        let is_reaching =
            |part: &Part| part.covered.as_ref().is_some_and(|it| reaches(it, planted));
        let seen = self.parts.iter().positions(is_reaching).collect_vec();
        if !reaches(&self.shared, planted) {
            return Some(seen);
        }
        // Those that get its result from another case call the same function, or are its neighbours.
        let files: HashSet<_> = seen.iter().map(|at| self.parts[*at].file()).collect();
        let may_share = |part: &Part| {
            part.covered.is_some()
                && (files.contains(&part.file()) || part.way_through(planted).next().is_some())
        };
        Some(self.parts.iter().positions(may_share).collect())
    }

    /// What to run where nothing is traced: the likely files, and then the suite if it holds more.
    pub fn guess(&self, is_likely: impl Fn(&RepoPath) -> bool) -> Vec<usize> {
        let files = self
            .parts
            .iter()
            .enumerate()
            .filter_map(|(at, part)| match &part.piece {
                Piece::File(file) => Some((at, is_likely(file))),
                _ => None,
            });
        let (likely, others): (Vec<_>, Vec<_>) = files.partition(|(_, is_likely)| *is_likely);
        let suite = (!others.is_empty() || likely.is_empty()).then_some(SUITE);
        likely.into_iter().map(|(at, _)| at).chain(suite).collect()
    }

    /// The finest parts that hold each test.
    pub fn parts_by_test(&self) -> HashMap<&TestId, Vec<usize>> {
        let is_case = |part: &Part| matches!(part.piece, Piece::Case { .. });
        let has_cases = self.parts.last().is_some_and(is_case);
        let finest =
            (self.parts.iter().enumerate().skip(1)).filter(|(_, it)| is_case(it) == has_cases);
        let pairs = finest.flat_map(|(at, part)| part.tests.iter().map(move |test| (test, at)));
        pairs.into_group_map()
    }

    /// How long a resident may take over these parts.
    pub fn resident_limit(&self, parts: &[usize]) -> Duration {
        let usual: Duration = parts.iter().map(|at| self.parts[*at].elapsed).sum();
        let least = match parts.first().map(|at| &self.parts[*at].piece) {
            Some(Piece::Case { .. }) => MIN_CASE_LIMIT + self.slowest_case,
            _ => MIN_FILE_LIMIT,
        };
        least + usual * 3
    }
}

pub fn reaches(covered: &Coverage, planted: Planted) -> bool {
    let file = covered.files.get(&planted.module.path);
    file.is_some_and(|file| is_reached(planted.mutant, file))
}

/// Whether a test file is named after a source file.
pub fn is_named_after(test: &Utf8Path, source: &Utf8Path) -> bool {
    let [test, source] = [test, source].map(|it| it.file_stem().unwrap_or_default().to_lowercase());
    test.contains(source.trim_matches('_'))
}
