//! jest's JSON report, which vitest writes too.

use serde::Deserialize;
use serde_json::Value;

use super::super::job::Job;
use super::{Ended, Reported, State, no_results, read_json};
use crate::runner::Problem;
use crate::workspace::{Output, two_ends};

/// How the two say that a file holds no test.
const NO_TESTS: [&str; 2] = ["must contain at least one test", "No test suite found in"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: State,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: State,
    failure_messages: Option<Vec<Option<String>>>,
    #[serde(default)]
    failure_details: Vec<Value>,
    /// `test.failing`: it is expected to fail.
    #[serde(default)]
    failing: bool,
}

pub fn read(job: &Job, output: &Output) -> Result<Reported, Problem> {
    let report: Report = read_json(job).ok_or_else(|| no_results(job, output))?;
    let mut reported = Reported::default();
    for file in report.test_results {
        let tests = &file.assertion_results;
        let is_unexplained =
            file.status == State::Failed && tests.iter().all(|it| it.status != State::Failed);
        if is_unexplained
            && tests.is_empty()
            && !NO_TESTS.iter().any(|it| file.message.contains(it))
        {
            reported
                .unloadable
                .push((file.name.clone(), file.message.clone()));
        }
        for test in file.assertion_results {
            let mut ended = test.into_ended(&file.name);
            // A failed `beforeAll` or `afterAll` fails the file and none of its tests.
            if is_unexplained {
                (ended.state, ended.in_hook) = (State::Failed, true);
                ended.error = format!("a hook of the test's suite failed\n{}", file.message);
            }
            reported.tests.push(ended);
        }
    }
    let all_passed =
        reported.unloadable.is_empty() && reported.tests.iter().all(|it| it.state != State::Failed);
    if all_passed && !output.success() {
        let unhandled = output
            .stderr
            .find("Unhandled ")
            .map(|start| &output.stderr[start..]);
        reported.stray = unhandled.map(|text| two_ends(text, 2000));
    }
    Ok(reported)
}

impl Test {
    fn into_ended(self, file: &str) -> Ended {
        let titles = self.ancestor_titles.into_iter().chain([self.title]);
        let first_error = self.failure_messages.into_iter().flatten().flatten().next();
        Ended {
            file: file.into(),
            // Older versions of vitest start with the file's own suite, which has no title.
            titles: titles.skip_while(String::is_empty).collect(),
            state: match (self.status, self.failing) {
                (State::Passed, true) => State::Skipped,
                (state, _) => state,
            },
            error: first_error.unwrap_or_default(),
            is_assertion: self
                .failure_details
                .first()
                .is_some_and(|it| it.get("matcherResult").is_some()),
            in_hook: false,
        }
    }
}
