//! The phrases that every form of the report shares, so that they agree. None is escaped yet.

use itertools::Itertools;

use super::grouping::some_of;
use crate::journal::{
    Account, Basis, Commit, Finding, FindingKind, Iteration, ON_REQUEST, Oracle, Outcome, Red,
    StopReason, Summary, Totals, Usage,
};

/// Code of more lines is folded.
const SHORT_LINES: usize = 20;

/// "1 test", "2 tests", "2 bug fixes".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with('x') || noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// A share that reads as all or nothing only when it is.
pub fn percent((hit, total): (u64, u64)) -> String {
    let share = match (hit, total) {
        (0, _) => 0.0,
        _ if hit >= total => 100.0,
        _ => (100.0 * hit as f64 / total as f64).clamp(0.1, 99.9),
    };
    format!("{share:.1}%")
}

/// Line+branch coverage, as in "22.0% → 61.5%".
pub fn change(before: Totals, after: Totals) -> String {
    let (before, after) = (before.combined(), after.combined());
    format!("{} → {}", percent(before), percent(after))
}

/// "lines 80.0% (8/10), branches 50.0% (1/2)".
pub fn coverage(totals: Totals) -> String {
    let share = |part: (u64, u64)| format!("{} ({}/{})", percent(part), part.0, part.1);
    let branches = branches_of(totals).map_or_else(str::to_owned, share);
    format!("lines {}, branches {branches}", share(totals.lines))
}

pub fn line_change(before: Totals, after: Totals) -> String {
    format!("{} → {}", percent(before.lines), percent(after.lines))
}

pub fn branch_change(before: Totals, after: Totals) -> String {
    match (branches_of(before), branches_of(after)) {
        (Ok(before), Ok(after)) => format!("{} → {}", percent(before), percent(after)),
        (Err(_), Ok(after)) => percent(after),
        (_, Err(why)) => why.to_owned(),
    }
}

fn branches_of(totals: Totals) -> Result<(u64, u64), &'static str> {
    match totals.branches {
        None => Err("not measured"),
        Some((_, 0)) => Err("none to cover"),
        Some(branches) => Ok(branches),
    }
}

/// "22.0% → 61.5% (lines …, branches …)".
pub fn coverage_change(summary: &Summary) -> String {
    if summary.baseline.files.is_empty() {
        return "not measured".to_owned();
    }
    let (before, after) = (summary.before(), summary.after());
    format!(
        "{} (lines {}, branches {})",
        change(before, after),
        line_change(before, after),
        branch_change(before, after)
    )
}

pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        0 if seconds < 0.05 => "under 0.1 s".to_owned(),
        0..10 => format!("{seconds:.1} s"),
        whole @ 10..120 => format!("{whole} s"),
        whole @ 120..7200 => format!("{} min", (whole + 30) / 60),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn short(sha: &str) -> &str {
    sha.get(..8).unwrap_or(sha)
}

pub fn test_count(summary: &Summary) -> usize {
    summary.commits().map(|(_, it)| it.tests.len()).sum()
}

pub fn is_fix((_, commit): &(&Iteration, &Commit)) -> bool {
    matches!(commit.red, Red::Fix { .. })
}

/// The commits that hold only a test, the best grounded first.
pub fn plain_tests(summary: &Summary) -> Vec<(&Iteration, &Commit)> {
    let tests = summary.commits().filter(|it| !is_fix(it));
    tests.sorted_by_key(|(it, _)| it.oracle).collect()
}

/// A hunt and a reproduction are not after coverage.
pub fn is_about_coverage(summary: &Summary) -> bool {
    !summary.start.is_hunt() && summary.start.report.is_none()
}

pub fn is_short(code: &str) -> bool {
    code.lines().count() <= SHORT_LINES
}

/// The two ends of long code. In a new file, the test itself comes last.
pub fn abridged(code: &str) -> String {
    let mut lines = code.lines().map(String::from).collect_vec();
    if lines.len() > 3 * SHORT_LINES {
        let middle = SHORT_LINES..lines.len() - SHORT_LINES;
        let note = format!("[… {} left out …]", count(middle.len(), "line"));
        lines.splice(middle, [note]);
    }
    lines.join("\n")
}

/// A commit's diff, less the patch of a fix where that is in files of its own.
pub fn test_diff(commit: &Commit) -> String {
    match &commit.red {
        Red::Fix { patch, .. } => commit.diff.replace(patch, ""),
        Red::Mutant { .. } => commit.diff.clone(),
    }
}

/// The most certain and most harmful first.
pub fn ranked(findings: &[Finding]) -> impl Iterator<Item = &Finding> {
    findings.iter().sorted_by_key(|it| it.priority())
}

pub fn findings(summary: &Summary, kind: FindingKind) -> impl Iterator<Item = &Finding> {
    ranked(&summary.findings).filter(move |it| it.kind == kind)
}

/// The sentence that a finding opens with. Its `facts` follow.
pub fn claim(finding: &Finding) -> String {
    let failing = |it: &Account| format!("\"{}\" fails", it.behaviour);
    (finding.account.as_deref()).map_or_else(|| finding.summary.clone(), failing)
}

/// A finding in one line.
pub fn gist(finding: &Finding) -> String {
    let shown = |Account {
                     behaviour,
                     expected,
                     got,
                     ..
                 }: &Account| match expected == behaviour {
        true => format!("expected that {expected}, but got {got}"),
        false => format!("{behaviour}: expected {expected}, but got {got}"),
    };
    (finding.account.as_deref()).map_or_else(|| finding.summary.clone(), shown)
}

/// What a finding's test showed, as labelled rows.
pub fn facts(finding: &Finding, with_status: bool) -> Vec<(&'static str, String)> {
    let Some((account, basis)) = finding.account.as_deref().zip(finding.basis) else {
        return vec![];
    };
    let mut rows = vec![
        ("expected", account.expected.clone()),
        ("got", account.got.clone()),
        ("basis", basis_of(account, basis)),
    ];
    if account.docs_likely_wrong {
        rows.push(("note", "the docs are likely wrong, and not the code".into()));
    }
    let also = finding.also();
    let also = some_of(
        also.map(|it| format!("\"{}\" in {}", it.behaviour, it.function))
            .unique(),
    );
    rows.extend((!also.is_empty()).then_some(("also", also)));
    rows.extend(with_status.then(|| ("status", account.open_because.clone())));
    rows
}

fn basis_of(account: &Account, basis: Basis) -> String {
    let name = match basis {
        Basis::Example => "a documented example",
        Basis::Quote => "the words of the docs",
        Basis::Report => "the bug report",
        Basis::Law => "a law",
        Basis::Crash => "a crash on input that seems valid",
        Basis::Inferred => "names, types and callers",
        Basis::Observed => "a run",
    };
    let ground = account.ground.as_ref().map(|words| format!(" ({words})"));
    let witness = if account.witnessed {
        "; a second opinion, formed without the code, agrees"
    } else {
        ""
    };
    format!("{name}{}{witness}", ground.unwrap_or_default())
}

/// The files that a hunt ran out of budget for. No other session is meant to reach them all.
pub fn not_hunted(summary: &Summary) -> Vec<&str> {
    let left = summary.not_reached().filter(|_| summary.start.is_hunt());
    left.map(|it| it.path.as_str()).collect()
}

/// "3 of 5 files".
pub fn hunted(summary: &Summary) -> String {
    let all = summary.ranking.targets.len();
    format!(
        "{} of {}",
        all - not_hunted(summary).len(),
        count(all, "file")
    )
}

/// "5 tests added, 1 bug fixed, 2 questions".
pub fn headline(summary: &Summary) -> String {
    let has_bugs = test_count(summary) + findings(summary, FindingKind::Bug).count() > 0;
    let mut parts = Vec::from_iter(match test_count(summary) {
        _ if summary.is_unreproduced() => Some("not reproduced".to_owned()),
        0 if summary.start.report.is_some() => Some("reproduced".to_owned()),
        _ if summary.start.is_hunt() => (!has_bugs).then(|| "no bugs found".to_owned()),
        0 => Some("no tests added".to_owned()),
        tests => Some(format!("{} added", count(tests, "test"))),
    });
    for (number, noun, verb) in [
        (summary.commits().filter(is_fix).count(), "bug", " fixed"),
        (
            findings(summary, FindingKind::Bug).count(),
            "bug",
            " found and not fixed",
        ),
        (
            findings(summary, FindingKind::Question).count(),
            "question",
            "",
        ),
    ] {
        if number > 0 {
            parts.push(count(number, noun) + verb);
        }
    }
    parts.join(", ")
}

/// "3 spec, 2 observed".
pub fn by_oracle(summary: &Summary) -> String {
    let each_test =
        (summary.commits()).flat_map(|(it, commit)| commit.tests.iter().map(|_| it.oracle));
    let counted = each_test.flatten().sorted().dedup_with_count();
    (counted.map(|(tests, oracle)| format!("{tests} {}", oracle.name()))).join(", ")
}

pub fn oracle_meaning(oracle: Oracle) -> &'static str {
    match oracle {
        Oracle::Spec => "expects what the documentation says",
        Oracle::Inferred => "expects what names, types and callers suggest",
        Oracle::Observed => "pins today's behaviour, right or wrong",
    }
}

/// What holds for all the tests that are not those of a fix. Names are in backticks.
pub fn legend(summary: &Summary) -> String {
    let tests = plain_tests(summary).into_iter();
    let oracles = tests.filter_map(|(it, _)| it.oracle).dedup().collect_vec();
    let marked = |it: &Oracle| format!("`{}` {}", it.name(), oracle_meaning(*it));
    let meanings = match &oracles[..] {
        [] => String::new(),
        [only] => format!(" Each is `{}`: it {}.", only.name(), oracle_meaning(*only)),
        _ => format!(" A test marked {}.", oracles.iter().map(marked).join("; ")),
    };
    format!("Each was seen to fail with one line broken on purpose.{meanings}")
}

/// How a test was seen to fail. Code is in backticks.
pub fn red(red: &Red) -> String {
    match red {
        Red::Fix { message, .. } => format!("failed before the fix: {}", message.trim()),
        Red::Mutant {
            path,
            line,
            before,
            after,
            ..
        } => match (before.trim(), after.trim()) {
            (before, "") => format!("fails when `{before}` is removed ({path}:{line})"),
            (before, after) => format!("fails when `{before}` becomes `{after}` ({path}:{line})"),
        },
    }
}

pub fn gain(iteration: &Iteration, commit: &Commit) -> String {
    match commit.adds.as_str() {
        "" => format!("{:+.1} points", iteration.gain),
        adds if iteration.gain.abs() < 0.05 => adds.to_owned(),
        adds => format!("{adds}, {:+.1} points", iteration.gain),
    }
}

/// What `drop` took off the branch, and why.
pub fn dropped(iteration: &Iteration) -> String {
    let is_fix = (iteration.commit.iter()).any(|commit| is_fix(&(iteration, commit)));
    let what = if is_fix { "the fix for" } else { "the test" };
    let why = iteration.reason.iter().filter(|it| *it != ON_REQUEST);
    let why = why.map(|words| format!(", since {words}")).join("");
    format!("{what} \"{}\"{why}", iteration.behaviour)
}

pub fn outcome(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Kept => "kept",
        Outcome::Fixed => "fixed",
        Outcome::Finding => "finding",
        Outcome::Rejected => "rejected",
    }
}

pub fn stop_name(reason: StopReason) -> String {
    heck::AsSnakeCase(format!("{reason:?}")).to_string()
}

/// The reason's name and its detail. A journal with no stop belongs to a session that was killed.
pub fn stop(summary: &Summary) -> (String, &str) {
    match &summary.stop {
        Some(stop) => (stop_name(stop.reason), &stop.detail),
        None => (
            stop_name(StopReason::Interrupted),
            "the session has not finished; `tw-loop resume` continues it",
        ),
    }
}

pub fn usage(usage: &Usage) -> String {
    let time = duration(usage.seconds);
    if usage.requests == 0 {
        return format!("{time}, no model requests");
    }
    let cost = usage.cost.map(|dollars| format!("${dollars:.4}"));
    format!(
        "{time}, {}, {} prompt and {} completion tokens, cost {}",
        count(usage.requests as usize, "request"),
        usage.prompt_tokens,
        usage.completion_tokens,
        cost.as_deref().unwrap_or("unknown")
    )
}
