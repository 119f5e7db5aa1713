//! The results of one of the user's commands: JUnit XML or TAP, in files or on standard output.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use globset::{Glob, GlobMatcher};
use regex::Regex;

use super::Custom;
use super::written::{self, Listing};
use crate::error::{Error, Result};
use crate::journal::{RepoPath, TestId};
use crate::pattern::pattern;
use crate::runner::junit::{self, Outcome};
use crate::runner::{Problem, Status, TestResult, tap};
use crate::workspace::{Output, Worktree, text};

const STANDARD_OUTPUT: &str = "-";

/// The class of an error, where a failure's type, message or YAML block names one.
static ERROR_CLASS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?m)^(?:(?:name|type|error|message|stack): ['"]?)?([\w.]*(?:Error|Exception))\b"#)
});

pub enum Found {
    Results(Vec<TestResult>, Option<Problem>),
    Nothing,
}

/// The result files that were there before the command ran.
pub struct Watch<'a> {
    custom: &'a Custom,
    tree: &'a Worktree,
    named: Option<GlobMatcher>,
    before: Listing,
}

impl<'a> Watch<'a> {
    pub fn start(custom: &'a Custom, tree: &'a Worktree) -> Result<Self> {
        let setting = custom.settings.test_results.as_deref();
        let glob = setting.filter(|it| *it != STANDARD_OUTPUT).map(|setting| {
            let place = written::locate(tree, &custom.folder, setting.into());
            let inside = place
                .strip_prefix(tree.root())
                .ok()
                .and_then(|it| Glob::new(it.as_str()).ok());
            inside.map(|glob| glob.compile_matcher()).ok_or_else(|| {
                Error::usage(format!(
                    "test_results {setting:?} is not a path or glob inside the project"
                ))
                .hint("give one such as `reports/*.xml`, or `-` for standard output")
            })
        });
        let mut watch = Self {
            custom,
            tree,
            named: glob.transpose()?,
            before: Listing::default(),
        };
        watch.before = watch.list();
        Ok(watch)
    }

    fn list(&self) -> Listing {
        Listing::of(self.tree.root(), |path| {
            let path = path.strip_prefix(self.tree.root()).unwrap_or(path);
            match (&self.named, &self.custom.settings.test_results) {
                (Some(glob), _) => path.ancestors().take(2).any(|it| glob.is_match(it)),
                (None, Some(_)) => false,
                (None, None) => is_usual(path),
            }
        })
    }

    pub fn read(self, output: &Output) -> Found {
        let files = self.list().written_since(&self.before);
        let mut texts: Vec<String> = files
            .iter()
            .filter_map(|file| text::read(file).ok())
            .collect();
        if texts.is_empty() && self.named.is_none() {
            texts.push(output.stdout.clone());
        }
        let (mut results, mut incomplete, mut any) = (Vec::new(), None, false);
        for text in &texts {
            if let Some(start) = text
                .find("<testsuite")
                .filter(|_| tap::parse(text).is_none())
            {
                let end = text.rfind("</testsuite").map_or(text.len(), |at| {
                    text[at..].find('>').map_or(at, |n| at + n + 1)
                });
                match junit::parse(text.get(start..end).unwrap_or_default()) {
                    Ok(cases) => results.extend(cases.into_iter().map(|case| self.of_case(case))),
                    Err(error) => incomplete = Some(error.message),
                }
                any = true;
            } else if let Some(stream) = tap::parse(text) {
                results.extend(stream.points.into_iter().map(of_point));
                incomplete = incomplete.or(stream.incomplete);
                any = true;
            }
        }
        let problem = |why: String| Problem::NoResults {
            message: format!("{why}\n{}", output.excerpt()),
        };
        let is_red = results
            .iter()
            .any(|it| !matches!(it.status, Status::Passed | Status::Skipped));
        match (any, &self.custom.settings.test_results) {
            (true, _) => Found::Results(results, incomplete.filter(|_| !is_red).map(problem)),
            (false, None) => Found::Nothing,
            (false, Some(place)) => {
                let why =
                    format!("the command left no JUnit XML or TAP in `{place}` (test_results)");
                Found::Results(vec![], Some(problem(why)))
            }
        }
    }

    fn of_case(&self, case: junit::Case) -> TestResult {
        let (status, detail) = match case.outcome {
            Outcome::Passed => (Status::Passed, junit::Detail::default()),
            Outcome::Skipped(detail) => (Status::Skipped, detail),
            Outcome::Error(detail) => (Status::Errored, detail),
            Outcome::Failure(detail) => {
                let first_line = detail.text.trim_start().lines().next().unwrap_or_default();
                let said = format!("{}\n{}\n{first_line}", detail.kind, detail.message);
                (status_of_failure(&said), detail)
            }
        };
        let named = case.file.iter().chain([&case.class, &case.suite]);
        let file = named.filter_map(|name| self.test_file(name)).next();
        TestResult {
            id: TestId {
                file: file.unwrap_or_default(),
                name: [case.class, case.name]
                    .into_iter()
                    .filter(|it| !it.is_empty())
                    .collect(),
            },
            case: None,
            status,
            message: format!("{}\n{}", detail.message, detail.text).trim().into(),
        }
    }

    fn test_file(&self, name: &str) -> Option<RepoPath> {
        let place: Utf8PathBuf = written::locate(self.tree, &self.custom.folder, name.into());
        let inside = place.strip_prefix(self.tree.root()).ok()?;
        place.is_file().then(|| inside.to_owned())
    }
}

fn is_usual(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let is_named =
        name.starts_with("TEST-") || name.contains("junit") || name.contains("test-results");
    path.extension() == Some("tap") || (path.extension() == Some("xml") && is_named)
}

fn of_point(point: tap::Point) -> TestResult {
    let title = point.titles.last().cloned().unwrap_or_default();
    let (status, message) = match point.state {
        tap::State::Ok => (Status::Passed, String::new()),
        tap::State::Skipped => (Status::Skipped, String::new()),
        tap::State::NotOk => (
            status_of_failure(&point.detail),
            format!("not ok {title}\n{}", point.detail),
        ),
    };
    let heading = Some(point.heading)
        .filter(|it| point.titles.len() == 1 && !it.is_empty() && !it.starts_with("Subtest"));
    TestResult {
        id: TestId {
            file: RepoPath::new(),
            name: point.titles,
        },
        case: heading,
        status,
        message,
    }
}

/// Both formats call any failure a failure. One that names another error is not an assertion, and
/// nothing says whether the test or the code under test raised it.
fn status_of_failure(said: &str) -> Status {
    let is_check = |class: &str| {
        ["Assert", "Expectation", "Comparison"]
            .iter()
            .any(|it| class.contains(it))
    };
    let classes: Vec<&str> = ERROR_CLASS
        .captures_iter(said)
        .filter_map(|it| Some(it.get(1)?.as_str()))
        .collect();
    let threw =
        said.contains("Error thrown in test") || said.contains("Rejected promise returned by test");
    let is_plain = classes.iter().all(|class| *class == "Error");
    match !threw && (is_plain || classes.iter().any(|class| is_check(class))) {
        true => Status::Failed,
        false => Status::Errored,
    }
}

/// Whether a result is `test`'s, or that of one of its cases or assertions.
pub fn is_about(result: &TestResult, test: &TestId) -> bool {
    let Some(name) = test.name.last() else {
        return false;
    };
    let full_name = test.name.join(" ");
    let is_it = |title: &String| {
        let case = title
            .strip_prefix(name)
            .is_some_and(|rest| rest.starts_with(['[', '(']));
        let qualified = title.strip_suffix(name).is_some_and(|start| {
            [".", "::", "› ", "> ", ": ", " - "]
                .iter()
                .any(|mark| start.ends_with(mark))
        });
        title == name || *title == full_name || case || qualified
    };
    let in_file = result.id.file == "" || result.id.file == test.file;
    in_file && result.id.name.iter().chain(&result.case).any(is_it)
}
