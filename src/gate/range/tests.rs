//! The order of `verify`'s mutants. Its verdicts are tested through the command.

use itertools::Itertools;

use super::*;
use crate::gate::tests::Bench;
use crate::gate::trial::Purpose;
use crate::runner::Run;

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
    let diff = Diff::new(vec![
        FileChange::new(
            "patched.py".as_ref(),
            Some(old_source),
            Some(steps("patched")),
        ),
        FileChange::new("tests/test_named.py".as_ref(), None, Some(test.into())),
    ]);
    let review = diff.review();
    let verifier = Verifier {
        gate: bench.gate(),
        lineage: &Lineage::new(&diff, &review, Run::default(), Run::default()),
        on_base: &OnBase::default(),
        strict: false,
        sources: RefCell::default(),
    };
    let text = review.new_tests[0];
    let run = bench.gate().run_alone(0, &text.id(), &[], Purpose::Measure);
    let reaches = verifier.reaches(Some(text.test), &run.unwrap()).unwrap();
    let paths = reaches.iter().map(|it| it.source.target.path());
    assert_eq!(paths.collect_vec(), ["patched.py", "named.py", "aid.py"]);
    let attempts = reach::inner_attempts(&reaches, &text.test.text);
    let functions = attempts.iter().map(|it| &it.mutant.function);
    assert_eq!(functions.take(8).unique().join(" "), "named patched aid");
}
