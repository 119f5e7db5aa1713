//! Each stop condition, at its boundary.

use proptest::prelude::*;

use super::*;
use crate::journal::{Commit, Event, Finding, Red};

/// A journal from a short script: `@name` starts a target, a number is a commit that gains so
/// much, `x` a rejection, `bug` a confirmed bug, `?` a question, `.` and `~` a target's end.
fn summary(script: &str) -> Summary {
    let mut summary = Summary::default();
    let mut path = camino::Utf8PathBuf::new();
    for word in script.split_whitespace() {
        let iteration = |outcome, gain, commit| Iteration {
            basis: None,
            candidate: None,
            behaviour: String::new(),
            target: path.clone(),
            function: None,
            outcome,
            oracle: None,
            gain,
            confirmed_bug: word == "bug",
            reason: None,
            commit,
        };
        let event = match word {
            "x" => Event::Iteration(iteration(Outcome::Rejected, 0.0, None)),
            "bug" => Event::Iteration(iteration(Outcome::Finding, 0.0, None)),
            "deferred" => Event::Deferred(crate::journal::Deferral::new(&path, "f", "")),
            "?" => Event::Finding(question()),
            "." => Event::TargetEnded {
                path: path.clone(),
                end: TargetEnd::Exhausted,
            },
            "~" => Event::TargetEnded {
                path: path.clone(),
                end: TargetEnd::Plateau,
            },
            _ => match word.parse() {
                Ok(gain) => Event::Iteration(iteration(Outcome::Kept, gain, Some(commit()))),
                Err(_) => {
                    path = word.trim_start_matches('@').into();
                    Event::TargetStarted {
                        path: path.clone(),
                        reason: String::new(),
                        before: Totals::default(),
                    }
                }
            },
        };
        summary.apply(0.0, &event);
    }
    summary
}

fn commit() -> Commit {
    let half = Totals {
        lines: (1, 2),
        branches: None,
    };
    let text = String::new;
    Commit {
        sha: text(),
        tests: vec![],
        red: Red::Mutant {
            path: text().into(),
            line: 1,
            before: text(),
            after: text(),
            message: text(),
        },
        adds: text(),
        green_runs: 1,
        suite_tests: 1,
        suite_seconds: 0.0,
        diff: text(),
        new_lines: vec![],
        target_after: half,
        total_after: half,
    }
}

fn question() -> Finding {
    let text = String::new;
    Finding {
        basis: None,
        kind: FindingKind::Question,
        path: text().into(),
        function: text(),
        line: 1,
        summary: text(),
        citation: None,
        test: None,
        suggestion: None,
        account: None,
    }
}

fn reason(script: &str, settings: &Settings) -> Option<StopReason> {
    session_ending(&summary(script), settings, 5.0).map(|(reason, _)| reason)
}

#[test]
fn a_target_plateaus_after_two_small_gains_in_a_row() {
    for (script, expected) in [
        ("@a 0.9", false),
        ("@a 0.9 x", true),
        ("@a 0.9 1.0", false),
        ("@a 0.5 5 0.5", false),
        ("@a 5 0.5 0.5", true),
        ("@a x bug x", false),
        ("@a x deferred", false),
        ("@a x . @b x", false),
        ("", false),
    ] {
        assert_eq!(
            has_plateaued(&summary(script), &Settings::default()),
            expected,
            "{script}"
        );
    }
}

#[test]
fn three_targets_in_a_row_without_a_commit_end_the_session() {
    for (script, expected) in [
        ("@a x ~ @b x ~", None),
        ("@a x ~ @b ~ @c x .", Some(StopReason::Plateau)),
        ("@a x ~ @b x ~ @c x", None),
        ("@a x ~ @b 2 . @c x ~ @d x ~", None),
        ("@a x ~ @b bug . @c x ~", None),
        ("@a . @b . @c .", None),
        ("@a x ~ @b . @c x ~ @d x ~", Some(StopReason::Plateau)),
    ] {
        assert_eq!(reason(script, &Settings::default()), expected, "{script}");
    }
}

#[test]
fn deferrals_use_up_no_iteration_and_zero_means_no_limit() {
    let limit = |max_iterations| Settings {
        max_iterations,
        ..Settings::default()
    };
    assert_eq!(reason("@a 5 deferred deferred", &limit(2)), None);
    assert_eq!(reason("@a 5 x", &limit(2)), Some(StopReason::MaxIterations));
    assert_eq!(reason("@a 5 5 5", &limit(0)), None);
}

#[test]
fn the_goal_counts_only_files_in_scope() {
    let goal = |goal| Settings {
        goal: Some(goal),
        ..Settings::default()
    };
    assert_eq!(reason("@a 5", &goal(50.0)), Some(StopReason::Goal));
    assert_eq!(reason("@a 5", &goal(50.1)), None);

    let mut scoped = summary("@a 5");
    scoped.files.insert(
        "b".into(),
        Totals {
            lines: (0, 100),
            branches: None,
        },
    );
    assert_eq!(session_ending(&scoped, &goal(50.0), 0.0), None);
    scoped.start.scope = vec!["a".into()];
    assert_eq!(
        session_ending(&scoped, &goal(50.0), 0.0).unwrap().0,
        StopReason::Goal
    );
}

#[test]
fn a_question_stops_the_session_only_when_asked_to() {
    assert_eq!(reason("@a ?", &Settings::default()), None);
    let stop = Settings {
        on_question: OnQuestion::Stop,
        ..Settings::default()
    };
    assert_eq!(reason("@a ?", &stop), Some(StopReason::NeedsDecision));
    assert_eq!(reason("@a 5", &stop), None);
}

#[test]
fn time_is_spent_at_its_limit() {
    let limit = |seconds| Settings {
        max_time: Some(seconds),
        ..Settings::default()
    };
    assert_eq!(reason("@a", &limit(5)), Some(StopReason::Budget));
    assert_eq!(reason("@a", &limit(6)), None);
}

#[test]
fn the_last_target_names_the_reason_when_none_is_left() {
    for (script, expected) in [
        ("", StopReason::NoTargets),
        ("@a ~ @b .", StopReason::NoTargets),
        ("@a . @b ~", StopReason::Plateau),
    ] {
        assert_eq!(
            ending_without_targets(&summary(script), &Settings::default()).0,
            expected,
            "{script}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
    #[test]
    fn a_minimum_gain_of_zero_never_plateaus(script in "(@[a-e]( (x|0|0\\.5|bug)){0,4} [.] ){1,5}") {
        let settings = Settings { min_gain: 0.0, max_iterations: 0, ..Settings::default() };
        prop_assert!(!has_plateaued(&summary(&script), &settings));
        prop_assert_eq!(reason(&script, &settings), None);
    }
}

#[test]
fn a_hunt_with_no_file_to_take_names_its_own_ranking() {
    let hunt = Settings {
        aim: crate::settings::Aim::Bugs,
        ..Settings::default()
    };
    let (reason, detail) = ending_without_targets(&summary(""), &hunt);
    assert_eq!(reason, StopReason::NoTargets);
    assert!(detail.contains("--aim bugs rank"), "{detail}");
}
