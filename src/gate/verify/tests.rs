//! What `verify` runs, and in which order. Its verdicts are tested through the command.

use super::*;
use crate::gate::tests::{Bench, HOME, OLD_TEST, SOURCE, id};

/// Each change is a path, its old text and its new one.
fn with_verifier<T>(
    bench: &Bench,
    changes: &[(&str, &str, &str)],
    ask: impl Fn(&Verifier) -> T,
) -> T {
    let change = |&(path, old, new): &(&str, &str, &str)| {
        FileChange::new(path.as_ref(), Some(old.into()), Some(new.into()))
    };
    let diff = Diff::new(changes.iter().map(change).collect());
    ask(&Verifier {
        gate: bench.gate(),
        review: &diff.review(),
        strict: false,
        targets: RefCell::default(),
    })
}

#[test]
fn mutants_come_by_turns_from_the_named_function_the_changed_file_and_the_rest() {
    let steps =
        |name: &str| format!("def {name}(n):\n    n = n + 2\n    n = n * 3\n    return n\n");
    let named = "from aid import aid\nfrom patched import patched\nfrom table import ROWS\n\n\n\
        def named(n):\n    return aid(patched(n)) - 1\n";
    let too_large = format!("ROWS = 1\n#{}\n", "-".repeat(crate::source::MAX_BYTES));
    let test = "from named import named\n\n\ndef test_it():\n    assert named(0) == 23\n";
    let bench = Bench::new(&[
        ("aid.py", &steps("aid")),
        ("named.py", named),
        ("patched.py", &steps("patched")),
        ("table.py", &too_large),
        ("tests/test_named.py", test),
    ]);
    let old_source = steps("patched").replace("n + 2", "n + 1");
    let changes = [
        ("patched.py", &*old_source, &*steps("patched")),
        ("tests/test_named.py", "", test),
    ];
    with_verifier(&bench, &changes, |verifier| {
        let test = verifier.review.new_tests[0];
        let run = verifier.run_alone(0, &test.id(), &[], true).unwrap();
        let reaches = verifier.reaches(test, run).unwrap();
        assert_eq!(
            reaches.iter().map(|it| it.target.path()).collect_vec(),
            ["patched.py", "named.py", "aid.py"]
        );
        let mutants = verifier.mutants(test, &reaches);
        let functions = mutants.iter().map(|(_, mutant)| &mutant.function);
        assert_eq!(functions.take(8).unique().join(" "), "named patched aid");
    });
}

#[test]
fn a_rewritten_test_is_compared_by_mutants_only_if_nothing_else_explains_it() {
    let blunted = OLD_TEST.replace("sign(5) == 1", "sign(5) * 0 == 0");
    let bench = Bench::new(&[(HOME, &blunted)]);
    let lost = |changes: &[(&str, &str, &str)]| {
        let breaches = with_verifier(&bench, changes, |it| it.lost_catches().unwrap());
        breaches.into_iter().map(|it| it.test).collect_vec()
    };
    let with_another = format!("{OLD_TEST}\n\ndef test_deleted():\n    assert sign(-1) == -1\n");
    assert_eq!(
        lost(&[(HOME, &with_another, &blunted)]),
        [Some(id("tests/test_calc.py::test_positive"))]
    );
    let runs = bench.runs();
    assert_eq!(runs[0], "test coverage warm, 24s");
    assert!(runs.last().unwrap().starts_with("suite fail-fast"));

    let old_source = SOURCE.replace("n * 2", "n + n");
    let with_source = [
        (HOME, OLD_TEST, &*blunted),
        ("calc.py", &old_source, SOURCE),
    ];
    assert_eq!(lost(&with_source), []);
    let with_more_checks = format!("{OLD_TEST}    assert sign(-1) == -1\n");
    assert_eq!(lost(&[(HOME, &with_more_checks, &blunted)]), []);
    assert_eq!(bench.runs(), [""; 0]);
}

#[test]
fn a_test_that_no_text_declares_may_come_and_go() {
    let bench = Bench::new(&[]);
    with_verifier(&bench, &[], |Verifier { gate, review, .. }| {
        let is_declared = |name| old_tests::is_still_declared(gate.project, review, &id(name));
        assert!(is_declared("tests/test_calc.py::test_positive"));
        assert!(!is_declared("calc.py::calc.sign"));
    });
}
