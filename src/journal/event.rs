//! The events of a session, as they are stored: one JSON object a line.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{
    Basis, BugReport, Candidate, Deferral, Finding, Oracle, Recurrence, Red, Refusal, RepoPath,
    Totals,
};

/// The version of the journal's format. A reader refuses a later one.
pub const FORMAT: u32 = 2;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started(Start),
    Resumed {
        max_iterations: u32,
    },
    Notice {
        text: String,
    },
    Warning {
        text: String,
    },
    Baseline(Baseline),
    Ranked(Ranking),
    TargetStarted {
        path: RepoPath,
        reason: String,
        before: Totals,
    },
    /// One attempt to reach the model or agent; a retry is another.
    Requested(Request),
    /// `attempt` is 1 for a new round, and counts up as rejections are revised.
    Proposed {
        target: RepoPath,
        attempt: u32,
        first_id: usize,
        candidates: Vec<Candidate>,
    },
    /// The writer's answer to the one hunt of a target.
    Hunted {
        target: RepoPath,
        first_id: usize,
        candidates: Vec<Candidate>,
        /// The writer was stopped part of the way, so `resume` asks again.
        #[serde(default)]
        cut_short: bool,
    },
    /// `candidate` is `None` when a whole reply or diff was refused.
    Rejected {
        candidate: Option<usize>,
        target: RepoPath,
        function: Option<String>,
        behaviour: String,
        refusal: Refusal,
    },
    Iteration(Iteration),
    Finding(Finding),
    /// The candidate is red for the cause of an earlier finding, and joins that.
    Recurred {
        candidate: usize,
        target: RepoPath,
        cause: String,
        recurrence: Recurrence,
    },
    /// The candidate ended without an iteration: as a finding, or as a suspicion that proved wrong.
    Settled {
        candidate: usize,
    },
    /// The full suite failed from this commit on, so it and those after it are taken back.
    Withdrawn {
        from: String,
        reason: String,
    },
    /// `tw-loop drop` wrote the branch again.
    Rewritten(Rewrite),
    /// The session put a branch at this commit. It is the session's branch from here on.
    Placed {
        branch: String,
        commit: String,
    },
    /// `--apply` brought the commits up to this one into the working tree.
    Applied {
        commit: String,
    },
    Deferred(Deferral),
    TargetEnded {
        path: RepoPath,
        end: TargetEnd,
    },
    /// Coverage as a whole run of the suite measured it.
    Measured {
        files: BTreeMap<RepoPath, Totals>,
    },
    Stopped(Stop),
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub format: u32,
    pub version: String,
    /// RFC 3339.
    pub time: String,
    pub base: String,
    /// The branch that was checked out, if any.
    pub base_branch: Option<String>,
    /// Where commits go. It exists only once there is one.
    pub branch: String,
    /// Such as "builtin" or "model NAME".
    pub writer: String,
    /// `coverage`, `mutants`, `bugs` or `report`.
    pub aim: String,
    /// What `reproduce` was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub report: Option<BugReport>,
    /// It took only what changed, so a target that ended may still have work in it.
    pub changed_lines_only: bool,
    /// The command line that reproduces the session.
    pub command: String,
    /// The paths that the session was limited to.
    pub scope: Vec<RepoPath>,
    pub max_iterations: u32,
    /// What the command line asked for, for `resume`.
    pub settings: serde_json::Value,
}

impl Start {
    pub fn is_hunt(&self) -> bool {
        self.aim == "bugs"
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// Such as "pytest with coverage.py", one for each package.
    pub runners: Vec<String>,
    /// What the sandbox enforced.
    pub protections: Vec<String>,
    pub files: BTreeMap<RepoPath, Totals>,
    pub tests: usize,
    pub failing: Vec<String>,
    pub seconds: f64,
    pub estimated_seconds: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ranking {
    pub targets: Vec<RankedTarget>,
    pub skipped: Vec<SkippedFile>,
}

impl Ranking {
    /// Moves the targets that `obstacle` gives a reason for to the skipped.
    pub fn skip(&mut self, obstacle: impl Fn(&RepoPath) -> Option<String>) {
        for target in std::mem::take(&mut self.targets) {
            match obstacle(&target.path) {
                None => self.targets.push(target),
                Some(reason) => self.skipped.push(SkippedFile {
                    path: target.path,
                    reason,
                }),
            }
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RankedTarget {
    pub path: RepoPath,
    pub score: f64,
    pub reason: String,
    pub factors: Factors,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Factors {
    /// Line+branch coverage, in percent.
    pub coverage: f64,
    pub untested_branches: u32,
    /// `(commits that changed it, commits looked at)`; `None` where history is missing.
    pub churn: Option<(u32, u32)>,
    /// Decisions per line of code.
    pub density: f64,
    /// The modules that import it.
    pub importers: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SkippedFile {
    pub path: RepoPath,
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// `spec`, `gaps`, `revise`, `witness`, `fix`, …
    pub purpose: String,
    /// `ok`, or the class of the fault, such as `rate_limited`.
    pub class: String,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// The server sent no usage, so the tokens were estimated from the text.
    pub estimated: bool,
    /// In dollars; `None` where no price is set.
    pub cost: Option<f64>,
    pub seconds: f64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Kept,
    Fixed,
    Finding,
    Rejected,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Iteration {
    pub candidate: Option<usize>,
    pub behaviour: String,
    pub target: RepoPath,
    pub function: Option<String>,
    pub outcome: Outcome,
    pub oracle: Option<Oracle>,
    pub basis: Option<Basis>,
    /// Points of the target's line+branch coverage, or of its mutation score.
    pub gain: f64,
    /// A bug was confirmed, whether or not it was fixed.
    pub confirmed_bug: bool,
    /// Why nothing was committed.
    pub reason: Option<String>,
    pub commit: Option<Commit>,
}

impl Iteration {
    /// One that gained and committed nothing.
    pub fn new(behaviour: String, target: RepoPath, outcome: Outcome) -> Self {
        Self {
            candidate: None,
            behaviour,
            target,
            function: None,
            outcome,
            oracle: None,
            basis: None,
            gain: 0.0,
            confirmed_bug: false,
            reason: None,
            commit: None,
        }
    }

    /// Its commit is no longer part of the session.
    pub fn take_back(&mut self, reason: &str) {
        (self.outcome, self.gain, self.commit) = (Outcome::Rejected, 0.0, None);
        self.reason = Some(reason.to_owned());
    }
}

/// What an iteration committed, with its evidence.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub sha: String,
    pub tests: Vec<String>,
    pub red: Red,
    /// What the test adds, such as "4 lines and 2 branches".
    pub adds: String,
    /// How many times the test was seen to pass.
    pub green_runs: u32,
    pub suite_tests: usize,
    pub suite_seconds: f64,
    /// A unified diff of the whole commit.
    pub diff: String,
    /// The target's lines that this test was the first to cover, as of this commit.
    pub new_lines: Vec<u32>,
    pub target_after: Totals,
    pub total_after: Totals,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Rewrite {
    pub dropped: Vec<Dropped>,
    /// The commits that came after one of those, by their old ids.
    pub rewritten: BTreeMap<String, Commit>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Dropped {
    pub commit: String,
    /// Nobody asked for it to go, and this is what went wrong with it once a fix had gone.
    pub needs_fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetEnd {
    /// The writer has nothing more to propose.
    Exhausted,
    Plateau,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    MaxIterations,
    Plateau,
    NoTargets,
    Goal,
    NeedsDecision,
    Budget,
    WriterFailed,
    Interrupted,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub reason: StopReason,
    pub detail: String,
    /// Seconds spent, by activity.
    pub timings: BTreeMap<String, f64>,
}
