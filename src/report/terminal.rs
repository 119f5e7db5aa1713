//! A session as it runs: lines on standard error, under a progress bar where that is a terminal.

use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::time::Duration;

use camino::Utf8Path;
use console::{Style, style};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use itertools::Itertools;

use super::grouping::{self, some_of};
use super::text::{excerpt, line};
use super::wording::{self, count};
use crate::journal::{
    Baseline, Commit, Deferral, Event, Finding, FindingKind, Iteration, Listener, Red, Summary,
};

const MOST_NAMED: usize = 10;

static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);

/// Hides the progress bar while `talk` has the terminal.
pub fn without_progress<T>(talk: impl FnOnce() -> T) -> T {
    BARS.suspend(talk)
}

/// Draws events on standard error. `quiet` leaves only warnings; `verbose` adds each rejection,
/// and each deferral whose reason has been given already.
pub fn terminal(quiet: bool, verbose: bool) -> Listener {
    let animated = !quiet && std::io::stderr().is_terminal();
    let mut bar = None;
    Box::new(move |event, summary| {
        let shown = match event {
            Event::Warning { .. } => true,
            Event::Rejected { .. }
            | Event::Requested(_)
            | Event::Proposed { .. }
            | Event::Hunted { .. } => verbose && !quiet,
            Event::Deferred(it) if is_repeat(it, summary) => verbose && !quiet,
            _ => !quiet,
        };
        // Only a session has a bar: other commands print their result with no event to clear it.
        match event {
            Event::Stopped(_) => bar = None,
            _ if animated && !summary.start.base.is_empty() && is_progress(event) => {
                bar.get_or_insert_with(|| BARS.add(new_bar(summary.start.max_iterations)));
            }
            _ => {}
        }
        let text = if shown { draw(event, summary) } else { vec![] };
        let print = || {
            for row in &text {
                // A closed pipe must not end the session.
                let _ = writeln!(std::io::stderr(), "{row}");
            }
        };
        match &bar {
            Some(bar) => {
                bar.set_position(summary.iterations.len() as u64);
                bar.set_message(activity(summary));
                bar.suspend(print);
            }
            None => print(),
        }
    })
}

/// The closing lines for standard output: the outcome, the branch, and where the report is.
pub fn closing(summary: &Summary, report_dir: &Utf8Path) -> String {
    let (reason, detail) = wording::stop(summary);
    let commits = count(summary.commits().count(), "commit");
    let branch = match summary.branch() {
        Some(branch) if summary.placed.is_none() => {
            format!(
                "none yet; `tw-loop resume` runs the full suite, and puts {commits} on {branch}"
            )
        }
        Some(branch) => format!("{branch} ({commits})"),
        None if !summary.dropped.is_empty() => "no commit is left".to_owned(),
        None => "none, since nothing was committed".to_owned(),
    };
    let mut rows = finding_rows(summary);
    if summary.start.is_hunt() {
        rows.push(("hunted", wording::hunted(summary)));
        let left = wording::not_hunted(summary).into_iter().map(String::from);
        rows.extend(Some(("left", some_of(left))).filter(|(_, files)| !files.is_empty()));
    } else if summary.is_unreproduced() {
        let tries = summary.rejections.iter();
        let said = tries.map(|it| format!("{}: {}", it.behaviour, it.refusal.detail));
        rows.extend(said.unique().map(|words| ("tried", words)));
    } else if wording::is_about_coverage(summary) {
        rows.push(("coverage", wording::coverage_change(summary)));
        rows.extend(
            summary
                .branch()
                .map(|_| ("oracles", wording::by_oracle(summary))),
        );
    }
    rows.extend((summary.dropped.iter()).map(|it| ("dropped", wording::dropped(it))));
    if let Some(commonest) = grouping::deferrals(summary).first() {
        let functions = count(summary.deferred.len(), "function");
        rows.push((
            "deferred",
            match commonest.size() {
                1 => functions,
                size => format!(
                    "{functions}, {size} for one reason: {}",
                    commonest.first.reason
                ),
            },
        ));
    }
    rows.extend([
        ("stopped", format!("{reason}: {detail}")),
        ("spent", wording::usage(&summary.usage)),
        ("branch", branch),
        ("report", report_dir.join("report.md").into_string()),
    ]);
    let iterations = count(summary.iterations.len(), "iteration");
    let mut text = format!(
        "{}, in {iterations}",
        style(wording::headline(summary)).bold()
    );
    for (label, words) in rows {
        text.push_str(&format!("\n  {label:<9} {}", line(&words)));
    }
    text
}

/// One for each fix, and one for each function with a bug or a question.
fn finding_rows(summary: &Summary) -> Vec<(&'static str, String)> {
    let fixes = summary.commits().filter(wording::is_fix);
    let fixed = |(it, commit): (&Iteration, &Commit)| {
        format!("{} ({})", it.behaviour, wording::short(&commit.sha))
    };
    let mut rows = Vec::from_iter(fixes.map(|it| ("fixed", fixed(it))));
    for (name, kind) in [
        ("bug", FindingKind::Bug),
        ("question", FindingKind::Question),
    ] {
        let groups = grouping::findings(&summary.findings, kind);
        rows.extend(groups.iter().take(MOST_NAMED).map(|group| {
            let words = format!("{}: {}", place(group.first), wording::gist(group.first));
            match group.others.len() {
                0 => (name, words),
                more => (name, format!("{words} (and {more} more)")),
            }
        }));
        if let more @ 1.. = groups.len().saturating_sub(MOST_NAMED) {
            rows.push((
                name,
                format!("and those of {}", count(more, "more function")),
            ));
        }
    }
    rows
}

/// Whether an earlier deferral has given the same reason.
fn is_repeat(deferral: &Deferral, summary: &Summary) -> bool {
    let cause = grouping::cause_of(deferral);
    let mut earlier = summary.deferred.iter().rev().skip(1);
    earlier.any(|it| grouping::cause_of(it) == cause)
}

fn is_progress(event: &Event) -> bool {
    !matches!(event, Event::Notice { .. } | Event::Warning { .. })
}

fn new_bar(max_iterations: u32) -> ProgressBar {
    let template = match max_iterations {
        0 => "{spinner} {pos} {elapsed:.dim} {wide_msg}",
        _ => "{spinner} {bar:20.green/dim} {pos}/{len} {elapsed:.dim} {wide_msg}",
    };
    let look = ProgressStyle::with_template(template).expect("the compiled-in template is valid");
    let bar = ProgressBar::new(max_iterations.into())
        .with_style(look.progress_chars("━╸─"))
        .with_finish(ProgressFinish::AndClear);
    bar.enable_steady_tick(Duration::from_millis(120));
    bar
}

fn activity(summary: &Summary) -> String {
    line(&match (summary.targets.last(), summary.pending.len()) {
        (None, _) if summary.baseline.runners.is_empty() => "measuring the baseline".to_owned(),
        (None, _) => "ranking".to_owned(),
        (Some(target), _) if summary.start.is_hunt() => format!("hunting in {}", target.path),
        (Some(target), 0) => format!("writing tests for {}", target.path),
        (Some(target), left) => format!("proving {} for {}", count(left, "test"), target.path),
    })
}

fn label(text: &str, look: Style) -> String {
    look.for_stderr().apply_to(text).to_string()
}

fn detail(name: &str, look: Style, words: &str) -> String {
    format!("  {} {}", label(&format!("{name:<9}"), look), line(words))
}

/// What is wrong with a module is said once, however many functions it has.
fn repeats_cause_of_module(deferral: &crate::journal::Deferral, summary: &Summary) -> bool {
    let mut all = summary.deferred.iter();
    let first = all.find(|it| it.path == deferral.path && it.reason == deferral.reason);
    deferral.reason.starts_with("its module")
        && first.is_some_and(|it| it.function != deferral.function)
}

pub(super) fn draw(event: &Event, summary: &Summary) -> Vec<String> {
    let look = Style::new();
    let row = |name, look, words: &str| format!("{} {}", label(name, look), line(words));
    vec![match event {
        Event::Started(start) => {
            let base = wording::short(&start.base);
            row(
                "starting",
                look.bold(),
                &format!("at {base}, writer: {}", start.writer),
            )
        }
        Event::Notice { text } => line(text),
        Event::Warning { text } => row("warning:", look.yellow().bold(), text),
        Event::Baseline(baseline) => return draw_baseline(baseline, summary),
        Event::TargetStarted { path, reason, .. } => row(
            "targeting",
            look.cyan().bold(),
            &format!("{path}: {reason}"),
        ),
        Event::Requested(request) => {
            let tokens = request.prompt_tokens + request.completion_tokens;
            let (purpose, class) = (&request.purpose, &request.class);
            let time = wording::duration(request.seconds);
            detail(
                "request",
                look.dim(),
                &format!("{purpose}: {class}, {tokens} tokens, {time}"),
            )
        }
        Event::Proposed { candidates, .. } if candidates.is_empty() => return vec![],
        Event::Proposed { candidates, .. } => {
            detail("proposed", look.dim(), &count(candidates.len(), "test"))
        }
        Event::Hunted { candidates, .. } => {
            detail("hunted", look.dim(), &count(candidates.len(), "suspicion"))
        }
        Event::Rejected {
            behaviour, refusal, ..
        } => {
            let why = format!("{behaviour} ({}: {})", refusal.kind, refusal.detail);
            let test = summary.rejections.last().and_then(|it| it.code.as_deref());
            return std::iter::once(detail("rejected", look.dim(), &why))
                .chain(listing(test.unwrap_or_default()))
                .collect();
        }
        // The finding before it has said it all.
        Event::Iteration(it) if summary.start.is_hunt() && it.commit.is_none() => return vec![],
        Event::Iteration(iteration) => return draw_iteration(iteration, summary),
        Event::Finding(finding) => return draw_finding(finding),
        Event::Recurred { recurrence, .. } => {
            let words = format!(
                "\"{}\" fails in {}, for a cause above",
                recurrence.behaviour, recurrence.function
            );
            detail("also", look.dim(), &words)
        }
        Event::Deferred(it) if repeats_cause_of_module(it, summary) => return vec![],
        Event::Deferred(deferral) => {
            let why = format!(
                "{} in {}: {}",
                deferral.function, deferral.path, deferral.reason
            );
            row("deferred", look.yellow(), &why)
        }
        Event::Resumed { .. }
        | Event::Settled { .. }
        | Event::Withdrawn { .. }
        | Event::Rewritten(_)
        | Event::Placed { .. }
        | Event::Applied { .. }
        | Event::Ranked(_)
        | Event::TargetEnded { .. }
        | Event::Measured { .. }
        | Event::Stopped(_) => return vec![],
    }]
}

fn draw_baseline(baseline: &Baseline, summary: &Summary) -> Vec<String> {
    let dim = Style::new().dim();
    let suite = format!(
        "{} in {}, by {}",
        count(baseline.tests, "test"),
        wording::duration(baseline.seconds),
        baseline.runners.join("; ")
    );
    let mut rows = vec![
        format!(
            "{} {}",
            label("baseline", Style::new().bold()),
            line(&suite)
        ),
        detail(
            "coverage",
            dim.clone(),
            &wording::coverage(summary.before()),
        ),
    ];
    let named = baseline.failing.iter().take(MOST_NAMED);
    rows.extend(named.map(|test| detail("failing", Style::new().yellow(), test)));
    if let more @ 1.. = baseline.failing.len().saturating_sub(MOST_NAMED) {
        rows.push(detail("failing", dim.clone(), &format!("and {more} more")));
    }
    if baseline.estimated_seconds > 0.0 {
        let time = wording::duration(baseline.estimated_seconds);
        rows.push(detail(
            "estimate",
            dim,
            &format!("about {time} of test runs, besides builds and the writer"),
        ));
    }
    rows
}

fn draw_iteration(iteration: &Iteration, summary: &Summary) -> Vec<String> {
    let number = match (summary.iterations.len(), summary.start.max_iterations) {
        (number, 0) => format!("[{number}]"),
        (number, most) => format!("[{number}/{most}]"),
    };
    let title = format!(
        "{} {}",
        label(&number, Style::new().bold()),
        line(&iteration.behaviour)
    );
    let mut rows = vec![title];
    match &iteration.commit {
        Some(commit) => rows.extend(draw_commit(iteration, commit)),
        None => rows.push(detail(
            wording::outcome(iteration.outcome),
            Style::new().yellow(),
            iteration
                .reason
                .as_deref()
                .unwrap_or("nothing was committed"),
        )),
    }
    rows
}

fn draw_commit(iteration: &Iteration, commit: &Commit) -> [String; 5] {
    let runs = count(commit.green_runs as usize, "run");
    let green = match &commit.red {
        Red::Mutant { .. } => format!("passes on the unbroken code ({runs})"),
        Red::Fix {
            citation: Some(it), ..
        } => {
            format!(
                "passes after the fix ({runs}), as {}:{} says",
                it.path, it.line
            )
        }
        Red::Fix { law, .. } => {
            let law = law.as_deref().unwrap_or_default();
            format!("passes after the fix ({runs}), as a law says: {law}")
        }
    };
    let suite = format!(
        "green, {} in {}",
        count(commit.suite_tests, "test"),
        wording::duration(commit.suite_seconds)
    );
    let coverage = format!(
        "{} of the target ({}), {} overall",
        wording::percent(commit.target_after.combined()),
        wording::gain(iteration, commit),
        wording::percent(commit.total_after.combined())
    );
    let oracle = iteration
        .oracle
        .map(|oracle| format!(" ({})", oracle.name()));
    let kept = format!(
        "{}{}",
        wording::short(&commit.sha),
        oracle.unwrap_or_default()
    );
    [
        detail("red", Style::new().red(), &wording::red(&commit.red)),
        detail("green", Style::new().green(), &green),
        detail("suite", Style::new().dim(), &suite),
        detail("coverage", Style::new().dim(), &coverage),
        detail(
            wording::outcome(iteration.outcome),
            Style::new().dim(),
            &kept,
        ),
    ]
}

fn draw_finding(finding: &Finding) -> Vec<String> {
    let kind = match finding.kind {
        FindingKind::Bug => label("bug", Style::new().red().bold()),
        FindingKind::Question => label("question", Style::new().yellow().bold()),
    };
    let dim = |name, words: &str| detail(name, Style::new().dim(), words);
    let mut rows = vec![format!(
        "{kind} {}",
        line(&format!(
            "in {}: {}",
            place(finding),
            wording::claim(finding)
        ))
    )];
    rows.extend(
        wording::facts(finding, true)
            .iter()
            .map(|(name, words)| dim(name, words)),
    );
    let cited = finding.citation.iter();
    rows.extend(cited.map(|it| dim("docs", &format!("{}:{}: {}", it.path, it.line, it.words()))));
    for (name, caption, code) in [
        ("test", "it fails today", &finding.test),
        ("patch", "only a suggestion", &finding.suggestion),
    ] {
        if let Some(code) = code {
            rows.push(dim(name, caption));
            rows.extend(listing(code));
        }
    }
    rows
}

fn place(finding: &Finding) -> String {
    format!("{} ({}:{})", finding.function, finding.path, finding.line)
}

fn listing(code: &str) -> Vec<String> {
    let framed = |row| format!("{:12}| {row}", "").trim_end().to_owned();
    excerpt(code).lines().map(framed).collect()
}
