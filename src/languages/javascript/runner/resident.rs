//! A Node process that keeps the framework loaded, and loads the project anew for each run.

use std::time::{Duration, Instant};

use camino::Utf8PathBuf;
use serde_json::json;

use super::NodeRunner;
use super::frameworks::Framework;
use super::job::Job;
use super::names::Names;
use crate::error::Result;
use crate::runner::{Resident, Run, RunRequest, toolchain};
use crate::workspace::{Exit, Output, Worker, Worktree};

const START_LIMIT: Duration = Duration::from_secs(60);
const FIRST_RUN: Duration = Duration::from_secs(10);
/// A run that is busy all the time is given up this much sooner than one that waits.
const WAITING: Duration = Duration::from_millis(500);
const SCRIPTS: [(&str, &str); 5] = [
    ("watchdog.cjs", include_str!("resident/watchdog.cjs")),
    ("resident.cjs", include_str!("resident/resident.cjs")),
    ("fresh.mjs", include_str!("resident/fresh.mjs")),
    ("relay.mjs", include_str!("resident/relay.mjs")),
    (
        "node-reporter.mjs",
        include_str!("frameworks/node-reporter.mjs"),
    ),
];

struct Process {
    worker: Worker,
    /// Node can measure coverage only from its start, and until the first run that does without.
    measures: bool,
    has_run: bool,
}

pub struct Staying<'a> {
    runner: &'a NodeRunner,
    tree: &'a Worktree,
    /// Kept, since reading a test file takes longer than running it.
    names: Names<'a>,
    process: Option<Process>,
    is_unusable: bool,
}

impl<'a> Staying<'a> {
    pub fn new(runner: &'a NodeRunner, tree: &'a Worktree) -> Option<Self> {
        let plan = &runner.plan;
        let can_stay = match plan.framework {
            // It starts a process or a thread for each file in any case.
            Framework::Ava => false,
            // The pattern would be held against the suite in which each file runs here.
            Framework::NodeTest => plan.flag("--test-name-pattern").is_none(),
            Framework::Jest | Framework::Mocha | Framework::Vitest => plan.launcher.is_empty(),
        };
        can_stay.then(|| Self {
            runner,
            tree,
            names: Names::new(tree, &[]),
            process: None,
            is_unusable: false,
        })
    }

    fn folder(&self) -> Utf8PathBuf {
        self.tree.scratch().join("resident")
    }

    /// `None` if the framework does not load.
    fn launch(&self, measures: bool) -> Result<Option<Process>> {
        let (plan, folder) = (&self.runner.plan, toolchain::fresh_folder(self.folder())?);
        toolchain::fresh_folder(folder.join("reports"))?;
        for (name, text) in SCRIPTS {
            toolchain::write(&folder.join(name), text)?;
        }
        let mut node = self.runner.node(self.tree);
        let mut program = None;
        if plan.framework == Framework::NodeTest {
            let loader = (self.runner.ready.loader.iter()).filter(|_| plan.script.is_none());
            node = (node.args(loader).args(plan.flags_without("")))
                .arg("--stack-trace-limit=50")
                .arg(format!("--test-reporter={}", folder.join("relay.mjs")));
        } else {
            program = Some(self.runner.program_script(self.tree)?);
        }
        if measures {
            node = node.env("NODE_V8_COVERAGE", folder.join("coverage"));
        }
        let mut process = node.arg(folder.join("resident.cjs")).start()?;
        let greeting = json!({"framework": plan.framework.name(), "program": program});
        if process.ask(&greeting.to_string(), START_LIMIT)?.as_deref() == Some("ready") {
            return Ok(Some(Process {
                worker: process,
                measures,
                has_run: false,
            }));
        }
        tracing::debug!(
            stderr = process.stderr(),
            "the framework cannot stay loaded"
        );
        Ok(None)
    }
}

impl Resident for Staying<'_> {
    fn needs_start(&self) -> bool {
        self.process.is_none() && !self.is_unusable
    }

    fn start(&mut self, will_trace: bool, _limit: Duration) -> Result<()> {
        self.process = self.launch(will_trace && self.runner.plan.framework.is_measured_by_v8())?;
        self.is_unusable = self.process.is_none();
        Ok(())
    }

    fn run(&mut self, request: &RunRequest) -> Result<Option<Run>> {
        let must_measure = request.coverage && self.runner.plan.framework.is_measured_by_v8();
        self.process.take_if(|it| must_measure && !it.measures);
        if self.needs_start() {
            self.start(must_measure, START_LIMIT)?;
        }
        let Some(mut process) = self.process.take() else {
            return Ok(None);
        };
        // One that was started to trace runs the whole suite first.
        process.measures &= must_measure || !process.has_run;
        // jest and vitest load most of themselves in their first run.
        let is_slow = !process.has_run && !self.shares_state();
        let limit = request.timeout + if is_slow { FIRST_RUN } else { Duration::ZERO };
        // They also keep several processors busy.
        let busy_limit = (self.shares_state() && request.fail_fast && limit >= WAITING * 2)
            .then(|| limit - WAITING);
        process.has_run = true;
        let out = self.folder().join("reports");
        toolchain::empty_folder(&out)?;
        let job = Job::in_folder(self.runner, self.tree, request, out);
        let mut answer = None;
        let run = job.run_by(&mut self.names, |arguments| {
            let started = Instant::now();
            let order = json!({
                "arguments": arguments,
                "results": job.results_file(),
                "coverage": process.measures.then(|| job.coverage_folder()),
                "busySeconds": busy_limit.map(|it| it.as_secs_f64()),
            });
            answer = process.worker.ask(&order.to_string(), limit)?;
            let elapsed = started.elapsed();
            let is_late = answer.as_ref().map_or(elapsed >= limit, |it| it == "hung");
            Ok(Output {
                exit: if is_late {
                    Exit::TimedOut
                } else {
                    Exit::Code(1)
                },
                stdout: String::new(),
                stderr: process.worker.stderr(),
                elapsed,
            })
        })?;
        match answer.as_deref() {
            Some("ended") => self.process = Some(process),
            Some("spent" | "hung") | None => {}
            // A child of a test wrote to the stream of answers.
            Some(_) => return Ok(None),
        }
        Ok(Some(run))
    }

    /// jest and vitest give each file a world of its own.
    fn shares_state(&self) -> bool {
        let framework = self.runner.plan.framework;
        matches!(framework, Framework::Mocha | Framework::NodeTest)
    }

    fn suite_is_its_files(&self) -> bool {
        self.runner.plan.framework == Framework::NodeTest
    }

    fn stop(&mut self) {
        self.process = None;
    }
}
