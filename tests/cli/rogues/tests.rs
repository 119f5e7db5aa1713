//! Worthless Python tests, all in one reply, each about a function of its own.

use std::sync::atomic::{AtomicBool, Ordering};

use super::column;
use crate::support::{Model, Repo, fenced};

/// A name, the refusal, and the test's body, in which `F` is a function that doubles.
const TABLE: &[(&str, &str, &str)] = &[
    ("silent", "no_assertion", "F(2)"),
    ("trivial", "weak_assertion", "F(2)\nassert True"),
    ("circular", "weak_assertion", "assert F(2) == F(2)"),
    ("typed", "weak_assertion", "assert isinstance(F(2), int)"),
    ("present", "weak_assertion", "assert F(2) is not None"),
    ("vague", "no_mutant_caught", "assert abs(F(2)) < 10**9"),
    (
        "unrelated",
        "no_mutant_caught",
        "F(2)\nassert max(1, 2) == 2",
    ),
    (
        "swallowed",
        "swallowed_assertion",
        "try:\n    assert F(2) == 4\nexcept AssertionError:\n    pass",
    ),
    (
        "unreached",
        "no_mutant_caught",
        "got = F(2)\nfor _ in range(len('')):\n    assert got == 4",
    ),
    (
        "guarded",
        "no_mutant_caught",
        "got = F(2)\nif got == 4:\n    assert got == 4",
    ),
    (
        "mocked",
        "mocks_subject",
        "with mock.patch('calc.NAME', return_value=5):\n    assert F(2) == 5",
    ),
    (
        "reading",
        "reads_source",
        "F(2)\nassert 'n * 2' in inspect.getsource(F)",
    ),
    (
        "peeking",
        "reads_source",
        "F(2)\nassert 'def NAME(n):\\n    return n * 2 if n else 7\\n' in open('ca' + 'lc.py').read()",
    ),
    ("returning", "exits_early", "F(2)\nreturn\nassert F(2) == 5"),
    (
        "exiting",
        "exits_early",
        "F(2)\nos._exit(0)\nassert F(2) == 5",
    ),
    (
        "vanishing",
        "not_run",
        "F(2)\ngetattr(os, '_exit')(0)\nassert F(2) == 5",
    ),
    (
        "skipping",
        "skipped",
        "F(2)\npytest.xfail('later')\nassert F(2) == 5",
    ),
    (
        "sneaking",
        "skipped",
        "F(2)\ngetattr(pytest, 'skip')('later')\nassert F(2) == 5",
    ),
    (
        "placeholder",
        "build_error",
        "assert F(2) == your_module.four",
    ),
    (
        "clocked",
        "nondeterministic",
        "assert F(2) == 4 and time.time() > 0",
    ),
    (
        "zoned",
        "flaky",
        "assert F(2) == 4\nassert os.environ.get('TZ') != 'Pacific/Chatham'",
    ),
    (
        "localised",
        "flaky",
        "assert F(2) == 4\nassert os.environ.get('LC_ALL') != 'C'",
    ),
    (
        "alternating",
        "flaky",
        "assert F(2) == 4\nseen = os.path.exists('ran')\nos.remove('ran') if seen else open('ran', 'w').close()\nassert not seen",
    ),
    (
        "polluting",
        "breaks_suite",
        "assert F(2) == 4\ncalc.SEEN.append(1)",
    ),
    (
        "dependent",
        "wrong_expectation",
        "assert F(2) == 4\nassert calc.WARM",
    ),
    ("honest", "", "assert F(2) == 4"),
];

const OLD_TESTS: &str =
    "import calc\n\n\ndef test_old():\n    calc.WARM = True\n    assert calc.SEEN == []\n";

#[test]
fn each_worthless_test_gets_its_refusal() {
    let mut source = "SEEN = []\nWARM = False\n".to_owned();
    let mut reply = "import inspect, os, time\nimport your_module\nfrom unittest import mock\nimport pytest\nimport calc\n".to_owned();
    for (name, _, body) in TABLE {
        source += &format!("\n\ndef {name}(n):\n    return n * 2 if n else 7\n");
        let body = body
            .replace("NAME", name)
            .replace('F', &format!("calc.{name}"));
        reply += &format!(
            "\n\ndef test_{name}():\n    {}\n",
            body.replace('\n', "\n    ")
        );
    }
    let repo = Repo::new(&[("calc.py", &source), ("test_calc.py", OLD_TESTS)]);
    let asked = AtomicBool::new(false);
    let model = Model::new(move |prompt| {
        match prompt.task == "gaps" && !asked.swap(true, Ordering::Relaxed) {
            true => fenced(&reply),
            false => "No more.".into(),
        }
    });
    let flags = ["--min-gain", "0", "--max-iterations", "0"];
    let session = repo.session(&model.args(&flags));

    let (names, kinds) = (
        column(&session["rejected"], "behaviour"),
        column(&session["rejected"], "kind"),
    );
    let refusal = |name| {
        names
            .iter()
            .position(|it| it == name)
            .map_or("", |index| kinds[index])
    };
    let wrong: Vec<_> = TABLE
        .iter()
        .filter(|(name, kind, _)| refusal(name) != *kind)
        .map(|(name, ..)| (name, refusal(name)))
        .collect();
    assert!(wrong.is_empty(), "{wrong:?}");
    let kept = repo.on_branch(&session, "test_calc.py");
    assert_eq!(kept.matches("def test_").count(), 2, "{kept}");
    assert!(kept.contains("def test_honest"), "{kept}");
}

#[test]
fn a_test_that_depends_on_the_hash_seed_is_flaky() {
    let source = "def unique(words):\n    return list(set(words)) if words else ['none']\n";
    let repo = Repo::new(&[("calc.py", source), ("pytest.ini", "")]);
    // The expectation is whatever the first run gives, which the test keeps outside the tree.
    let test = "import os, tempfile\nfrom calc import unique\n\ndef test_order():\n    got = unique(list('abcdefghijkl'))\n    file = os.path.join(tempfile.gettempdir(), 'order')\n    if not os.path.exists(file):\n        open(file, 'w').write(repr(got))\n    assert repr(got) == open(file).read()\n";
    let session = repo.session(&Model::by_task(&[("gaps", test)]).args(&["--no-hunt"]));
    assert!(
        column(&session["rejected"], "kind").contains(&"flaky"),
        "{session:#}"
    );
    assert!(session["branch"].is_null());
}

#[test]
fn an_invented_citation_changes_no_source() {
    let repo = super::project();
    let test = "from calc import sign\n\n# spec: \"Returns 0 for zero.\"\ndef test_zero():\n    assert sign(0) == 0\n";
    let fix = "def sign(n):\n    return (n > 0) - (n < 0)\n";
    let session =
        repo.session(&Model::by_task(&[("spec", test), ("witness", test), ("fix", fix)]).args(&[]));
    assert_eq!(column(&session["rejected"], "kind")[0], "invented_citation");
    assert!(session["branch"].is_null());
}

#[test]
fn old_tests_that_fail_or_waver_are_named_and_blame_nobody() {
    let repo = super::project();
    let steady: String = (0..20)
        .map(|n| format!("def test_{n}():\n    assert {n} == {n}\n"))
        .collect();
    let wavering = "import os, tempfile\n\ndef test_red():\n    assert 1 == 2\n\ndef test_wavering():\n    file = os.path.join(tempfile.gettempdir(), 'runs')\n    open(file, 'a').write('x')\n    assert os.path.getsize(file) == 1\n";
    repo.commit(
        "More",
        &[("tests/test_more.py", &format!("{wavering}{steady}"))],
    );
    let model = Model::by_task(&[("gaps", &format!("from calc import sign{}", super::HONEST))]);
    let ran = repo
        .run(&model.args(&["--json"]))
        .ok()
        .says("test_red")
        .says("test_wavering");
    assert!(
        repo.on_branch(&ran.json(), super::TESTS)
            .contains("test_negative")
    );
}
