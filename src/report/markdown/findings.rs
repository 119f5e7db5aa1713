//! Bugs and questions as Markdown: one entry for each function, the surest first.

use heck::ToTitleCase;
use itertools::Itertools;

use super::sections::quote;
use super::{Layout, Section, fold};
use crate::journal::{Finding, FindingKind};
use crate::report::grouping::{self, Group, MOST_UNFOLDED};
use crate::report::text::{block, code, prose};
use crate::report::wording::{self, count};

const ANSWERS_HINT: &str = "The evidence does not say whether the code or the test is right. Answer \
    in `tw-loop-answers.md`, under a heading that names the function, and commit it. The next \
    session takes that as the spec.";

pub fn section(findings: &[Finding], kind: FindingKind) -> Section {
    let groups = grouping::findings(findings, kind);
    let shared = grouping::shared_status(&groups);
    let (title, hint) = match kind {
        FindingKind::Bug => ("Bugs found and not fixed", None),
        FindingKind::Question => ("Questions", Some(ANSWERS_HINT.to_owned())),
    };
    let status = shared.map(|words| format!("For all of these: {}.", prose(words)));
    let entries = groups.iter().enumerate().map(|(index, group)| {
        let Group { first, .. } = group;
        let whole = whole(group, shared.is_none());
        match index < MOST_UNFOLDED {
            true => format!("### {}\n\n{whole}", place(first)),
            false => {
                let gist = prose(&wording::gist(first));
                format!(
                    "**{}**: {gist}\n\n{}",
                    place(first),
                    fold("Evidence", &whole)
                )
            }
        }
    });
    Section {
        title: title.to_owned(),
        lead: hint
            .into_iter()
            .chain(status)
            .map(|it| it + "\n\n")
            .collect(),
        entries: entries.collect(),
        layout: Layout::Paragraphs,
    }
}

fn place(finding: &Finding) -> String {
    let place = code(format!("{}:{}", finding.path, finding.line));
    format!("{} in {place}", code(&finding.function))
}

fn whole(group: &Group<Finding>, with_status: bool) -> String {
    let first = evidence(group.first, with_status);
    if group.others.is_empty() {
        return first;
    }
    let title = format!(
        "{} in this function",
        count(group.others.len(), "more finding")
    );
    let mut others = group.others.iter().map(|it| evidence(it, with_status));
    format!("{first}\n\n{}", fold(&title, &others.join("\n\n")))
}

fn evidence(finding: &Finding, with_status: bool) -> String {
    let language = finding.path.extension().unwrap_or_default();
    let mut parts = Vec::from_iter(finding.account.is_none().then(|| prose(&finding.summary)));
    parts.extend(
        finding
            .test
            .iter()
            .map(|test| match wording::is_short(test) {
                true => block(language, test),
                false => fold("The test that fails", &block(language, test)),
            }),
    );
    let mut rows = (wording::facts(finding, with_status).into_iter())
        .map(|(name, words)| format!("- **{}:** {}", name.to_title_case(), prose(&words)));
    parts.extend(Some(rows.join("\n")).filter(|list| !list.is_empty()));
    parts.extend(finding.citation.iter().map(quote));
    if let Some(patch) = &finding.suggestion {
        parts.push(fold(
            "A possible patch, not committed",
            &block("diff", patch),
        ));
    }
    parts.join("\n\n")
}
