//! AVA's command line, and the TAP that it prints.

use std::cmp::Reverse;
use std::sync::LazyLock;

use camino::Utf8Path;
use itertools::Itertools;
use regex::Regex;

use super::super::job::Job;
use super::super::layout::is_test;
use super::super::names::title_glob;
use super::{Ended, Flags, Reported, State, no_results, words};
use crate::pattern::pattern;
use crate::runner::{Problem, tap};
use crate::workspace::Output;

pub(super) const FLAGS: Flags = Flags {
    with_value: "--config --concurrency -c --match -m --node-arguments --timeout -T",
    with_values: "",
    dropped: "--tap -t --verbose -v --watch -w --update-snapshots -u --fail-fast --color",
};

/// With several files, AVA puts the parts of a file's path before each title.
const SEPARATOR: &str = " › ";

static ENDED_FILE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(\S+) exited (?:with a non-zero|due to)|^No tests found in ([^\s,]+)")
});
static HOOK: LazyLock<Regex> = LazyLock::new(|| pattern(r"^.* hook for (.*)$"));
static STRAY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?:\w*Error(?: \[\w+\])?: |(?:file:)?/\S+:\d+$|(?:before|after)\S* hook$)")
});
static THROWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)^'(?:Error thrown in test|Rejected promise returned|Function threw:|Promise rejected)",
        r".*\n(\w+)(?:.*\n)+?message: '(.*)',$",
    ))
});

pub fn arguments(job: &Job) -> Vec<String> {
    let plan = &job.runner.plan;
    let mut arguments = match job.is_suite() {
        true => [plan.patterns.clone(), plan.flags_without("")].concat(),
        false => (job.selected_files().into_iter())
            .map(|file| job.runnable(file).into_string())
            .chain(plan.flags_without("--match -m"))
            .collect(),
    };
    let titles = job.selected_titles().into_iter().flatten();
    arguments.extend(titles.map(|title| format!("--match={}", title_glob(&title))));
    arguments.extend(words(["--tap", "--no-fail-fast"]));
    arguments
}

pub fn read(job: &Job, output: &Output) -> Result<Reported, Problem> {
    let stream =
        tap::parse(&output.stdout).filter(|it| it.incomplete.is_none() || !output.success());
    let stream = stream.ok_or_else(|| no_results(job, output))?;
    let layout = &job.runner.layout;
    let files = match job.is_suite() {
        true => (layout.scripts_on_disk(job.tree).into_iter())
            .filter(|it| is_test(it))
            .map(|it| job.runner.folder(job.tree).join(it))
            .collect_vec(),
        false => (job.selected_files().into_iter())
            .map(|it| job.runnable(it))
            .collect(),
    };
    let mut reported = Reported::default();
    for point in stream.points {
        let title = point.titles.concat();
        let (file, title) = place(&files, &title).ok_or_else(|| no_results(job, output))?;
        let has_failed = point.state == tap::State::NotOk;
        if let Some(ended) = ENDED_FILE.captures(title).filter(|_| has_failed) {
            let error = reported.stray.take().unwrap_or_else(|| title.to_owned());
            let file = ended.iter().flatten().last().map_or("", |it| it.as_str());
            reported.unloadable.push((file.to_owned(), error));
        } else if has_failed && STRAY.is_match(title) {
            reported.stray = Some(format!("{title}\n{}", point.detail));
        } else {
            let hooked = HOOK.captures(title).filter(|_| has_failed);
            let (error, is_assertion) = error(&point.detail);
            reported.tests.push(Ended {
                file: file.to_string(),
                titles: vec![hooked.as_ref().map_or(title, |it| &it[1]).to_owned()],
                state: match point.state {
                    tap::State::Ok => State::Passed,
                    tap::State::NotOk => State::Failed,
                    tap::State::Skipped => State::Skipped,
                },
                error,
                is_assertion,
                in_hook: hooked.is_some(),
            });
        }
    }
    Ok(reported)
}

/// The file that a reported title belongs to, and the test's own title.
fn place<'a>(files: &'a [impl AsRef<Utf8Path>], title: &'a str) -> Option<(&'a Utf8Path, &'a str)> {
    let placed = files.iter().rev().map(|file| {
        let file = file.as_ref();
        let name = file.file_name().unwrap_or_default();
        let name = name.replacen(".spec.", ".", 1).replacen(".test.", ".", 1);
        let name = name.replacen("test-", "", 1);
        let folders = file.parent().into_iter().flatten();
        let parts = (folders.filter(|it| *it != "__tests__"))
            .chain(Utf8Path::new(&name).file_stem())
            .collect_vec();
        let own = (0..parts.len())
            .find_map(|from| title.strip_prefix(&(parts[from..].join(SEPARATOR) + SEPARATOR)));
        (file, own.filter(|_| files.len() > 1).unwrap_or(title))
    });
    // `a.test.js` and `a.spec.js` go by one name, and a file lower down may go by that name too.
    let declares = |(file, own): &(&Utf8Path, &str)| {
        std::fs::read_to_string(file).is_ok_and(|text| text.contains(own))
    };
    let closest = placed.min_set_by_key(|(_, own)| own.len());
    match closest[..] {
        [only] => Some(only),
        _ => closest
            .into_iter()
            .max_by_key(|it| (declares(it), Reverse(it.0.iter().count()))),
    }
}

/// A failure as the other frameworks word it, and whether it is a check's.
fn error(detail: &str) -> (String, bool) {
    let (said, frame) = detail.rsplit_once("\nat: ").unwrap_or((detail, ""));
    let frame = frame.trim_start_matches(">-").split_whitespace().join(" ");
    let frame = frame.trim_matches('\'');
    let check = said.lines().find_map(|it| it.strip_prefix("assertion: "));
    if let Some(thrown) = THROWN.captures(said) {
        return (
            format!("{}: {}\n    at {frame}", &thrown[1], &thrown[2]),
            false,
        );
    }
    let is_label = |line: &&str| {
        ["name:", "assertion:", "details:", "message: ''"]
            .iter()
            .any(|it| line.starts_with(it))
    };
    let lines = said.lines().filter(|line| !is_label(line));
    let lines = lines.map(|it| {
        it.split(": |")
            .next()
            .unwrap_or(it)
            .trim_start_matches("message: ")
    });
    let heading = check.map(|check| format!("{check} failed:"));
    let text = heading.as_deref().into_iter().chain(lines).join("\n");
    (text, check.is_some())
}
