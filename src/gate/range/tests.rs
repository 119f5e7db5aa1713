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

#[test]
fn fuzz_tests_and_benchmarks_are_known_by_their_frameworks_marks() {
    use crate::testfile::{Genre::*, TestFile};
    #[rustfmt::skip]
    let table = [
        ("test_a.py", "@given(text())\ndef test_a(s):\n    f(s)\n", Fuzz),
        ("test_a.py", "def test_a(benchmark):\n    benchmark.pedantic(f)\n", Benchmark),
        ("test_a.py", "@pytest.mark.benchmark\ndef test_a():\n    f()\n", Benchmark),
        ("test_a.py", "@given_user('ann')\ndef test_a():\n    f(benchmark)\n", Plain),
        ("ATest.java", "class ATest {\n  @FuzzTest\n  void a(byte[] data) { f(data); }\n}\n", Fuzz),
    ];
    for (path, text, genre) in table {
        let syntax = crate::languages::of(path.as_ref()).unwrap().tests;
        let file = TestFile::parse(syntax, path.as_ref(), text);
        assert_eq!(file.genre(&file.tests[0]), genre, "{text}");
    }
}

#[test]
fn a_planted_crash_parses_in_each_language() {
    use crate::source::{Module, PLANTED};
    for (path, text) in [
        ("a.py", "def f(n):\n    if n:\n        return 1\n"),
        ("a.js", "function f(n) {\n  return n;\n}\n"),
        ("a.go", "package a; func f(n int) int {\n\treturn n\n}\n"),
        ("a.rs", "fn f(n: u8) -> u8 {\n    n\n}\n"),
        ("A.java", "class A { int f(int n) {\n  return n;\n} }\n"),
    ] {
        let syntax = crate::languages::of(path.as_ref()).unwrap().source;
        let parse = |text| Module::parse(syntax, path.as_ref(), text).unwrap();
        let broken = parse(parse(text.to_owned()).crashing_at(2));
        assert_eq!(broken.syntax_error, None, "{}", broken.text);
        assert!(broken.text.lines().nth(1).unwrap().contains(PLANTED));
    }
}
