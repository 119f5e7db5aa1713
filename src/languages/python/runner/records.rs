//! Turns the driver's records into results: a failed check, a crash, or a broken test.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use serde::Deserialize;

use super::layout::{is_test_code, is_test_module};
use crate::journal::{RepoPath, TestId};
use crate::runner::{Problem, Status, TestResult};

/// Errors that a check raises, whichever the framework.
/// The last three are WebTest's, flexmock's and ApprovalTests'.
const CHECKS: [&str; 5] = [
    "AssertionError",
    "Failed",
    "AppError",
    "MethodCallError",
    "ApprovalException",
];
const DOCTEST_CHECKS: [&str; 2] = ["DocTestFailure", "MultipleDoctestFailures"];
/// Errors that say nothing of behaviour, wherever they arise.
const BREAKAGES: [&str; 4] = [
    "ImportError",
    "SyntaxError",
    "DatabaseOperationForbidden",
    "FixtureLookupError",
];
const BREAKAGE_WORDS: [&str; 2] = [
    "Database access not allowed",
    "are not allowed in SimpleTestCase",
];
const FIXTURE_METHODS: [&str; 4] = ["setUp", "tearDown", "asyncSetUp", "asyncTearDown"];
const FRAMES_SHOWN: usize = 5;

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Record {
    Test {
        file: Utf8PathBuf,
        name: Vec<String>,
        case: Option<String>,
        outcome: Outcome,
        error: Option<Raised>,
    },
    Broken {
        file: Option<Utf8PathBuf>,
        message: String,
    },
    Done,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Passed,
    Skipped,
    Failed,
    Errored,
    NeverRan,
}

#[derive(Deserialize)]
struct Raised {
    /// Its class and that class's bases.
    kinds: Vec<String>,
    message: String,
    /// File, line and function, the outermost first.
    frames: Vec<(Utf8PathBuf, u32, String)>,
}

#[derive(Default)]
pub struct Records {
    pub results: Vec<TestResult>,
    pub problems: Vec<Problem>,
    /// The framework came to an orderly end.
    pub complete: bool,
}

pub fn read(text: &str, root: &Utf8Path) -> Records {
    let mut records = Records::default();
    let mut positions = HashMap::new();
    for record in text
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
    {
        match record {
            Record::Done => records.complete = true,
            Record::Broken { file, message } => {
                let file = file
                    .filter(|file| file.is_file())
                    .and_then(|file| project_file(&file, root));
                let message = message.replace(&format!("{root}/"), "");
                records.problems.push(Problem::Build { file, message });
            }
            Record::Test {
                file,
                name,
                case,
                outcome,
                error,
            } => {
                let id = TestId {
                    file: project_file(&file, root).unwrap_or(file),
                    name,
                };
                let (status, message) = judge(&outcome, error.as_ref(), &id.file, root);
                let result = TestResult {
                    id,
                    case,
                    status,
                    message,
                };
                let key = (result.id.clone(), result.case.clone());
                let position = *positions.entry(key).or_insert(records.results.len());
                // A test that passes can still fail in its teardown.
                match records.results.get_mut(position) {
                    Some(earlier) if earlier.status == Status::Passed => *earlier = result,
                    Some(_) => {}
                    None => records.results.push(result),
                }
            }
        }
    }
    records.problems.dedup();
    records
}

pub fn project_file(path: &Utf8Path, root: &Utf8Path) -> Option<RepoPath> {
    let inside = path.strip_prefix(root).ok()?;
    (!inside.iter().contains("site-packages")).then(|| inside.to_owned())
}

fn judge(
    outcome: &Outcome,
    error: Option<&Raised>,
    test: &Utf8Path,
    root: &Utf8Path,
) -> (Status, String) {
    let error = match (outcome, error) {
        (Outcome::Passed, _) => return (Status::Passed, String::new()),
        (Outcome::Skipped, _) => return (Status::Skipped, String::new()),
        (Outcome::Failed | Outcome::Errored, Some(error)) => error,
        _ => {
            return (
                Status::Errored,
                "the test's body never ran: it is a coroutine or a generator".into(),
            );
        }
    };
    let frames: Vec<_> = (error.frames.iter())
        .filter_map(|(file, line, function)| {
            Some((project_file(file, root)?, line, function.as_str()))
        })
        .collect();
    let is_a = |kinds: &[&str]| {
        error
            .kinds
            .iter()
            .any(|kind| kinds.contains(&kind.as_str()))
    };
    let in_source = |file: &RepoPath| file != test && !is_test_code(file) && !is_test_module(file);
    let broken = *outcome == Outcome::Errored
        || is_a(&BREAKAGES)
        || BREAKAGE_WORDS
            .iter()
            .any(|words| error.message.contains(words))
        || frames
            .first()
            .is_some_and(|(.., function)| FIXTURE_METHODS.contains(function));
    let status = match frames.last() {
        _ if broken => Status::Errored,
        _ if is_a(&DOCTEST_CHECKS) || error.message.contains("Failed doctest test") => {
            Status::Failed
        }
        Some((file, ..)) if in_source(file) => Status::Raised,
        Some(_) if is_a(&CHECKS) => Status::Failed,
        _ => Status::Errored,
    };
    let mut message = error.message.replace(&format!("{root}/"), "");
    for (file, line, function) in frames.iter().rev().dedup().take(FRAMES_SHOWN) {
        message += &format!("\n  at {file}:{line} in {function}");
    }
    (status, message)
}
