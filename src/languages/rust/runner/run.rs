//! One run of `cargo test`: which crates to build, each test's result, and the coverage.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::build::{Binary, Build};
use super::cargo::{self, Kind, Target};
use super::failure::{self, Scene};
use super::layout::{self, Layout};
use super::libtest::{self, Ending};
use super::{Prepared, doctests};
use crate::coverage::{self, Coverage, Origin};
use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::runner::toolchain::{self, Deadline};
use crate::runner::{Problem, Run, RunRequest, Selection, Status, TestResult};
use crate::workspace::{Exit, Output, Worktree};

struct Context<'a> {
    prepared: &'a Prepared,
    tree: &'a Worktree,
    request: &'a RunRequest<'a>,
    crates: Vec<(Target, Layout)>,
    records: Utf8PathBuf,
    deadline: Deadline,
    /// Everything that ran, or that a test may have started.
    binaries: Vec<Utf8PathBuf>,
    /// Panics print their traces.
    traced: bool,
    run: Run,
}

pub fn run(prepared: &Prepared, tree: &Worktree, request: &RunRequest) -> Result<Run> {
    // A trace takes as long as a small build, and is needed only to place a panic in a library.
    if request.is_throwaway() {
        let run = run_once(prepared, tree, request, false)?;
        if run.results.iter().all(|it| it.status != Status::Errored) {
            return Ok(run);
        }
    }
    run_once(prepared, tree, request, true)
}

fn run_once(
    prepared: &Prepared,
    tree: &Worktree,
    request: &RunRequest,
    traced: bool,
) -> Result<Run> {
    let mut context = Context {
        traced,
        prepared,
        tree,
        request,
        deadline: Deadline::after(request.timeout),
        crates: crates(prepared, tree, request.selection)?,
        records: toolchain::fresh_folder(tree.scratch().join("cargo-run"))?,
        binaries: vec![],
        run: Run::default(),
    };
    match request.selection {
        Selection::Suite => context.suite()?,
        Selection::Files(files) => context.files(files)?,
        Selection::Tests(ids) => context.tests(ids)?,
    }
    if request.coverage && (context.run.problems.is_empty() || !context.run.results.is_empty()) {
        context.run.coverage = Some(context.coverage()?);
    }
    context.run.elapsed = context.deadline.elapsed();
    Ok(context.run)
}

/// A new file under `tests/` is a crate that Cargo did not list when it was prepared.
fn crates(
    prepared: &Prepared,
    tree: &Worktree,
    selection: Selection,
) -> Result<Vec<(Target, Layout)>> {
    let with_layouts = |targets: &[Target]| -> Result<Vec<(Target, Layout)>> {
        let wanted = targets
            .iter()
            .filter(|target| target.tested || target.is_source());
        wanted
            .map(|target| Ok((target.clone(), Layout::of(tree, &target.file)?)))
            .collect()
    };
    let known = with_layouts(&prepared.cargo.targets)?;
    let is_known = |file: &RepoPath| known.iter().any(|(_, layout)| layout.find(file).is_some());
    let all_known = match selection {
        Selection::Suite => false,
        Selection::Files(files) => files.iter().all(is_known),
        Selection::Tests(ids) => ids.iter().all(|id| is_known(&id.file)),
    };
    if all_known {
        return Ok(known);
    }
    // With a broken manifest, the build that follows says what is wrong.
    match cargo::metadata(tree, &prepared.cargo.root, &prepared.cargo.arguments) {
        Ok(now) => with_layouts(&now.targets),
        Err(_) => Ok(known),
    }
}

impl Context<'_> {
    fn suite(&mut self) -> Result<()> {
        let cargo = &self.prepared.cargo;
        let flags = [cargo.suite.clone(), cargo.arguments.target_flags()].concat();
        self.invoke(&flags, &cargo.arguments.filters)?;
        let stopped = self.request.fail_fast && self.run.results.iter().any(is_failure);
        let has_doctests = self.crates.iter().any(|(target, _)| target.has_doctests);
        if has_doctests && !stopped && self.run.problems.is_empty() {
            let sources = self.sources();
            let memory = &self.prepared.doctests;
            memory.recall_or_run(cargo, self.tree, &sources, self.deadline, &mut self.run)?;
        }
        Ok(())
    }

    /// A filter matches anywhere in a name, so the tests of a file are listed and then named in full.
    fn files(&mut self, files: &[RepoPath]) -> Result<()> {
        let crates = files.iter().filter_map(|file| self.crate_of(file));
        let crates = crates.unique_by(|(target, _)| &target.file);
        let filters = self.prepared.cargo.arguments.filters.as_slice();
        let list = [filters, &["--list".into()]].concat();
        for (target, layout) in crates.cloned().collect_vec() {
            let (build, output) = self.cargo_test(&target.flags(), &list)?;
            let tests = build.binaries.iter().filter(|binary| binary.is_test);
            let listing = tests.map(|binary| self.record(binary, "log")).join("");
            let names = listing
                .lines()
                .filter_map(|line| line.strip_suffix(": test"));
            let is_wanted =
                |name: &&str| layout.id(name).is_some_and(|id| files.contains(&id.file));
            let names = names.filter(is_wanted).map(str::to_owned).collect_vec();
            if names.is_empty() {
                self.run.output += &output.excerpt();
            } else {
                self.invoke(&target.flags(), &[names, vec!["--exact".into()]].concat())?;
            }
        }
        Ok(())
    }

    fn tests(&mut self, ids: &[TestId]) -> Result<()> {
        let mut groups = BTreeMap::<_, Vec<(&TestId, String)>>::new();
        let mut documented = BTreeSet::new();
        for id in ids {
            let Some((target, layout)) = self.crate_of(&id.file) else {
                continue;
            };
            if id.name.first().is_some_and(|first| first == doctests::MARK) {
                documented.insert(target.package_flags());
            } else if let Some(name) = layout.full_name(id) {
                groups.entry(target.flags()).or_default().push((id, name));
            }
        }
        for (flags, tests) in groups {
            let names = tests.iter().map(|(_, name)| name.clone());
            self.invoke(&flags, &names.chain(["--exact".into()]).collect_vec())?;
            // Macros such as rstest's turn a function into a module of cases.
            let ran = |id: &TestId| self.run.results.iter().any(|result| result.id == *id);
            let absent = tests.iter().filter(|(id, _)| !ran(id));
            let prefixes = absent.map(|(_, name)| format!("{name}::")).collect_vec();
            if !prefixes.is_empty() && self.run.problems.is_empty() {
                self.invoke(&flags, &prefixes)?;
            }
        }
        for flags in documented {
            let cargo = &self.prepared.cargo;
            let results = doctests::run(cargo, self.tree, &flags, self.deadline, &mut self.run)?;
            self.run.results.extend(results);
        }
        self.run.results.retain(|result| ids.contains(&result.id));
        Ok(())
    }

    fn crate_of(&self, file: &Utf8Path) -> Option<&(Target, Layout)> {
        let holds =
            |(target, layout): &&(Target, Layout)| target.tested && layout.find(file).is_some();
        self.crates.iter().find(holds)
    }

    /// The files of libraries and binaries, less those that hold only tests.
    fn sources(&self) -> Vec<RepoPath> {
        let crates = self.crates.iter().filter(|(target, _)| target.is_source());
        let files = crates.flat_map(|(_, layout)| layout.files());
        let files = files.filter(|(_, file)| !file.only_for_tests);
        files
            .map(|(_, file)| file.path.clone())
            .sorted()
            .dedup()
            .collect()
    }

    /// Builds, runs, and notes any problem. `filters` go to the test binaries.
    fn cargo_test(&mut self, flags: &[String], filters: &[String]) -> Result<(Build, Output)> {
        let (tree, cargo, request) = (self.tree, &self.prepared.cargo, self.request);
        let command = (cargo.test(tree, &self.records))
            .args(["--message-format=json", &cargo.recording])
            .args((!request.fail_fast).then_some("--no-fail-fast"))
            .args(flags)
            .arg("--")
            .args(filters)
            .envs((!self.traced).then_some(("RUST_BACKTRACE", "0")))
            .varied(request.variation);
        let mut output = command.clone().timeout(self.deadline.left()).run()?;
        let mut build = Build::read(tree, &cargo.root, &output.stdout);
        // A mutant may well leave a variable unused. A new test must not, where that is denied.
        if request.is_throwaway() && build.failed_on_lints() {
            let lenient = command.env("TW_LOOP_CAP_LINTS", "1");
            output = lenient.timeout(self.deadline.left()).run()?;
            build = Build::read(tree, &cargo.root, &output.stdout);
        }
        if output.exit == Exit::TimedOut {
            self.run.problems.push(Problem::TimedOut);
        } else if !build.succeeded {
            self.run
                .problems
                .push(build.problem(tree, &cargo.root, &output));
        }
        Ok((build, output))
    }

    fn record(&self, binary: &Binary, kind: &str) -> String {
        let name = binary.path.file_name().unwrap_or_default();
        toolchain::read_lossy(&self.records.join(format!("{name}.{kind}")))
    }

    fn invoke(&mut self, flags: &[String], filters: &[String]) -> Result<()> {
        let (build, output) = self.cargo_test(flags, filters)?;
        let mut stdout = String::new();
        for binary in build.binaries {
            if binary.is_test {
                stdout += &self.collect(&binary)?;
            }
            self.binaries.push(binary.path);
        }
        self.run.output += &Output { stdout, ..output }.excerpt();
        Ok(())
    }

    /// Adds the results that a test binary left, and returns what it printed.
    fn collect(&mut self, binary: &Binary) -> Result<String> {
        let (text, exit) = (self.record(binary, "log"), self.record(binary, "status"));
        let Some((target, layout)) = self.crates.iter().find(|(it, _)| it.file == binary.file)
        else {
            return Ok(text);
        };
        let sources = self.sources();
        let scene = Scene {
            tree: self.tree,
            workspace_root: &self.prepared.cargo.root,
            package_root: &target.package_root,
            is_test_file: &|file| !sources.iter().any(|source| source == file),
        };
        let log = libtest::read(&text);
        let mut outcomes = vec![];
        for (&name, ending) in &log.tests {
            let output = log.failures.get(name).copied().unwrap_or_default();
            outcomes.extend(ending.map(|ending| match ending {
                Ending::Passed => (name, (Status::Passed, String::new())),
                Ending::Ignored => (name, (Status::Skipped, String::new())),
                Ending::Failed if output.is_empty() => (name, (Status::Errored, "failed".into())),
                Ending::Failed => (name, failure::explain(&scene, name, output)),
            }));
        }
        let ended_early = !exit.is_empty() && !log.finished;
        if let Some(name) = libtest::overflowed(&text).filter(|_| ended_early) {
            outcomes.push((name, (Status::Raised, "stack overflow".into())));
        } else if ended_early && !log.started && target.kind == Kind::Test {
            // With `harness = false`, the binary is one test, and its exit code the result.
            let status = if exit.trim() == "0" {
                Status::Passed
            } else {
                Status::Errored
            };
            outcomes.push((
                "main",
                (status, text.lines().last().unwrap_or_default().into()),
            ));
        } else if ended_early {
            let (file, exit) = (&target.file, exit.trim());
            let message = format!("the tests of {file} ended early, with status {exit}");
            self.run.problems.push(match self.request.selection {
                // One such binary does not keep the others from being measured.
                Selection::Suite => Problem::Build {
                    file: Some(file.clone()),
                    message,
                },
                _ => Problem::NoResults { message },
            });
        }
        let mut texts = BTreeMap::new();
        for (name, (status, message)) in outcomes {
            let Some(mut id) = layout.id(name) else {
                continue;
            };
            if !texts.contains_key(&id.file) {
                texts.insert(
                    id.file.clone(),
                    self.tree.read(&id.file)?.unwrap_or_default(),
                );
            }
            let case = split_case(&mut id.name, &texts[&id.file]);
            self.run.results.push(TestResult {
                id,
                case,
                status,
                message,
            });
        }
        Ok(text)
    }

    fn coverage(&self) -> Result<Coverage> {
        let binaries = self.binaries.iter().cloned().unique().collect_vec();
        let Some(report) = self
            .prepared
            .llvm
            .export(self.tree, &self.records, &binaries)?
        else {
            return Ok(Coverage::default());
        };
        let origin = Origin {
            files: self.tree.files(),
            root: self.tree.root(),
            package: &self.prepared.cargo.root,
            not_before: None,
        };
        let mut coverage = coverage::read_partial_report(&report, &origin)?;
        let sources = self.sources();
        coverage
            .files
            .retain(|path, _| sources.binary_search(path).is_ok());
        for (path, file) in &mut coverage.files {
            let tests = layout::inline_tests(path, &self.tree.read(path)?.unwrap_or_default());
            (file.lines).retain(|line, _| !tests.iter().any(|lines| lines.contains(line)));
            file.branches = None;
        }
        coverage.files.retain(|_, file| !file.lines.is_empty());
        Ok(coverage)
    }
}

fn is_failure(result: &TestResult) -> bool {
    !matches!(result.status, Status::Passed | Status::Skipped)
}

/// Takes off the end of `name` the cases that a macro made of a function in `text`.
fn split_case(name: &mut Vec<String>, text: &str) -> Option<String> {
    let modules = &name[..name.len().saturating_sub(1)];
    let function = modules.iter().position(|part| {
        !text.contains(&format!("mod {part}")) && text.contains(&format!("fn {part}("))
    })?;
    Some(name.split_off(function + 1).join("::"))
}
