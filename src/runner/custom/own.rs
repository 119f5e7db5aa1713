//! Runs tests with the user's commands alone, where no detected runner can.

use super::Custom;
use super::results::{self, Found};
use crate::error::Result;
use crate::journal::{RepoPath, TestId};
use crate::runner::{Problem, Run, RunRequest, Selection, Status, TestResult};
use crate::workspace::{Exit, Output, Worktree};

pub fn run(custom: &Custom, tree: &Worktree, request: &RunRequest) -> Result<Run> {
    let mut all = Run::default();
    match request.selection {
        Selection::Suite => return Ok(run_script(custom, tree, &custom.command, request)?.0),
        // Results often name no file, and the ids must be those that the suite's run gives.
        Selection::Files(files) => {
            all = run_script(custom, tree, &custom.command, request)?.0;
            all.results
                .retain(|it| it.id.file == "" || files.contains(&it.id.file));
        }
        Selection::Tests(tests) => {
            for test in tests {
                add(&mut all, run_test(custom, tree, test, request)?);
            }
        }
    }
    // Only the whole suite can be measured. What it covers more than before is these tests' gain.
    let passed = all
        .results
        .iter()
        .all(|result| result.status == Status::Passed);
    if request.coverage && passed && all.problems.is_empty() {
        let timeout = std::time::Duration::from_secs(custom.settings.suite_timeout);
        all.coverage = custom
            .cover(tree, &RunRequest::new(Selection::Suite, timeout))?
            .0
            .coverage;
    }
    Ok(all)
}

fn add(all: &mut Run, run: Run) {
    all.results.extend(run.results);
    all.problems.extend(run.problems);
    all.output += &run.output;
    all.elapsed += run.elapsed;
}

/// Runs a command and reads the results that it gives. With none, its exit code is one result.
pub fn run_script(
    custom: &Custom,
    tree: &Worktree,
    script: &str,
    request: &RunRequest,
) -> Result<(Run, Output)> {
    let watch = results::Watch::start(custom, tree)?;
    let output = custom.shell(tree, script, request)?;
    let mut run = Run {
        output: output.excerpt(),
        elapsed: output.elapsed,
        ..Run::default()
    };
    if output.exit == Exit::TimedOut {
        run.problems.push(Problem::TimedOut);
        return Ok((run, output));
    }
    match watch.read(&output) {
        Found::Results(results, problem) => {
            (run.results, run.problems) = (results, Vec::from_iter(problem))
        }
        Found::Nothing => run.results.push(TestResult {
            id: TestId {
                file: RepoPath::new(),
                name: vec![WHOLE_COMMAND.into()],
            },
            case: None,
            status: if output.success() {
                Status::Passed
            } else {
                Status::Errored
            },
            message: if output.success() {
                String::new()
            } else {
                output.excerpt()
            },
        }),
    }
    Ok((run, output))
}

/// The name of the one result that an exit code gives.
const WHOLE_COMMAND: &str = "the command as a whole";

pub fn is_by_exit_code(run: &Run) -> bool {
    run.results.iter().any(|it| it.id.name == [WHOLE_COMMAND])
}

/// The command that runs `file`, and only the test `name` if it can pick one.
fn script_for(custom: &Custom, tree: &Worktree, file: &RepoPath, name: &str) -> String {
    let Some(template) = &custom.settings.test_command else {
        return custom.command.clone();
    };
    let path = file
        .strip_prefix(&custom.folder)
        .map_or_else(|_| tree.root().join(file), RepoPath::from);
    // In one pass, so that a name which holds `{file}` stays a name.
    let fill = |part: &str| {
        let pieces: Vec<_> = part.split("{name}").collect();
        pieces.join(&shell_words::quote(name))
    };
    let bare = ["'", "\""].iter().fold(template.clone(), |text, quote| {
        let text = text.replace(&format!("{quote}{{file}}{quote}"), "{file}");
        text.replace(&format!("{quote}{{name}}{quote}"), "{name}")
    });
    let parts: Vec<_> = bare.split("{file}").map(fill).collect();
    parts.join(&shell_words::quote(path.as_str()))
}

fn run_test(custom: &Custom, tree: &Worktree, test: &TestId, request: &RunRequest) -> Result<Run> {
    let name = test.name.last().map_or("", String::as_str);
    let script = script_for(custom, tree, &test.file, name);
    let mut run = run_script(custom, tree, &script, request)?.0;
    if is_by_exit_code(&run) {
        // With no results, a failure came before any test, and success shows nothing.
        let failed = run
            .results
            .drain(..)
            .filter(|it| it.status != Status::Passed);
        run.problems.extend(failed.map(|result| Problem::Build {
            file: Some(test.file.clone()),
            message: result.message,
        }));
    }
    run.results.retain(|result| results::is_about(result, test));
    for result in &mut run.results {
        result.case = result.id.name.last().filter(|it| *it != name).cloned();
        result.id = test.clone();
    }
    Ok(run)
}
