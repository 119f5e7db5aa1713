//! Explores an application from inside the project's own runner, where its fixtures and test database are.

use std::collections::BTreeSet;
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Place;
use crate::coverage::FileCoverage;
use crate::error::{Context, Result};
use crate::journal::RepoPath;
use crate::pattern::pattern;
use crate::workspace::unpack_once;

/// The explorer keeps to a budget of its own. This is for one that has broken down.
const PATIENCE: Duration = Duration::from_secs(900);

/// A language's explorer of applications.
pub struct Explorer {
    /// Its files, as names and texts. The first is the one to run.
    pub files: &'static [(&'static str, &'static str)],
    /// A pattern for source that uses a framework which it knows.
    pub frameworks: &'static str,
    /// It picks its functions before plain calls are tried on the rest. Otherwise it takes what they leave.
    pub comes_first: bool,
}

/// What is asked of it.
pub struct Quest<'a> {
    pub coverage: &'a FileCoverage,
    /// The untested lines that tests are wanted for, and those of the untested branches.
    pub lines: &'a BTreeSet<u32>,
    /// The files of the target's language.
    pub sources: Vec<&'a RepoPath>,
    pub tests: Vec<&'a RepoPath>,
    /// Routes, commands or functions to explore.
    pub most: usize,
    pub quote: char,
    pub width: usize,
    /// Crashes are wanted too.
    pub hunts: bool,
}

#[derive(Serialize)]
struct Order<'a> {
    root: &'a str,
    path: &'a RepoPath,
    home: &'a RepoPath,
    runner: String,
    hunts: bool,
    has_services: bool,
    sources: &'a [&'a RepoPath],
    tests: &'a [&'a RepoPath],
    lines: Vec<u32>,
    branches: Vec<(u32, i32)>,
    /// For a language whose branches have no line to go to.
    branch_lines: BTreeSet<u32>,
    most: usize,
    quote: char,
    width: usize,
    module: &'a str,
    header: &'a str,
    checks: String,
    host: Option<serde_json::Value>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Explored {
    pub tests: Vec<Test>,
    /// The functions that a framework calls, and that a test should not.
    pub entries: BTreeSet<String>,
    pub obstacles: Vec<Obstacle>,
    /// Why the application could not be set up.
    pub failure: String,
    /// Its database is a server.
    wants_services: bool,
}

#[derive(Debug, Deserialize)]
pub struct Test {
    pub behaviour: String,
    /// Empty where it starts outside the target.
    pub function: String,
    /// Those that it adds.
    pub lines: Vec<u32>,
    /// A whole file.
    pub code: String,
    /// The test file that the explorer chose, and laid the code out for. Without one, lines may be too long.
    pub file: Option<RepoPath>,
    /// With one, the test is red.
    pub crash: Option<Crash>,
}

/// An error that neither the test's rows nor its settings can account for.
#[derive(Debug, Clone, Deserialize)]
pub struct Crash {
    /// Its type and message.
    pub error: String,
    pub cause: String,
    pub valid_because: String,
}

/// Why a try came to nothing.
#[derive(Debug, Deserialize)]
pub struct Obstacle {
    pub function: String,
    /// Those that it ran.
    pub lines: Vec<u32>,
    pub reason: String,
}

impl Explorer {
    pub fn knows(&self, mut texts: impl Iterator<Item = String>) -> bool {
        let frameworks = pattern(self.frameworks);
        texts.any(|text| frameworks.is_match(&text))
    }

    /// The user's services are given only to an application that does not start without them.
    pub fn explore(&self, place: Place, quest: &Quest) -> Result<Explored> {
        let mut explored = self.run(place, quest, false)?;
        if explored.wants_services && !place.settings.services.is_empty() {
            explored = self.run(place, quest, true)?;
        }
        if explored.wants_services && explored.failure.is_empty() {
            explored.failure = "its database is a server that `services` does not name".into();
        }
        Ok(explored)
    }

    fn run(&self, place: Place, quest: &Quest, has_services: bool) -> Result<Explored> {
        let Place { tree, home, .. } = place;
        let Some(command) = place.runner.interpreter(tree) else {
            return Ok(Explored::default());
        };
        let folder = (tree.scratch()).join(format!("application-{}", place.dialect.name));
        unpack_once(&folder, self.files.iter().copied())?;
        let is_wanted = |line: &u32| quest.lines.contains(line);
        let last = i32::try_from(place.module.text.lines().count()).unwrap_or(i32::MAX);
        let branches = quest.coverage.branches_where(false).filter_map(|branch| {
            let to = (0..=last).find(|to| (place.dialect.takes)(branch, (0, *to)))?;
            is_wanted(&branch.line).then_some((branch.line, to))
        });
        let order = Order {
            root: tree.root().as_str(),
            path: &place.module.path,
            home: &home.path,
            runner: place.runner.describe().runner,
            hunts: quest.hunts,
            has_services,
            sources: &quest.sources,
            tests: &quest.tests,
            lines: (quest.coverage.lines_where(false).filter(is_wanted)).collect_vec(),
            branches: branches.collect(),
            most: quest.most,
            branch_lines: (quest
                .coverage
                .branches_where(false)
                .map(|it| it.line)
                .filter(is_wanted))
            .collect(),
            quote: quest.quote,
            width: quest.width,
            module: &home.module,
            header: &home.header,
            checks: format!("{:?}", home.framework.checks),
            host: place.runner.host(tree)?,
        };
        let command = command.args(self.files.first().map(|(name, _)| folder.join(name)));
        let mut process = match has_services {
            true => command.start()?,
            false => command.without_services().start()?,
        };
        let order = serde_json::to_string(&order).cannot("encode a request")?;
        let reply = process.ask(&order, PATIENCE)?;
        tracing::debug!(?reply, stderr = process.stderr(), "explored an application");
        let stopped = || Explored {
            failure: "its runner stopped".into(),
            ..Explored::default()
        };
        Ok((reply.and_then(|line| serde_json::from_str(&line).ok())).unwrap_or_else(stopped))
    }
}
