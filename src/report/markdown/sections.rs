//! What each section of the Markdown report says. All foreign text passes through `text`.

use heck::ToTitleCase;
use itertools::Itertools;

use super::{Layout, Section, fold};
use crate::journal::{Citation, Commit, Finding, FindingKind, Iteration, Red, Summary, Totals};
use crate::report::text::{block, cell, code, prose};
use crate::report::wording::{self, count};

const ANSWERS_HINT: &str = "Answer in `tw-loop-answers.md`, under a heading that names the \
                            function, and commit it. The next session takes that as the spec.\n\n";

pub fn outcome(summary: &Summary) -> String {
    let mut rows = vec![
        format!("# tw-loop: {}\n", wording::headline(summary)),
        format!("- **Coverage:** {}", wording::coverage_change(summary)),
    ];
    let fixes = summary.commits().filter(wording::is_fix).count();
    if summary.branch().is_some() {
        let (tests, oracles) = (wording::test_count(summary), wording::by_oracle(summary));
        rows.push(format!(
            "- **Tests added:** {tests} ({oracles}), each seen to fail and then to pass"
        ));
        rows.push(match fixes {
            0 => "- **Bug fixes:** none; only test code changed".to_owned(),
            _ => format!("- **Bug fixes:** {fixes}, each in a commit that can be dropped alone"),
        });
    }
    if !summary.findings.is_empty() {
        let functions = wording::ranked(&summary.findings)
            .map(|it| &it.function)
            .unique();
        let mut names = functions.map(code).collect_vec();
        if names.len() > 5 {
            names.splice(5.., [format!("and {} more", names.len() - 5)]);
        }
        rows.push(format!("- **Needs your decision:** {}", names.join(", ")));
    }
    let (reason, detail) = wording::stop(summary);
    let iterations = count(summary.iterations.len(), "iteration");
    rows.push(format!(
        "- **Stopped** after {iterations}, on `{reason}`: {}",
        prose(detail)
    ));
    rows.join("\n")
}

pub fn body(summary: &Summary, with_diffs: bool) -> Vec<Section> {
    let (fixes, tests): (Vec<_>, Vec<_>) = summary.commits().partition(wording::is_fix);
    let fixes = fixes.iter().map(|(it, commit)| fix(it, commit));
    let by_cause = summary
        .deferred
        .iter()
        .into_group_map_by(|it| (&it.path, &it.reason));
    let causes = summary
        .deferred
        .iter()
        .map(|it| (&it.path, &it.reason))
        .unique();
    let deferred = causes.map(|cause @ (path, reason)| {
        let functions = by_cause[&cause]
            .iter()
            .map(|it| code(&it.function))
            .join(", ");
        format!("- {functions} in {}: {}", code(path), prose(reason))
    });
    let oracles = tests
        .iter()
        .filter_map(|(it, _)| it.oracle)
        .sorted()
        .dedup();
    let legend = oracles
        .map(|oracle| format!("`{}` {}", oracle.name(), wording::oracle_meaning(oracle)))
        .join("; ");
    let legend = format!("A test's oracle is where its expectation came from: {legend}.\n\n");
    let tests = tests
        .iter()
        .map(|(it, commit)| test(it, commit, with_diffs));
    let failing = summary.baseline.failing.iter();
    let warnings = (summary
        .warnings
        .iter()
        .map(|text| format!("- {}", prose(text))))
    .chain(failing.map(|id| format!("- {} failed before the session", code(id))));
    vec![
        section("Bug fixes", "", Layout::Paragraphs, fixes),
        findings(&summary.findings, FindingKind::Bug),
        findings(&summary.findings, FindingKind::Question),
        not_hunted(summary),
        section("Deferred", "", Layout::Rows, deferred),
        section("Tests", &legend, Layout::Paragraphs, tests),
        targets(summary),
        folded("Warnings", warnings.collect()),
        folded("Rejected", rejected(summary, with_diffs)),
    ]
}

pub fn findings(findings: &[Finding], kind: FindingKind) -> Section {
    let (title, lead) = match kind {
        FindingKind::Bug => ("Bugs found and not fixed", ""),
        FindingKind::Question => ("Questions", ANSWERS_HINT),
    };
    let entries = wording::ranked(findings)
        .filter(|it| it.kind == kind)
        .map(finding);
    section(title, lead, Layout::Paragraphs, entries)
}

fn not_hunted(summary: &Summary) -> Section {
    let files = wording::not_hunted(summary).into_iter();
    let lead = "`tw-loop resume` with a larger limit goes on with these.\n\n";
    section(
        "Not reached",
        lead,
        Layout::Rows,
        files.map(|path| format!("- {}", code(path))),
    )
}

pub fn run(summary: &Summary) -> String {
    let start = &summary.start;
    let mut rows = vec![
        "## This run\n".to_owned(),
        format!("- **Writer:** {}", prose(&start.writer)),
        format!("- **Spent:** {}", wording::usage(&summary.usage)),
    ];
    let classes = &summary.usage.classes;
    if classes.keys().any(|class| class != "ok") {
        let mut classes = classes
            .iter()
            .map(|(class, n)| format!("{n} {}", code(class)));
        rows.push(format!("- **Requests:** {}", classes.join(", ")));
    }
    if !summary.baseline.protections.is_empty() {
        let protections = summary.baseline.protections.join("; ");
        rows.push(format!("- **Sandbox:** {}", prose(&protections)));
    }
    if let Some(branch) = summary.branch() {
        rows.push(format!("- **Branch:** {}", code(branch)));
    }
    let (base, version) = (code(wording::short(&start.base)), prose(&start.version));
    rows.push(format!(
        "\nTo reproduce it, at {base} with tw-loop {version}:\n"
    ));
    rows.push(block("sh", &start.command));
    rows.join("\n")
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

fn folded(title: &str, entries: Vec<String>) -> Section {
    let title = format!("{title}: {}", entries.len());
    section(&title, "", Layout::FoldedRows, entries.into_iter())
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
            "Before the fix, {} failed with {}",
            names(&commit.tests),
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
    let title = format!("Commit {}, with its test", sha(commit));
    parts.push(fold(&title, &block("diff", &commit.diff)));
    parts.join("\n\n")
}

fn finding(finding: &Finding) -> String {
    let place = code(format!("{}:{}", finding.path, finding.line));
    let mut parts = vec![
        format!("### {} in {place}", code(&finding.function)),
        prose(&wording::claim(finding)),
    ];
    let facts = wording::facts(finding).into_iter();
    let rows =
        facts.map(|(name, words)| format!("- **{}:** {}", name.to_title_case(), prose(&words)));
    parts.extend(Some({ rows }.join("\n")).filter(|list| !list.is_empty()));
    parts.extend(finding.citation.iter().map(quote));
    let language = finding.path.extension().unwrap_or_default();
    if let Some(test) = &finding.test {
        parts.push(fold("A test that reproduces it", &block(language, test)));
    }
    if let Some(patch) = &finding.suggestion {
        parts.push(fold(
            "A possible patch, not committed",
            &block("diff", patch),
        ));
    }
    parts.join("\n\n")
}

fn test(iteration: &Iteration, commit: &Commit, with_diff: bool) -> String {
    let oracle = iteration.oracle.map(|it| format!("`{}`, ", it.name()));
    let mut text = format!(
        "**{}** ({}adds {})\n- Test: {}\n- Red: {}",
        prose(&iteration.behaviour),
        oracle.unwrap_or_default(),
        prose(&wording::gain(iteration, commit)),
        names(&commit.tests),
        prose(&wording::red(&commit.red)),
    );
    if with_diff {
        let title = format!("Commit {}", sha(commit));
        text = format!("{text}\n\n{}", fold(&title, &block("diff", &commit.diff)));
    }
    text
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
    let rows = (summary.targets.iter()).map(|it| {
        row(
            cell(&it.path),
            it.before,
            summary.target_after(it),
            &it.reason,
        )
    });
    let header = "| Target | Lines | Branches | Why it was chosen |\n|---|---|---|---|\n";
    section("Coverage by target", header, Layout::Rows, rows)
}

fn rejected(summary: &Summary, with_code: bool) -> Vec<String> {
    let refused = summary.rejections.iter().map(|it| {
        let (behaviour, kind) = (prose(&it.behaviour), it.refusal.kind);
        let row = format!("- `{kind}` {behaviour}: {}", prose(&it.refusal.detail));
        let language = it.target.extension().unwrap_or_default();
        match it.code.as_ref().filter(|_| with_code) {
            Some(test) => format!("{row}\n\n{}\n", fold("The test", &block(language, test))),
            None => row,
        }
    });
    refused.collect()
}

fn quote(citation: &Citation) -> String {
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
