//! Which function a test is about, and the edits that it becomes.

use super::*;
use crate::journal::{Edit, OBSERVED_COMMENT};

const RULE: &str = "Returns -1 for a negative number";

fn admit(bench: &Bench, candidate: &Candidate) -> Admitted {
    Admitted::new(&bench.target, &Specs::default(), candidate).unwrap()
}

#[test]
fn a_comment_says_where_the_expectation_comes_from() {
    let bench = Bench::new(&[]);
    for (oracle, quote, transcribed, comment) in [
        (
            Oracle::Observed,
            None,
            false,
            format!("# {OBSERVED_COMMENT}"),
        ),
        (
            Oracle::Spec,
            Some(RULE),
            false,
            format!("# Spec: \"{RULE}, and 1 otherwise.\""),
        ),
        (Oracle::Spec, Some(RULE), true, String::new()),
        (Oracle::Spec, None, false, String::new()),
    ] {
        let quote = quote.map(str::to_owned);
        let admitted = admit(
            &bench,
            &Candidate {
                oracle,
                quote,
                transcribed,
                ..candidate(code(NEGATIVE))
            },
        );
        assert_eq!(
            admitted.evidence.oracle() == Oracle::Spec,
            admitted.evidence.citation().is_some()
        );
        let staged = bench.stage(&admitted);
        let text = staged.text_of(HOME.as_ref()).unwrap();
        assert!(
            text.contains(&format!("\n{comment}\ndef test_new")),
            "{text}"
        );
    }
}

#[test]
fn a_long_quote_is_cut_between_words() {
    for (text, expected) in [
        ("fits in twelve", "fits in twelve"),
        ("rounds, halves upwards", "rounds..."),
        ("ausgangsrechnungsnummer", "ausgangsrec..."),
    ] {
        assert_eq!(shortened(text, 14), expected);
    }
}

#[test]
fn only_a_test_from_the_docs_is_taken_to_cite_them() {
    let bench = Bench::new(&[]);
    let claimed = |oracle, quote: Option<&str>| {
        let quote = quote.map(str::to_owned);
        let admitted = admit(
            &bench,
            &Candidate {
                oracle,
                quote,
                ..candidate(code(NEGATIVE))
            },
        );
        let claim = admitted.into_claim(&bench.target, &Specs::default());
        claim.evidence.citation().map(|it| it.text.clone())
    };
    assert_eq!(claimed(Oracle::Inferred, None), None);
    assert_eq!(claimed(Oracle::Spec, Some(RULE)).unwrap(), RULE);
    assert_eq!(
        claimed(Oracle::Spec, None).unwrap(),
        format!("{RULE}, and 1 otherwise.")
    );
}

#[test]
fn an_unmarked_quote_is_the_sentence_that_shares_most_words_with_the_test() {
    let sentences = [
        "The sign of any number can be had.",
        "Text raises an error.",
        "Fractions are not rounded.",
    ];
    let source = format!(
        "def sign(n):\n    \"\"\"{}\"\"\"\n    return n / abs(n)\n",
        sentences.join(" ")
    );
    let bench = Bench::new(&[("calc.py", &source)]);
    let claimed = |name: &str| {
        let candidate = Candidate {
            oracle: Oracle::Spec,
            ..candidate(code(NEGATIVE).replace("test_new", name))
        };
        let claim = admit(&bench, &candidate).into_claim(&bench.target, &Specs::default());
        claim.evidence.citation().unwrap().text.clone()
    };
    assert_eq!(claimed("test_sign_of_text"), sentences[1]);
    // Short words and the function's own name say nothing.
    assert_eq!(claimed("test_the_sign_can_do_any_rounding"), sentences[2]);
}

#[test]
fn a_test_that_calls_only_an_old_helper_is_about_the_public_function_in_its_name() {
    let source = format!("{SOURCE}\n\ndef _rounding(n):\n    return n // 1\n");
    let bench = Bench::new(&[("calc.py", &source)]);
    let about = |name: &str| {
        admit(
            &bench,
            &candidate(format!("def {name}():\n    assert helper(-5) == -1\n")),
        )
        .function
    };
    assert_eq!(about("test_sign_after_rounding").as_deref(), Some("sign"));
    assert_eq!(about("test_signature"), None);
}

#[test]
fn a_test_brings_new_files_and_replaces_none() {
    let bench = Bench::new(&[]);
    let mut admitted = bench.admitted(NEGATIVE);
    let file = |path: &str| Edit {
        path: path.into(),
        text: "1".into(),
    };
    admitted.candidate.support = vec![file("tests/data.txt"), file("pytest.ini")];
    let edits = bench.stage(&admitted).edits;
    assert_eq!(
        edits.iter().map(|it| &it.path).collect_vec(),
        [HOME, "tests/data.txt"]
    );
}

#[test]
fn a_test_inside_the_source_is_placed_again_in_each_mutant() {
    let bench = Bench::new(&[]);
    let mut admitted = bench.admitted(NEGATIVE);
    admitted.candidate.code = format!("def test_new():\n    {NEGATIVE}\n");
    admitted.candidate.file = Some("calc.py".into());
    let mutated = SOURCE.replace("return -1", "return -2");
    let edits = bench
        .stage(&admitted)
        .with_source(&bench.target, mutated.clone())
        .unwrap();
    let text = format!("{mutated}\n\n{}", admitted.candidate.code);
    assert_eq!(
        edits,
        [Edit {
            path: "calc.py".into(),
            text
        }]
    );
}

#[test]
fn the_formatter_may_change_the_new_test_and_no_old_line() {
    let ruff = ("ruff.toml", "[format]\nquote-style = 'single'\n");
    let untidy = (
        "tests/test_untidy.py",
        "from calc import sign\n\n\ndef test_old():\n    assert sign(1)==1\n",
    );
    let bench = Bench::with_tools(&[ruff, untidy], "python-full");
    for (file, old) in [(HOME, OLD_TEST), untidy] {
        let mut admitted = bench.admitted("assert sign(-5)==-1");
        admitted.candidate.file = Some(file.into());
        let text = bench.finished(&admitted).edits.remove(0).text;
        assert!(text.contains(NEGATIVE) && text.starts_with(old), "{text}");
    }
}

#[test]
fn a_test_shares_as_much_of_its_files_set_up_as_it_can_run_with() {
    let class = |settings: &str, steps: &str, test: &str| {
        format!(
            "import calc\n\n\nclass TestConfig:\n    LOW = -5\n{settings}\n\nclass TestSign:\n    \
             def setup_method(self):\n        self.n = TestConfig.LOW\n{steps}\n    {test}\n"
        )
    };
    let old_test = "def test_old(self):\n        assert calc.sign(self.n) == -1";
    let bench = Bench::new(&[(HOME, &class("", "", old_test))]);
    let (high, step) = ("    HIGH = 4\n", "        self.n = 3\n");
    for (check, settings, own_step) in [
        ("calc.twice(1) == 2", "", ""),
        ("calc.twice(self.n) == 6", "", step),
        // With the old value it would pass too, but by another branch.
        ("calc.sign(self.n) ** 2 == 1", "", step),
        ("calc.twice(TestConfig.HIGH) == 8", high, ""),
    ] {
        let test = |step| format!("def test_new(self):\n{step}        assert {check}");
        let offer = class(high, step, &format!("# spec: none\n    {}", test("")));
        let staged = bench.finished(&admit(&bench, &candidate(offer)));
        let both = format!("{old_test}\n\n    {}", test(own_step));
        assert_eq!(staged.edits[0].text, class(settings, "", &both));
        assert_eq!(staged.id.name, ["TestSign", "test_new"]);
    }
}

#[test]
fn a_test_cannot_replace_a_fixture_that_all_old_tests_get() {
    let file = |value: u8, test: &str| {
        format!(
            "import pytest\nimport calc\n\n\n@pytest.fixture(autouse=True)\ndef n():\n    return {value}\n\n\n{test}"
        )
    };
    let old = file(1, "def test_old(n):\n    assert calc.sign(n) == 1\n");
    let new = "def test_new(n):\n    assert calc.twice(n) == n + n\n";
    let bench = Bench::new(&[(HOME, &old)]);
    let mut admitted = bench.admitted(NEGATIVE);
    admitted.candidate.code = file(2, new);
    assert_eq!(
        bench.stage(&admitted).edits[0].text,
        format!("{old}\n\n{new}")
    );
}

#[test]
fn the_test_of_a_fix_stands_apart_from_where_others_go() {
    let bench = Bench::new(&[]);
    let base = bench.fixture.repo.head().unwrap();
    let stage = |bench: &Bench, admitted| {
        bench
            .gate()
            .stage_fix(&bench.target, admitted, &base, 0)
            .unwrap()
    };
    let admitted = bench.admitted(NEGATIVE);
    let text = &stage(&bench, &admitted).edits[0].text;
    assert!(text.find("def test_new").unwrap() < text.find("def test_positive").unwrap());

    let mut chosen = admitted.clone();
    chosen.candidate.file = Some("tests/test_chosen.py".into());
    assert_eq!(stage(&bench, &chosen).id.file, "tests/test_chosen.py");

    let mut bench = bench;
    bench.target.home.path = "tests/test_unborn.py".into();
    assert_eq!(stage(&bench, &admitted).id.file, "tests/test_calc_sign.py");
    bench.project.assumed = vec![Edit {
        path: "tests/test_calc_sign.py".into(),
        text: String::new(),
    }];
    assert_eq!(
        stage(&bench, &admitted).id.file,
        "tests/test_calc_it_works.py"
    );
}
