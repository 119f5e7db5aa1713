//! Runs a model's code in the sandbox, and leaves the worktree as it was. Nothing here is a proof.

use std::time::Duration;

use itertools::Itertools;

use crate::error::Result;
use crate::journal::{Edit, TestId};
use crate::runner::{Problem, Run, RunRequest, Selection, Status};
use crate::testfile::{Placement, TestFile};
use crate::workspace::Exit;
use crate::writer::Brief;
use crate::writer::model::context::fit;
use crate::writer::model::reply::{MAX_TESTS, with_imports};

const SCRIPT_LIMIT: Duration = Duration::from_secs(20);
/// It may have to build the project.
const DRAFT_LIMIT: Duration = Duration::from_secs(90);
const MESSAGE_TOKENS: usize = 150;
const PROBLEM_TOKENS: usize = 700;

pub struct Outcome {
    pub run: Run,
    /// Why tests could not join the test file.
    unplaced: Vec<String>,
}

/// Runs the tests of `code` in the target's test file, under coverage. `None` if it holds none.
pub fn tests(brief: &Brief, code: &str) -> Result<Option<Outcome>> {
    let (syntax, home) = (brief.language.tests, brief.home);
    let draft = TestFile::parse(syntax, &home.path, &with_imports(brief, code.to_owned()));
    let Some((project, unit)) = brief.workshop.filter(|_| !draft.tests.is_empty()) else {
        return Ok(None);
    };
    let mut text = brief.tree.read(&home.path)?.unwrap_or_default();
    let (mut ids, mut unplaced) = (vec![], vec![]);
    for test in draft.tests.iter().take(MAX_TESTS) {
        let file = TestFile::parse(syntax, &home.path, &text);
        match file.place(&draft.isolate(test), &Placement::default()) {
            Ok(placed) => {
                text = placed.text;
                ids.push(TestId {
                    file: home.path.clone(),
                    name: placed.name,
                });
            }
            Err(refusal) => unplaced.push(format!("{}: {}", test.name.join(" "), refusal.detail)),
        }
    }
    if !brief.tree.can_hold(&home.path, &text) {
        unplaced.push("The test file is not UTF-8: write other characters as escapes.".into());
        ids.clear();
    }
    let mut run = Run::default();
    if !ids.is_empty() {
        let path = home.path.clone();
        let edits = brief.companions().chain([Edit { path, text }]);
        project.load(&edits.collect_vec())?;
        let own_limit = Duration::from_secs(brief.settings.test_timeout.unwrap_or_default());
        let request = RunRequest {
            coverage: true,
            warm: true,
            ..RunRequest::new(Selection::Tests(&ids), DRAFT_LIMIT.max(own_limit))
        };
        run = project.run(unit, "drafts", &request)?;
        project.load(&[])?;
    }
    Ok(Some(Outcome { run, unplaced }))
}

/// What a script prints. It stands beside the test file, so that it imports as a test would.
pub fn script(brief: &Brief, code: &str) -> Result<String> {
    let Some(((project, _), interpreter)) =
        brief.workshop.zip(brief.runner.interpreter(brief.tree))
    else {
        return Ok(
            "It holds no test that parses. To see a value, write a test that fails with it.".into(),
        );
    };
    let extension = brief.home.path.extension().unwrap_or_default();
    let path = (brief.home.path).with_file_name(format!("tw_loop_script.{extension}"));
    let (file, text) = (brief.tree.root().join(&path), code.to_owned());
    project.load(&[Edit { path, text }])?;
    let run = || interpreter.arg(file).timeout(SCRIPT_LIMIT).run();
    let output = project.timings.time("drafts", run)?;
    project.load(&[])?;
    let printed = output
        .excerpt()
        .replace(&format!("{}/", brief.tree.root()), "");
    Ok(match output.exit {
        Exit::TimedOut => format!("{printed}\nIt was stopped after {SCRIPT_LIMIT:?}."),
        _ if printed.trim().is_empty() => "It printed nothing.".to_owned(),
        _ => printed,
    })
}

impl Outcome {
    pub fn describe(&self, brief: &Brief) -> String {
        let problems = self.run.problems.iter().map(|problem| match problem {
            Problem::Build { message, .. } | Problem::NoResults { message } => {
                fit(message, PROBLEM_TOKENS)
            }
            Problem::TimedOut => "The run did not end in time.".to_owned(),
        });
        let (passed, failed): (Vec<_>, Vec<_>) =
            (self.run.results.iter()).partition(|result| result.status == Status::Passed);
        let failures = failed.iter().map(|result| {
            let name = result
                .id
                .name
                .last()
                .into_iter()
                .chain(&result.case)
                .join(" ");
            format!(
                "{:?}: {name}: {}",
                result.status,
                fit(&result.message, MESSAGE_TOKENS)
            )
        });
        let count = format!("{} passed, {} did not.", passed.len(), failed.len());
        let lines = std::iter::once(count).chain(self.unplaced.iter().cloned());
        lines
            .chain(problems)
            .chain(failures)
            .chain(self.still_missed(brief))
            .join("\n")
    }

    /// As text, since prompts show no line numbers.
    fn still_missed(&self, brief: &Brief) -> Option<String> {
        let mut coverage = brief.coverage.clone();
        coverage.merge(self.run.coverage.as_ref()?.files.get(&brief.module.path)?);
        let functions = (coverage.lines_where(false))
            .filter_map(|line| brief.module.function_at(line))
            .map(|function| &function.qualified)
            .dedup_with_count();
        let list = functions
            .map(|(lines, name)| format!("{name} ({lines})"))
            .join(", ");
        (!list.is_empty()).then(|| {
            format!(
                "Lines that no test runs yet: {}",
                console::truncate_str(&list, 400, "…")
            )
        })
    }
}
