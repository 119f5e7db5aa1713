//! The run of the suite that comes before each commit.

use super::*;
use crate::journal::Citation;
use crate::settings::SuitePolicy;

const OLD: &str = "tests/test_calc.py::test_positive";

/// Skips the proof, which has its own tests.
fn proven(bench: &Bench, body: &str) -> Proven {
    let red = Red::Mutant {
        path: "calc.py".into(),
        line: 7,
        before: "return -1".into(),
        after: "return -2".into(),
        message: "assert -2 == -1".into(),
    };
    Proven {
        staged: bench.stage(&bench.admitted(body)),
        red,
        adds: String::new(),
        green_runs: 3,
    }
}

fn seal(bench: &Bench, body: &str, measure: bool) -> Verdict<Sealed> {
    bench
        .gate()
        .seal(&bench.target, proven(bench, body), measure, None)
}

#[test]
fn a_sealed_test_joins_the_baseline_with_its_coverage_if_that_was_asked_for() {
    let bench = Bench::new(&[]);
    for (measure, run) in [(false, "suite warm, 60s"), (true, "suite coverage, 60s")] {
        let sealed = seal(&bench, NEGATIVE, measure).unwrap();
        assert_eq!(bench.runs(), [run]);
        let (cases, seconds) = sealed.suite_size();
        assert_eq!((cases, sealed.proven().green_runs()), (2, 4));
        assert!(seconds > 0.0 && seconds != 1.0);
        let mut baseline = bench.baseline.clone();
        assert_eq!(sealed.update(&mut baseline), measure);
        assert_eq!(
            baseline.suites[0].passing,
            [id(OLD), id("tests/test_calc.py::test_new")].into()
        );
        assert_eq!(
            baseline.coverage.files[bench.target.path()].covers(7),
            measure
        );
    }
}

#[test]
fn only_a_short_suite_starts_warm_and_only_an_unmeasured_one_is_cut_to_a_file() {
    let mut bench = Bench::new(&[]);
    bench.baseline.suites[0].elapsed = Duration::from_secs(10);
    bench.project.settings.suite = SuitePolicy::Affected;
    for (measure, run) in [(false, "file, 60s"), (true, "suite coverage, 60s")] {
        seal(&bench, NEGATIVE, measure).unwrap();
        assert_eq!(bench.runs(), [run]);
    }
}

#[test]
fn a_suite_that_fails_only_when_warm_starts_cold_from_then_on() {
    let mut bench = Bench::new(&[]);
    bench.fail_old_test_in(&[0, 1]);
    let sealed = seal(&bench, NEGATIVE, false).unwrap();
    assert_eq!(
        bench.runs(),
        ["suite warm, 60s", "suite warm, 60s", "suite, 60s"]
    );
    assert!(sealed.flaky().is_empty());
    sealed.update(&mut bench.baseline);
    seal(&bench, NEGATIVE, false).unwrap();
    assert_eq!(bench.runs(), ["suite, 60s"]);
}

#[test]
fn an_old_test_is_blamed_on_the_new_one_only_if_it_fails_twice_with_it_and_not_without() {
    let bench = Bench::new(&[]);
    for (unlucky, runs) in [(&[0][..], 3), (&[0, 1], 2)] {
        bench.fail_old_test_in(unlucky);
        let sealed = seal(&bench, NEGATIVE, true).unwrap();
        assert_eq!(bench.runs()[1..], ["suite, 60s"; 2][..runs - 1]);
        assert_eq!(*sealed.flaky(), [id(OLD)].into());
        let mut baseline = bench.baseline.clone();
        sealed.update(&mut baseline);
        assert!(!baseline.suites[0].passing.contains(&id(OLD)));
    }
    bench.fail_old_test_in(&[0, 2]);
    let verdict = said(seal(&bench, NEGATIVE, true));
    assert!(
        verdict.starts_with(&format!("breaks_suite: with this change, {OLD} fails")),
        "{verdict}"
    );
}

#[test]
fn a_test_that_the_suite_does_not_collect_is_refused() {
    let bench = Bench::new(&[]);
    let mut admitted = bench.admitted(NEGATIVE);
    admitted.candidate.file = Some("checks/test_apart.py".into());
    let proven = Proven {
        staged: bench.stage(&admitted),
        ..proven(&bench, NEGATIVE)
    };
    assert!(said(bench.gate().seal(&bench.target, proven, false, None)).starts_with("not_run"));
}

#[test]
fn a_rehearsal_stands_only_for_the_same_tree_and_the_same_kind_of_run() {
    let bench = Bench::new(&[]);
    let (gate, target) = (bench.gate(), &bench.target);
    for (body, measure, runs) in [
        (NEGATIVE, false, 1),
        (NEGATIVE, true, 2),
        ("assert twice(2) == 4", false, 2),
    ] {
        let rehearsal = gate
            .rehearse(target, &proven(&bench, NEGATIVE), false)
            .unwrap();
        gate.seal(target, proven(&bench, body), measure, Some(rehearsal))
            .unwrap();
        assert_eq!(bench.runs().len(), runs, "{body}");
    }
}

#[test]
fn a_fix_runs_the_suites_of_other_packages_and_a_test_does_not() {
    let bench = Bench::new(&[
        ("other/pytest.ini", "[pytest]\n"),
        ("other/setup.py", ""),
        ("other/units.py", "def one():\n    return 1\n"),
        (
            "other/test_units.py",
            "from units import one\n\n\ndef test_one():\n    assert one() == 1\n",
        ),
    ]);
    assert_eq!(seal(&bench, NEGATIVE, false).unwrap().suite_size().0, 2);
    let mut fix = proven(&bench, "assert sign(-5) == -3");
    fix.staged.edits = (fix.staged)
        .with_source(&bench.target, SOURCE.replace("return -1", "return -3"))
        .unwrap();
    fix.red = Red::Fix {
        message: String::new(),
        citation: Some(Citation {
            sentence: None,
            path: "calc.py".into(),
            line: 5,
            text: String::new(),
        }),
        law: None,
        patch: String::new(),
        replaced: vec![],
    };
    bench.runs();
    let sealed = bench.gate().seal(&bench.target, fix, false, None).unwrap();
    assert_eq!(sealed.suite_size().0, 3);
    assert_eq!(bench.runs(), ["suite coverage, 60s"; 2]);
}

#[test]
fn the_last_look_at_the_suite_names_what_fails() {
    let bench = Bench::new(&[]);
    bench.fail_old_test_in(&[0, 1, 2]);
    let (coverage, failing) = bench.gate().remeasure().unwrap();
    assert!(coverage.files.contains_key(bench.target.path()));
    assert_eq!(failing, [id(OLD)].into());
    let fails = |test| bench.gate().fails_any(&[id(test)].into()).unwrap();
    assert_eq!(
        [OLD, "tests/test_calc.py::test_other", OLD].map(fails),
        [true, false, false]
    );
}
