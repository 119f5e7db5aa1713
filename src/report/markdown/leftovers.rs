//! The folded sections of the Markdown report: what a session left out, grouped by cause.

use itertools::Itertools;

use super::{Layout, Section, fold};
use crate::journal::{Deferral, RefusalKind, Rejection, Summary};
use crate::report::grouping::{self, Group, some_of};
use crate::report::text::{block, code, prose};
use crate::report::wording::{self, count};

/// Of a section's causes, or of one kind of rejection's. The other forms of the report have all.
const MOST_CAUSES: usize = 10;
const MOST_WITH_CODE: usize = 2;

pub fn sections(summary: &Summary, with_code: bool) -> [Section; 5] {
    let dropped = summary.dropped.iter();
    let dropped = dropped.map(|it| format!("- {}", prose(&wording::dropped(it))));
    let left = wording::not_hunted(summary);
    let resume = (!left.is_empty()).then(|| {
        let files = some_of(left.iter().map(code));
        format!("`tw-loop resume` with a larger limit goes on with {files}.")
    });
    let deferred = grouping::deferrals(summary);
    let rejected = grouping::rejections(summary).into_iter();
    let rejected = rejected.map(|(kind, groups)| rejected_as(kind, &groups, with_code));
    let mut rejected = folded(
        "Rejected",
        count(summary.rejections.len(), "attempt"),
        rejected,
    );
    // They are then all that there is to read.
    if summary.is_unreproduced() {
        (rejected.title, rejected.layout) = ("What was tried".to_owned(), Layout::Rows);
    }
    let warnings = warnings(summary);
    [
        folded("Dropped", count(summary.dropped.len(), "commit"), dropped),
        folded("Not reached", count(left.len(), "file"), resume),
        folded(
            "Deferred",
            format!(
                "{} left untested",
                count(summary.deferred.len(), "function")
            ),
            capped(deferred.iter().map(deferral)),
        ),
        folded(
            "Warnings",
            warnings.len().to_string(),
            capped(warnings.into_iter()),
        ),
        rejected,
    ]
}

fn folded(title: &str, amount: String, entries: impl IntoIterator<Item = String>) -> Section {
    Section {
        title: format!("{title}: {amount}"),
        lead: String::new(),
        entries: entries.into_iter().collect(),
        layout: Layout::FoldedRows,
    }
}

fn capped(rows: impl ExactSizeIterator<Item = String>) -> impl Iterator<Item = String> {
    let more = rows.len().saturating_sub(MOST_CAUSES);
    let note = (more > 0).then(|| format!("- `report.html` has {more} more."));
    rows.take(MOST_CAUSES).chain(note)
}

fn deferral(group: &Group<Deferral>) -> String {
    let (same, alike): (Vec<_>, Vec<_>) =
        group.all().partition(|it| it.reason == group.first.reason);
    let named = |some: &[&Deferral]| grouping::functions(some, |name| code(name));
    let row = format!("- {}: {}", named(&same), prose(&group.first.reason));
    match alike.is_empty() {
        true => row,
        false => format!("{row}. Likewise {}", named(&alike)),
    }
}

fn warnings(summary: &Summary) -> Vec<String> {
    let said = summary.warnings.iter().unique().map(|text| prose(text));
    let failing = &summary.baseline.failing;
    let failed = (!failing.is_empty()).then(|| {
        format!(
            "{} failed before the session",
            some_of(failing.iter().map(code))
        )
    });
    said.chain(failed).map(|row| format!("- {row}")).collect()
}

fn rejected_as(kind: RefusalKind, groups: &[Group<Rejection>], with_code: bool) -> String {
    let rows = groups.iter().enumerate().map(|(index, group)| {
        let (same, alike): (Vec<_>, Vec<_>) =
            (group.all()).partition(|it| it.refusal.detail == group.first.refusal.detail);
        let named =
            |some: &[&Rejection]| some_of(some.iter().map(|it| prose(&it.behaviour)).unique());
        let Rejection {
            refusal,
            target,
            code,
            ..
        } = group.first;
        let mut row = format!("- `{kind}` {}: {}", named(&same), prose(&refusal.detail));
        if !alike.is_empty() {
            row += &format!(". Likewise {}", named(&alike));
        }
        match code
            .as_ref()
            .filter(|_| with_code && index < MOST_WITH_CODE)
        {
            Some(test) => {
                let test = block(
                    target.extension().unwrap_or_default(),
                    &wording::abridged(test),
                );
                format!("{row}\n\n{}\n", fold("The test", &test))
            }
            None => row,
        }
    });
    capped(rows).join("\n")
}
