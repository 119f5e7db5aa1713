//! A process that has collected the suite, and forks for each mutant. See tw_loop_resident.py.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::Python;
use super::job::{Ending, Job};
use super::records::{self, project_file};
use crate::coverage::{Coverage, FileCoverage};
use crate::error::Result;
use crate::journal::TestId;
use crate::runner::{
    Case, CaseName, CaseRequest, Resident, Run, RunRequest, Selection, Trace, TraceRequest,
    toolchain,
};
use crate::workspace::{Worker, Worktree};

/// By the clock, a fork has twice its processor time and this, and its parent this much more.
const SLACK: Duration = Duration::from_secs(3);

/// Of a case: its file, its test's name, and its row.
pub type Name = (Utf8PathBuf, Vec<String>, Option<String>);

pub fn name_in(tree: &Worktree, (test, row): CaseName) -> Name {
    (
        tree.root().join(&test.file),
        test.name.clone(),
        row.cloned(),
    )
}

#[derive(Serialize)]
pub struct Rerun {
    /// `None` runs all cases but the `spared`, and traces them.
    cases: Option<Vec<(usize, Name)>>,
    spared: Vec<Name>,
    backwards: bool,
    fail_fast: bool,
    /// A function's file, its first and last line, and its class.
    changed: Option<(Utf8PathBuf, u32, u32, Option<String>)>,
    /// 0 for no limit.
    processor_seconds: f64,
    clock_seconds: f64,
}

type Lines = BTreeMap<Utf8PathBuf, Vec<u32>>;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Record {
    Loading {
        lines: Lines,
        spared: Vec<Option<usize>>,
    },
    Case {
        number: usize,
        file: Utf8PathBuf,
        name: Vec<String>,
        row: Option<String>,
        lines: Lines,
        seconds: f64,
    },
    /// The changed function could not be given its new code.
    Declined,
    Altered {
        anything: bool,
    },
}

struct Parent {
    process: Worker,
    /// Its folder is in use for as long as the process lasts.
    collecting: Job,
    /// Serves each fork in turn.
    fork: Job,
}

enum State {
    Stopped,
    Ready(Box<Parent>),
    Unusable,
}

pub struct Collected<'a> {
    python: &'a Python,
    tree: &'a Worktree,
    state: State,
}

impl<'a> Collected<'a> {
    pub fn new(python: &'a Python, tree: &'a Worktree) -> Self {
        Self {
            python,
            tree,
            state: State::Stopped,
        }
    }

    fn job(&self) -> Result<Job> {
        let request = RunRequest::new(Selection::Suite, Duration::ZERO);
        Job::new(self.tree, &self.python.project, &request)
    }

    fn fork(&mut self, rerun: Rerun) -> Result<Option<(Run, Vec<Record>)>> {
        let limit = Duration::from_secs_f64(rerun.clock_seconds) + SLACK;
        let State::Ready(parent) = &mut self.state else {
            return Ok(None);
        };
        let (process, job) = (&mut parent.process, &mut parent.fork);
        job.rerun = Some(rerun);
        toolchain::empty_folder(&job.folder)?;
        let started = Instant::now();
        let Some(answer) = process.ask(&job.to_line()?, limit)? else {
            self.stop();
            return Ok(None);
        };
        let ending = Ending {
            timed_out: answer == "hung",
            output: String::new(),
            elapsed: started.elapsed(),
        };
        let run = job.collect(self.tree, &self.python.project, ending)?;
        let text = job.records();
        let ours = (text.lines()).filter(|line| !line.starts_with(r#"{"event": "test""#));
        let records = ours.filter_map(|line| serde_json::from_str(line).ok());
        Ok(Some((run, records.collect())))
    }

    fn coverage(&self, lines: Lines) -> Coverage {
        let files = lines.into_iter().filter_map(|(file, lines)| {
            let path = project_file(&file, self.tree.root())?;
            let covered = FileCoverage {
                lines: lines.into_iter().map(|line| (line, true)).collect(),
                branches: None,
            };
            (self.python.project.layout.is_source(&path)).then_some((path, covered))
        });
        Coverage {
            files: files.collect(),
        }
    }
}

impl Resident for Collected<'_> {
    fn needs_start(&self) -> bool {
        matches!(self.state, State::Stopped)
    }

    fn start(&mut self, will_trace: bool, limit: Duration) -> Result<()> {
        let job = self.job()?;
        let driver = self.python.driver(self.tree, 0)?.arg("--stay");
        let mut process = driver.args(will_trace.then_some("--trace")).start()?;
        self.state = match process.ask(&job.to_line()?, limit)?.as_deref() {
            Some("ready") => State::Ready(Box::new(Parent {
                process,
                collecting: job,
                fork: self.job()?,
            })),
            _ => {
                tracing::debug!(stderr = process.stderr(), "the suite cannot stay loaded");
                State::Unusable
            }
        };
        Ok(())
    }

    fn trace(&mut self, request: &TraceRequest) -> Result<Option<Trace>> {
        let rerun = Rerun {
            cases: None,
            spared: request
                .spared
                .iter()
                .map(|it| name_in(self.tree, *it))
                .collect(),
            backwards: request.backwards,
            fail_fast: false,
            changed: None,
            processor_seconds: 0.0,
            clock_seconds: request.limit.as_secs_f64(),
        };
        let (Some((run, records)), State::Ready(parent)) = (self.fork(rerun)?, &self.state) else {
            return Ok(None);
        };
        let root = self.tree.root();
        let mut trace = Trace {
            run,
            loading: Coverage::default(),
            cases: vec![],
            spared: vec![],
        };
        let unloadable = records::read(&parent.collecting.records(), root).problems;
        trace.run.problems.extend(unloadable);
        for record in records {
            match record {
                Record::Loading { lines, spared } => {
                    (trace.loading, trace.spared) = (self.coverage(lines), spared)
                }
                Record::Case {
                    number,
                    file,
                    name,
                    row,
                    lines,
                    seconds,
                } => trace.cases.push(Case {
                    number,
                    id: TestId {
                        file: project_file(&file, root).unwrap_or(file),
                        name,
                    },
                    row,
                    covered: self.coverage(lines),
                    elapsed: Duration::try_from_secs_f64(seconds).unwrap_or_default(),
                }),
                Record::Declined | Record::Altered { .. } => {}
            }
        }
        Ok(Some(trace))
    }

    fn run_cases(&mut self, request: &CaseRequest) -> Result<Option<Run>> {
        let changed = request.changed.map(|(path, function)| {
            let (first, last) = function.lines.clone().into_inner();
            (
                self.tree.root().join(path),
                first,
                last,
                function.owner.clone(),
            )
        });
        let cases = (request.cases.iter()).map(|(number, it)| (*number, name_in(self.tree, *it)));
        let rerun = Rerun {
            cases: Some(cases.collect()),
            spared: vec![],
            backwards: false,
            fail_fast: request.fail_fast,
            changed,
            processor_seconds: request.limit.as_secs_f64(),
            clock_seconds: (request.limit * 2 + SLACK).as_secs_f64(),
        };
        Ok(self
            .fork(rerun)?
            .and_then(|(run, records)| match records[..] {
                [Record::Declined] => None,
                [Record::Altered { anything }] => Some(Run {
                    has_altered: Some(anything),
                    ..run
                }),
                _ => Some(run),
            }))
    }

    fn stop(&mut self) {
        self.state = State::Stopped;
    }
}
