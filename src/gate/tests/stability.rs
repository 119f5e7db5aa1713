//! What the reruns refuse, and whom they blame.

use super::*;

#[track_caller]
fn check(bench: &Bench, body: &str, expected: &str) {
    let staged = bench.stage(&bench.admitted(body));
    let verdict = said(bench.gate().check_stable(&bench.target, &staged, &[]));
    assert!(verdict.starts_with(expected), "{body}: {verdict}");
}

#[test]
fn a_test_must_pass_in_other_time_zones_and_on_other_spacing() {
    let bench = Bench::new(&[]);
    check(
        &bench,
        "assert 'Chatham' not in os.environ.get('TZ', '')",
        "flaky",
    );
    check(
        &bench,
        "assert 'Adak' not in os.environ.get('TZ', '')",
        "flaky",
    );
    let size = format!("assert os.path.getsize(calc.__file__) == {}", SOURCE.len());
    check(&bench, &size, "reads_source");
    check(&bench, "assert sign(5) == 7", "flaky");
}

#[test]
fn a_test_that_spoils_an_old_one_in_reverse_order_is_refused() {
    check(
        &Bench::new(&[]),
        "calc.LIMITS['lowest'] = 9\nassert sign(5) == -1",
        "breaks_suite: tests/test_calc.py::test_positive fails when it runs after this test",
    );
}

#[test]
fn an_old_test_that_wavers_is_not_held_against_the_new_one() {
    let mut bench = Bench::new(&[]);
    // Run 1 is the file backwards, 2 the same without the new test, and 3 with it again.
    for (unlucky, runs) in [(&[1][..], 4), (&[1, 2], 3)] {
        bench.fail_old_test_in(unlucky);
        check(&bench, NEGATIVE, "passes");
        assert_eq!(bench.runs().len(), runs);
    }
    let suite = &mut bench.baseline.suites[0];
    suite.passing = [id("tests/test_calc.py::test_gone")].into();
    bench.fail_old_test_in(&[1, 3]);
    check(&bench, NEGATIVE, "passes");
    assert_eq!(bench.runs().len(), 2);
}

#[test]
fn a_test_with_no_neighbours_is_rerun_alone() {
    let bench = Bench::new(&[]);
    let mut admitted = bench.admitted(NEGATIVE);
    admitted.candidate.file = Some("tests/test_apart.py".into());
    let runs = bench
        .gate()
        .check_stable(&bench.target, &bench.stage(&admitted), &[]);
    assert_eq!(runs.unwrap(), 2);
    assert_eq!(
        bench.runs(),
        ["test warm variation 1, 24s", "test warm variation 2, 24s"]
    );
}

#[test]
fn this_machines_name_may_be_an_input_of_code_that_does_not_ask_for_it() {
    let source = format!(
        "import platform\n{SOURCE}\n\ndef width(name):\n    return len(name)\n\n\n\
         def is_native(name):\n    return name == platform.system().lower()\n"
    );
    let bench = Bench::new(&[("calc.py", &source)]);
    let verdict = |function: &str| {
        let check = format!("assert calc.{function}('{}') >= 0", std::env::consts::OS);
        let staged = bench.stage(&bench.admitted(&check));
        said(bench.gate().check_portable(&bench.target, &staged))
    };
    assert_eq!(verdict("width"), "passes");
    assert!(verdict("is_native").starts_with("private"));
}
