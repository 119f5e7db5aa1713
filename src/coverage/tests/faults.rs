//! Reports that must be refused, and never read as 0%.

use std::time::{Duration, SystemTime};

use super::*;

#[track_caller]
fn check(report: impl AsRef<[u8]>, cause: &str) {
    let error = Repository::new(&["src/é.c"]).read(report).unwrap_err();
    assert!(error.message.contains(cause), "{error}");
    assert!(error.hint.is_some());
    assert_eq!(error.exit_code(), 3);
}

#[test]
fn a_report_with_no_files_is_empty() {
    for report in [
        "",
        " \n",
        "TN:\n",
        "{}",
        "mode: set\n",
        "<coverage/>",
        "<report name='a'/>",
        r#"{"files": {}}"#,
    ] {
        check(report, "is empty");
    }
}

#[test]
fn a_report_that_stops_short_is_cut_off() {
    for sample in SAMPLES {
        for dropped in [3, 9, 14] {
            check(&sample.as_bytes()[..sample.len() - dropped], "is cut off");
        }
    }
    check(format!("SF:a.c\nDA:1,1\n{LCOV}"), "is cut off");
}

#[test]
fn other_files_are_in_no_known_format() {
    let summary = r#"{"total": {"lines": {"total": 4}}}"#;
    for report in [
        "Name  Stmts  Miss\n",
        "made by me\n",
        "<testsuites/>",
        "<html></html>",
        "[]",
        summary,
    ] {
        check(report, "no known format");
    }
    check([0x1f, 0x8b, 8, 0, 0xff], "no known format");
}

#[test]
fn a_broken_record_is_quoted() {
    check(
        "SF:a.c\nDA:1,many\nend_of_record\n",
        r#""DA:1,many" is not a record"#,
    );
    check(
        COBERTURA.replace(r#"number="2""#, ""),
        "a <line> has no valid number",
    );
}

#[test]
fn absurd_sizes_are_refused_before_they_take_memory() {
    check("mode: set\na.go:1.1,4000000000.1 1 1\n", "past the limit");
    check(
        COBERTURA.replace("(1/2)", "(1/4000000000)"),
        "past the limit",
    );
    check(
        format!("<coverage>{}", "<a>".repeat(1000)),
        "past the limit",
    );
    check(format!("SF:{}", "a".repeat(2 << 20)), "past the limit");

    let repository = Repository::new(&[]);
    let report = repository.write("report", "");
    let file = std::fs::File::options().write(true).open(&report).unwrap();
    file.set_len(2 << 30).unwrap();
    let error = read_report(&report, &repository.origin("")).unwrap_err();
    assert!(error.message.contains("past the limit of 1 GiB"), "{error}");
}

#[test]
fn a_report_from_before_the_run_is_stale() {
    let repository = Repository::new(&["src/é.c"]);
    let since = |start| Origin {
        not_before: Some(start),
        ..repository.origin("")
    };
    let start = SystemTime::now();
    let report = repository.write("report", LCOV);
    assert!(read_report(&report, &since(start)).is_ok());
    let error = read_report(&report, &since(start + Duration::from_secs(3600))).unwrap_err();
    assert!(error.message.contains("is stale"), "{error}");
}
