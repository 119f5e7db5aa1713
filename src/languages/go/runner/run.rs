//! One run of `go test`: the command, each test's result, and the cover profile.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use super::events::{self, Ending, Events, PackageLog};
use super::failure;
use super::modules::{self, GoModule};
use super::setup::Go;
use crate::coverage::{self, Coverage, Origin};
use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::paths::folder_of;
use crate::pattern::pattern;
use crate::runner::toolchain::{self, Deadline, locate};
use crate::runner::{Problem, Run, RunRequest, Selection, Status, TestResult};
use crate::workspace::{Command, Exit, Output, Worktree};

/// A panic ends its package's whole run, so the package runs again without the tests that
/// panicked, up to this many times.
const MOST_RERUNS: usize = 16;

/// One invocation of `go test`.
#[derive(Clone)]
struct Job {
    /// `None` for the whole module.
    folder: Option<RepoPath>,
    /// `None` for every test.
    only: Option<BTreeSet<String>>,
    /// The one subtest to run.
    row: Option<String>,
    skip: Vec<String>,
}

struct Context<'a> {
    go: &'a Go,
    module: &'a GoModule,
    tree: &'a Worktree,
    request: &'a RunRequest<'a>,
}

pub fn run(go: &Go, module: &GoModule, tree: &Worktree, request: &RunRequest) -> Result<Run> {
    let context = Context {
        go,
        module,
        tree,
        request,
    };
    let deadline = Deadline::after(request.timeout);
    let mut jobs = jobs(tree, request.selection)?;
    let mut run = Run::default();
    let mut profiles = String::new();
    while let Some(job) = jobs.pop() {
        let profile = toolchain::fresh_folder(tree.scratch().join("go-run"))?.join("cover.out");
        let output = (context.command(&job, &profile).timeout(deadline.left())).run()?;
        let events = events::read(&output.stdout);
        jobs.extend(context.record(&job, &events, &output, &mut run)?);
        profiles += &toolchain::read_lossy(&profile);
        let stdout = events.text;
        run.output += &Output { stdout, ..output }.excerpt();
        if run.problems.contains(&Problem::TimedOut) {
            break;
        }
    }
    run.results.retain(|result| match request.selection {
        Selection::Suite => true,
        Selection::Files(files) => files.contains(&result.id.file),
        Selection::Tests(ids) => (ids.iter())
            .any(|id| id.file == result.id.file && id.name.first() == result.id.name.first()),
    });
    if request.coverage && (run.problems.is_empty() || !run.results.is_empty()) {
        run.coverage = Some(context.coverage(&profiles)?);
    }
    run.elapsed = deadline.elapsed();
    Ok(run)
}

fn jobs(tree: &Worktree, selection: Selection) -> Result<Vec<Job>> {
    let job = |folder, only| Job {
        folder,
        only,
        row: None,
        skip: vec![],
    };
    let mut names = BTreeMap::<RepoPath, BTreeSet<String>>::new();
    match selection {
        Selection::Suite => return Ok(vec![job(None, None)]),
        Selection::Files(files) => {
            for file in files {
                let text = tree.read(file)?.unwrap_or_default();
                let tests = modules::test_names(&text).map(str::to_owned);
                (names.entry(folder_of(file).to_owned()).or_default()).extend(tests);
            }
        }
        Selection::Tests([TestId { file, name }]) if let [test, row] = &name[..] => {
            let whole = job(Some(folder_of(file).into()), Some([test.clone()].into()));
            return Ok(vec![Job {
                row: Some(row.clone()),
                ..whole
            }]);
        }
        Selection::Tests(ids) => {
            for id in ids {
                let folder = folder_of(&id.file).to_owned();
                (names.entry(folder).or_default()).extend(id.name.first().cloned());
            }
        }
    }
    let jobs = names.into_iter();
    Ok(jobs
        .map(|(folder, only)| job(Some(folder), Some(only)))
        .collect())
}

fn name_filter<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    let mut names = names.into_iter().map(|name| regex::escape(name));
    format!("^({})$", names.join("|"))
}

impl Context<'_> {
    fn command(&self, job: &Job, profile: &Utf8Path) -> Command {
        let request = self.request;
        let is_mutant = request.is_throwaway();
        let mut args = ["test", "-json", "-count=1", "-timeout=0"]
            .map(String::from)
            .to_vec();
        // Vet may object to a mutant. Every other run shares one instrumented build.
        args.push(
            if is_mutant {
                "-vet=off"
            } else {
                "-coverpkg=./..."
            }
            .into(),
        );
        args.extend((request.coverage).then(|| format!("-coverprofile={profile}")));
        args.extend((request.fail_fast).then(|| "-failfast".into()));
        args.extend((request.variation > 0).then(|| format!("-shuffle={}", request.variation)));
        let row = job
            .row
            .iter()
            .map(|row| format!("/{}", name_filter([row])))
            .join("");
        args.extend((job.only.as_ref()).map(|names| format!("-run={}{row}", name_filter(names))));
        args.extend((!job.skip.is_empty()).then(|| format!("-skip={}", name_filter(&job.skip))));
        match &job.folder {
            None => args.push("./...".into()),
            Some(folder) => {
                // With a binary to keep, `go` does not link again when nothing has changed.
                let name = if is_mutant { "mutant.test" } else { "go.test" };
                let binary = self.tree.scratch().join(name);
                args.extend([format!("-o={binary}"), "-ldflags=-w".into()]);
                let inner = folder.strip_prefix(&self.module.root).unwrap_or(folder);
                args.push(format!("./{inner}"));
            }
        }
        let go = self.go.command(self.tree, self.module).args(args);
        go.varied(request.variation)
    }

    /// Adds a job's results to `run`, and returns the jobs that finish what a panic cut short.
    fn record(
        &self,
        job: &Job,
        events: &Events,
        output: &Output,
        run: &mut Run,
    ) -> Result<Vec<Job>> {
        let timed_out = output.exit == Exit::TimedOut;
        let said = format!("{}{}", events.build_output, output.stderr);
        let unbuilt = events.text.lines().any(events::says_unbuilt);
        if timed_out {
            run.problems.push(Problem::TimedOut);
        } else if !output.success() && (unbuilt || events.packages.is_empty()) {
            run.problems.extend(self.build_problem(&said));
        }

        let mut reruns = vec![];
        for (import_path, log) in &events.packages {
            let Some(folder) = self.module.place_of(import_path) else {
                continue;
            };
            let results = self.results(&folder, log)?;
            let is_fine =
                |result: &TestResult| matches!(result.status, Status::Passed | Status::Skipped);
            let crashed = log
                .tests
                .iter()
                .filter(|(_, test)| failure::split_crash(&test.output).1.is_some());
            let crashed: Vec<String> = crashed
                .map(|(name, _)| split_name(name).0.to_owned())
                .collect();
            let unfinished = log.tests.values().any(|test| test.ending.is_none());
            let is_silent =
                unfinished && crashed.is_empty() || log.failed && results.iter().all(is_fine);
            if is_silent && !timed_out && !log.did_not_build() {
                run.problems.push(self.ended_early(&folder, log)?);
            }
            let skip = [job.skip.as_slice(), &crashed].concat();
            let has_more = (job.only.as_ref()).is_none_or(|only| only.len() > skip.len());
            if !crashed.is_empty()
                && has_more
                && !self.request.fail_fast
                && skip.len() <= MOST_RERUNS
            {
                let only = job.only.clone();
                reruns.push(Job {
                    folder: Some(folder),
                    only,
                    row: None,
                    skip,
                });
            }
            let is_rerun = |old: &TestResult| results.iter().any(|new| new.id == old.id);
            if !job.skip.is_empty() {
                run.results.retain(|old| !is_rerun(old));
            }
            run.results.extend(results);
        }
        Ok(reruns)
    }

    fn build_problem(&self, said: &str) -> Option<Problem> {
        static PLACE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?m)^(?:vet: )?(\S+_test\.go):\d+"));
        if said.contains("build constraints exclude all Go files") && !said.contains("imports ") {
            return None;
        }
        let place = PLACE.captures(said);
        let file = place.and_then(|place| locate(self.tree, &self.module.root, &place[1]));
        let message = said
            .lines()
            .filter(|line| !line.starts_with("# "))
            .join("\n");
        Some(Problem::Build { file, message })
    }

    /// The package failed outside any test: in `init`, in `TestMain`, or by `os.Exit`.
    fn ended_early(&self, folder: &Utf8Path, log: &PackageLog) -> Result<Problem> {
        let unfinished = log.tests.values().filter(|test| test.ending.is_none());
        let said = unfinished
            .map(|test| &test.output)
            .chain([&log.output])
            .join("");
        let trace = failure::split_crash(&said).1;
        let message = match trace {
            Some(trace) => failure::crash(self.tree, trace).1,
            None => format!("the tests of ./{folder} ended early:\n{said}"),
        };
        // One such package does not keep the rest of the module from being measured.
        if trace.is_some() || matches!(self.request.selection, Selection::Suite) {
            let file = modules::test_files(self.tree, folder)?.into_values().min();
            return Ok(Problem::Build { file, message });
        }
        Ok(Problem::NoResults { message })
    }

    fn results(&self, folder: &Utf8Path, log: &PackageLog) -> Result<Vec<TestResult>> {
        if log.tests.is_empty() {
            return Ok(vec![]);
        }
        let files = modules::test_files(self.tree, folder)?;
        let mut results = vec![];
        let tests = log.tests.iter();
        for (name, test) in tests.sorted_by_key(|(name, test)| (split_name(name).0, test.order)) {
            let (function, case) = split_name(name);
            let prefix = format!("{name}/");
            let children = log.tests.range(prefix.clone()..);
            let children = children.take_while(|(child, _)| child.starts_with(&prefix));
            let endings: Vec<_> = children.map(|(_, child)| child.ending).collect();
            let (printed, own_crash) = failure::split_crash(&test.output);
            // A subtest's panic is printed under the function that started it.
            let outer_crash = || failure::split_crash(&log.tests.get(function)?.output).1;
            let checks = || failure::failed_checks(self.tree, folder, printed);
            let child_failed = endings
                .iter()
                .any(|ending| matches!(ending, None | Some(Ending::Fail)));
            let (status, message) = match test.ending {
                Some(Ending::Pass) if !endings.is_empty() => continue,
                Some(Ending::Pass) => (Status::Passed, String::new()),
                Some(Ending::Skip) => (Status::Skipped, String::new()),
                ending => match (checks(), own_crash.or_else(outer_crash)) {
                    (Some(said), _) if ending.is_some() => (Status::Failed, said),
                    (_, None) if child_failed || ending.is_none() => continue,
                    (_, Some(_)) if child_failed && ending.is_some() => continue,
                    (_, Some(trace)) => failure::crash(self.tree, trace),
                    (_, None) => (Status::Failed, failure::unexplained(printed)),
                },
            };
            if let Some(file) = files.get(function).cloned() {
                let id = TestId {
                    file,
                    name: vec![function.to_owned()],
                };
                let case = case.map(str::to_owned);
                results.push(TestResult {
                    id,
                    case,
                    status,
                    message,
                });
            }
        }
        Ok(results)
    }

    /// Profiles name files by import path, which only the module can turn into an exact path.
    fn coverage(&self, profiles: &str) -> Result<Coverage> {
        let mut files = BTreeSet::<Utf8PathBuf>::new();
        let mut report = String::from("mode: set\n");
        for (name, block) in profiles.lines().filter_map(|line| line.rsplit_once(':')) {
            if let Some(file) = self.module.place_of(name)
                && self.tree.files().binary_search(&file).is_ok()
            {
                report += &format!("{file}:{block}\n");
                files.insert(file);
            }
        }
        if files.is_empty() {
            return Ok(Coverage::default());
        }
        let path = self.tree.scratch().join("go-run/exact.out");
        toolchain::write(&path, &report)?;
        let origin = Origin {
            files: &Vec::from_iter(files),
            root: self.tree.root(),
            package: Utf8Path::new(""),
            not_before: None,
        };
        coverage::read_report(&path, &origin)
    }
}

/// A test function's name, and its subtest's.
fn split_name(name: &str) -> (&str, Option<&str>) {
    (name.split_once('/')).map_or((name, None), |(function, case)| (function, Some(case)))
}
