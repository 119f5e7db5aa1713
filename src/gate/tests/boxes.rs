//! How the tests of one file ended, however the file's run did.

use super::*;

const FILES: [(&str, &str); 6] = [
    (
        "checks/test_plain.py",
        "import pytest\n\n\n@pytest.mark.parametrize('n', [1, 2])\ndef test_rows(n):\n    assert n == 1\n\n\ndef test_one():\n    pass\n",
    ),
    (
        "checks/test_exits.py",
        "import os\n\n\ndef test_exits():\n    os._exit(0)\n\n\ndef test_after():\n    pass\n",
    ),
    (
        "checks/test_unloadable.py",
        "import not_installed\n\n\ndef test_one():\n    pass\n",
    ),
    (
        "checks/test_stops_quietly.py",
        "import pytest\n\n\ndef test_before():\n    pass\n\n\ndef test_stops():\n    pytest.exit('enough', returncode=0)\n\n\ndef test_after():\n    pass\n",
    ),
    (
        "checks/test_inherited.py",
        "class TestBase:\n    __test__ = False\n\n    def test_one(self):\n        pass\n\n\nclass TestReal(TestBase):\n    __test__ = True\n",
    ),
    (
        "checks/test_lost.py",
        "def test_one():\n    pass\n\n\ndef test_lost():\n    pass\n\n\ndel test_lost\n",
    ),
];

#[test]
fn a_file_is_run_test_by_test_only_if_it_was_cut_short() {
    let bench = Bench::new(&FILES);
    let check = |file: usize, passed: &[&str], failed: &[&str], runs: &[&str]| {
        let file = FILES[file].0;
        let endings = Endings::of(&bench.project, 0, &file.into(), None).unwrap();
        let mut boxes = Boxes::default();
        boxes.add(&endings, &endings);
        let ids = |names: &[&str]| names.iter().map(|name| format!("{file}::{name}")).collect();
        assert_eq!(
            boxes,
            Boxes {
                both_pass: ids(passed),
                both_fail: ids(failed),
                ..Boxes::default()
            }
        );
        assert_eq!(bench.runs(), runs);
    };
    check(
        0,
        &["test_one", "test_rows[1]"],
        &["test_rows[2]"],
        &["file, 120s"],
    );
    check(
        1,
        &["test_after"],
        &["test_exits"],
        &["file, 120s", "test, 20s", "test, 20s"],
    );
    check(2, &[], &["test_one"], &["file, 120s"]);
    check(
        3,
        &["test_after", "test_before"],
        &["test_stops"],
        &["file, 120s", "test, 20s", "test, 20s", "test, 20s"],
    );
    check(4, &["TestReal::test_one"], &[], &["file, 120s"]);
    check(
        5,
        &["test_one"],
        &["test_lost"],
        &["file, 120s", "test, 20s"],
    );
}
