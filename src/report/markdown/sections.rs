//! The outcome, the commits and the run, as Markdown. All foreign text passes through `text`.

use itertools::Itertools;

use super::{Layout, Section, findings, fold, leftovers};
use crate::journal::{Citation, Commit, FindingKind, Iteration, Red, Summary, Totals};
use crate::report::text::{block, cell, code, prose};
use crate::report::wording;

const MOST_WITH_DIFF: usize = 10;
/// Requests of other classes went wrong.
const ANSWERED: [&str; 2] = ["ok", "tool_calls"];

pub fn outcome(summary: &Summary) -> String {
    let mut rows = vec![format!("# tw-loop: {}\n", wording::headline(summary))];
    if wording::is_about_coverage(summary) {
        rows.push(format!(
            "- **Coverage:** {}",
            wording::coverage_change(summary)
        ));
    }
    if summary.start.is_hunt() {
        rows.push(format!("- **Hunted:** {}", wording::hunted(summary)));
    }
    if let Some(branch) = summary.branch() {
        let (tests, oracles) = (wording::test_count(summary), wording::by_oracle(summary));
        rows.push(format!(
            "- **Tests added:** {tests} ({oracles}), each seen to fail and then to pass"
        ));
        if !summary.commits().any(|it| wording::is_fix(&it)) {
            rows.push("- **Bug fixes:** none; only test code changed".to_owned());
        }
        rows.push(format!(
            "- **Branch:** {}. `tw-loop drop COMMIT` takes a test or a fix off it",
            code(branch)
        ));
    }
    let (reason, detail) = wording::stop(summary);
    rows.push(format!("- **Stopped** on `{reason}`: {}", prose(detail)));
    rows.join("\n")
}

pub fn body(summary: &Summary, with_diffs: bool) -> Vec<Section> {
    let fixes = summary.commits().filter(wording::is_fix);
    let fixes = fixes.map(|(it, commit)| fix(it, commit));
    let tests = wording::plain_tests(summary);
    let oracles = tests.iter().filter_map(|(it, _)| it.oracle).dedup();
    let legend = oracles
        .map(|oracle| format!("`{}` {}", oracle.name(), wording::oracle_meaning(oracle)))
        .join("; ");
    let legend = format!(
        "Each was seen to fail with one line broken on purpose. A test marked {legend}.\n\n"
    );
    let (first, more) = tests.split_at(tests.len().min(MOST_WITH_DIFF));
    let first = (first.iter()).map(|(it, commit)| test(it, commit, with_diffs));
    let more_title = format!("More tests: {}", more.len());
    let more = (more.iter()).map(|(it, commit)| format!("- {}", test(it, commit, false)));
    let mut sections = vec![
        section("Bug fixes", "", Layout::Paragraphs, fixes),
        findings::section(&summary.findings, FindingKind::Bug),
        section("Tests", &legend, Layout::Paragraphs, first),
        section(&more_title, "", Layout::FoldedRows, more),
        findings::section(&summary.findings, FindingKind::Question),
    ];
    sections.extend(leftovers::sections(summary, with_diffs));
    sections.extend(wording::is_about_coverage(summary).then(|| targets(summary)));
    sections
}

pub fn run(summary: &Summary) -> String {
    let start = &summary.start;
    let mut rows = vec![
        format!("- **Writer:** {}", prose(&start.writer)),
        format!("- **Spent:** {}", wording::usage(&summary.usage)),
    ];
    let classes = &summary.usage.classes;
    if classes
        .keys()
        .any(|class| !ANSWERED.contains(&class.as_str()))
    {
        let mut classes = classes
            .iter()
            .map(|(class, n)| format!("{n} {}", code(class)));
        rows.push(format!("- **Requests:** {}", classes.join(", ")));
    }
    if !summary.baseline.protections.is_empty() {
        let protections = summary.baseline.protections.join("; ");
        rows.push(format!("- **Sandbox:** {}", prose(&protections)));
    }
    let (base, version) = (code(wording::short(&start.base)), prose(&start.version));
    rows.push(format!(
        "\nTo run it again, at {base} with tw-loop {version}:\n"
    ));
    rows.push(block("sh", &start.command));
    fold("This run", &rows.join("\n"))
}

fn section(
    title: &str,
    lead: &str,
    layout: Layout,
    entries: impl Iterator<Item = String>,
) -> Section {
    Section {
        title: title.to_owned(),
        lead: lead.to_owned(),
        entries: entries.collect(),
        layout,
    }
}

fn fix(iteration: &Iteration, commit: &Commit) -> String {
    let mut parts = vec![format!("### {}", prose(&iteration.behaviour))];
    if let Red::Fix {
        message,
        citation,
        law,
        patch,
        replaced,
    } = &commit.red
    {
        parts.extend(
            law.iter()
                .map(|law| format!("The code broke a law: {}.", prose(law))),
        );
        parts.extend(citation.iter().map(quote));
        parts.push(format!(
            "Before the fix, its test failed with {}",
            code(message)
        ));
        parts.push(block("diff", patch));
        if !replaced.is_empty() {
            parts.push(format!(
                "It replaces {}, which pinned the bug.",
                names(replaced)
            ));
        }
    }
    let title = format!("The test, in commit {}", sha(commit));
    parts.push(fold(&title, &block("diff", &wording::test_diff(commit))));
    parts.join("\n\n")
}

fn test(iteration: &Iteration, commit: &Commit, with_diff: bool) -> String {
    let oracle = iteration.oracle.map(|it| format!("`{}`, ", it.name()));
    let text = format!(
        "**{}** ({}adds {}) {}",
        prose(&iteration.behaviour),
        oracle.unwrap_or_default(),
        prose(&wording::gain(iteration, commit)),
        prose(&wording::red(&commit.red)),
    );
    let title = format!("Commit {}", sha(commit));
    if !with_diff {
        return format!("{text}. {title}.");
    }
    let diff = block("diff", &wording::abridged(&commit.diff));
    format!(
        "{text}\n\n{}",
        fold(&title, &format!("{}\n\n{diff}", names(&commit.tests)))
    )
}

fn targets(summary: &Summary) -> Section {
    let row = |name: String, before: Totals, after: Totals, why: &str| {
        let lines = wording::line_change(before, after);
        let branches = wording::branch_change(before, after);
        format!(
            "| {name} | {lines} | {branches} | {} |",
            prose(&why.replace('|', "¦"))
        )
    };
    let moved = (summary.targets.iter()).filter(|it| summary.target_after(it) != it.before);
    let rows = moved.map(|it| {
        row(
            cell(&it.path),
            it.before,
            summary.target_after(it),
            &it.reason,
        )
    });
    let header = "| Target | Lines | Branches | Why it was chosen |\n|---|---|---|---|\n";
    section("Coverage by target", header, Layout::FoldedRows, rows)
}

pub fn quote(citation: &Citation) -> String {
    let place = code(format!("{}:{}", citation.path, citation.line));
    format!("{place} says:\n\n> {}", prose(&citation.text))
}

fn names(tests: &[String]) -> String {
    tests.iter().map(code).join(", ")
}

fn sha(commit: &Commit) -> String {
    let digits = wording::short(&commit.sha).chars();
    digits.filter(char::is_ascii_alphanumeric).collect()
}
