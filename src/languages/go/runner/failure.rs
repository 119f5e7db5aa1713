//! Tells from a failed Go test's output whether its own check failed, or whose code panicked.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use crate::pattern::pattern;
use crate::runner::Status;
use crate::runner::toolchain::locate;
use crate::workspace::Worktree;

/// Lines of a stack trace that are worth showing.
const TRACE_LINES: usize = 24;

/// The output before the panic or fatal error that ended the process, and that panic.
pub fn split_crash(output: &str) -> (&str, Option<&str>) {
    static CRASH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(?:panic|fatal error): "));
    match CRASH.find(output) {
        Some(start) if output[start.end()..].contains("\ngoroutine ") => {
            (&output[..start.start()], Some(&output[start.start()..]))
        }
        _ => (output, None),
    }
}

/// The innermost frame in the repository says whose code crashed.
pub fn crash(tree: &Worktree, trace: &str) -> (Status, String) {
    static FRAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^\t(/.+\.go):\d+"));
    let frames = FRAME.captures_iter(trace);
    let mut files = frames.filter_map(|frame| locate(tree, Utf8Path::new(""), &frame[1]));
    let status = match files.find(|file| !file.iter().any(|part| part == "vendor")) {
        Some(file) if !file.as_str().ends_with("_test.go") => Status::Raised,
        _ => Status::Errored,
    };
    let mut lines = trace.lines().take(TRACE_LINES);
    let first = lines.next().unwrap_or_default();
    let first = first.split(" [recovered").next().unwrap_or_default();
    (status, std::iter::once(first).chain(lines).join("\n"))
}

/// What the test's failed checks said, if it has any. `folder` is its package.
pub fn failed_checks(tree: &Worktree, folder: &Utf8Path, output: &str) -> Option<String> {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ {4,}([^\s:]+\.go):(\d+): ?(.*)"));
    // `t.Log` and `t.Error` print alike, so only the source tells them apart.
    let only_logs = |file: &str, line: &str| {
        let text = tree.read(&folder.join(file)).ok().flatten()?;
        let line = text
            .lines()
            .nth(line.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some(line.contains(".Log(") || line.contains(".Logf("))
    };
    let mut said = vec![];
    let mut in_check = false;
    for line in output.lines() {
        if let Some(entry) = ENTRY.captures(line) {
            in_check = only_logs(&entry[1], &entry[2]) != Some(true);
            said.extend(in_check.then(|| entry[3].to_owned()));
        } else if in_check && line.starts_with("        ") {
            said.push(line.trim().to_owned());
        } else {
            in_check = false;
        }
    }
    (!said.is_empty()).then(|| headline(&said.join("\n")))
}

/// Puts first what testify spreads over several lines.
fn headline(said: &str) -> String {
    let said = said.trim();
    let Some((_, error)) = said
        .split_once("\nError:")
        .filter(|_| said.starts_with("Error Trace:"))
    else {
        return said.to_owned();
    };
    let ends = |line: &str| line.is_empty() || line.starts_with("Test:");
    let lines = error.trim().lines().take_while(|line| !ends(line));
    let summary = lines.flat_map(str::split_whitespace).join(" ");
    format!("{summary}\n{said}")
}

/// The message of a failure that no check explains, such as an example's wrong output.
pub fn unexplained(output: &str) -> String {
    let is_framing = |line: &&str| line.starts_with("=== ") || line.starts_with("--- ");
    let lines = output.lines().map(str::trim);
    match lines.filter(|line| !is_framing(line)).join(" ") {
        said if said.is_empty() => "the test failed with no message".to_owned(),
        said => said,
    }
}
