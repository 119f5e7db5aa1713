//! One worktree in which mutants run: by its resident where it can be, and plainly where not.

use std::time::Duration;

use itertools::{Either, Itertools};

use super::Planted;
use super::map::{Map, Piece, SUITE, reaches};
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::{Edit, TestId};
use crate::project::{Project, SuiteRecord};
use crate::runner::{CaseRequest, Resident, Run, RunRequest, Selection, Trace, TraceRequest};
use crate::source::{Function, MutantKind};

/// What to run.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    /// Of one kind, in the order in which they should run.
    pub parts: &'a [usize],
    /// If there are any, the parts' other tests need not run.
    pub only: &'a [TestId],
    pub stops_early: bool,
    /// These parts hung on this mutant in an earlier run, so less patience will do.
    pub has_hung: bool,
}

impl<'a> Order<'a> {
    pub fn of(parts: &'a [usize]) -> Self {
        Self {
            parts,
            only: &[],
            stops_early: false,
            has_hung: false,
        }
    }
}

pub struct Lane<'a> {
    pub project: &'a Project,
    pub unit: usize,
    resident: Option<Box<dyn Resident + 'a>>,
}

impl<'a> Lane<'a> {
    pub fn new(project: &'a Project, unit: usize, stays: bool) -> Self {
        let resident = || project.units[unit].runner().resident(&project.tree);
        Self {
            project,
            unit,
            resident: stays.then(resident).flatten(),
        }
    }

    /// With a resident, if the runner has one.
    pub fn resident(project: &'a Project, unit: usize) -> Self {
        Self::new(project, unit, true)
    }

    pub fn has_resident(&self) -> bool {
        self.resident.is_some()
    }

    pub fn dismiss_resident(&mut self) {
        self.resident = None;
    }

    /// Whether an earlier run may be why this one failed.
    pub fn shares_state(&self, order: Order) -> bool {
        order.parts != [SUITE] && self.resident.as_ref().is_some_and(|it| it.shares_state())
    }

    pub fn forget_state(&mut self) {
        self.resident.iter_mut().for_each(|it| it.stop());
    }

    pub fn start(&mut self, will_trace: bool, limit: Duration) -> Result<()> {
        match self.resident.as_mut().filter(|it| it.needs_start()) {
            Some(resident) => {
                self.project.load(&[])?;
                let start = || resident.start(will_trace, limit);
                self.project.timings.time("mutants", start)
            }
            None => Ok(()),
        }
    }

    /// The resident's run of the suite, with its cases if it can tell them apart.
    pub fn trace(&mut self, request: &TraceRequest, from_start: bool) -> Result<Option<Trace>> {
        self.start(from_start, request.limit)?;
        let Some(resident) = &mut self.resident else {
            return Ok(None);
        };
        self.project.load(&[])?;
        self.project.timings.time("mutants", || {
            if let Some(trace) = resident.trace(request)? {
                tracing::debug!(elapsed = ?trace.run.elapsed, cases = trace.cases.len(), "traced");
                return Ok(Some(trace));
            }
            let run = resident.run(&RunRequest::new(Selection::Suite, request.limit))?;
            Ok(run.map(|run| Trace {
                run,
                loading: Coverage::default(),
                cases: vec![],
                spared: vec![],
            }))
        })
    }

    pub fn run_unbroken(&mut self, request: &RunRequest) -> Result<Run> {
        self.project.load(&[])?;
        let run = self.ask(|resident| resident.run(request))?;
        run.map_or_else(|| self.project.run(self.unit, "mutants", request), Ok)
    }

    /// How long an order may take.
    pub fn limit(&self, map: &Map, order: Order) -> Duration {
        match self.has_resident() && order.parts != [SUITE] {
            true => map.resident_limit(order.parts, order.has_hung),
            false => map.plain_limit,
        }
    }

    /// Runs an order on the tree that has the mutants in `broken`. The whole suite runs plainly where it matters.
    pub fn run(
        &mut self,
        map: &Map,
        broken: &[Planted],
        order: Order,
        limit: Duration,
    ) -> Result<Run> {
        self.start(false, map.record.suite_limit())?;
        let by_file = broken.iter().into_group_map_by(|it| &it.module.path);
        let edits = by_file.into_iter().map(|(path, planted)| Edit {
            path: path.clone(),
            text: (planted[0].module).mutated_by_all(planted.iter().map(|it| it.mutant)),
        });
        self.project.load(&edits.collect_vec())?;

        let (mut cases, mut tests, mut files) = (vec![], vec![], vec![]);
        for part in order.parts.iter().map(|at| &map.parts[*at]) {
            match &part.piece {
                Piece::Case { number, row } => {
                    cases.extend(part.tests.iter().map(|it| (*number, (it, row.as_ref()))));
                    tests.extend(&part.tests);
                }
                Piece::File(file) => files.push(file.clone()),
                Piece::Suite => {}
            }
        }
        let rows = cases.iter().map(|(_, name)| *name).collect_vec();
        let request = |selection, limit| RunRequest {
            rows: &rows,
            fail_fast: order.stops_early,
            warm: true,
            ..RunRequest::new(selection, limit)
        };
        let changed = match broken {
            [] => Some(None),
            [one] => swappable(map, *one).map(|it| Some((one.module.path.as_path(), it))),
            _ => None,
        };
        let run = match changed {
            _ if !files.is_empty() => {
                self.ask(|it| it.run(&request(Selection::Files(&files), limit)))?
            }
            Some(changed) if !cases.is_empty() => self.ask(|it| {
                it.run_cases(&CaseRequest {
                    cases,
                    changed,
                    fail_fast: order.stops_early,
                    limit,
                })
            })?,
            _ if order.parts == [SUITE] => self.suite_by_files(map, broken, limit)?,
            _ => None,
        };
        if let Some(run) = run {
            return Ok(run);
        }
        let tests = tests
            .into_iter()
            .chain(order.only)
            .unique()
            .cloned()
            .collect_vec();
        let selection = match (&tests[..], &files[..]) {
            ([], []) => Selection::Suite,
            ([], files) => Selection::Files(files),
            (tests, _) => Selection::Tests(tests),
        };
        let request = request(selection, limit.max(map.plain_limit));
        self.project.run(self.unit, "mutants", &request)
    }

    /// Spares the files that do not reach the mutants a process each. `None` unless they pass in the resident.
    fn suite_by_files(
        &mut self,
        map: &Map,
        broken: &[Planted],
        limit: Duration,
    ) -> Result<Option<Run>> {
        let can_part = (self.resident.as_ref()).is_some_and(|it| it.suite_is_its_files());
        let reaching: Option<Vec<_>> = broken.iter().map(|it| map.reaching(*it)).collect();
        let Some(reaching) = reaching.filter(|it| can_part && !it.is_empty()) else {
            return Ok(None);
        };
        let files = map
            .finest()
            .filter_map(|at| Some((at, map.parts[at].file()?.clone())));
        let (near, far): (Vec<_>, Vec<_>) =
            files.partition_map(
                |(at, file)| match reaching.iter().any(|it| it.contains(&at)) {
                    true => Either::Left(file),
                    false => Either::Right(file),
                },
            );
        if far.is_empty() {
            return Ok(None);
        }
        let request = |files| RunRequest::new(Selection::Files(files), limit);
        let run = self.ask(|it| it.run(&request(&far)))?;
        let Some(mut run) =
            run.filter(|it| it.problems.is_empty() && SuiteRecord::of(it).is_clean())
        else {
            self.forget_state();
            return Ok(None);
        };
        if !near.is_empty() {
            let results = run.results;
            run = self.project.run(self.unit, "mutants", &request(&near))?;
            run.results.extend(results);
        }
        Ok(Some(run))
    }

    fn ask(
        &mut self,
        run: impl FnOnce(&mut dyn Resident) -> Result<Option<Run>>,
    ) -> Result<Option<Run>> {
        let Some(resident) = &mut self.resident else {
            return Ok(None);
        };
        let run = self
            .project
            .timings
            .time("mutants", || run(resident.as_mut()))?;
        run.map(|run| self.project.finish(self.unit, "mutants", run))
            .transpose()
    }
}

/// The function in which a mutant can take effect although its file has been loaded.
fn swappable<'a>(map: &Map, planted: Planted<'a>) -> Option<&'a Function> {
    let Planted { module, mutant } = planted;
    let is_spent = mutant.kind == MutantKind::Guard || reaches(&map.loading, planted);
    module.function_at(mutant.line).filter(|_| !is_spent)
}
