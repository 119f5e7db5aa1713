//! What holds for every language and every case, and for any text at all.

use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{cases, parse};
use crate::journal::RefusalKind;
use crate::testfile::{Placement, Role, Subject, TestFile};

const PLACEMENTS: [&str; 5] = [
    include_str!("go-placement.txt"),
    include_str!("java-placement.txt"),
    include_str!("javascript-placement.txt"),
    include_str!("python-placement.txt"),
    include_str!("rust-placement.txt"),
];

/// Each case of a language as its path, its file and its offer.
fn samples(language: usize) -> Vec<(String, String, String)> {
    let sample = |case: &super::Case| {
        let (path, file) = case.section("file").unwrap();
        (
            path.into(),
            file.into(),
            case.section("offer").unwrap().1.into(),
        )
    };
    cases(PLACEMENTS[language]).iter().map(sample).collect()
}

/// The characters of a file that lie outside its imports.
fn kept(file: &TestFile) -> String {
    let imports = file
        .root
        .descendants()
        .into_iter()
        .filter(|it| it.role == Role::Import);
    file.spliced(imports.map(|it| (it.span.clone(), String::new())).collect())
}

fn is_subsequence(part: &str, whole: &str) -> bool {
    let mut rest = whole.chars();
    part.chars().all(|wanted| rest.any(|it| it == wanted))
}

#[test]
fn every_language_has_cases() {
    let paths = (0..PLACEMENTS.len()).map(|it| samples(it).swap_remove(0).0);
    let names = paths.map(|it| crate::languages::of(it.as_str().into()).unwrap().name);
    assert_eq!(
        names.sorted().collect_vec(),
        crate::languages::ALL
            .iter()
            .map(|it| it.name)
            .sorted()
            .collect_vec()
    );
}

#[test]
fn paths_of_tests_are_told_from_source() {
    let is_test = |path: &str| {
        (crate::languages::of(path.into())
            .unwrap()
            .tests
            .is_test_path)(path.into())
    };
    let tests = "tests/a.py a/test_b.py a/tests.py conftest.py a/b.test.ts __tests__/a.js test.js a_test.go tests/a.rs src/a/tests.rs m/src/test/java/A.java";
    let sources = "a/testing.py a/contest.py a/latest.js src/attest.ts a/test.go src/contest.rs src/main/java/a/test/ATest.java";
    assert_eq!(tests.split(' ').find(|it| !is_test(it)), None);
    assert_eq!(sources.split(' ').find(|it| is_test(it)), None);
}

#[test]
fn respacing_leaves_strings_and_markup_alone() {
    let python = parse("a.py", "return f'{a = }' + 'b + c'  # d + e");
    assert_eq!(python.respaced(), "return  f'{a = }' +  'b + c'  # d + e");
    assert_eq!(
        parse("a.jsx", "f(<b> a - {c} </b>)").respaced(),
        "f(<b> a - {c} </b>)"
    );
}

#[test]
fn deep_nesting_is_survived() {
    let text = format!(
        "{}it('a', () => {{}});{}",
        "describe('a', () => {".repeat(2000),
        "});".repeat(2000)
    );
    assert_eq!(parse("a.test.js", &text).tests, []);
}

proptest! {
    #![proptest_config(Config { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    /// Any offers of a language, one after another, into any of its files.
    #[test]
    fn placement_keeps_what_was_there(language in 0..5usize, home: prop::sample::Index, offers: [prop::sample::Index; 2]) {
        let samples = samples(language);
        let (path, text, _) = home.get(&samples);
        let mut file = parse(path, text);
        for offer in offers {
            let offer = parse(path, &offer.get(&samples).2);
            let isolated = offer.isolate(offer.tests.last().unwrap());
            let placed = match file.place(&isolated, &Placement::default()) {
                Ok(placed) => placed,
                Err(refusal) => {
                    prop_assert!(refusal.kind != RefusalKind::Syntax || offer.has_syntax_errors(), "{}\n{isolated}", file.text);
                    continue;
                }
            };
            let after = parse(path, &placed.text);
            prop_assert!(is_subsequence(&kept(&file), &after.text), "{}", after.text);
            prop_assert_eq!(after.tests.len(), file.tests.len() + 1);
            prop_assert!(after.tests.iter().map(|it| &it.name).all_unique(), "{}", after.text);
            for old in &file.tests {
                prop_assert_eq!(after.test(&old.name).map(|it| &it.text), Some(&old.text));
            }
            let again = after.place(&isolated, &Placement::default()).map(|it| it.text);
            prop_assert_eq!(again.map_err(|it| it.kind), Err(RefusalKind::Duplicate), "{}", after.text);
            file = after;
        }
    }

    #[test]
    fn damaged_text_never_panics(language in 0..5usize, pick: prop::sample::Index, at: prop::sample::Index, cut in 0..30usize, junk in "[é({\\[\"'\n\t#/]{0,3}") {
        let samples = samples(language);
        let (path, text, offer) = pick.get(&samples);
        let mut chars = offer.chars().collect_vec();
        let at = at.index(chars.len());
        chars.splice(at..(at + cut).min(chars.len()), junk.chars());
        let damaged = parse(path, &String::from_iter(chars));
        let placement = Placement { comment: Some("é"), before: None };
        for test in &damaged.tests {
            let _ = damaged.inspect(test, &Subject { path: "a.b".into(), functions: &[] });
            let _ = (damaged.inputs(test), damaged.without(test));
            let _ = parse(path, text).place(&damaged.isolate(test), &placement);
        }
        let _ = damaged.place(offer, &placement);
    }
}
