//! What counts as red against a spec, what a witness shows, and what a patch must pass.

use super::*;
use crate::journal::{Citation, Edit, OBSERVED_COMMENT};

const RULE: &str = "Doubles a number.";

fn buggy(result: &str) -> String {
    let doc = format!("\"\"\"{RULE} Raises TextError, SizeError or KeyError.\"\"\"");
    SOURCE.replace(
        "return n * 2",
        &format!("{doc}\n    n = n + 0\n    {result}\n    return abs(n) + 0"),
    ) + "\n\nclass SizeError(Exception):\n    pass\n"
}

fn citation() -> Citation {
    Citation {
        sentence: None,
        path: "calc.py".into(),
        line: 12,
        text: RULE.into(),
    }
}

fn quoting(bench: &Bench, body: &str) -> Admitted {
    Admitted {
        evidence: Evidence::Quote(citation()),
        ..bench.admitted(body)
    }
}

fn red_test<'a>(bench: &'a Bench, admitted: &'a Admitted, failure: &'a Failure) -> RedTest<'a> {
    let function = bench.target.module.function("twice").unwrap();
    RedTest {
        admitted,
        failure,
        function,
    }
}

#[test]
fn a_test_that_cannot_start_is_red_only_for_a_name_that_the_docs_promise() {
    let bench = Bench::new(&[("calc.py", &buggy("n = n * 3"))]);
    for (uses, message, expected) in [
        ("TextError", "cannot import name 'TextError'", true),
        ("OtherError", "cannot import name 'TextError'", false),
        ("OtherError", "cannot import name 'OtherError'", false),
        ("TextError", "cannot import name 'helper'", false),
        ("SizeError", "name 'SizeError' is not defined", false),
        ("KeyError", "KeyError: 'HOME'", false),
    ] {
        let admitted = quoting(&bench, &format!("assert (twice, {uses})"));
        let counts = Failure::Errored(message.into()).counts_against(&bench.target, &admitted);
        assert_eq!(counts, expected, "{uses}: {message}");
    }
}

#[test]
fn a_witness_confirms_only_by_failing_as_the_test_does() {
    let bench = Bench::new(&[("calc.py", &buggy("n = n * 3"))]);
    let hear = |red: &str, tests: &[(&str, &str)]| {
        let mut red = bench.admitted(red);
        // A witness rests on its own reading, and is not held to the writer's quote.
        (red.candidate.oracle, red.candidate.quote) =
            (Oracle::Spec, Some("not in the docs".into()));
        let failure = Failure::Assertion("assert 6 == 4".into());
        let tests = tests
            .iter()
            .map(|(name, check)| format!("def test_{name}():\n    assert {check}\n"))
            .join("\n\n");
        let code = format!("from calc import twice\n\n\n{tests}");
        let Hearing { testimony, tests } = bench
            .gate()
            .hear(
                &bench.target,
                &Specs::default(),
                red_test(&bench, &red, &failure),
                &code,
            )
            .unwrap();
        let names = tests.iter().map(|it| format!(" {}", it.test.name[0]));
        format!("{testimony:?}{}", names.format("")).to_lowercase()
    };
    let (same, differs, passes) = (
        ("same", "twice(2) == 4"),
        ("differs", "twice(2) == 5"),
        ("passes", "twice(0) == 0"),
    );
    let (other, broken) = (
        ("other_input", "twice(0) == 0"),
        ("broken", "twice(unknown) == 4"),
    );
    let shown = "assert twice(2) == 4";
    assert_eq!(
        hear(shown, &[other, differs, same]),
        "agrees test_same test_other_input"
    );
    assert_eq!(hear(shown, &[differs]), "differs test_differs");
    assert_eq!(hear(shown, &[differs, passes]), "contradicts");
    assert_eq!(hear(shown, &[broken]), "missing");
    // Its inputs cannot be shown without what it expects, so the witness chose its own.
    let hidden = "for n, expected in [(2, 4)]:\n    assert twice(n) == expected";
    assert_eq!(
        hear(hidden, &[passes, differs, other]),
        "differs test_differs test_other_input"
    );
    assert_eq!(
        hear(hidden, &[same, other]),
        "agrees test_same test_other_input"
    );
    assert_eq!(hear(hidden, &[other]), "contradicts");
}

/// Proves the right patch of `twice` by a test that was red with `failure`.
fn prove_doubling(bench: &Bench, body: &str, failure: Failure) -> Verdict<Proven> {
    let admitted = &quoting(bench, body);
    let case = FixCase {
        red: red_test(bench, admitted, &failure),
        staged: &bench.stage(admitted),
        witnesses: &[],
        guards: &[],
    };
    let patch = [Edit {
        path: "calc.py".into(),
        text: buggy("n = n * 2"),
    }];
    bench
        .gate()
        .prove_fix(&bench.target, &Specs::default(), &case, &patch)
}

#[test]
fn a_test_that_was_red_by_a_crash_must_also_catch_a_mutant_of_the_patch() {
    let bench = Bench::new(&[("calc.py", &buggy("n = n * factor"))]);
    let prove = |body, failure| prove_doubling(&bench, body, failure);
    let (exact, crash) = ("assert twice(5) == 10", || {
        Failure::Raised("NameError".into())
    });
    assert_eq!(
        prove(exact, Failure::Assertion(String::new()))
            .unwrap()
            .green_runs(),
        3
    );
    assert_eq!(bench.runs().len(), 3);
    prove(exact, crash()).unwrap();
    assert_eq!(bench.runs().len(), 4);
    assert!(said(prove("twice(5)", crash())).starts_with("no_mutant_caught"));
}

#[test]
fn a_fix_removes_the_pins_that_it_contradicts_and_no_other_test() {
    const OLD_FILE: &str = "tests/test_old.py";
    let test = |name: &str, comment: &str, check: &str| {
        format!("\n\ndef test_{name}():\n    # {comment}\n    assert twice{check}\n")
    };
    let kept = test("true_pin", OBSERVED_COMMENT, "(0) == 0");
    let fix = |comment_of_wrong_test: &str| {
        let wrong = test("wrong", comment_of_wrong_test, "(1) == 3");
        let bench = Bench::new(&[
            ("calc.py", &buggy("n = n * 3")),
            (OLD_FILE, &format!("from calc import twice\n{kept}{wrong}")),
        ]);
        let failure = Failure::Assertion(String::new());
        let proven = prove_doubling(&bench, "assert twice(5) == 10", failure)?;
        bench.gate().seal(&bench.target, proven, false, None)
    };
    let sealed = fix(OBSERVED_COMMENT).unwrap();
    let text = sealed.proven().staged().text_of(OLD_FILE.as_ref()).unwrap();
    assert_eq!(
        text.trim(),
        format!("from calc import twice\n{kept}").trim()
    );
    assert!(said(fix("Customers rely on this.")).starts_with("breaks_suite"));
}

#[test]
fn a_fix_removes_from_a_group_of_pins_only_what_tw_loop_put_there() {
    const OLD_FILE: &str = "tests/test_old.py";
    let first = format!(
        "from calc import twice\n\n\n# {OBSERVED_COMMENT}\ndef test_zero():\n    assert twice(0) == 0\n"
    );
    let group =
        format!("{first}\n\ndef test_wrong():\n    assert twice(1) == 3\n\n\n# End of the pins.\n");
    let fix = |message: &str| {
        let mut bench = Bench::new(&[("calc.py", &buggy("n = n * 3")), (OLD_FILE, &first)]);
        let (path, text) = (OLD_FILE.into(), group.clone());
        let tree = &mut bench.project.tree;
        let commit = (tree.repo()).write_commit(tree.commit(), &[Edit { path, text }], message);
        tree.checkout(&commit.unwrap()).unwrap();
        let wrong = id(&format!("{OLD_FILE}::test_wrong"));
        bench.baseline.suites[0].passing.insert(wrong);
        let failure = Failure::Assertion(String::new());
        let proven = prove_doubling(&bench, "assert twice(5) == 10", failure)?;
        bench.gate().seal(&bench.target, proven, false, None)
    };
    let sealed = fix(&format!("Pin\n\n{} mutant", crate::journal::PROOF_TRAILER)).unwrap();
    let text = sealed.proven().staged().text_of(OLD_FILE.as_ref());
    assert_eq!(text, Some(&*first));
    assert!(said(fix("Test what customers rely on")).starts_with("breaks_suite"));
}
