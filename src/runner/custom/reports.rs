//! Finds and reads the coverage reports that one run of the user's command wrote.

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;

use super::Custom;
use super::written::{self, Listing};
use crate::coverage::{self, Coverage, Origin};
use crate::error::{Error, Result};
use crate::workspace::{Output, Worktree};

/// Best first: the formats that name each branch come before those that only count them.
const EXTENSIONS: [&str; 9] = [
    "json",
    "info",
    "lcov",
    "xml",
    "out",
    "cov",
    "coverprofile",
    "dat",
    "txt",
];
const NAME_PARTS: [&str; 5] = ["cov", "jacoco", "clover", "cobertura", "profile"];
const MAX_REPORTS: usize = 500;

/// A word in the command, and what makes that tool write a report.
const FLAGS: [(&str, &str); 9] = [
    ("pytest", "add `--cov --cov-report=xml`"),
    ("coverage run", "add `&& coverage xml`"),
    ("vitest", "add `--coverage --coverage.reporter=lcov`"),
    ("jest", "add `--coverage --coverageReporters=lcov`"),
    ("c8", "add `--reporter=lcov`"),
    ("nyc", "add `--reporter=lcov`"),
    ("go test", "add `-coverprofile=coverage.out`"),
    ("llvm-cov", "add `--lcov --output-path lcov.info`"),
    ("mvn", "add `jacoco:report`"),
];

/// The reports that were there before the command ran.
pub struct Watch<'a> {
    custom: &'a Custom,
    tree: &'a Worktree,
    named: Option<Utf8PathBuf>,
    before: Listing,
}

impl<'a> Watch<'a> {
    pub fn start(custom: &'a Custom, tree: &'a Worktree) -> Self {
        let named = custom.settings.coverage_report.as_ref();
        let mut watch = Self {
            custom,
            tree,
            named: named.map(|path| written::locate(tree, &custom.folder, path)),
            before: Listing::default(),
        };
        watch.before = watch.list();
        watch
    }

    fn list(&self) -> Listing {
        match &self.named {
            Some(file) if file.is_dir() => Listing::of(file, |path| rank(path).is_some()),
            Some(file) => Listing::of(file, |_| true),
            None => self.list_usual(),
        }
    }

    fn list_usual(&self) -> Listing {
        Listing::of(self.tree.root(), |path| is_usual(self.shown(path)))
    }

    fn shown<'p>(&self, path: &'p Utf8Path) -> &'p Utf8Path {
        path.strip_prefix(self.tree.root()).unwrap_or(path)
    }

    /// Each module may write its own report. Of several for one file, the best format counts.
    pub fn read(self, output: &Output) -> Result<Coverage> {
        let origin = Origin {
            files: self.tree.files(),
            root: self.tree.root(),
            package: &self.custom.folder,
            not_before: None,
        };
        let written = self.list().written_since(&self.before);
        let mut all = Coverage::default();
        let mut first_error = None;
        let mut best_rank = std::collections::HashMap::new();
        for report in written
            .iter()
            .sorted_by_key(|path| rank(path))
            .take(MAX_REPORTS)
        {
            match coverage::read_report(report, &origin) {
                Ok(coverage) => {
                    for (path, file) in coverage.files {
                        if *best_rank.entry(path.clone()).or_insert(report.file_name())
                            == report.file_name()
                        {
                            all.files.entry(path).or_default().merge(&file);
                        }
                    }
                }
                Err(error) => drop(first_error.get_or_insert(error)),
            }
        }
        match first_error {
            _ if !all.files.is_empty() => Ok(all),
            Some(error) => Err(Error {
                message: error.message.replace(&format!("{}/", self.tree.root()), ""),
                ..error
            }),
            None => Err(self.none_written(output)),
        }
    }

    fn none_written(&self, output: &Output) -> Error {
        let command = &self.custom.command;
        let mut message = match &self.named {
            Some(file) => format!("`{command}` did not write {}", self.shown(file)),
            None => format!("`{command}` wrote no coverage report"),
        };
        if let Some(old) = self.before.paths().min_by_key(|path| path.as_str().len()) {
            message += &format!("; {} is stale, left from an earlier run", self.shown(old));
        }
        if !output.success() {
            message += &format!("; it failed:\n{}", output.excerpt());
        }
        let usual = self.list_usual();
        let is_tracked = |path: &&Utf8Path| self.tree.files().iter().any(|file| file == path);
        let elsewhere = usual
            .paths()
            .map(|path| self.shown(path))
            .find(|path| !is_tracked(path));
        let advice = FLAGS.iter().find(|(tool, _)| command.contains(tool));
        Error::unmeasurable(message).hint(match (elsewhere, advice) {
            (Some(path), _) if self.named.is_some() => format!("try --coverage-report {path}"),
            (_, advice) => format!(
                "{}, or say where the report goes with --coverage-report FILE",
                advice.map_or("make the command write one", |(_, advice)| advice)
            ),
        })
    }
}

fn rank(path: &Utf8Path) -> Option<usize> {
    EXTENSIONS
        .iter()
        .position(|it| Some(*it) == path.extension())
}

/// Whether a path is named like a report. Its content has the last word.
fn is_usual(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_lowercase();
    let folder = path
        .parent()
        .and_then(Utf8Path::file_name)
        .unwrap_or_default();
    let is_named = NAME_PARTS.iter().any(|part| name.contains(part)) || name == "c.out";
    match path.extension() {
        Some("info" | "lcov") => true,
        // Gradle's is build/reports/jacoco/test/jacocoTestReport.xml; JUnit's is TEST-….xml.
        Some("xml") => (is_named || folder.contains("cov")) && !name.starts_with("test-"),
        // coverage.py's HTML report keeps a status.json, and V8's raw counters lie in tmp/.
        _ => is_named && rank(path).is_some() && folder != "tmp",
    }
}
