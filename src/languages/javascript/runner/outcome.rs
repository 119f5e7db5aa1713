//! Tells a failed check from a crash in the code under test, and both from a broken test.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use super::frameworks::{Ended, State};
use super::layout::is_source;
use crate::pattern::pattern;
use crate::runner::Status;
use crate::workspace::two_ends;

const MAX_MESSAGE_BYTES: usize = 3000;

static FRAME: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\s*at (?:async )?(?:.*? \()?((?:file:)?[^:]+?):\d+(?::\d+)?\)?$"));
static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));
static ASSERTION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:\w*Assert(?:ion)?Error\b|(?:Error: )?(?:expect[(.]|assert[(.]|Snapshot .*mismatched",
        r"|promise resolved .* instead of rejecting|Received promise resolved)",
        // vitest 1 reports the message alone.
        r"|expected .* to ",
        // supertest and expect.js; Testing Library; fast-check; uvu and unexpected.
        r"|(?:Error: )?expected \S|TestingLibraryElementError\b",
        r"|(?:Error: )?(?:Unable to find (?:an?|role=)|Found multiple elements)",
        r"|(?:Error: )?Property failed after|Assertion:|UnexpectedError\b)",
    ))
});
/// The check only passes on an error that the code threw, so no result was compared.
static RELAYED_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"promise rejected .*instead of resolv|Got unwanted (?:exception|rejection)",
        r"|^(?:Error: )?(?:expect\(.*\)\.not\.toThrow|assert\.doesNot(?:Throw|Reject))",
        r"|to not throw .*but .* was thrown|to be fulfilled but it was rejected",
        r"|Received promise rejected|^(?:Error: )?thrown: |was thrown, throw an Error",
    ))
});
static TIMEOUT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"^(?:\w*: )*(?:thrown: .)?(?:Exceeded timeout of|Timeout of \d+ms|Timeout - Async callback",
        r"|(?:[Tt]est|Hook) timed out|STACK_TRACE_ERROR|Promise resolution is still pending)",
    ))
});
/// The test misused its framework, or named a module that is not there.
static MISUSE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"Matcher error: |snapshot was not written|^\w*(?: \[\w+\])?: Cannot find (?:module|package)",
    )
});
/// jest-dom takes the `null` of a query that found nothing for a misuse.
static NO_ELEMENT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"must be an? (?:HTMLElement|Node)[^\n]*\s+Received has value: null"));
static IN_HOOK: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bat (?:async )?(?:_callCircusHook|callSuiteHook|runHook) "));

pub struct Verdict {
    pub status: Status,
    pub message: String,
    /// The framework's own limit for one test ran out.
    pub timed_out: bool,
}

pub fn judge(test: &Ended, root: &Utf8Path) -> Verdict {
    let error = COLOUR.replace_all(&test.error, "");
    let error = error.trim_start();
    let timed_out = TIMEOUT.is_match(error);
    let status = match test.state {
        State::Passed => Status::Passed,
        State::Skipped => Status::Skipped,
        State::Failed if timed_out || test.in_hook || IN_HOOK.is_match(error) => Status::Errored,
        State::Failed => failure(error, test, root),
    };
    let message = match timed_out {
        true => "the test ran out of the time that its framework allows".into(),
        false => tidy(error, root),
    };
    Verdict {
        status,
        message,
        timed_out,
    }
}

fn failure(error: &str, test: &Ended, root: &Utf8Path) -> Status {
    let text = error
        .lines()
        .take_while(|line| !FRAME.is_match(line))
        .join("\n");
    let thrown_in_source = error
        .lines()
        .find_map(|line| project_frame(line, root))
        .is_some_and(|file| is_source(&file) && !local_path(&test.file).ends_with(&file));
    if NO_ELEMENT.is_match(&text) && !thrown_in_source {
        Status::Failed
    } else if MISUSE.is_match(&text) && !thrown_in_source {
        Status::Errored
    } else if thrown_in_source || RELAYED_ERROR.is_match(&text) {
        // An assertion in the source is the source's crash, and no check of the test's.
        Status::Raised
    } else if test.is_assertion || ASSERTION.is_match(&text) {
        Status::Failed
    } else {
        Status::Errored
    }
}

/// The file of a line of a stack trace, if it is the project's own.
fn project_frame(line: &str, root: &Utf8Path) -> Option<Utf8PathBuf> {
    let place = FRAME.captures(line)?.get(1)?.as_str();
    let path = local_path(place);
    // mocha makes paths relative.
    let inside = match path.is_absolute() {
        true => path.strip_prefix(root).ok()?,
        false => &path,
    };
    let is_own = !inside
        .iter()
        .any(|part| part == "node_modules" || part == "internal" && !path.is_absolute());
    (is_own && inside.extension().is_some()).then(|| inside.to_owned())
}

/// A path, from a path or a `file:` address.
pub fn local_path(place: &str) -> Utf8PathBuf {
    let from_address = || {
        url::Url::parse(place)
            .ok()?
            .to_file_path()
            .ok()?
            .try_into()
            .ok()
    };
    let plain = || place.split('?').next().unwrap_or(place).into();
    place
        .starts_with("file:")
        .then(from_address)
        .flatten()
        .unwrap_or_else(plain)
}

/// An error for people: a first line that says it all, short paths, and no frames of libraries.
pub fn tidy(error: &str, root: &Utf8Path) -> String {
    let error = COLOUR.replace_all(error, "");
    let is_frame =
        |line: &str| line.starts_with([' ', '\t']) && line.trim_start().starts_with("at ");
    let lines: Vec<&str> = error
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.contains("● Test suite failed to run"))
        .filter(|line| !is_frame(line) || project_frame(line, root).is_some())
        .collect();
    // jest and node:assert put the two values on the lines after a general heading.
    let first = lines.first().map_or("", |line| line.trim());
    let is_heading = first.ends_with(':') || first.contains("expect(");
    let details = lines
        .iter()
        .skip(1)
        .take_while(|line| is_heading && !is_frame(line));
    let joined = if details.clone().count() <= 3 {
        details.count()
    } else {
        0
    };
    let (head, rest) = lines.split_at((1 + joined).min(lines.len()));
    let head = head.iter().map(|line| line.trim()).join(" ");
    let text = std::iter::once(head.as_str())
        .chain(rest.iter().copied())
        .join("\n");
    let text = text
        .replace(&format!("file://{root}/"), "")
        .replace(&format!("{root}/"), "");
    two_ends(&text, MAX_MESSAGE_BYTES)
}

/// The error in what Node printed as it died, without the excerpt of code that comes before it.
pub fn uncaught(stderr: &str) -> &str {
    static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)\b\w*Error(?: ?\[\w+\])?: "));
    START
        .find(stderr)
        .map_or(stderr, |found| &stderr[found.start()..])
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROOT: &str = "/repo";

    fn failed(error: &str, is_assertion: bool) -> Verdict {
        let test = Ended {
            file: format!("{ROOT}/test/sum.test.js"),
            titles: vec!["adds".to_owned()],
            state: State::Failed,
            error: error.to_owned(),
            is_assertion,
            in_hook: false,
        };
        judge(&test, Utf8Path::new(ROOT))
    }

    // Spec: "Tells a failed check from a crash in the code under test, and both from a broken test."
    #[test]
    fn judge_sees_a_crash_in_the_code_behind_a_library_or_a_file_address() {
        for error in [
            "TypeError: list is not iterable\n    at each (/repo/node_modules/lib/index.js:9:3)\n    at sum (/repo/src/sum.js:2:16)\n    at Context.<anonymous> (/repo/test/sum.test.js:5:10)",
            "TypeError: list is not iterable\n    at async sum (file:///repo/src/sum.js:2:16)\n    at async Context.<anonymous> (file:///repo/test/sum.test.js:5:10)",
        ] {
            assert_eq!(failed(error, false).status, Status::Raised, "{error}");
        }
    }

    #[test]
    fn judge_knows_a_failed_check_of_the_common_libraries() {
        for error in [
            r#"Error: expected 200 "OK", got 404 "Not Found""#,
            "TestingLibraryElementError: Unable to find an element with the text: Hi",
            "Error: Property failed after 1 tests",
            "Assertion: Expected values to be strictly equal:",
            "UnexpectedError: \nexpected 1 to be 2",
            "AssertError: expected spy to have been called",
        ] {
            assert_eq!(failed(error, false).status, Status::Failed, "{error}");
        }
    }

    // Spec: "The error in what Node printed as it died"
    #[test]
    fn uncaught_keeps_an_error_that_has_no_excerpt() {
        let stderr = "Error: boom\n    at sum (/repo/src/sum.js:2:16)";
        assert_eq!(uncaught(stderr), stderr);
    }

    // Pins observed behaviour, which no spec confirms.
    #[test]
    fn judge_keeps_the_state_of_a_test_that_did_not_fail() {
        for (state, status) in [
            (State::Passed, Status::Passed),
            (State::Skipped, Status::Skipped),
        ] {
            let test = Ended {
                file: "/repo/test/math.test.js".into(),
                titles: vec!["adds".into()],
                state,
                error: String::new(),
                is_assertion: false,
                in_hook: false,
            };
            let verdict = judge(&test, Utf8Path::new("/repo"));
            assert_eq!(verdict.status, status);
            assert_eq!(verdict.message, "");
            assert!(!verdict.timed_out);
        }
    }

    // Pins observed behaviour, which no spec confirms.
    #[test]
    fn judge_tells_a_misused_matcher_from_a_failed_check() {
        for (detail, status) in [
            (
                "Matcher error: received value must have a length property",
                Status::Errored,
            ),
            ("Expected length: 2\nReceived length: 1", Status::Failed),
        ] {
            let test = Ended {
                file: "/repo/test/math.test.js".into(),
                titles: vec!["lists the factors".into()],
                state: State::Failed,
                error: [
                    "Error: expect(received).toHaveLength(expected)",
                    "",
                    detail,
                    "    at Object.<anonymous> (/repo/test/math.test.js:4:22)",
                ]
                .join("\n"),
                is_assertion: true,
                in_hook: false,
            };
            let verdict = judge(&test, Utf8Path::new("/repo"));
            assert_eq!(verdict.status, status, "{detail}");
        }
    }

    // Spec: "The framework's own limit for one test ran out."
    #[test]
    fn judge_sets_timed_out_when_the_frameworks_limit_ran_out() {
        for error in [
            "Error: Timeout of 2000ms exceeded. For async tests and hooks, ensure \"done()\" is called; if returning a Promise, ensure it resolves.",
            "Error: Test timed out in 5000ms.\nIf this is a long-running test, pass a timeout value as the last argument or configure it globally with \"testTimeout\".",
            "Error: thrown: \"Exceeded timeout of 5000 ms for a test.\nAdd a timeout value to this test to increase the timeout, if this is a long-running test.\"",
        ] {
            assert!(failed(error, false).timed_out, "{error}");
        }
    }

    // Pins observed behaviour, which no spec confirms.
    #[test]
    fn judge_finds_where_an_error_was_thrown_from_relative_frames() {
        for (frame, status) in [
            ("    at add (src/math.js:2:9)", Status::Raised),
            ("    at add (node_modules/big/big.js:2:9)", Status::Errored),
        ] {
            let test = Ended {
                file: "/repo/test/math.test.js".into(),
                titles: vec!["adds".into()],
                state: State::Failed,
                error: [
                    "TypeError: not a number",
                    frame,
                    "    at Context.<anonymous> (test/math.test.js:4:5)",
                ]
                .join("\n"),
                is_assertion: false,
                in_hook: false,
            };
            let verdict = judge(&test, Utf8Path::new("/repo"));
            assert_eq!(verdict.status, status, "{frame}");
        }
    }
}
