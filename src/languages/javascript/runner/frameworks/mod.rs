//! What differs between the frameworks: their flags, and the reports that they write.

mod ava;
mod jest;
mod jest_report;
mod mocha;
mod node_test;
pub mod provider;
mod vitest;

use camino::Utf8Path;
use serde::Deserialize;

use super::NodeRunner;
use super::job::Job;
use super::script::listed;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::runner::Problem;
use crate::workspace::{Output, Worktree};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Framework {
    Vitest,
    Jest,
    Mocha,
    Ava,
    #[default]
    NodeTest,
}

/// A framework's command line, as lists of flags.
struct Flags {
    /// Those that are followed by a value.
    with_value: &'static str,
    /// Those that are followed by values up to the next flag.
    with_values: &'static str,
    /// Those that would fight with tw-loop's own. A final `*` stands for any ending.
    dropped: &'static str,
}

/// What a framework said about one run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Reported {
    pub tests: Vec<Ended>,
    /// Test files that did not load, each with its error.
    pub unloadable: Vec<(String, String)>,
    /// An error that failed the run and belongs to no test.
    pub stray: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Ended {
    pub file: String,
    pub titles: Vec<String>,
    pub state: State,
    /// The error's name and message, then its stack.
    #[serde(default)]
    pub error: String,
    #[serde(default)]
    pub is_assertion: bool,
    #[serde(default)]
    pub in_hook: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Passed,
    Failed,
    #[serde(other)]
    Skipped,
}

impl Framework {
    pub fn name(self) -> &'static str {
        match self {
            Self::Vitest => "vitest",
            Self::Jest => "jest",
            Self::Mocha => "mocha",
            Self::Ava => "ava",
            Self::NodeTest => "node:test",
        }
    }

    pub fn coverage_tool(self) -> &'static str {
        match self {
            Self::Vitest => "vitest --coverage",
            Self::Jest => "jest --coverage",
            Self::Mocha | Self::Ava | Self::NodeTest => "Node's V8 coverage",
        }
    }

    pub fn is_measured_by_v8(self) -> bool {
        matches!(self, Self::Mocha | Self::Ava | Self::NodeTest)
    }

    /// Whether the project's own configuration leaves files out of the measurement.
    pub fn chooses_measured_files(self, job: &Job) -> bool {
        match self {
            Self::Vitest => true,
            Self::Jest => jest::chooses_measured_files(job),
            Self::Mocha | Self::Ava | Self::NodeTest => false,
        }
    }

    /// Sorts a script's arguments into flags, each with its values, and file patterns.
    pub fn split_arguments(self, words: &[String]) -> (Vec<Vec<String>>, Vec<String>) {
        let known = match self {
            Self::Vitest => &vitest::FLAGS,
            Self::Jest => &jest::FLAGS,
            Self::Mocha => &mocha::FLAGS,
            Self::Ava => &ava::FLAGS,
            Self::NodeTest => &node_test::FLAGS,
        };
        let (mut flags, mut patterns) = (Vec::new(), Vec::new());
        let mut words = words
            .iter()
            .filter(|word| *word != "--")
            .cloned()
            .peekable();
        while let Some(word) = words.next() {
            if !word.starts_with('-') {
                patterns.push(word);
                continue;
            }
            let most = match &word {
                word if listed(known.with_values, word) => usize::MAX,
                word => usize::from(listed(known.with_value, word)),
            };
            let name = word.split('=').next().unwrap_or_default().to_owned();
            let is_value = |next: &String, taken: usize| {
                (taken < most && !next.starts_with('-'))
                    || (taken == 0 && (listed("true false", next) || next.parse::<u32>().is_ok()))
            };
            let mut flag = vec![word];
            while let Some(value) = words.next_if(|next| is_value(next, flag.len() - 1)) {
                flag.push(value);
            }
            let names_it = |entry: &str| {
                entry
                    .strip_suffix('*')
                    .map_or(entry == name, |it| name.starts_with(it))
            };
            if !known.dropped.split_whitespace().any(names_it) {
                flags.push(flag);
            }
        }
        (flags, patterns)
    }

    pub fn config_files<'t>(
        self,
        tree: &'t Worktree,
        root: &Utf8Path,
    ) -> impl Iterator<Item = &'t RepoPath> {
        let starts: &[&str] = match self {
            Self::Vitest => &["vitest.config.", "vitest.workspace.", "vite.config."],
            Self::Jest => &["jest.config."],
            Self::Mocha => &[".mocharc."],
            Self::Ava => &["ava.config."],
            Self::NodeTest => &[],
        };
        tree.files().iter().filter(move |path| {
            let name = path.file_name().unwrap_or_default();
            path.parent() == Some(root) && starts.iter().any(|start| name.starts_with(start))
        })
    }

    /// What follows the program; `None` if there is no test file to run.
    pub fn arguments(self, job: &Job) -> Result<Option<Vec<String>>> {
        match self {
            Self::Vitest => vitest::arguments(job).map(Some),
            Self::Jest => jest::arguments(job).map(Some),
            Self::Mocha => mocha::arguments(job).map(Some),
            Self::Ava => Ok(Some(ava::arguments(job))),
            Self::NodeTest => node_test::arguments(job),
        }
    }

    pub fn read(self, job: &Job, output: &Output) -> Result<Reported, Problem> {
        match self {
            Self::Vitest | Self::Jest => jest_report::read(job, output),
            Self::Mocha => mocha::read(job, output),
            Self::Ava => ava::read(job, output),
            Self::NodeTest => node_test::read(job, output),
        }
    }
}

impl NodeRunner {
    /// The framework's configuration as text. Much of it is code, so it is searched and not parsed.
    pub(in super::super) fn config_text(&self, tree: &Worktree) -> String {
        let (framework, root) = (self.plan.framework, &self.layout.root);
        let files: Vec<RepoPath> = match self.plan.flag("--config -c") {
            Some(path) => vec![root.join(path)],
            None => framework.config_files(tree, root).cloned().collect(),
        };
        let texts = files
            .iter()
            .filter_map(|path| tree.read(path).ok().flatten());
        let text = texts.chain(
            self.manifest
                .field(framework.name())
                .map(ToString::to_string),
        );
        let is_code = |line: &&str| !line.trim_start().starts_with(['/', '#', '*']);
        let code =
            |text: String| text.lines().filter(is_code).collect::<Vec<_>>().join("\n") + "\n";
        text.map(code).collect()
    }
}

fn read_json<T: serde::de::DeserializeOwned>(job: &Job) -> Option<T> {
    serde_json::from_slice(&std::fs::read(job.results_file()).ok()?).ok()
}

/// A test that calls `process.exit(0)` ends the run with success and no report.
fn no_results(job: &Job, output: &Output) -> Problem {
    let name = job.runner.plan.framework.name();
    Problem::NoResults {
        message: format!(
            "{name} ended without reporting its tests\n{}",
            output.excerpt()
        ),
    }
}

fn words<const N: usize>(words: [&str; N]) -> Vec<String> {
    words.map(String::from).into()
}
