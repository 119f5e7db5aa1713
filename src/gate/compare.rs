//! Compares a run of the suite with how the suite stood before.

use std::collections::BTreeSet;

use camino::Utf8Path;

use super::{Verdict, headline, refuse};
use crate::journal::{RefusalKind, TestId};
use crate::project::SuiteRecord;
use crate::runner::{Problem, Run, RunRequest, Selection, Status};

pub fn failure_of<'r>(run: &'r Run, id: &TestId) -> &'r str {
    let failed = run
        .results
        .iter()
        .find(|result| result.id == *id && result.status != Status::Passed);
    failed.map_or("it no longer runs", |result| &result.message)
}

/// How the part of the suite that `request` asks for stood.
pub fn asked_for(record: &SuiteRecord, request: &RunRequest) -> SuiteRecord {
    let mut record = record.clone();
    if let Selection::Files(files) = request.selection {
        record.passing.retain(|id| files.contains(&id.file));
    }
    record
}

/// Tests that passed before, were asked for, and did not pass in `run`.
pub fn broken(record: &SuiteRecord, request: &RunRequest, run: &Run) -> BTreeSet<TestId> {
    &asked_for(record, request).passing - &SuiteRecord::of(run).passing
}

pub fn check_ran(record: &SuiteRecord, run: &Run) -> Verdict<()> {
    for problem in &run.problems {
        let detail = match problem {
            Problem::Build { file, .. } if record.unloadable.contains(file) => continue,
            Problem::Build { message, .. } | Problem::NoResults { message } => headline(message),
            Problem::TimedOut => format!("it did not end in {} s", record.suite_limit().as_secs()),
        };
        return refuse(
            RefusalKind::BreaksSuite,
            format!("the suite no longer runs: {detail}"),
        );
    }
    Ok(())
}

fn is_new(record: &SuiteRecord, file: &Utf8Path, id: &TestId) -> bool {
    id.file == file && !record.passing.contains(id) && !record.unreliable.contains(id)
}

pub fn check_no_new_failure(record: &SuiteRecord, run: &Run, id: &TestId) -> Verdict<()> {
    let failing = SuiteRecord::of(run).unreliable;
    let Some(failed) = failing.iter().find(|other| is_new(record, &id.file, other)) else {
        return Ok(());
    };
    let message = headline(failure_of(run, failed));
    refuse(
        RefusalKind::Flaky,
        format!("it passes alone, and fails in the suite: {message}"),
    )
}

/// The project's ordinary command must collect the test, and it must pass there too.
pub fn check_new_test(
    record: &SuiteRecord,
    request: &RunRequest,
    run: &Run,
    id: &TestId,
) -> Verdict<()> {
    check_no_new_failure(record, run, id)?;
    let now = SuiteRecord::of(run);
    // A table's title may be a template, which the suite reports filled in.
    let more_passed = matches!(request.selection, Selection::Suite) && now.cases > record.cases;
    if now.passing.contains(id)
        || now
            .passing
            .iter()
            .any(|other| is_new(record, &id.file, other))
        || more_passed
    {
        return Ok(());
    }
    refuse(
        RefusalKind::NotRun,
        format!("the project's own test command does not run {id}"),
    )
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::gate::tests::{id, run, said};

    fn request(selection: Selection) -> RunRequest {
        RunRequest::new(selection, Duration::ZERO)
    }

    #[test]
    fn a_test_is_broken_if_it_was_asked_for_and_no_longer_passes() {
        let record = SuiteRecord::of(&run("a::stays a::fails b::absent !a::red"));
        let now = run("a::stays !a::fails !a::red");
        assert_eq!(
            broken(&record, &request(Selection::Suite), &now),
            [id("a::fails"), id("b::absent")].into()
        );
        assert_eq!(
            broken(&record, &request(Selection::Files(&["a".into()])), &now),
            [id("a::fails")].into()
        );
        assert_eq!(failure_of(&now, &id("a::fails")), "!a::fails said so");
        assert_eq!(failure_of(&now, &id("a::stays")), "it no longer runs");
    }

    #[test]
    fn only_a_file_that_never_loaded_may_fail_to_load() {
        let unloadable = |file: &str| Run {
            problems: vec![Problem::Build {
                file: Some(file.into()),
                message: "no module".into(),
            }],
            ..Run::default()
        };
        let record = SuiteRecord::of(&unloadable("a"));
        assert_eq!(said(check_ran(&record, &unloadable("a"))), "passes");
        assert_eq!(
            said(check_ran(&record, &unloadable("b"))),
            "breaks_suite: the suite no longer runs: no module"
        );
    }

    #[test]
    fn the_suite_must_show_the_new_test_passing() {
        let record = SuiteRecord::of(&run("a::old !a::red"));
        let file = ["a".into()];
        let (suite, one_file) = (Selection::Suite, Selection::Files(&file));
        for (selection, results, expected) in [
            (suite, "a::new", "passes"),
            (
                one_file,
                "a::old !a::red a::new_with_its_title_filled_in",
                "passes",
            ),
            // A further row of a table, under a title that the suite had.
            (suite, "a::old a::old", "passes"),
            (one_file, "a::old a::old", "not_run"),
            (suite, "a::old !a::red", "not_run"),
            (suite, "a::red", "not_run"),
            (suite, "b::other", "not_run"),
            (suite, "a::old !a::new", "flaky"),
            (suite, "a::new !a::old !b::other", "passes"),
        ] {
            let verdict =
                check_new_test(&record, &request(selection), &run(results), &id("a::new"));
            assert!(said(verdict).starts_with(expected), "{results}");
        }
        let rewritten = check_new_test(&record, &request(suite), &run("a::old"), &id("a::old"));
        assert_eq!(said(rewritten), "passes");
    }
}
