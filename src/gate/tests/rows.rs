//! Cases that join an old table.

use super::*;
use crate::journal::{Edit, OBSERVED_COMMENT, Red};

const TABLE: &str = "import pytest

from calc import sign


@pytest.mark.parametrize(
    'n, expected',
    [
        (5, 1),
    ],
)
def test_sign(n, expected):
    assert sign(n) == expected
";

fn with_rows(rows: &str) -> String {
    TABLE.replace("    ],", &format!("{rows}    ],"))
}

#[test]
fn a_test_joins_a_table_only_if_each_of_its_rows_is_seen_to_fail() {
    let source = SOURCE.replace(
        "    if n <",
        "    if n == 7:\n        return ANY\n    if n <",
    );
    let source = format!("from unittest.mock import ANY\n{source}");
    let bench = Bench::new(&[(HOME, TABLE), ("calc.py", &source)]);
    let admitted = bench.admitted(NEGATIVE);
    let joined = bench.finished(&admitted);
    assert_eq!(
        joined.text_of(HOME.as_ref()),
        Some(&*with_rows("        (-5, -1),\n"))
    );
    assert_eq!(joined.id, id("tests/test_calc.py::test_sign"));

    // Only the old row notices this break, so it proves nothing of the new one.
    let green = bench.green(&joined);
    let mutants = bench.target.mutants.iter();
    let of_old_row = mutants.filter(|it| it.line == 11).collect_vec();
    let catch = |staged| {
        bench
            .gate()
            .first_catch(&bench.target, staged, "", &green, of_old_row.clone())
    };
    assert!(said(catch(&joined)).starts_with("no_mutant_caught"));
    let whole = Staged::committed(joined.id.clone());
    assert_eq!(said(catch(&whole)), "passes");

    let idle = bench.admitted(&format!("{NEGATIVE}\nassert sign(7) == 1"));
    assert_eq!(bench.finished(&idle).id.name, ["test_new"]);
}

#[test]
fn a_fix_takes_out_only_the_pinned_rows_that_it_contradicts() {
    let mut bench = Bench::new(&[(HOME, TABLE)]);
    let pinned = |rows| with_rows(&format!("        # {OBSERVED_COMMENT}\n{rows}"));
    let edit = Edit {
        path: HOME.into(),
        text: pinned("        (0, 1),\n        (-5, -1),\n"),
    };
    let message = format!("test\n\n{} mutant\n", crate::journal::PROOF_TRAILER);
    let tree = &mut bench.project.tree;
    let commit = (tree.repo()).write_commit(tree.commit(), &[edit], &message);
    tree.checkout(&commit.unwrap()).unwrap();
    let seal = |body: &str, patched: String| {
        let mut staged = bench.stage(&bench.admitted(body));
        staged.edits = staged.with_source(&bench.target, patched).unwrap();
        let red = Red::Fix {
            message: String::new(),
            citation: None,
            law: None,
            patch: String::new(),
            replaced: vec![],
        };
        let fix = Proven {
            staged,
            red,
            adds: String::new(),
            green_runs: 1,
        };
        bench.gate().seal(&bench.target, fix, false, None)
    };

    let sealed = seal("assert sign(0) == -1", SOURCE.replace(" < ", " <= ")).unwrap();
    let text = sealed.proven().staged().text_of(HOME.as_ref()).unwrap();
    assert!(text.starts_with(&pinned("        (-5, -1),\n")), "{text}");

    let against_people = seal(
        "assert sign(1) == 2",
        SOURCE.replace("return 1", "return 2"),
    );
    assert!(said(against_people).starts_with("breaks_suite"));
}
