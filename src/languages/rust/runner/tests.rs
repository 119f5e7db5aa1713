//! Real runs of `cargo test`.

use std::time::Duration;

use insta::assert_snapshot;

use super::{detect, libtest};
use crate::runner::trial::{Trial, covered, outcomes, roots};
use crate::runner::{Selection, Status};
use crate::settings::Settings;

const MANIFEST: (&str, &str) = (
    "Cargo.toml",
    "[package]\nname = \"my-calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
);
const CALC: &str = "pub fn sign(n: i32) -> i32 {
    if n < 0 {
        return -1;
    }
    1
}
pub fn half(n: i32) -> i32 {
    assert!(n % 2 == 0);
    n / 2
}
pub fn power(n: i32) -> i32 { n.pow(40) }
pub fn parse(text: &str) -> Result<i32, String> { text.parse().map_err(|_| \"bad\".into()) }
";

#[test]
fn tells_checks_from_panics() {
    let tests = r#"use my_calc::calc::*;
#[test] fn passes() { assert_eq!(sign(1), 1); }
#[test] fn equal() { assert_eq!(sign(1), 2); }
#[test] fn with_reason() { assert!(sign(1) == 2, "why"); }
#[test] fn assert_in_source() { half(1); }
#[test] fn overflow_in_std() { power(9); }
#[test] #[should_panic] fn no_panic() { half(2); }
#[test] #[should_panic(expected = "odd")] fn other_panic() { half(1); }
#[test] fn no_error() { parse("1").unwrap_err(); }
#[test] fn no_error_with_reason() { parse("1").expect_err("wanted"); }
#[test] fn unwrapped() { parse("x").unwrap(); }
#[test] fn returned() -> Result<(), String> { parse("x").map(drop) }
#[test] fn own_index() { let none: Vec<i32> = vec![]; let _ = none[sign(1) as usize]; }
#[test] fn own_set_up() { std::fs::read("missing").unwrap(); }
#[test] #[ignore] fn ignored() {}
#[test] #[cfg(feature = "unset")] fn never_built() {}
"#;
    let root = "//! ```\n//! assert_eq!(my_calc::calc::sign(2), 1);\n//! ```\npub mod calc;\n";
    let files = [
        MANIFEST,
        ("src/lib.rs", root),
        ("src/calc.rs", CALC),
        ("tests/calc.rs", tests),
    ];
    let trial = Trial::new(detect, &files);
    let run = trial.suite();
    assert_snapshot!(outcomes(&run), @r#"
    src/lib.rs::doctest (1) Passed
    tests/calc.rs::assert_in_source Raised assertion failed: n % 2 == 0
    tests/calc.rs::equal Failed assertion `left == right` failed (left: 1, right: 2)
    tests/calc.rs::ignored Skipped
    tests/calc.rs::no_error Failed called `Result::unwrap_err()` on an `Ok` value: 1
    tests/calc.rs::no_error_with_reason Failed wanted: 1
    tests/calc.rs::no_panic Failed the test did not panic as expected
    tests/calc.rs::other_panic Failed the expected panic did not come: panic message: "assertion failed: n % 2 == 0" expected substring: "odd"
    tests/calc.rs::overflow_in_std Raised attempt to multiply with overflow
    tests/calc.rs::own_index Errored index out of bounds: the len is 0 but the index is 1
    tests/calc.rs::own_set_up Errored called `Result::unwrap()` on an `Err` value: Os { code: 2, kind: NotFound, message: "No such file or directory" }
    tests/calc.rs::passes Passed
    tests/calc.rs::returned Raised Error: "bad"
    tests/calc.rs::unwrapped Raised called `Result::unwrap()` on an `Err` value: "bad"
    tests/calc.rs::with_reason Failed why
    "#);
    assert_snapshot!(covered(&run), @"src/calc.rs hit [1, 2, 4, 5, 6, 7, 8, 9, 10, 11, 12] missed [3] branches None");
    assert_eq!(
        outcomes(&trial.tests(&["tests/calc.rs::never_built"], |_| {})),
        ""
    );
    let quick = trial.tests(&["tests/calc.rs::overflow_in_std"], |it| it.warm = true);
    assert_eq!(quick.results[0].status, Status::Raised);
    assert_eq!(trial.fixture.tree.changes().unwrap(), []);
    assert!(!trial.fixture.repo.root.join("target").exists());

    let home = trial.home("src/calc.rs", None);
    assert_eq!(
        (home.path.as_str(), home.module.as_str()),
        ("tests/calc.rs", "my_calc::calc")
    );
    assert_eq!(
        trial.home("src/calc.rs", Some("signs")).path,
        "tests/calc_signs.rs"
    );

    // The doctest passed before, and must be seen to fail now.
    trial.replace("src/calc.rs", "    1\n", "    7\n");
    assert!(outcomes(&trial.suite()).contains("src/lib.rs::doctest (1) Failed"));
}

#[test]
fn inline_tests_are_neither_source_nor_covered() {
    let root = "#![deny(warnings)]\nmod inner { #[path = \"../other.rs\"] pub mod calc; }\npub use inner::calc::*;\n#[cfg(test)]\nmod tests;\n";
    let tests = "#[test]\nfn outer() {\n    assert_eq!(1 + 1, 2);\n}\n";
    let files = [
        MANIFEST,
        ("src/lib.rs", root),
        ("src/other.rs", CALC),
        ("src/tests.rs", tests),
        ("src/inner/.keep", ""),
    ];
    let trial = Trial::new(detect, &files);
    let before = covered(&trial.suite());
    assert_eq!(trial.home("src/other.rs", None).path, "src/other.rs");
    assert_eq!(trial.home("src/lib.rs", None).path, "src/tests.rs");

    let idle = "        let _ = 1;\n".repeat(30);
    let inline = format!(
        "{CALC}#[cfg(test)]\nmod tests {{
    #[test]\n    fn idle() {{\n{idle}    }}
    #[test] fn sign() {{ assert_eq!(super::sign(-2), -1); }}
    #[test] fn sign_hangs() {{ loop {{ std::thread::park() }} }}
    #[test] fn exits() {{ std::process::exit(0) }}\n}}\n"
    );
    trial.write("src/other.rs", &inline);
    let run = trial.tests(&["src/other.rs::tests::idle"], |request| {
        request.coverage = true
    });
    assert_eq!(outcomes(&run), "src/other.rs::tests::idle Passed");
    assert_eq!(covered(&run), before);

    let hangs = ["src/other.rs::tests::sign_hangs"];
    let run = trial.tests(&hangs, |request| request.timeout = Duration::from_secs(2));
    assert_eq!(outcomes(&run), "TimedOut");
    assert_eq!(
        outcomes(&trial.tests(&["src/other.rs::tests::exits"], |_| {})),
        "NoResults"
    );
    let run = trial.run(Selection::Files(&["src/tests.rs".into()]), |_| {});
    assert_eq!(outcomes(&run), "src/tests.rs::outer Passed");

    // The mutant leaves `n` unused, which the crate denies.
    let id = ["src/other.rs::tests::sign"];
    trial.replace("src/other.rs", "n < 0", "false");
    assert_eq!(
        outcomes(&trial.tests(&id, |_| {})),
        "Build Some(\"src/other.rs\")"
    );
    assert_snapshot!(outcomes(&trial.tests(&id, |request| request.warm = true)), @"src/other.rs::tests::sign Failed assertion `left == right` failed (left: 1, right: -1)");
    trial.write("src/other.rs", &inline);
    assert_eq!(
        outcomes(&trial.tests(&id, |_| {})),
        "src/other.rs::tests::sign Passed"
    );
}

#[test]
fn arguments_choose_the_suite_and_its_features_hold_for_single_tests() {
    let manifest = |name: &str| {
        format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n[features]\n{name}_extra = []\n")
    };
    let source = |name: &str| {
        format!(
            "//! ```\n//! panic!();\n//! ```\n#[cfg(test)]\nmod tests {{
    #[test] #[cfg(feature = \"{name}_extra\")] fn extra() {{}}
    #[test] fn slow() {{ panic!() }}\n}}\n"
        )
    };
    let files = [
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"a\", \"b\"]\nresolver = \"2\"\n",
        ),
        ("a/Cargo.toml", &manifest("a")),
        ("a/src/lib.rs", &source("a")),
        ("a/tests/a.rs", "#[test] fn end_to_end() { panic!() }"),
        ("b/Cargo.toml", &manifest("b")),
        ("b/src/lib.rs", &source("b")),
    ];
    let words = "--lib --features a_extra,b/b_extra -- --skip slow".split(' ');
    let settings = Settings {
        cargo_test_args: words.map(str::to_owned).collect(),
        ..Settings::default()
    };
    let trial = Trial::with_settings(detect, &files, &settings);
    let both = "a/src/lib.rs::tests::extra Passed\nb/src/lib.rs::tests::extra Passed";
    assert_eq!(outcomes(&trial.suite()), both);
    let ids = ["a/src/lib.rs::tests::extra", "b/src/lib.rs::tests::extra"];
    assert_eq!(outcomes(&trial.tests(&ids, |_| {})), both);
    let files = ["a/src/lib.rs".into(), "b/src/lib.rs".into()];
    assert_eq!(outcomes(&trial.run(Selection::Files(&files), |_| {})), both);
}

#[test]
fn finds_workspaces_and_crates_outside_them() {
    let files = [
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"crates/*\"]\nexclude = [\"apart\"]\n",
        ),
        ("crates/a/Cargo.toml", MANIFEST.1),
        ("apart/Cargo.toml", MANIFEST.1),
        ("own/Cargo.toml", "[workspace]\n"),
    ];
    assert_eq!(roots(detect, &files), ["", "apart", "own"]);
}

#[test]
fn output_between_a_name_and_its_ending_changes_no_result() {
    let text = "running 2 tests\ntest a ... noise\nok\ntest b ... noise\nFAILED\n\nfailures:\n\n\
        ---- b stdout ----\ntest c ... ok\n\nfailures:\n    b\n\ntest result: FAILED. 1 passed\n";
    let endings = Vec::from_iter(libtest::read(text).tests);
    let expected = [
        ("a", Some(libtest::Ending::Passed)),
        ("b", Some(libtest::Ending::Failed)),
    ];
    assert_eq!(endings, expected);
}
