//! Cases are written in the languages themselves, in the text files beside this one.
//!
//! A file is a row of `=== title` cases, each made of `--- section` parts.

mod conformance;

use camino::Utf8Path;
use itertools::Itertools;

use super::{Placement, Subject, TestFile};

fn parse(path: &str, text: &str) -> TestFile {
    let path = Utf8Path::new(path);
    TestFile::parse(crate::languages::of(path).unwrap().tests, path, text)
}

struct Case<'a> {
    title: &'a str,
    sections: Vec<(&'a str, String)>,
}

impl Case<'_> {
    /// What follows the keyword on a section's first line, and the section's text.
    fn section(&self, keyword: &str) -> Option<(&str, &str)> {
        let argument = |head| str::strip_prefix(head, keyword).map(str::trim);
        self.sections
            .iter()
            .find_map(|(head, text)| Some((argument(*head)?, text.as_str())))
    }
}

fn cases(text: &str) -> Vec<Case<'_>> {
    let mut cases: Vec<Case> = Vec::new();
    for line in text.lines() {
        if let Some(title) = line.strip_prefix("=== ") {
            cases.push(Case {
                title,
                sections: Vec::new(),
            });
        } else if let Some(head) = line.strip_prefix("--- ") {
            cases
                .last_mut()
                .unwrap()
                .sections
                .push((head, String::new()));
        } else {
            cases.last_mut().unwrap().sections.last_mut().unwrap().1 += &format!("{line}\n");
        }
    }
    cases
}

/// Offers the last test of `offer` to `file`, and compares with `isolated`, `inputs`, `placed` or `refused`.
/// `shared N` is the file by the Nth of the sharings, `rows` the file with the test in a table, and `pins` names the pins of what was placed.
fn check_placement(text: &str) {
    let mut failures = Vec::new();
    for case in cases(text) {
        let (path, old) = case.section("file").unwrap();
        let (comment, offer) = case.section("offer").unwrap();
        let offer = parse(path, offer);
        let test = offer
            .tests
            .last()
            .unwrap_or_else(|| panic!("{}: no test", case.title));
        let placement = Placement {
            comment: Some(comment).filter(|it| !it.is_empty()),
            before: None,
        };
        let placed = parse(path, old).place(&offer.isolate(test), &placement);
        for (head, expected) in &case.sections {
            let actual = match (head.split(' ').next().unwrap(), &placed) {
                ("isolated", _) => offer.isolate(test),
                ("inputs", _) => offer.inputs(test).unwrap_or("none".into()) + "\n",
                ("unlabelled", _) => offer.without_labels(),
                ("pins", Ok(placed)) => {
                    let tests = parse(path, &placed.text).tests;
                    let pins = tests.iter().filter(|it| it.is_pin());
                    pins.map(|it| it.name.join(" ") + "\n").collect()
                }
                ("shared", _) => {
                    let nth: usize = head["shared ".len()..].parse().unwrap();
                    let sharings = parse(path, old).sharings(&offer.isolate(test));
                    sharings.get(nth - 1).map_or("none\n".into(), |it| {
                        let file = parse(path, &it.file);
                        file.place(&it.isolated, &placement).unwrap().text
                    })
                }
                ("rows", _) => (parse(path, old).as_rows(&offer.isolate(test), placement.comment))
                    .map_or("none\n".into(), |it| it.placed.text),
                ("without", _) => offer.without(test),
                ("placed" | "refused", Ok(placed)) => placed.text.clone(),
                ("placed" | "refused", Err(refusal)) => format!("{}\n", refusal.kind),
                _ => continue,
            };
            if actual != *expected {
                failures.push(format!("=== {}\n--- {head}\n{actual}", case.title));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join(""));
}

/// Each test's first comment names the refusal that it earns, or says `honest`.
fn check_verdicts(text: &str) {
    let mut failures = Vec::new();
    for case in cases(text) {
        let (path, code) = case.section("file").unwrap();
        let (source, functions) = case.section("subject").unwrap();
        let functions = functions.split_whitespace().map(String::from).collect_vec();
        let subject = Subject {
            path: source.into(),
            functions: &functions,
        };
        let file = parse(path, code);
        assert_eq!(
            file.tests.len(),
            code.matches("verdict: ").count(),
            "{}",
            case.title
        );
        for test in &file.tests {
            let alone = parse(path, &file.isolate(test));
            let verdict = alone.inspect(&alone.tests[0], &subject);
            let kind = verdict
                .as_ref()
                .map_or_else(|it| it.kind.to_string(), |()| "honest".into());
            if test.comments[0] != format!("verdict: {kind}") {
                failures.push(format!(
                    "{:?}: {} but {verdict:?}",
                    test.name, test.comments[0]
                ));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

macro_rules! language {
    ($name:ident) => {
        mod $name {
            #[test]
            fn placement() {
                super::check_placement(include_str!(concat!(stringify!($name), "-placement.txt")));
            }

            #[test]
            fn verdicts() {
                super::check_verdicts(include_str!(concat!(stringify!($name), "-verdicts.txt")));
            }
        }
    };
}

language!(go);
language!(java);
language!(javascript);
language!(python);
language!(rust);

#[test]
fn cases_join_a_table_only_where_it_makes_the_same_check() {
    check_placement(include_str!("tables.txt"));
}

/// `now` less the change from `before` to `after`, in each case of `undoing.txt`.
#[test]
fn a_change_is_taken_out_with_all_that_only_it_needed() {
    for case in cases(include_str!("undoing.txt")) {
        let (path, before) = case.section("before").unwrap();
        let [after, now, undone] = ["after", "now", "undone"].map(|it| case.section(it).unwrap().1);
        let actual = parse(path, now).undoing(&parse(path, before), &parse(path, after));
        assert_eq!(actual, undone, "{}", case.title);
    }
}

#[test]
fn a_group_of_pins_outlives_its_members_and_takes_no_other_test() {
    let pin = Placement {
        comment: Some(crate::journal::OBSERVED_COMMENT),
        before: None,
    };
    for (path, form) in [
        ("test_a.py", "def test_N():\n    assert f('N')\n"),
        (
            "test_a.py",
            "class TestA:\n    def test_N(self):\n        assert f('N')\n",
        ),
        (
            "a.test.js",
            "describe('a', () => {\n  it('N', () => {\n    f('N');\n  });\n});\n",
        ),
        (
            "a_test.go",
            "package a\n\nfunc Test_N(t *T) {\n\tf(\"N\")\n}\n",
        ),
        (
            "ATest.java",
            "class ATest {\n    @Test\n    void N() {\n        f(\"N\");\n    }\n}\n",
        ),
        ("src/a.rs", "#[test]\nfn N() {\n    f(\"N\");\n}\n"),
    ] {
        let add = |file: TestFile, name: &str, placement: &Placement| {
            let placed = file.place(&form.replace('N', name), placement).unwrap();
            file.reparse(&placed.text)
        };
        let last_letter = |test: &super::Test| test.name.concat().pop().unwrap();
        let pins = |file: &TestFile| -> String {
            let pins = file.tests.iter().filter(|it| it.is_pin());
            pins.map(last_letter).collect()
        };
        let start = add(parse(path, ""), "o", &Placement::default());
        let lone = add(start, "p", &pin);
        let mut file = add(lone.reparse(&lone.text), "q", &pin);
        file = add(file, "x", &Placement::default());
        file = add(file, "r", &pin);
        let inside = file.tests[2].name.clone();
        let before = Some(&inside[..]);
        file = add(
            file,
            "y",
            &Placement {
                comment: None,
                before,
            },
        );
        let order: String = file.tests.iter().map(last_letter).collect();
        assert_eq!((&*order, &*pins(&file)), ("oypqrx", "pqr"), "{}", file.text);
        assert_eq!(file.text.matches("Pins observed").count(), 1);
        assert!(!file.isolate(&file.tests[4]).contains("pins"));
        for (gone, left) in [('p', "qr"), ('r', "q"), ('q', "")] {
            let test = file.tests.iter().find(|it| last_letter(it) == gone);
            file = file.reparse(&file.without(test.unwrap()));
            assert_eq!(pins(&file), left, "{}", file.text);
            assert_eq!(
                file.text.contains("End of"),
                left.len() > 1,
                "{}",
                file.text
            );
            assert!(!file.has_syntax_errors() && !file.text.contains("\n\n\n\n"));
        }
    }
}
