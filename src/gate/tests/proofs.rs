//! What a green test must add, and which mutant proves it.

use super::*;
use crate::gate::mutant::in_order;
use crate::journal::Citation;
use crate::source::MutantKind;

fn mutant_of(proven: &Proven) -> &str {
    match proven.red() {
        Red::Mutant { after, .. } => after,
        Red::Fix { .. } => panic!("a fix"),
    }
}

#[test]
fn a_proof_is_a_trial_a_mutant_on_the_new_line_and_two_reruns() {
    let bench = Bench::new(&[]);
    let proven = bench.prove(&bench.admitted(NEGATIVE), None).unwrap();
    assert_eq!(
        (proven.adds(), mutant_of(&proven), proven.green_runs()),
        ("1 line and 1 branch", "return +1", 3)
    );
    assert_eq!(
        bench.runs(),
        [
            "test coverage warm, 24s",
            "test warm, 15s",
            "test warm variation 1, 24s",
            "file warm variation 2, 60s"
        ]
    );
}

#[test]
fn the_writers_mutant_is_tried_first_and_then_those_of_the_tests_own_function() {
    let bench = Bench::new(&[]);
    let mut admitted = bench.admitted("assert (sign(-5), twice(3)) == (-1, 6)");
    for (function, line) in [("sign", 7), ("twice", 12)] {
        admitted.function = Some(function.into());
        let proven = bench.prove(&admitted, None).unwrap();
        assert!(matches!(proven.red(), Red::Mutant { line: at, .. } if *at == line));
    }
    admitted.candidate.likely_catches = vec![bench.mutant("return -2").0];
    assert_eq!(
        mutant_of(&bench.prove(&admitted, None).unwrap()),
        "return -2"
    );
}

#[test]
fn a_test_that_adds_no_coverage_needs_a_mutant_that_the_suite_misses() {
    let bench = Bench::new(&[]);
    let (boundary, again) = (
        bench.admitted("assert sign(0) == 1"),
        bench.admitted("assert sign(6) == 1"),
    );
    assert_eq!(
        said(bench.prove(&boundary, None)),
        "no_gain: it adds no line or branch"
    );
    let known = KnownCaught::default();
    let proven = bench.prove(&boundary, Some(&known)).unwrap();
    assert_eq!(
        (proven.adds(), mutant_of(&proven)),
        (
            "a mutant that the suite missed",
            r#"if n <= LIMITS["lowest"]:"#
        )
    );
    assert!(
        said(bench.prove(&again, Some(&known)))
            .ends_with("catches no mutant that the suite misses")
    );

    // What one search has learnt spares the next its runs of the old tests.
    let mut shared = KnownCaught::default();
    shared.extend(&known.copy());
    bench.runs();
    assert!(said(bench.prove(&again, Some(&shared))).starts_with("no_gain"));
    assert!(bench.runs().iter().all(|run| run.starts_with("test ")));
}

#[test]
fn a_test_of_a_functions_first_line_is_proven_however_many_follow() {
    let later: String = (0..9)
        .map(|n| format!("    user['field{n}'] = {n} + 1\n"))
        .collect();
    let source = format!("{SOURCE}\n\ndef reset(user):\n    user['unread'] = 0\n{later}");
    let bench = Bench::new(&[("calc.py", &source)]);
    let test = bench.admitted("user = {'unread': 3}\ncalc.reset(user)\nassert user['unread'] == 0");
    assert_eq!(
        mutant_of(&bench.prove(&test, None).unwrap()),
        "user['unread'] = 1"
    );
}

#[test]
fn a_test_that_runs_no_new_line_earns_its_place_by_a_guard_that_nothing_checked() {
    let guarded = |name| format!("\n\n@admin\ndef {name}(user):\n    return 200\n");
    let source = format!(
        "{SOURCE}\n\ndef admin(view):\n    return lambda user: view(user) if user == 'root' else 403\n{}{}",
        guarded("users"),
        guarded("logs")
    );
    let old = format!(
        "{OLD_TEST}    import calc\n    assert (calc.users('ann'), calc.users('root')) == (403, 200)\n"
    );
    let bench = Bench::new(&[("calc.py", &source), (HOME, &old)]);
    let prove = |body| bench.prove(&bench.admitted(body), None);
    let proven = prove("assert calc.logs('ann') == 403").unwrap();
    assert_eq!(
        (proven.adds(), mutant_of(&proven)),
        ("a guard that nothing checked", "# @admin")
    );
    assert!(said(prove("assert calc.users('bob') == 403")).starts_with("no_gain"));
}

#[test]
fn a_parameter_of_a_helper_is_not_the_function_under_test() {
    let source = "def user(name):\n    return name\n\n\ndef index():\n    return 'Hi'\n";
    let bench = Bench::new(&[("calc.py", &format!("{SOURCE}\n\n{source}"))]);
    let code = "def get(path, user=None):\n    return fetch(path, user)\n\n\n\
        def test_index_greets():\n    assert get('/', user='ann') == 'Hi ann'\n";
    let admitted = Admitted::new(&bench.target, &Specs::default(), &candidate(code.into()));
    assert_eq!(admitted.unwrap().function.as_deref(), Some("index"));
}

#[test]
fn the_writers_mutants_are_the_only_ones_searched() {
    let bench = Bench::new(&[]);
    let mut admitted = bench.admitted("assert sign(0) == 1");
    admitted.candidate.likely_catches = vec![bench.mutant("return 2").0];
    let (staged, known) = (bench.stage(&admitted), KnownCaught::default());
    let grounds = Grounds {
        admitted: &admitted,
        green: &bench.green(&staged),
        catches: &[],
        known_caught: Some(&known),
    };
    assert!(said(bench.gate().check_earns(&bench.target, &grounds)).starts_with("no_gain"));
}

#[test]
fn a_test_that_checks_nothing_of_what_it_runs_is_told_the_lines() {
    let bench = Bench::new(&[]);
    assert_eq!(
        said(bench.prove(&bench.admitted("twice(2)\nassert sign(5) == 1"), None)),
        "no_mutant_caught: its assertions did not fail for any deliberate break of calc.py:12; check exact results"
    );
    let bench = Bench::new(&[("calc.py", &SOURCE.replace("return n * 2", "return None"))]);
    assert_eq!(
        said(bench.prove(&bench.admitted("assert twice(2) is None"), None)),
        "no_mutant_caught: the lines that it adds hold nothing that could be broken"
    );
}

#[test]
fn a_result_that_goes_missing_proves_only_a_test_that_asks_about_that() {
    let bench = Bench::new(&[]);
    let at = SOURCE.find("n * 2").unwrap();
    let gone = Mutant {
        bytes: at..at + 5,
        replacement: "None".into(),
        ..bench.target.mutants[0].clone()
    };
    for (body, is_proof) in [
        ("assert twice(2) == 4", false),
        ("assert twice(2) is not None", true),
    ] {
        let admitted = bench.admitted(body);
        let staged = bench.stage(&admitted);
        let green = bench.green(&staged);
        let catch = bench
            .gate()
            .catch(&bench.target, &staged, &admitted.test.text, &green, &gone);
        assert_eq!(catch.unwrap().is_some(), is_proof, "{body}");
    }
}

#[test]
fn the_targets_own_tests_are_asked_about_a_mutant_before_the_suite() {
    let elsewhere = "from calc import twice\n\n\ndef test_twice():\n    assert twice(3) == 6\n";
    let mut bench = Bench::new(&[("tests/test_more.py", elsewhere)]);
    let check = |bench: &Bench, after, is_caught, runs: &[&str]| {
        let (known, mutant) = (KnownCaught::default(), bench.mutant(after).1);
        let caught = bench
            .gate()
            .suite_catches(&bench.target, mutant, &known)
            .unwrap();
        assert_eq!(
            (caught, known.contains(mutant)),
            (is_caught, is_caught),
            "{after}"
        );
        assert_eq!(bench.runs(), runs, "{after}");
    };
    let both = ["file warm fail-fast, 24s", "suite warm fail-fast, 24s"];
    check(&bench, "return 2", true, &both[..1]);
    check(&bench, "return n * 3", true, &both);
    check(&bench, "return -2", false, &both);

    let passing = bench.baseline.suites[0].passing.clone();
    bench.baseline.suites[0]
        .passing
        .retain(|id| id.file == HOME);
    check(&bench, "return -2", false, &both[..1]);
    bench.baseline.suites[0].passing = passing;
    bench.baseline.suites[0]
        .passing
        .retain(|id| id.file != HOME);
    // The limit for one test must not cut the whole suite short.
    bench.project.settings.test_timeout = Some(5);
    check(&bench, "return -2", false, &both[1..]);
}

#[test]
fn a_sample_holds_the_mutants_that_the_suite_misses() {
    let bench = Bench::new(&[]);
    let (gate, target) = (bench.gate(), &bench.target);
    let sample = gate
        .sample_mutants(target, &KnownCaught::default())
        .unwrap();
    let survives = |after| sample.survivors.contains(bench.mutant(after).1);
    assert_eq!(
        ["return 2", "return -2", r#"if n <= LIMITS["lowest"]:"#].map(survives),
        [false, true, true]
    );
    assert_eq!(sample.size, target.mutants.len());
    assert_eq!(
        MutationSample {
            size: 8,
            survivors: vec![]
        }
        .points(3),
        37.5
    );

    let admitted = bench.admitted("assert sign(0) == 1");
    let staged = bench.stage(&admitted);
    let green = &bench.green(&staged);
    let catches = &gate
        .catches(target, &staged, &admitted, green, &sample)
        .unwrap();
    let grounds = Grounds {
        admitted: &admitted,
        green,
        catches,
        known_caught: None,
    };
    let proven = gate.prove(target, staged, &grounds).unwrap();
    assert_eq!(
        (catches.len(), mutant_of(&proven)),
        (1, r#"if n <= LIMITS["lowest"]:"#)
    );
}

#[test]
fn mutants_go_by_distance_and_one_for_each_line_with_every_third_a_result() {
    use MutantKind::{Result, Statement};
    let mutant = |(name, line, kind): (&str, u32, MutantKind)| Mutant {
        function: "f".into(),
        line,
        statement_line: line,
        bytes: 0..0,
        replacement: String::new(),
        before: String::new(),
        after: name.into(),
        kind,
    };
    let mutants = [
        ("far", 1, Statement),
        ("near", 9, Statement),
        ("first", 10, Statement),
        ("second", 10, Statement),
        ("other", 20, Statement),
        ("again", 20, Statement),
        ("result", 20, Result),
        ("far-result", 2, Result),
    ]
    .map(mutant);
    let gain = Gain {
        lines: vec![10, 20],
        ..Gain::default()
    };
    assert_eq!(
        in_order(mutants.iter(), &gain)
            .iter()
            .map(|it| &it.after)
            .join(" "),
        "other first result again second far-result near far"
    );
}

#[test]
fn a_documented_example_or_error_counts_until_a_test_checks_it() {
    let doc = "otherwise. Raises TypeError or KeyError.";
    let old = format!(
        "{OLD_TEST}    assert KeyError\n\n\ndef test_other():\n    assert (TypeError, 7, 1)\n"
    );
    let mut bench = Bench::new(&[
        ("calc.py", &SOURCE.replace("otherwise.", doc)),
        (HOME, &old),
    ]);
    let unchecked = |bench: &Bench, quote: &str, body| {
        let citation = Citation {
            sentence: None,
            path: "README.md".into(),
            line: 1,
            text: quote.into(),
        };
        let admitted = Admitted {
            evidence: Evidence::Quote(citation),
            ..bench.admitted(body)
        };
        bench
            .gate()
            .unchecked_documentation(&bench.target, &admitted)
            .unwrap()
    };
    for (quote, body, expected) in [
        ("", "assert (sign, TypeError)", Some("error")),
        ("", "assert (sign, KeyError)", None),
        ("", "assert (sign, OSError)", None),
        ("or else OSError", "assert (sign, OSError)", Some("error")),
        (
            "or else TypeError",
            "assert (sign, TypeError)",
            Some("error"),
        ),
        ("sign(7) is 1", "assert sign(7) == 1", Some("example")),
        ("sign(5) is 1", "assert sign(5) == 1", None),
        ("sign(7) is 1", "assert sign(-8) < 0", None),
        ("7 gives 1", "assert sign(7) == 1", None),
        ("7 gives 1", "assert (sign(7), KeyError)", None),
    ] {
        assert_eq!(unchecked(&bench, quote, body), expected, "{quote}: {body}");
    }
    bench.baseline.suites[0]
        .passing
        .insert(id("calc.py::doctest"));
    assert_eq!(
        unchecked(&bench, "sign(7) is 1", "assert sign(7) == 1"),
        None
    );
}

#[test]
fn a_tests_time_limit_is_the_users_or_derives_from_a_baseline_with_tests() {
    let mut bench = Bench::new(&[]);
    let staged = bench.stage(&bench.admitted(NEGATIVE));
    let check = |bench: &Bench, believes_a_hang, runs: &[&str]| {
        bench.green(&staged);
        assert_eq!(
            bench
                .gate()
                .hangs_for_certain(&bench.target, &staged)
                .unwrap(),
            believes_a_hang
        );
        assert_eq!(bench.runs(), runs);
    };
    check(
        &bench,
        false,
        &["test coverage warm, 24s", "test warm, 72s"],
    );
    bench.project.settings.test_timeout = Some(50);
    check(&bench, true, &["test coverage warm, 50s"]);
    bench.baseline.suites[0].passing.clear();
    check(&bench, true, &["test coverage warm, 50s"]);
    bench.project.settings.test_timeout = None;
    check(&bench, true, &["test coverage warm, 30s"]);
}
