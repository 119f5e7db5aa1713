//! Flaky tests and invented citations, in Python.

use super::column;
use crate::support::{Model, Repo};

#[test]
fn a_test_that_depends_on_the_hash_seed_is_flaky() {
    let source = "def unique(words):\n    return list(set(words)) if words else ['none']\n";
    let repo = Repo::new(&[("calc.py", source), ("pytest.ini", "")]);
    // The expectation is whatever the first run gives, which the test keeps outside the tree.
    let test = "import os, tempfile\nfrom calc import unique\n\ndef test_order():\n    got = unique(list('abcdefghijkl'))\n    file = os.path.join(tempfile.gettempdir(), 'order')\n    if not os.path.exists(file):\n        open(file, 'w').write(repr(got))\n    assert repr(got) == open(file).read()\n";
    let session = repo.session(&Model::by_task(&[("gaps", test)]).args(&[]));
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
