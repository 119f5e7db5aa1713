//! Draws the map: runs each part of the suite that a kept map does not answer for, and notes what it runs.

use std::collections::HashMap;
use std::slice;
use std::time::Duration;

use itertools::Itertools;

use super::kept_map::KeptMap;
use super::lane::Lane;
use super::map::{Map, Part, Piece};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::gate::test_limit;
use crate::journal::RepoPath;
use crate::project::{Baseline, SuiteRecord};
use crate::runner::{Case, Problem, Run, RunRequest, Selection, Trace, TraceRequest};

/// What a plain run may take for each test file, beyond what a resident does.
const FILE_START: Duration = Duration::from_millis(300);

impl Map {
    /// Traces the suite as finely as pays for this many `mutants`. `None` asks for a `baseline`.
    pub fn draw(
        lane: &mut Lane,
        baseline: Option<&Baseline>,
        mutants: usize,
        kept: Option<&KeptMap>,
    ) -> Result<Option<Self>> {
        let known = baseline.map(|it| &it.suites[lane.unit]);
        if let Some(kept) = kept.filter(|it| it.is_residents && known.is_none()) {
            let redrawn = match kept.has_cases {
                true => Self::redraw_cases(lane, kept)?,
                false => Self::redraw_files(lane, kept)?,
            };
            if redrawn.is_some() {
                return Ok(redrawn);
            }
            // A test may have failed for want of the others.
            tracing::debug!("tracing the whole suite after all");
            lane.forget_state();
        }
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
        let standing = kept.map_or(&[][..], |it| &it.standing);
        if !(can_trace && (2..=mutants).contains(&files) && map.trace_files(lane, standing)?) {
            map.parts.iter_mut().for_each(|part| part.covered = None);
            map.overall = Some(baseline.coverage.clone());
        }
        Ok(Some(map))
    }

    /// `None` unless the suite does as well in the resident as it is `known` to, or else passes.
    fn by_resident(lane: &mut Lane, known: Option<&SuiteRecord>) -> Result<Option<Self>> {
        let settings = &lane.project.settings;
        let mut request = TraceRequest {
            spared: vec![],
            backwards: false,
            limit: known.map_or(suite_timeout(lane), SuiteRecord::suite_limit),
        };
        let Some(trace) = lane.trace(&request, true)? else {
            return Ok(None);
        };
        let mut seen = SuiteRecord::of(&trace.run);
        let files = seen.passing.iter().dedup_by(|a, b| a.file == b.file);
        seen.elapsed += FILE_START * files.count() as u32;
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
        if trace.cases.is_empty() {
            return Ok(map.trace_files(lane, &[])?.then_some(map));
        }
        (request.backwards, request.limit) = (true, record.suite_limit());
        if let Some(backwards) = lane.trace(&request, true)? {
            map.passes_in_any_order = map.compare_orders(&trace, &backwards);
        }
        let runs_source = trace.cases.iter().any(|it| !it.covered.files.is_empty());
        map.loading = trace.loading;
        map.add_cases(trace.cases.into_iter().map(part_of));
        Ok(runs_source.then_some(map))
    }

    /// `None` unless the cases that do not stand pass without the others.
    fn redraw_cases(lane: &mut Lane, kept: &KeptMap) -> Result<Option<Self>> {
        let names = kept.standing.iter().flat_map(|part| {
            let tests = part.tests.iter();
            tests.map(|test| (test, part.piece.row()))
        });
        let mut request = TraceRequest {
            spared: names.collect(),
            backwards: false,
            limit: suite_timeout(lane),
        };
        let traces_loading = kept.loading.is_none();
        let Some(trace) = lane.trace(&request, traces_loading)? else {
            return Ok(None);
        };
        let standing = kept.standing.iter().zip(&trace.spared);
        let standing = standing.filter_map(|(part, number)| {
            let (number, row) = ((*number)?, part.piece.row().cloned());
            Some(Part {
                piece: Piece::Case { number, row },
                ..part.clone()
            })
        });
        let standing = standing.collect_vec();
        let Some(mut map) = Self::renewed(lane, kept, &standing, slice::from_ref(&trace.run))
        else {
            return Ok(None);
        };
        (map.shared, map.passes_in_any_order) = (kept.shared.clone(), kept.passes_in_any_order);
        if !trace.cases.is_empty() {
            request.backwards = true;
            let backwards = lane.trace(&request, traces_loading)?;
            let passes = backwards.is_some_and(|it| map.compare_orders(&trace, &it));
            map.passes_in_any_order &= passes;
        }
        map.loading = kept.loading.clone().unwrap_or(trace.loading);
        let traced = trace.cases.into_iter().map(part_of);
        map.add_cases(standing.into_iter().chain(traced));
        Ok(Some(map))
    }

    /// `None` unless each file that does not stand passes alone.
    fn redraw_files(lane: &mut Lane, kept: &KeptMap) -> Result<Option<Self>> {
        let (mut parts, mut runs) = (kept.standing.clone(), vec![]);
        for file in &kept.stale_files {
            let Some((covered, run)) = trace_file(lane, file, suite_timeout(lane))? else {
                return Ok(None);
            };
            parts.push(Part {
                covered: Some(covered),
                elapsed: run.elapsed,
                ..Part::untraced(Piece::File(file.clone()), vec![])
            });
            runs.push(run);
        }
        let Some(mut map) = Self::renewed(lane, kept, &kept.standing, &runs) else {
            return Ok(None);
        };
        Ok(map.trace_files(lane, &parts)?.then_some(map))
    }

    /// A map of the tests that stand, and of those in `runs`. `None` unless these pass.
    fn renewed(lane: &Lane, kept: &KeptMap, standing: &[Part], runs: &[Run]) -> Option<Self> {
        let standing = standing.iter().flat_map(|it| it.tests.iter().cloned());
        let mut record = SuiteRecord {
            passing: standing.collect(),
            elapsed: kept.elapsed.max(runs.iter().map(|it| it.elapsed).sum()),
            ..SuiteRecord::default()
        };
        for run in runs {
            let seen = SuiteRecord::of(run);
            if !seen.is_clean() || !run.problems.is_empty() {
                return None;
            }
            record.passing.extend(seen.passing);
        }
        let limit = test_limit(&lane.project.settings, &record);
        (!record.passing.is_empty()).then(|| Self::untraced(&record, limit))
    }

    /// Notes the lines that a case runs in one order alone. Whether those that passed do so backwards.
    fn compare_orders(&mut self, forwards: &Trace, backwards: &Trace) -> bool {
        let cases = backwards.cases.iter();
        let by_number: HashMap<_, _> = cases.map(|it| (it.number, &it.covered)).collect();
        for case in &forwards.cases {
            for (path, file) in &case.covered.files {
                let then = by_number.get(&case.number);
                let then = then.and_then(|it| it.files.get(path));
                let is_shared = |line: &u32| !then.is_some_and(|it| it.covers(*line));
                for line in file.lines_where(true).filter(is_shared) {
                    let shared = self.shared.files.entry(path.clone()).or_default();
                    shared.lines.insert(line, true);
                }
            }
        }
        let [forwards, backwards] =
            [forwards, backwards].map(|it| SuiteRecord::of(&it.run).passing);
        (forwards.intersection(&self.record.passing)).all(|it| backwards.contains(it))
    }

    /// Whether each could be measured, and they ran the worktree's source. Some are `traced` already.
    fn trace_files(&mut self, lane: &mut Lane, traced: &[Part]) -> Result<bool> {
        let traced = traced.iter().filter(|it| !it.piece.is_case());
        let traced: HashMap<_, _> = traced.map(|it| (it.file(), it)).collect();
        let mut runs_source = false;
        for part in &mut self.parts {
            let Piece::File(file) = &part.piece else {
                continue;
            };
            (part.covered, part.elapsed) = match traced.get(&Some(file)) {
                Some(traced) => (traced.covered.clone(), traced.elapsed),
                None => match trace_file(lane, file, self.record.suite_limit())? {
                    Some((covered, run)) => (Some(covered), run.elapsed),
                    None => return Ok(false),
                },
            };
            runs_source |= part.covered.iter().any(|it| it.totals().lines.0 > 0);
        }
        Ok(runs_source)
    }
}

fn suite_timeout(lane: &Lane) -> Duration {
    Duration::from_secs(lane.project.settings.suite_timeout)
}

fn part_of(case: Case) -> Part {
    let (number, row) = (case.number, case.row);
    Part {
        piece: Piece::Case { number, row },
        tests: vec![case.id],
        covered: Some(case.covered),
        elapsed: case.elapsed,
    }
}

/// `None` if it could not be measured, or ran the source in the user's checkout.
fn trace_file(
    lane: &mut Lane,
    file: &RepoPath,
    limit: Duration,
) -> Result<Option<(Coverage, Run)>> {
    let request = RunRequest {
        coverage: true,
        warm: true,
        ..RunRequest::new(Selection::Files(slice::from_ref(file)), limit)
    };
    let mut run = lane.run_unbroken(&request)?;
    let covered = (run.coverage.take()).filter(|_| run.from_checkout.is_empty());
    Ok(covered.map(|it| (it, run)))
}
