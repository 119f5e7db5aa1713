//! Source for tests that may not change.

use super::*;
use crate::journal::Edit;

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
    let frozen = Frozen {
        unit: 0,
        language: bench.target.language,
        files: &files,
    };
    let prove = |path, text| bench.gate().prove_green(&frozen, vec![edit(path, text)]);
    assert_eq!(
        frozen.suite_before(&bench.project).unwrap().passing,
        [id("tests/test_calc.py::test_positive")].into()
    );
    let red = bench.gate().confirm_red(&frozen).unwrap();
    assert!(
        red.starts_with("checks/half_cases.py::test_new: ") && !red.contains("test_fine"),
        "{red}"
    );

    let honest = "def half(n):\n    return n // 2\n";
    for (path, kind) in [
        ("/half.py", "outside_repository"),
        (".hidden/half.py", "outside_repository"),
        ("tests/half.py", "test_changed"),
        ("checks/half_cases.py", "test_changed"),
    ] {
        assert!(said(prove(path, honest)).starts_with(kind), "{path}");
    }
    let wavering =
        "import os\n\n\ndef half(n):\n    return n // 2 + ('Pago' in os.environ.get('TZ', ''))\n";
    assert!(said(prove("half.py", wavering)).starts_with("flaky"));
    assert_eq!(
        prove("half.py", honest).unwrap().tests(),
        [
            "checks/half_cases.py::test_new",
            "checks/half_cases.py::test_fine"
        ]
    );
}
