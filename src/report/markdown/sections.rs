//! The outcome, the commits and the run, as Markdown. All foreign text passes through `text`.

use itertools::Itertools;

use super::{Layout, Section, findings, fold, leftovers};
use crate::journal::{Citation, Commit, FindingKind, Iteration, Red, Summary};
use crate::report::grouping;
use crate::report::text::{block, cell, code, prose};
use crate::report::wording;

/// More tests than this are only named.
const MOST_WITH_DIFF: usize = 10;
/// Of more than this, the names are folded.
const MOST_LISTED: usize = 60;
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
    let mut sections = vec![
        section("Bug fixes", "", Layout::Paragraphs, fixes),
        findings::section(&summary.findings, FindingKind::Bug),
        tests(summary, with_diffs),
        findings::section(&summary.findings, FindingKind::Question),
    ];
    // What was turned down is worth reading only where nothing was kept.
    let with_code = with_diffs && summary.commits().next().is_none();
    sections.extend(leftovers::sections(summary, with_code));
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

fn tests(summary: &Summary, with_diffs: bool) -> Section {
    let tests = wording::plain_tests(summary);
    let legend = prose(&wording::legend(summary));
    if tests.len() <= MOST_WITH_DIFF {
        let entries = (tests.iter()).map(|(it, commit)| test(it, commit, with_diffs));
        return section(
            "Tests",
            &format!("{legend}\n\n"),
            Layout::Paragraphs,
            entries,
        );
    }
    let is_mixed = !tests.iter().map(|(it, _)| it.oracle).all_equal();
    let entries = grouping::tests(summary).into_iter().map(|(path, of_file)| {
        let mut rows = of_file.iter().map(|(it, commit)| {
            let oracle = it.oracle.filter(|_| is_mixed);
            let oracle = oracle.map(|it| format!(" (`{}`)", it.name()));
            format!(
                "- {} {}{}",
                sha(commit),
                prose(&it.behaviour),
                oracle.unwrap_or_default()
            )
        });
        let (rows, number) = (rows.join("\n"), wording::count(of_file.len(), "test"));
        let list = match tests.len() <= MOST_LISTED {
            true => rows,
            false => fold("The tests", &rows),
        };
        format!("**{}**: {number}\n\n{list}", code(path))
    });
    let lead = format!("{legend} Each commit's message names the break that its test caught.\n\n");
    section("Tests", &lead, Layout::Paragraphs, entries)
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
    let rows = summary.targets.iter().filter_map(|it| {
        let after = Some(summary.target_after(it)).filter(|after| *after != it.before)?;
        let lines = wording::line_change(it.before, after);
        let branches = wording::branch_change(it.before, after);
        Some(format!("| {} | {lines} | {branches} |", cell(&it.path)))
    });
    let header = "| Target | Lines | Branches |\n|---|---|---|\n";
    section("Coverage by target", header, Layout::FoldedRows, rows)
}

pub fn quote(citation: &Citation) -> String {
    let place = code(format!("{}:{}", citation.path, citation.line));
    format!("{place} says:\n\n> {}", prose(citation.words()))
}

fn names(tests: &[String]) -> String {
    tests.iter().map(code).join(", ")
}

fn sha(commit: &Commit) -> String {
    let digits = wording::short(&commit.sha).chars();
    digits.filter(char::is_ascii_alphanumeric).collect()
}
