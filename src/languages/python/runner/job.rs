//! One run: what the driver is asked, and what it leaves in its folder.

use std::fs::File;
use std::io::Read;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Serialize;
use tempfile::TempDir;

use super::project::{Framework, Project};
use super::records;
use super::resident::{Name, Rerun, name_in};
use crate::coverage::{Coverage, Origin, read_partial_report};
use crate::error::{Context, Result};
use crate::journal::RepoPath;
use crate::runner::{Problem, Run, RunRequest, Selection, toolchain};
use crate::workspace::{Worktree, remove_folder};

const RECORDS_LIMIT: u64 = 512 << 20;

/// Mirrors `Job` in tw_loop_record.py. Paths are absolute.
#[derive(Serialize)]
pub struct Job {
    framework: Framework,
    pub folder: Utf8PathBuf,
    suite: bool,
    files: Vec<Utf8PathBuf>,
    ignore: Vec<Utf8PathBuf>,
    tests: Option<Vec<(Utf8PathBuf, Vec<String>)>>,
    rows: Vec<Name>,
    /// The folders to measure, unless the project names its own.
    measure: Option<Vec<Utf8PathBuf>>,
    fail_fast: bool,
    every_subtest: bool,
    warm: bool,
    variation: u32,
    reverse: bool,
    /// Set for a fork of a resident.
    pub rerun: Option<Rerun>,
}

/// How the driver's process ended.
pub struct Ending {
    pub timed_out: bool,
    pub output: String,
    pub elapsed: Duration,
}

impl Job {
    pub fn new(tree: &Worktree, project: &Project, request: &RunRequest) -> Result<Self> {
        let absolute = |path: &RepoPath| tree.root().join(path);
        let (files, tests): (Vec<_>, _) = match request.selection {
            Selection::Suite if project.framework == Framework::Unittest => {
                (test_modules(tree, project), None)
            }
            Selection::Suite => (vec![], None),
            Selection::Files(files) => (files.iter().map(absolute).collect(), None),
            Selection::Tests(tests) => (
                tests.iter().map(|test| absolute(&test.file)).collect(),
                Some(
                    tests
                        .iter()
                        .map(|test| (absolute(&test.file), test.name.clone()))
                        .collect(),
                ),
            ),
        };
        let folder =
            TempDir::with_prefix_in("run-", tree.scratch()).cannot("make a folder for the run")?;
        let layout = &project.layout;
        Ok(Self {
            framework: project.framework,
            folder: Utf8PathBuf::try_from(folder.keep()).cannot("make a folder for the run")?,
            suite: matches!(request.selection, Selection::Suite),
            files: files
                .into_iter()
                .unique()
                .filter(|file| file.is_file())
                .collect(),
            ignore: layout.nested.iter().map(absolute).collect(),
            tests,
            rows: request.rows.iter().map(|it| name_in(tree, *it)).collect(),
            measure: (request.coverage)
                .then(|| layout.source_folders().iter().map(absolute).collect()),
            fail_fast: request.fail_fast,
            every_subtest: request.every_subtest,
            warm: request.warm,
            variation: request.variation,
            reverse: request.variation >= 2,
            rerun: None,
        })
    }

    /// Given no files, a framework would run them all.
    pub fn selects_nothing(&self) -> bool {
        !self.suite && self.files.is_empty()
    }

    pub fn to_line(&self) -> Result<String> {
        serde_json::to_string(self).cannot("describe the run")
    }

    /// One line of JSON for each event.
    pub fn records(&self) -> String {
        let mut text = String::new();
        // With no records, the run is reported as incomplete.
        let _ = File::open(self.folder.join("records"))
            .and_then(|file| file.take(RECORDS_LIMIT).read_to_string(&mut text));
        text
    }

    pub fn collect(&self, tree: &Worktree, project: &Project, ending: Ending) -> Result<Run> {
        let mut records = records::read(&self.records(), tree.root());
        let output = ending.output.replace(&format!("{}/", tree.root()), "");
        if ending.timed_out && !records.complete {
            records.problems.push(Problem::TimedOut);
        } else if !records.complete && (records.problems.is_empty() || !records.results.is_empty())
        {
            let message = format!("the run ended before its tests did\n{output}");
            records.problems.push(Problem::NoResults { message });
        }
        let measured = self.measure.is_some() && records.complete;
        let listing = |name| toolchain::read_lossy(&self.folder.join(name));
        Ok(Run {
            caveats: listing("caveats").lines().map_into().collect(),
            from_checkout: listing("from-checkout").lines().map_into().collect(),
            has_altered: None,
            results: records.results,
            problems: records.problems,
            coverage: measured.then(|| self.coverage(tree, project)).transpose()?,
            output,
            elapsed: ending.elapsed,
        })
    }

    fn coverage(&self, tree: &Worktree, project: &Project) -> Result<Coverage> {
        // Not only tracked files: a patch may add a module, and coverage.py counts generated ones.
        let listing = self.folder.join("measured");
        let listing = std::fs::read_to_string(&listing).cannot(format!("read {listing}"))?;
        let measured = listing
            .lines()
            .filter_map(|path| Utf8Path::new(path).strip_prefix(tree.root()).ok());
        let files: Vec<_> = measured.map(Utf8Path::to_owned).sorted().collect();
        let origin = Origin {
            files: &files,
            root: tree.root(),
            package: project.working_folder(),
            not_before: None,
        };
        let mut coverage = read_partial_report(&self.folder.join("coverage.json"), &origin)?;
        coverage
            .files
            .retain(|path, _| project.layout.is_source(path));
        Ok(coverage)
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // The scratch folder goes with the worktree in any case.
        let _ = remove_folder(&self.folder);
    }
}

/// Those on disk, since a candidate's file is not tracked yet.
fn test_modules(tree: &Worktree, project: &Project) -> Vec<Utf8PathBuf> {
    let mut walk = ignore::WalkBuilder::new(tree.root().join(&project.layout.root));
    walk.standard_filters(false).hidden(true);
    walk.filter_entry(|entry| {
        !["node_modules", "site-packages"]
            .iter()
            .any(|name| entry.file_name() == *name)
    });
    let files = walk
        .build()
        .flatten()
        .filter_map(|entry| Utf8PathBuf::try_from(entry.into_path()).ok());
    let is_test = |file: &Utf8PathBuf| {
        file.strip_prefix(tree.root())
            .is_ok_and(|file| project.layout.is_test(file))
    };
    files.filter(is_test).sorted().collect()
}
