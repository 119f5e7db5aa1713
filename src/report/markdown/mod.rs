//! The report as Markdown, in the order that a reviewer needs it, and within a size limit.

mod findings;
mod leftovers;
mod sections;

use crate::journal::{Finding, FindingKind, Summary};

const CUT_NOTE: &str = "_Shortened to fit. The session's `report.md` has the rest._";
/// Room for the note, and for one section's count of what it left out.
const RESERVE: usize = 200;

/// A heading over entries that each stand alone, so that the report can end after any of them.
struct Section {
    title: String,
    /// Shown before the entries; a table's header goes here.
    lead: String,
    entries: Vec<String>,
    layout: Layout,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Layout {
    Paragraphs,
    /// The entries are lines of one list or table.
    Rows,
    FoldedRows,
}

/// The report in at most `limit` bytes. The code of tests goes first, then entries from the end.
pub fn markdown(summary: &Summary, limit: usize) -> String {
    let (head, foot) = (sections::outcome(summary), sections::run(summary));
    let whole = join(&head, &sections::body(summary, true), &foot);
    if whole.len() <= limit {
        return whole;
    }
    fit(&head, sections::body(summary, false), &foot, limit)
}

/// Open findings alone, for an issue.
pub fn findings_markdown(findings: &[Finding], limit: usize) -> String {
    let head = "tw-loop found these and changed nothing. It keeps this list up to date: \
                an entry goes when its code changes.";
    let sections =
        [FindingKind::Bug, FindingKind::Question].map(|kind| findings::section(findings, kind));
    let whole = join(head, &sections, "");
    if whole.len() <= limit {
        return whole;
    }
    fit(head, sections.into(), "", limit)
}

fn fit(head: &str, mut sections: Vec<Section>, foot: &str, limit: usize) -> String {
    let mut room = limit.saturating_sub(head.len() + foot.len() + RESERVE);
    for section in &mut sections {
        let total = section.entries.len();
        let mut size = section.wrap("").len();
        let fitting = section.entries.iter().take_while(|entry| {
            size += entry.len() + 2;
            size <= room
        });
        let kept = fitting.count();
        section.entries.truncate(kept);
        room = room.saturating_sub(section.draw().len() + 2);
        if kept < total {
            section
                .title
                .push_str(&format!(" (first {kept} of {total})"));
            room = 0;
        }
    }
    let mut text = join(head, &sections, &format!("{CUT_NOTE}\n\n{foot}"));
    if text.len() > limit {
        let fits = &text[..text.floor_char_boundary(limit.min(head.len()))];
        text.truncate(fits.rfind('\n').unwrap_or_default());
    }
    text
}

fn join(head: &str, sections: &[Section], foot: &str) -> String {
    let mut parts = vec![head.to_owned()];
    parts.extend(sections.iter().map(Section::draw));
    parts.push(foot.to_owned());
    parts.retain(|part| !part.is_empty());
    format!("{}\n", parts.join("\n\n").trim_end())
}

impl Section {
    fn draw(&self) -> String {
        match (&self.entries[..], self.layout) {
            ([], _) => String::new(),
            (entries, Layout::Paragraphs) => self.wrap(&entries.join("\n\n")),
            (entries, _) => self.wrap(&entries.join("\n")),
        }
    }

    fn wrap(&self, entries: &str) -> String {
        let body = format!("{}{entries}", self.lead);
        match self.layout {
            Layout::FoldedRows => fold(&self.title, &body),
            _ => format!("## {}\n\n{body}", self.title),
        }
    }
}

/// `title` is our own words: Markdown does not apply inside it.
fn fold(title: &str, body: &str) -> String {
    format!("<details><summary>{title}</summary>\n\n{body}\n\n</details>")
}
