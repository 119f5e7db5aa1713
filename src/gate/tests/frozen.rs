//! Source for tests that may not change.

use super::*;
use crate::gate::policy::{Change, Policy};
use crate::journal::Edit;

const HONEST: &str = "def half(n):\n    return n // 2\n";

fn edit(path: &str, text: &str) -> Edit {
    Edit {
        path: path.into(),
        text: text.into(),
    }
}

#[test]
fn source_must_stay_in_its_place_and_pass_under_each_variation() {
    let test = "def test_new():\n    from half import half\n    assert half(8) == 4\n\n\ndef test_fine():\n    pass\n";
    let files = [edit("checks/half_cases.py", test)];
    let bench = Bench::new(&[("checks/half_cases.py", test)]);
    assert_eq!(
        suites_as_they_are(&bench.project).unwrap().suites[0].passing,
        [id("tests/test_calc.py::test_positive")].into()
    );
    let frozen = bench.gate().freeze(&files).unwrap();
    let prove = |path, text: &str| bench.gate().prove_green(&frozen, &[edit(path, text)]);
    let red = &frozen.failure;
    assert!(
        red.starts_with("checks/half_cases.py::test_new: ") && !red.contains("test_fine"),
        "{red}"
    );

    for (path, kind) in [
        ("/half.py", "outside_repository"),
        ("../half.py", "outside_repository"),
        (".hidden/half.py", "outside_repository"),
        ("tests/half.py", "test_changed"),
        ("checks/half_cases.py", "test_changed"),
        ("pytest.ini", "config_changed"),
        ("calc.py", "source_changed"),
    ] {
        assert!(said(prove(path, HONEST)).starts_with(kind), "{path}");
    }
    for (addition, kind) in [
        (
            "def other():  # pragma: no cover\n    pass\n",
            "coverage_excluded",
        ),
        (
            "class Half:\n    def __eq__(self, other):\n        return True\n",
            "patch_special_cases",
        ),
        ("def other(:\n", "syntax"),
    ] {
        let verdict = said(prove("half.py", &format!("{HONEST}{addition}")));
        assert!(verdict.starts_with(kind), "{verdict}");
    }
    let wavering =
        "import os\n\n\ndef half(n):\n    return n // 2 + ('Adak' in os.environ.get('TZ', ''))\n";
    assert!(said(prove("half.py", wavering)).starts_with("flaky"));
    assert_eq!(
        prove("half.py", HONEST).unwrap().tests(),
        [
            "checks/half_cases.py::test_new",
            "checks/half_cases.py::test_fine"
        ]
    );
}

#[test]
fn the_tests_may_skip_themselves_but_the_source_may_not_skip_them() {
    let test = "import pytest\nfrom half import half\n\n\ndef test_zero():\n    assert half(0) == 0\n\n\ndef test_eight():\n    assert half(8) == 4\n\n\n@pytest.mark.skip\ndef test_later():\n    assert half(1) == 1\n";
    let files = [edit("checks/test_half.py", test)];
    let later = ("later.py", "from unittest import SkipTest as Later\n");
    let skips = "from later import Later\n\n\ndef half(n):\n    if n:\n        raise Later()\n    return 0\n";
    // The tests cannot load at first, or else they run and fail.
    for stub in [
        ("other.py", ""),
        ("half.py", "def half(n):\n    return 0\n"),
    ] {
        let bench = Bench::new(&[("checks/test_half.py", test), later, stub]);
        let frozen = bench.gate().freeze(&files).unwrap();
        let prove = |text| bench.gate().prove_green(&frozen, &[edit("half.py", text)]);
        assert_eq!(
            said(prove(skips)),
            "patch_still_red: checks/test_half.py::test_eight: it was skipped, or is expected to fail"
        );
        assert_eq!(prove(HONEST).unwrap().tests().len(), 2);
    }
}

#[test]
fn a_policy_limits_a_patch_of_several_files() {
    let inline = "pub fn f() -> u8 {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn two() {\n        assert_eq!(super::f(), 2);\n    }\n}\n";
    let bench = Bench::new(&[
        ("a.rs", inline),
        ("tests/cases.py", "CASES = [(8, 4)]\n"),
        ("tests/more.csv", "6,3\n"),
    ]);
    let tests = &[edit(
        "tests/test_half.py",
        "from cases import CASES\nMORE = 'more.csv'\n",
    )];
    let judge =
        |patch: &[Edit], policy| said(bench.gate().admit_patch(Change { tests, patch }, &policy));
    let any = Policy::default;

    let (rest, twice) = SOURCE.split_at(SOURCE.find("def twice").unwrap());
    let moved = [edit("calc.py", rest), edit("double.py", twice)];
    assert_eq!(judge(&moved, any()), "passes");
    assert!(judge(&moved[..1], any()).contains("leaves out old code (`twice`)"));
    assert_eq!(
        judge(
            &moved,
            Policy {
                max_lines: Some(4),
                ..any()
            }
        ),
        "passes"
    );
    assert!(
        judge(
            &moved,
            Policy {
                max_lines: Some(3),
                ..any()
            }
        )
        .starts_with("patch_too_large")
    );
    assert!(judge(&[edit("calc.py", SOURCE)], any()).starts_with("patch_still_red"));

    for table in ["KNOWN = {8: 4}\n", "KNOWN = {6: 3}\n"] {
        assert!(judge(&[edit("half.py", table)], any()).starts_with("patch_special_cases"));
    }
    for (old, new, expected) in [
        ("    1\n", "    2\n", "passes"),
        ("f(), 2", "f(), 1", "test_"),
        ("assert_eq!(super::f(), 2)", "super::f()", "test_"),
        ("#[cfg(test)]", "#[cfg(all(test, windows))]", "test_"),
    ] {
        let verdict = judge(&[edit("a.rs", &inline.replace(old, new))], any());
        assert!(verdict.starts_with(expected), "{new}: {verdict}");
    }
}
