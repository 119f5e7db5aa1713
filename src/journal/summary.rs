//! The fold of a journal: the state that stop conditions, `resume` and the reports read.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    Baseline, Candidate, Commit, Deferral, Event, Finding, Iteration, Oracle, RankedTarget,
    Ranking, Refusal, RepoPath, Request, Rewrite, Start, Stop, StopReason, TargetEnd, Totals,
};

/// The reason of an iteration that was named to `drop`.
pub const ON_REQUEST: &str = "dropped on request";

#[derive(Debug, Clone, Default)]
pub struct Summary {
    pub start: Start,
    pub baseline: Baseline,
    pub ranking: Ranking,
    pub warnings: Vec<String>,
    pub targets: Vec<TargetSummary>,
    pub iterations: Vec<Iteration>,
    pub rejections: Vec<Rejection>,
    pub findings: Vec<Finding>,
    pub deferred: Vec<Deferral>,
    pub usage: Usage,
    /// Each file's coverage now.
    pub files: BTreeMap<RepoPath, Totals>,
    /// Candidates that were proposed and not yet judged, by id.
    pub pending: BTreeMap<usize, Candidate>,
    pub next_candidate: usize,
    pub stop: Option<Stop>,
    /// Where the session last put its branch.
    pub placed: Option<String>,
    /// The last commit that `--apply` brought into the working tree.
    pub applied: Option<String>,
    /// What `drop` took off the branch, each with the commit that it had and the reason.
    pub dropped: Vec<Iteration>,
    /// The place in `iterations` of each commit that `drop` took off or wrote again.
    pub former_commits: BTreeMap<String, usize>,
}

#[derive(Debug, Clone, Default)]
pub struct TargetSummary {
    pub path: RepoPath,
    pub reason: String,
    pub before: Totals,
    /// How often the writer was asked for new tests.
    pub rounds: u32,
    /// The try that the latest round has reached.
    pub attempt: u32,
    /// The functions that observed tests were proposed for.
    pub explored: BTreeSet<String>,
    pub hunted: bool,
    pub end: Option<TargetEnd>,
}

#[derive(Debug, Clone)]
pub struct Rejection {
    pub target: RepoPath,
    pub function: Option<String>,
    pub behaviour: String,
    pub refusal: Refusal,
    /// The test; `None` where a whole reply, a patch or a commit was refused.
    pub code: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Usage {
    pub seconds: f64,
    pub requests: u64,
    pub prompt_tokens: u64,
    pub completion_tokens: u64,
    /// In dollars; `None` where no price is set.
    pub cost: Option<f64>,
    /// Requests by class: `ok`, `rate_limited`, …
    pub classes: BTreeMap<String, u64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.prompt_tokens + self.completion_tokens
    }

    fn add(&mut self, request: &Request) {
        self.requests += 1;
        self.prompt_tokens += request.prompt_tokens;
        self.completion_tokens += request.completion_tokens;
        if let Some(cost) = request.cost {
            *self.cost.get_or_insert(0.0) += cost;
        }
        *self.classes.entry(request.class.clone()).or_default() += 1;
    }
}

impl Summary {
    /// Folds in an event that happened `seconds` into the session.
    pub fn apply(&mut self, seconds: f64, event: &Event) {
        self.usage.seconds = seconds;
        match event {
            Event::Started(start) => self.start = start.clone(),
            Event::Resumed { max_iterations } => {
                self.start.max_iterations = *max_iterations;
                self.stop = None;
            }
            Event::Notice { .. } => {}
            Event::Settled { candidate } => self.settle(Some(*candidate)),
            Event::Withdrawn { from, reason } => self.withdraw(from, reason),
            Event::Rewritten(rewrite) => self.rewrite(rewrite),
            Event::Warning { text } => self.warnings.push(text.clone()),
            Event::Baseline(baseline) => {
                self.files = baseline.files.clone();
                self.baseline = baseline.clone();
            }
            Event::Ranked(ranking) => self.ranking = ranking.clone(),
            Event::TargetStarted {
                path,
                reason,
                before,
            } => self.targets.push(TargetSummary {
                path: path.clone(),
                reason: reason.clone(),
                before: *before,
                ..TargetSummary::default()
            }),
            Event::Requested(request) => self.usage.add(request),
            Event::Proposed {
                target,
                attempt,
                first_id,
                candidates,
            } => {
                self.await_verdicts(*first_id, candidates);
                if let Some(target) = self.target_mut(target) {
                    target.rounds += u32::from(*attempt == 1);
                    target.attempt = *attempt;
                    let observed = candidates.iter().filter(|it| it.oracle == Oracle::Observed);
                    (target.explored).extend(observed.filter_map(|it| it.function.clone()));
                }
            }
            Event::Hunted {
                target,
                first_id,
                candidates,
                cut_short,
            } => {
                self.await_verdicts(*first_id, candidates);
                if let Some(target) = self.target_mut(target) {
                    target.hunted = !cut_short;
                }
            }
            Event::Rejected {
                candidate,
                target,
                function,
                behaviour,
                refusal,
            } => {
                let test = candidate.and_then(|id| self.pending.remove(&id));
                self.rejections.push(Rejection {
                    code: test.map(|test| test.code),
                    target: target.clone(),
                    function: function.clone(),
                    behaviour: behaviour.clone(),
                    refusal: refusal.clone(),
                });
            }
            Event::Iteration(iteration) => {
                self.settle(iteration.candidate);
                if let Some(commit) = &iteration.commit {
                    self.count_from_the_start(&iteration.target, &commit.target_after);
                    self.files
                        .insert(iteration.target.clone(), commit.target_after);
                }
                self.iterations.push(iteration.clone());
            }
            Event::Finding(finding) => self.findings.push(finding.clone()),
            Event::Recurred {
                candidate,
                target,
                cause,
                recurrence,
            } => {
                self.settle(Some(*candidate));
                let mut findings = self.findings.iter_mut();
                let first = findings.rfind(|it| it.path == *target && it.has_cause(cause));
                if let Some(account) = first.and_then(|it| it.account.as_mut()) {
                    account.also.push(recurrence.clone());
                }
            }
            Event::Deferred(deferral) => self.deferred.push(deferral.clone()),
            Event::TargetEnded { path, end } => {
                self.pending.clear();
                if let Some(target) = self.target_mut(path) {
                    target.end = Some(*end);
                }
            }
            Event::Measured { files } => {
                for (path, totals) in files {
                    self.count_from_the_start(path, totals);
                }
                self.files = files.clone();
            }
            Event::Placed { branch, commit } => {
                self.start.branch.clone_from(branch);
                self.placed = Some(commit.clone());
            }
            Event::Applied { commit } => self.applied = Some(commit.clone()),
            Event::Stopped(stop) => {
                // A session that ran to its end has placed its branch, whether or not it says so.
                if stop.reason != StopReason::Interrupted && self.branch().is_some() {
                    self.placed = Some(self.tip().to_owned());
                }
                self.stop = Some(stop.clone());
            }
        }
    }

    /// Some tools report a file only once a test loads it. It was untested before, and not absent.
    fn count_from_the_start(&mut self, path: &RepoPath, now: &Totals) {
        let before = self.baseline.files.entry(path.clone()).or_default();
        if before.lines.1 == 0 {
            before.lines = (0, now.lines.1);
            before.branches = now.branches.map(|(_, total)| (0, total));
        }
    }

    fn withdraw(&mut self, from: &str, reason: &str) {
        let committed = self.iterations.iter_mut().filter(|it| it.commit.is_some());
        for iteration in
            committed.skip_while(|it| it.commit.as_ref().is_some_and(|commit| commit.sha != from))
        {
            iteration.take_back(reason);
        }
    }

    fn rewrite(&mut self, rewrite: &Rewrite) {
        for (index, iteration) in self.iterations.iter_mut().enumerate() {
            let Some(sha) = iteration.commit.as_ref().map(|it| it.sha.clone()) else {
                continue;
            };
            if let Some(dropped) = rewrite.dropped.iter().find(|it| it.commit == sha) {
                let reason = match &dropped.needs_fix {
                    Some(why) => format!("it needs a fix that was dropped: {why}"),
                    None => ON_REQUEST.to_owned(),
                };
                let commit = iteration.commit.clone();
                iteration.take_back(&reason);
                self.dropped.push(Iteration {
                    commit,
                    ..iteration.clone()
                });
            } else if let Some(commit) = rewrite.rewritten.get(&sha) {
                iteration.commit = Some(commit.clone());
            } else {
                continue;
            }
            self.former_commits.insert(sha, index);
        }
        self.placed = Some(self.tip().to_owned());
    }

    /// The iteration whose commit is, or once was, `sha`.
    pub fn iteration_of(&self, sha: &str) -> Option<&Iteration> {
        self.place_of(sha).map(|index| &self.iterations[index])
    }

    /// As `iteration_of`, by its place in `iterations`.
    pub fn place_of(&self, sha: &str) -> Option<usize> {
        let has_it = |it: &Iteration| it.commit.as_ref().is_some_and(|it| it.sha == sha);
        (self.iterations.iter().position(has_it)).or(self.former_commits.get(sha).copied())
    }

    fn await_verdicts(&mut self, first_id: usize, candidates: &[Candidate]) {
        self.pending
            .extend((first_id..).zip(candidates.iter().cloned()));
        self.next_candidate = first_id + candidates.len();
    }

    fn settle(&mut self, candidate: Option<usize>) {
        if let Some(id) = candidate {
            self.pending.remove(&id);
        }
    }

    fn target_mut(&mut self, path: &RepoPath) -> Option<&mut TargetSummary> {
        self.targets.iter_mut().rfind(|target| target.path == *path)
    }

    /// The ranked targets that the session did not finish, in order.
    pub fn not_reached(&self) -> impl Iterator<Item = &RankedTarget> {
        let ended = || self.targets.iter().filter(|taken| taken.end.is_some());
        let meant = (self.ranking.targets.iter()).filter(|_| self.start.report.is_none());
        meant.filter(move |it| ended().all(|taken| taken.path != it.path))
    }

    /// Whether it was given a bug report, and no test has failed as that says.
    pub fn is_unreproduced(&self) -> bool {
        self.start.report.is_some()
            && self.findings.is_empty()
            && self.dropped.is_empty()
            && self.commits().next().is_none()
    }

    pub fn before(&self) -> Totals {
        self.baseline.files.values().copied().sum()
    }

    pub fn after(&self) -> Totals {
        self.files.values().copied().sum()
    }

    pub fn target_after(&self, target: &TargetSummary) -> Totals {
        self.files
            .get(&target.path)
            .copied()
            .unwrap_or(target.before)
    }

    pub fn commits(&self) -> impl DoubleEndedIterator<Item = (&Iteration, &Commit)> {
        self.iterations
            .iter()
            .filter_map(|it| Some((it, it.commit.as_ref()?)))
    }

    /// The branch, once it has a commit.
    pub fn branch(&self) -> Option<&str> {
        self.commits().next().map(|_| self.start.branch.as_str())
    }

    /// The last commit of the session, or its base.
    pub fn tip(&self) -> &str {
        self.commits()
            .next_back()
            .map_or(&self.start.base, |(_, commit)| &commit.sha)
    }
}
