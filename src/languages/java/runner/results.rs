//! Each test's status, from its exception and stack trace, and why a build failed.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use super::sources::Sources;
use crate::journal::{RepoPath, TestId};
use crate::pattern::pattern;
use crate::runner::junit::{Case, Detail, Outcome};
use crate::runner::toolchain::locate;
use crate::runner::{Problem, Selection, Status, TestResult};
use crate::workspace::{Output, Worktree};

/// Stands for the method where a class fails or is skipped as a whole.
pub const WHOLE_CLASS: &str = "(class)";
const LINES_SHOWN: usize = 20;

/// The records that the launchers and the Gradle script write: a class, a name, an outcome and a
/// stack trace for each test, each ended by a zero byte.
pub fn read_records(records: &str) -> Vec<Case> {
    let case = |(class, name, outcome, trace): (&str, &str, &str, &str)| {
        let detail = Detail {
            text: trace.to_owned(),
            ..Detail::default()
        };
        Case {
            suite: String::new(),
            class: class.to_owned(),
            name: name.to_owned(),
            file: None,
            outcome: match outcome {
                "passed" => Outcome::Passed,
                "skipped" => Outcome::Skipped(detail),
                "failure" => Outcome::Failure(detail),
                _ => Outcome::Error(detail),
            },
        }
    };
    records.split('\0').tuples().map(case).collect()
}

/// `None` for a test that is not written in Java.
pub fn result(sources: &Sources, module: usize, case: &Case) -> Option<TestResult> {
    let known = |class: &&String| sources.declaring(class, module).is_some();
    let class = [&case.class, &case.suite].into_iter().find(known)?;
    let (path, file) = sources.declaring(class, module)?;
    let nested = class.strip_prefix(&file.qualify("")).unwrap_or(class);

    // As in `adds`, `adds()`, `adds(int, int)[2]` and `adds[one]`.
    let is_name = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let (method, rest) = case
        .name
        .split_at(case.name.find(|it| !is_name(it)).unwrap_or(case.name.len()));
    let of_class = ["", "initializationError", "executionError", "classMethod"].contains(&method)
        || case.name == *class;
    let method = if of_class { WHOLE_CLASS } else { method };
    let table_case = rest.find('[').map(|start| rest[start..].to_owned());

    let (status, message) = match &case.outcome {
        Outcome::Passed => (Status::Passed, String::new()),
        Outcome::Skipped(_) => (Status::Skipped, String::new()),
        Outcome::Failure(detail) => explain(sources, module, method, detail, true),
        Outcome::Error(detail) => explain(sources, module, method, detail, false),
    };
    let name = nested
        .split('$')
        .chain([method])
        .map(str::to_owned)
        .collect();
    let id = TestId {
        file: path.clone(),
        name,
    };
    Some(TestResult {
        id,
        case: table_case,
        status,
        message,
    })
}

/// A Kotlin, Groovy or Scala test, which a patch must not break either. Its name is free text, so
/// it counts as a case of its class.
pub fn of_another_language(files: &[RepoPath], case: &Case) -> Option<TestResult> {
    let class = case.class.rsplit('.').next()?.split('$').next()?;
    let file = files.iter().find(|file| {
        file.file_stem() == Some(class)
            && matches!(file.extension(), Some("kt" | "groovy" | "scala"))
    })?;
    let (status, message) = match &case.outcome {
        Outcome::Passed => (Status::Passed, String::new()),
        Outcome::Skipped(_) => (Status::Skipped, String::new()),
        Outcome::Failure(detail) | Outcome::Error(detail) => (
            Status::Errored,
            [&detail.message, &detail.text]
                .iter()
                .join("\n")
                .trim()
                .to_owned(),
        ),
    };
    let (file, name) = (file.clone(), vec![case.class.clone()]);
    Some(TestResult {
        id: TestId { file, name },
        case: Some(case.name.clone()),
        status,
        message,
    })
}

/// Keeps what was asked for. A test whose whole class failed or was skipped ends as its class did.
pub fn select(mut results: Vec<TestResult>, selection: Selection) -> Vec<TestResult> {
    match selection {
        Selection::Suite => {}
        Selection::Files(files) => results.retain(|result| files.contains(&result.id.file)),
        Selection::Tests(ids) => {
            let of_class = |result: &TestResult, id: &TestId| {
                let class = result.id.name.strip_suffix(&[WHOLE_CLASS.to_owned()]);
                result.id.file == id.file && class.is_some_and(|class| id.name.starts_with(class))
            };
            let pairs = ids.iter().cartesian_product(&results);
            return (pairs.filter(|(id, result)| result.id == **id || of_class(result, id)))
                .map(|(id, result)| TestResult {
                    id: id.clone(),
                    ..result.clone()
                })
                .collect();
        }
    }
    results
}

fn explain(
    sources: &Sources,
    module: usize,
    method: &str,
    detail: &Detail,
    is_assertion: bool,
) -> (Status, String) {
    static FRAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^\s+at (?:\S*/)?([\w.$]+)\.([\w$<>]+)\(.*$"));
    let trace = match detail.text.trim() {
        "" => &format!("{}: {}", detail.kind, detail.message),
        text => text,
    };
    let said = &trace[..FRAME.find(trace).map_or(trace.len(), |frame| frame.start())];
    // What wraps an exception in the code under test says nothing of where that began.
    let is_wrapper = [
        "Unexpected exception thrown",
        "ExceptionInInitializerError",
        "ExecutionException",
        "CompletionException",
        "Expecting code not to raise",
    ]
    .iter()
    .any(|wrapper| said.contains(wrapper));
    let outer = trace.split("\nCaused by: ").next().unwrap_or_default();
    let origin = trace
        .rsplit("\nCaused by: ")
        .next()
        .filter(|_| is_wrapper)
        .unwrap_or(outer);
    let frames_of = |trace| {
        let frames = FRAME.captures_iter(trace);
        let ours = frames
            .filter_map(|frame| Some((sources.declaring(&frame[1], module)?.1.is_test, frame)));
        ours.collect_vec()
    };
    let (frames, origin) = (frames_of(outer), frames_of(origin));
    let in_test_method = |(is_test, frame): &(bool, regex::Captures)| {
        *is_test && (&frame[2] == method || frame[2].starts_with("lambda$"))
    };
    let in_fixture =
        frames.iter().any(|(is_test, _)| *is_test) && !frames.iter().any(in_test_method);
    let status = match origin.first() {
        _ if in_fixture || method == WHOLE_CLASS => Status::Errored,
        _ if said.contains("Unexpected exception, expected<") => Status::Failed,
        Some((false, _)) => Status::Raised,
        _ if is_assertion && !is_wrapper => Status::Failed,
        _ => Status::Errored,
    };
    let headline = said.split_whitespace().join(" ");
    let (kind, message) = headline.split_once(": ").unwrap_or((&headline, ""));
    let kind = kind.rsplit('.').next().unwrap_or(kind);
    let headline = [kind, message]
        .iter()
        .filter(|part| !part.is_empty())
        .join(": ");
    let places = frames
        .iter()
        .take(LINES_SHOWN)
        .map(|(_, frame)| frame[0].trim());
    (
        status,
        [headline.as_str()].into_iter().chain(places).join("\n"),
    )
}

/// Why Maven, Gradle or javac failed. Failing tests alone never make them fail here.
pub fn problem(tree: &Worktree, output: &Output) -> Problem {
    match cause(tree, output) {
        (Stage::Compiling(file), message) => Problem::Build { file, message },
        (Stage::Testing, message) => Problem::NoResults { message },
    }
}

pub enum Stage {
    Compiling(Option<RepoPath>),
    Testing,
}

pub fn cause(tree: &Worktree, output: &Output) -> (Stage, String) {
    static COMPILER: LazyLock<Regex> = LazyLock::new(|| {
        let maven = r"\[ERROR\] (/.+?\.java):\[\d+";
        pattern(&format!(r"(?m)^(?:{maven}|(/.+?\.java):\d+: error)"))
    });
    let said = format!("{}\n{}", output.stdout, output.stderr);
    let from = |start: usize| {
        let ends = |line: &str| {
            ["[INFO]", "[ERROR] -> [Help", "* Try:", "FAILURE:"]
                .iter()
                .any(|end| line.starts_with(end))
        };
        let lines = said[start..].lines().take_while(|line| !ends(line));
        let lines = lines.map(|line| line.trim_start_matches("[ERROR] "));
        lines
            .take(LINES_SHOWN)
            .join("\n")
            .replace(&format!("{}/", tree.root()), "")
    };
    if let Some(error) = COMPILER.captures(&said) {
        let place = error.get(1).or(error.get(2));
        let file = place.and_then(|place| locate(tree, Utf8Path::new(""), place.as_str()));
        return (Stage::Compiling(file), from(error.get_match().start()));
    }
    let start = (said.find("[ERROR] Failed to execute goal")).or(said.find("* What went wrong:"));
    let message = start.map_or_else(|| output.excerpt(), from);
    let in_tests = ["surefire", "Test Executor", ":test'"]
        .iter()
        .any(|word| message.contains(word));
    if start.is_none() || in_tests {
        (Stage::Testing, message)
    } else {
        (Stage::Compiling(None), message)
    }
}
