//! Every failure of a Rust test is a panic. Where it began tells a failed check from a crash.

use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use super::layout;
use crate::journal::RepoPath;
use crate::pattern::pattern;
use crate::runner::Status;
use crate::runner::toolchain::locate;
use crate::workspace::Worktree;

pub struct Scene<'a> {
    pub tree: &'a Worktree,
    /// Panics name files from the workspace's root, and traces from the package's.
    pub workspace_root: &'a Utf8Path,
    pub package_root: &'a Utf8Path,
    pub is_test_file: &'a dyn Fn(&Utf8Path) -> bool,
}

/// A place in the repository.
struct Frame {
    file: RepoPath,
    text: String,
    line: u32,
    column: usize,
}

/// `output` is what the failed test called `name` printed.
pub fn explain(scene: &Scene, name: &str, output: &str) -> (Status, String) {
    static PANIC: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^thread '(.*?)'(?: \(\d+\))? panicked at (.+:\d+:\d+):\n"));
    if let Some((_, note)) = output.split_once("note: panic did not contain expected string") {
        let detail = note.split_whitespace().join(" ");
        return (
            Status::Failed,
            format!("the expected panic did not come: {detail}"),
        );
    }
    if output.contains("note: test did not panic as expected") {
        return (
            Status::Failed,
            "the test did not panic as expected".to_owned(),
        );
    }
    let panics: Vec<_> = PANIC.captures_iter(output).collect();
    let own = panics.iter().rfind(|panic| &panic[1] == name);
    // `join().unwrap()` only passes on the panic of another thread.
    let own = own.filter(|panic| !output[panic.get_match().end()..].contains("Any { .. }"));
    let Some(panic) = own.or(panics.first()) else {
        let returned = output.rfind("Error: ").map_or(output, |at| &output[at..]);
        return (unwrapped(returned, ""), returned.to_owned());
    };

    let rest = &output[panic.get_match().end()..];
    let (said, trace) = rest.split_once("stack backtrace:").unwrap_or((rest, ""));
    let said = said
        .split("note: run with `RUST_BACKTRACE")
        .next()
        .unwrap_or_default()
        .trim();
    let mut places = trace
        .lines()
        .filter_map(|line| line.trim().strip_prefix("at "));
    let frame = frame(scene, scene.workspace_root, &panic[2]).or_else(|| {
        places.find_map(|place| {
            frame(scene, scene.package_root, place)
                .or_else(|| frame(scene, scene.workspace_root, place))
        })
    });
    let Some(frame) = frame else {
        return (Status::Errored, headline(said));
    };
    let in_test = (scene.is_test_file)(&frame.file)
        || (layout::inline_tests(&frame.file, &frame.text).iter())
            .any(|lines| lines.contains(&frame.line));
    let status = if in_test {
        in_own_code(&frame, said)
    } else {
        Status::Raised
    };
    (
        status,
        format!("{}\nat {}:{}", headline(said), frame.file, frame.line),
    )
}

fn frame(scene: &Scene, base: &Utf8Path, place: &str) -> Option<Frame> {
    let (column, line, file) = place.rsplitn(3, ':').collect_tuple()?;
    let file = locate(scene.tree, base, file).filter(|file| !file.starts_with("vendor"))?;
    Some(Frame {
        text: scene.tree.read(&file).ok()??,
        file,
        line: line.parse().ok()?,
        column: column.parse().ok()?,
    })
}

/// The panic began in the test. `assert!(c, "why")` prints only `why`, so the source is read too.
fn in_own_code(frame: &Frame, said: &str) -> Status {
    static CHECK: LazyLock<Regex> = LazyLock::new(|| {
        let call =
            r"(?:unwrap_err|expect_err|\w*assert\w*|is_equal_to|success|failure|stdout)\s*\(";
        pattern(&format!(r"^(?:\w+::)*(?:(\w+)!|{call})"))
    });
    let line = frame
        .text
        .lines()
        .nth((frame.line as usize).saturating_sub(1));
    let line = line.unwrap_or_default();
    let code: String = line.chars().skip(frame.column.saturating_sub(1)).collect();
    let check = CHECK.captures(&code);
    let macro_name = check.as_ref().and_then(|check| check.get(1));
    match macro_name.map(|name| name.as_str()) {
        Some("todo" | "unimplemented" | "vec" | "format" | "println") => Status::Errored,
        _ if check.is_some() || said.starts_with("assertion") => Status::Failed,
        _ if code.starts_with("unwrap") || code.starts_with("expect") => unwrapped(said, line),
        _ => Status::Errored,
    }
}

/// An `Err` or `None` where the test wanted a result is Rust's way of raising, unless it is the
/// system that refused the test's own set-up.
fn unwrapped(said: &str, line: &str) -> Status {
    let own_set_up = ["std::", "fs::", "env::", "File::"];
    if said.contains("Os {") || own_set_up.iter().any(|call| line.contains(call)) {
        Status::Errored
    } else {
        Status::Raised
    }
}

/// Brings the two sides of `assert_eq!` up to the first line.
fn headline(said: &str) -> String {
    let side = |label| {
        said.lines()
            .find_map(|line| line.trim_start().strip_prefix(label))
    };
    match (said.lines().next(), side("left: "), side("right: ")) {
        (Some(first), Some(left), Some(right)) => format!("{first} (left: {left}, right: {right})"),
        _ => said.to_owned(),
    }
}
