//! What each format means, and the dialects in which tools write it.

use super::*;

#[track_caller]
fn check(report: &str, expected: &str) {
    let coverage = Repository::new(&["a.c", "b.c"]).read(report).unwrap();
    assert_eq!(show(&coverage), expected);
}

#[test]
fn every_format_tells_the_same_run_alike() {
    let repository = Repository::new(&["src/é.c"]);
    for sample in SAMPLES {
        let branches = if sample == GO { "" } else { " [+1 -1]" };
        let read = show(&repository.read(sample).unwrap());
        assert_eq!(read, format!("src/é.c +1 -2{branches}"), "{sample}");
    }
}

#[test]
fn a_report_reads_the_same_however_it_was_saved() {
    let repository = Repository::new(&["src/é.c"]);
    for sample in SAMPLES {
        let marked = format!("\u{feff}{sample}");
        let saved: [Vec<u8>; 8] = [
            sample.replace('\n', "\r\n").into(),
            sample.replace('\n', "\r").into(),
            sample.trim_end().into(),
            format!("\n \n{sample}\n\n").into(),
            marked.clone().into(),
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            sample.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ];
        let plain = repository.read(sample).unwrap();
        for bytes in saved {
            assert_eq!(repository.read(bytes).unwrap(), plain, "{sample}");
        }
    }
}

#[test]
fn lcov_records_that_do_not_matter_may_hold_anything() {
    check(
        "# by lcov 2\nSF:a.c\nVER:abc\nFN:-1,f\nFN:2,6,g\nFNL:0,1,5\nFNA:0,1,f\n\nMCDC:1,2,t,1,0,a\nDA:1,1\nend_of_record",
        "a.c +1",
    );
}

#[test]
fn lcov_branches_may_be_phrases_or_lie_on_line_zero() {
    check(
        "SF:a.c\nBRDA:0,0,0,1\nBRDA:2,None,0,1\nBRDA:3,0,jump to line 4,-\nBRDA:4,e0,f(a, b),2\nend_of_record",
        "a.c [+0 +2 -3 +4]",
    );
}

#[test]
fn lcov_counts_may_be_any_number() {
    check(
        "SF:a.c\nDA:1,1.5e3\nDA:2, 1\nDA:3,-1\nDA:4,NaN\nDA:5,99999999999999999999999\nDA:6,1,md5\nDA:-1,1\nend_of_record",
        "a.c +1 +2 -3 -4 +5 +6",
    );
}

#[test]
fn a_hit_is_never_undone_by_a_later_record() {
    check(
        "SF:a.c\nDA:1,1\nDA:1,0\nDA:2,0\nend_of_record\nSF:./a.c\nDA:1,0\nDA:2,4\nend_of_record",
        "a.c +1 +2",
    );
    check(
        "mode: set\nm/a.c:1.1,2.2 1 1\nm/b.c:1.1,1.2 1 0\nmode: set\nm/a.c:1.1,2.2 1 0\n",
        "a.c +1 +2; b.c -1",
    );
}

#[test]
fn a_file_without_branches_has_none_missed_where_the_tool_measures_them() {
    check(
        "SF:a.c\nBRDA:1,0,0,1\nend_of_record\nSF:b.c\nDA:1,1\nend_of_record",
        "a.c [+1]; b.c +1 []",
    );
}

#[test]
fn open_clover_counts_the_two_ways_of_each_condition() {
    check(
        r#"<coverage><project name="shop"><file name="a.c"><line num="1" type="method" count="1"/>
        <line num="2" type="cond" truecount="7" falsecount="0"/><line num="2" type="cond" truecount="1" falsecount="1"/>
        </file></project><testproject><file name="b.c"><line num="1" type="stmt" count="1"/></file></testproject></coverage>"#,
        "a.c +2 [+2 -2 +2 +2]",
    );
}

#[test]
fn coverage_py_totals_are_the_tools_own() {
    check(
        r#"{"files": {"a.c": {"executed_lines": [1, 2, 3, 9], "missing_lines": [4], "excluded_lines": [9],
        "executed_branches": [[3, 9]], "missing_branches": [[3, 4]],
        "summary": {"covered_lines": 2, "covered_branches": 1, "missing_branches": 1}}}}"#,
        "a.c +2 +3 -4 [+0 -3]",
    );
}

#[test]
fn istanbul_files_may_be_wrapped() {
    check(
        r#"{"a.c": {"data": {"statementMap": {"0": {"start": {"line": 3}}}, "s": {"0": 1}}}}"#,
        "a.c +3 []",
    );
}

#[test]
fn a_go_block_without_statements_is_not_a_line() {
    check(
        "mode: set\n/ci/a.c:1.1,1.5 1 1\n/ci/a.c:3.9,4.2 0 0\n",
        "a.c +1",
    );
}
