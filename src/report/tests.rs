//! One session with every kind of event, drawn in every form.

use serde_json::json;

use super::*;
use crate::journal::*;
use crate::workspace::Command;
use crate::workspace::testing::{Fixture, tool};

const PATH: &str = "shop/invoice.py";
const SOURCE: &str = "def total(price, quantity):\n    if quantity < 0:\n        raise ValueError(quantity)\n    return round(price * quantity, 2)\n\n\ndef discount(total):\n    return total * 0.9\n";
const HOSTILE: &str = "<script>alert(1)</script> @octocat Closes #1 ![x](http://a.example) \x1b[31m\n::error::x\n```\n</details> `";

fn totals(lines: u64, branches: u64) -> Totals {
    Totals {
        lines: (lines, 20),
        branches: Some((branches, 10)),
    }
}

fn iteration(behaviour: &str, oracle: Oracle, red: Red, after: Totals) -> Event {
    let diff = format!(
        "--- a/tests/test_invoice.py\n+++ b/tests/test_invoice.py\n@@ -1 +1,2 @@\n import shop\n+# {behaviour}\n"
    );
    Event::Iteration(Iteration {
        basis: None,
        candidate: None,
        behaviour: behaviour.into(),
        target: PATH.into(),
        function: Some("total".into()),
        outcome: if matches!(red, Red::Fix { .. }) {
            Outcome::Fixed
        } else {
            Outcome::Kept
        },
        oracle: Some(oracle),
        gain: 20.0,
        confirmed_bug: false,
        reason: None,
        commit: Some(Commit {
            sha: "HEAD".into(),
            tests: vec!["tests/test_invoice.py::test_total".into()],
            red,
            adds: "4 lines and 2 branches".into(),
            green_runs: 3,
            suite_tests: 12,
            suite_seconds: 0.4,
            diff,
            new_lines: vec![2, 3],
            target_after: after,
            total_after: after,
        }),
    })
}

/// `foreign` rewrites each text that a repository or a model would supply.
fn events(foreign: impl Fn(&str) -> String) -> Vec<Event> {
    let citation = Citation {
        sentence: None,
        path: PATH.into(),
        line: 2,
        text: foreign("Totals are rounded to cents."),
    };
    let fix = Red::Fix {
        message: foreign("assert 0.30000000000000004 == 0.3"),
        citation: Some(citation.clone()),
        law: None,
        patch: foreign("-    return price * quantity\n+    return round(price * quantity, 2)\n"),
        replaced: vec![],
    };
    let mutant = Red::Mutant {
        path: PATH.into(),
        line: 2,
        before: foreign("if quantity < 0:"),
        after: foreign("if quantity <= 0:"),
        message: foreign("ValueError: 0"),
    };
    let finding = |kind, summary| Finding {
        basis: None,
        kind,
        path: "shop/price list.py".into(),
        function: foreign("discount"),
        line: 7,
        summary: foreign(summary),
        citation: (kind == FindingKind::Bug).then(|| citation.clone()),
        test: Some(foreign("assert discount(0.15) == 0.14")),
        suggestion: None,
        account: None,
    };
    let reason = foreign("20% covered, imported by 9 modules");
    let factors = Factors {
        coverage: 20.0,
        untested_branches: 8,
        churn: Some((8, 20)),
        density: 0.3,
        importers: 9,
    };
    vec![
        Event::Started(Start {
            format: FORMAT,
            version: "0.1.0".into(),
            time: "2026-01-01T03:00:00Z".into(),
            base: "0123456789abcdef".into(),
            branch: "tw-loop/invoice".into(),
            writer: foreign("model m"),
            command: foreign("tw-loop --model m --seed 0"),
            max_iterations: 2,
            ..Start::default()
        }),
        Event::Baseline(Baseline {
            runners: vec!["pytest with coverage.py".into()],
            files: [(PATH.into(), totals(4, 2))].into(),
            tests: 10,
            failing: vec![foreign("tests/test_old.py::test_broken")],
            seconds: 0.3,
            estimated_seconds: 45.0,
            ..Baseline::default()
        }),
        Event::Ranked(Ranking {
            targets: vec![RankedTarget {
                path: PATH.into(),
                score: 0.8,
                reason: reason.clone(),
                factors,
            }],
            skipped: vec![],
        }),
        Event::TargetStarted {
            path: PATH.into(),
            reason,
            before: totals(4, 2),
        },
        Event::Requested(Request {
            purpose: "spec".into(),
            class: "ok".into(),
            prompt_tokens: 900,
            completion_tokens: 300,
            estimated: false,
            cost: None,
            seconds: 2.0,
        }),
        iteration(
            &foreign("total rounds to cents"),
            Oracle::Spec,
            fix,
            totals(8, 4),
        ),
        Event::Proposed {
            target: PATH.into(),
            attempt: 1,
            first_id: 7,
            candidates: vec![
                serde_json::from_value(json!({
                    "behaviour": "total runs",
                    "oracle": "observed",
                    "code": foreign("def test_total_runs():\n    total(1, 2)\n"),
                    "support": [],
                    "transcribed": false,
                }))
                .unwrap(),
            ],
        },
        Event::Rejected {
            function: None,
            candidate: Some(7),
            target: PATH.into(),
            behaviour: foreign("total runs"),
            refusal: Refusal::new(RefusalKind::NoAssertion, foreign("it checks nothing")),
        },
        iteration(
            &foreign("total accepts zero"),
            Oracle::Observed,
            mutant,
            totals(12, 6),
        ),
        Event::Finding(finding(FindingKind::Bug, "It returns 0.135.")),
        Event::Finding(finding(
            FindingKind::Question,
            "Should a refund be discounted?",
        )),
        Event::Deferred(Deferral {
            for_now: false,
            path: PATH.into(),
            function: foreign("send"),
            reason: foreign("it needs a mail server"),
        }),
        Event::Stopped(Stop {
            reason: StopReason::MaxIterations,
            detail: foreign("the limit is 2"),
            timings: [].into(),
        }),
    ]
}

/// The summary, and what the terminal showed on the way.
fn play(events: &[Event]) -> (Summary, String) {
    let (mut summary, mut rows) = (Summary::default(), vec![]);
    for event in events {
        summary.apply(42.0, event);
        rows.extend(terminal::draw(event, &summary));
    }
    rows.push(closing(&summary, "out".into()));
    (summary, rows.join("\n"))
}

fn sample() -> Summary {
    play(&events(str::to_owned)).0
}

fn written(summary: &Summary) -> Fixture {
    let fixture = Fixture::new(&[(PATH, SOURCE)]);
    let lcov = format!("SF:{PATH}\nDA:2,1\nDA:3,1\nDA:4,1\nDA:8,0\nend_of_record\n");
    fs::write(fixture.dir.join(LCOV_FILE), lcov).unwrap();
    write_all(summary, &fixture.repo, &fixture.dir).unwrap();
    fixture
}

#[test]
fn terminal_lines() {
    insta::assert_snapshot!(console::strip_ansi_codes(&play(&events(str::to_owned)).1));
}

#[test]
fn a_branch_that_waits_for_the_full_suite_is_not_said_to_exist() {
    let mut summary = sample();
    summary.placed = None;
    let closing = closing(&summary, "out".into());
    assert!(closing.contains("none yet; `tw-loop resume`"), "{closing}");
}

#[test]
fn markdown_report() {
    insta::assert_snapshot!(markdown(&sample(), usize::MAX));
}

#[test]
fn json_keeps_its_contract() {
    let document = json(&sample());
    for (pointer, value) in [
        ("/format", json!(1)),
        (
            "/rejected/0/code",
            json!("def test_total_runs():\n    total(1, 2)\n"),
        ),
        ("/branch", json!("tw-loop/invoice")),
        (
            "/stop",
            json!({"reason": "max_iterations", "detail": "the limit is 2"}),
        ),
        (
            "/coverage/before",
            json!({"lines": [4, 20], "branches": [2, 10]}),
        ),
        ("/targets/0/after/lines", json!([12, 20])),
        ("/iterations/0/outcome", json!("fixed")),
        ("/iterations/0/proof", json!("fix")),
        ("/iterations/1/proof", json!("mutant")),
        ("/iterations/1/oracle", json!("observed")),
        (
            "/iterations/1/tests",
            json!(["tests/test_invoice.py::test_total"]),
        ),
        ("/findings/0/citation/line", json!(2)),
        ("/findings/1/kind", json!("question")),
        ("/findings/1/citation", json!(null)),
        ("/deferred/0/function", json!("send")),
        ("/usage/prompt_tokens", json!(900)),
    ] {
        assert_eq!(document.pointer(pointer), Some(&value), "{pointer}");
    }
}

#[test]
fn sarif_places_each_finding() {
    let results = &sarif(&sample())["runs"][0]["results"];
    let place = &results[0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "shop/price%20list.py");
    assert_eq!(place["region"]["startLine"], 7);
    assert_eq!(
        [&results[0]["level"], &results[1]["level"]],
        ["error", "note"]
    );
}

#[test]
fn missing_branches_and_near_misses_are_not_rounded_into_lies() {
    let check =
        |lines, branches, words| assert_eq!(wording::coverage(Totals { lines, branches }), words);
    check((1, 2), None, "lines 50.0% (1/2), branches not measured");
    check(
        (1, 9999),
        Some((0, 0)),
        "lines 0.1% (1/9999), branches none to cover",
    );
    check(
        (9998, 9999),
        Some((0, 2)),
        "lines 99.9% (9998/9999), branches 0.0% (0/2)",
    );
}

#[test]
fn a_session_that_died_at_once_still_has_a_report() {
    let fixture = written(&Summary::default());
    let report = fs::read_to_string(fixture.dir.join("report.md")).unwrap();
    assert!(report.contains("**Coverage:** not measured") && report.contains("`interrupted`"));
}

#[test]
fn a_long_report_ends_between_entries_and_keeps_its_ends() {
    let mut summary = sample();
    summary.findings[0].test = Some("x = 1\n".repeat(1_000_000));
    summary
        .iterations
        .extend(vec![summary.iterations[1].clone(); 600]);
    summary.rejections = vec![summary.rejections[0].clone(); 300];
    for limit in [3000, 20_000, 25_000] {
        let text = markdown(&summary, limit);
        assert!(text.len() <= limit);
        for part in [
            "602 tests added",
            "## Bug fixes",
            "Shortened to fit",
            "--seed 0",
        ] {
            assert!(text.contains(part), "{part} at {limit}");
        }
        assert_eq!(
            text.matches("<details>").count(),
            text.matches("</details>").count()
        );
        // A file's tests are named together or not at all.
        assert!([0, 601].contains(&text.matches("- HEAD total accepts zero").count()));
        assert!(text.matches("```").count().is_multiple_of(2));
    }
    assert!(markdown(&summary, 100).len() <= 100);
}

#[test]
fn many_tests_are_only_named_and_rejections_of_one_cause_share_a_row() {
    let mut summary = sample();
    let test = summary.iterations[1].clone();
    summary.iterations.extend((0..40).map(|n| Iteration {
        target: format!("shop/file_{}.py", n % 2).into(),
        ..test.clone()
    }));
    let rejection = |n: usize| {
        let mut rejection = summary.rejections[0].clone();
        rejection.behaviour = format!("case {n}");
        rejection.refusal.detail = format!("no break of shop/file_{n}.py:{n}, 7{n} fails it");
        rejection
    };
    summary.rejections = (0..3).map(rejection).collect();
    let report = markdown(&summary, usize::MAX);
    assert!(report.contains("**`shop/file_1.py`**: 20 tests\n\n- HEAD total accepts zero\n"));
    assert!(report.contains("fails it. Likewise case 1, case 2\n"));
    assert!(!report.contains("fails when") && report.len() < 4000);
}

#[test]
fn each_cause_is_said_once_and_only_bugs_and_tests_are_unfolded() {
    let mut summary = sample();
    for n in 0..200 {
        let path = format!("shop/file_{}.py", n / 4);
        let reason = format!("no input reaches line {n}");
        (summary.deferred).push(Deferral::new(
            path.as_str().into(),
            &format!("f{n}"),
            reason,
        ));
    }
    summary.rejections = vec![summary.rejections[0].clone(); 200];
    let bug = |n: usize| Finding {
        function: format!("g{}", n / 2),
        ..summary.findings[0].clone()
    };
    summary.findings = (0..16).map(bug).collect();

    let report = markdown(&summary, usize::MAX);
    let page = fs::read_to_string(written(&summary).dir.join("report.html")).unwrap();
    assert_eq!(page.matches("<li>no input reaches").count(), 1);
    assert_eq!(report.matches("no input reaches").count(), 1);
    for text in [&report, &page] {
        assert_eq!(text.matches("it checks nothing").count(), 1);
        assert_eq!(text.matches(" in this function</summary>").count(), 8);
    }
    assert_eq!(report.matches("### `g").count(), 5);
    let headings = Vec::from_iter(report.lines().filter(|it| it.starts_with("## ")));
    assert_eq!(
        headings,
        ["## Bug fixes", "## Bugs found and not fixed", "## Tests"]
    );
    let closing = closing(&summary, "out".into());
    assert!(
        closing.contains("201 functions, 200 for one reason"),
        "{closing}"
    );
    assert_eq!(closing.matches("(and 1 more)").count(), 8);
}

#[test]
fn foreign_text_stays_text() {
    use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

    let (summary, terminal) = play(&events(|_| HOSTILE.to_owned()));
    let report = markdown(&summary, usize::MAX);
    for text in [&terminal, &report] {
        assert!(!text.contains("\x1b[31m\n") && !text.contains("\n::"));
    }
    assert!(!report.contains("Closes #1") && !report.contains('\x1b'));
    let mut in_code = false;
    for event in Parser::new_ext(&report, Options::ENABLE_TABLES) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => in_code = !in_code,
            Event::Start(Tag::Link { .. } | Tag::Image { .. }) | Event::InlineHtml(_) => {
                panic!("{event:?}")
            }
            Event::Html(html) => {
                assert!(html.starts_with("<details><summary>") || &*html == "</details>\n")
            }
            Event::Text(text) if !in_code => {
                assert!(!text.contains("@octocat") && !text.contains("://"))
            }
            _ => {}
        }
    }
}

#[test]
fn chromium_reads_the_page_as_text_with_marked_source() {
    let fixture = written(&play(&events(|_| HOSTILE.to_owned())).0);
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
                 --disable-background-networking --disable-component-update --dump-dom";
    let browser = Command::new(tool("browser/chromium"))
        .args(flags.split(' '))
        .args(
            rustix::process::geteuid()
                .is_root()
                .then_some("--no-sandbox"),
        )
        .arg(format!("--user-data-dir={}/profile", fixture.dir))
        .arg(format!("file://{}/report.html", fixture.dir));
    let page = browser.run().unwrap().stdout;
    for part in [
        "&lt;script&gt;alert(1)",
        "stopped: max_iterations</text>",
        "<span class=\"gained\"><i>2</i>",
        "<span class=\"missed\"><i>8</i>",
        "<td>8 of 20</td>",
    ] {
        assert!(page.contains(part), "{part} is not in {page}");
    }
    assert!(!page.contains("<script") && !page.contains(" src=") && !page.contains(" href="));
}
