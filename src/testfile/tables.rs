//! The rows of a table-driven test: reading, adding and removing them.
//!
//! | Capture | Marks |
//! |---|---|
//! | `@table` | The list of a test's rows. Its `@columns` are the test's parameters, unless they are named beside it |
//! | `@binding` | A statement that gives a `@name` to a `@value` |
//! | `@spread` | A name whose items are passed as arguments |
//! | `@no_value` | An argument that cannot stand in a cell |

use std::ops::RangeInclusive;

use itertools::Itertools;
use tree_sitter::Node;

use super::captures::{self, Match};
use super::layout::Splice;
use super::outline::node_at;
use super::pins::CLOSING_COMMENT;
use super::tokens::Kind;
use super::{Item, Span, Test, TestFile, encloses};
use crate::journal::OBSERVED_COMMENT;

pub(super) struct Table<'a> {
    pub test: &'a Item,
    pub list: Span,
    /// `None` where the test's parameters are its columns.
    pub columns: Option<Span>,
    pub rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    pub node: Node<'a>,
    /// The same however the row is laid out.
    pub code: String,
    /// The comment lines directly above it.
    comments: Vec<Span>,
    /// The nearest comment above it is that of pins.
    is_pin: bool,
}

/// A row that only pins behaviour.
pub struct PinnedRow {
    /// Its place in the table.
    pub index: usize,
    pub lines: RangeInclusive<u32>,
}

/// The children of a node, less comments and separators.
pub(super) fn pieces(node: Node) -> Vec<Node> {
    let mut cursor = node.walk();
    let children = node.children(&mut cursor);
    children
        .filter(|it| !it.kind().ends_with("comment") && !matches!(it.kind(), "," | ";"))
        .collect()
}

/// Those of its `pieces` that are more than brackets and keywords.
pub(super) fn parts(node: Node) -> Vec<Node> {
    pieces(node).into_iter().filter(Node::is_named).collect()
}

impl Table<'_> {
    /// Between its brackets.
    fn inside(&self) -> Span {
        self.list.start + 1..self.list.end - 1
    }

    fn has(&self, row: &Row) -> bool {
        self.rows.iter().any(|it| it.code == row.code)
    }
}

impl TestFile {
    pub(super) fn table_facts(&self) -> Vec<Match> {
        let found = self.tree.as_ref().zip(self.syntax.tables);
        found.map_or(Vec::new(), |(tree, query)| {
            captures::run(query, tree, &self.text)
        })
    }

    pub(super) fn node(&self, span: &Span) -> Option<Node<'_>> {
        node_at(self.tree.as_ref()?.root_node(), span)
    }

    pub(super) fn table_in<'a>(&'a self, test: &'a Item, facts: &[Match]) -> Option<Table<'a>> {
        let before_name = test.span.start..test.name_span.start;
        let (list, found) = facts.iter().find_map(|it| {
            let list = it.get("table").filter(|it| encloses(&before_name, it))?;
            Some((list.clone(), it))
        })?;
        let (mut from, mut is_pin) = (list.start, false);
        let rows = parts(self.node(&list)?).into_iter().map(|node| {
            let between = self.tokens_in(&(from..node.start_byte())).iter();
            let comments = between
                .filter(|it| it.kind == Kind::Comment && self.starts_line(it.span.start))
                .map(|it| it.span.clone())
                .collect_vec();
            from = node.end_byte();
            is_pin = (comments.last()).map_or(is_pin, |it| self.says(it, OBSERVED_COMMENT));
            Row {
                node,
                code: self.fingerprint(&node.byte_range()),
                comments,
                is_pin,
            }
        });
        Some(Table {
            test,
            rows: rows.collect(),
            columns: found.get("columns").cloned(),
            list,
        })
    }

    fn table(&self, name: &[String]) -> Option<Table<'_>> {
        let test = self.chain(self.test(name)?)?.test;
        let has_list = self
            .slice(&(test.span.start..test.name_span.start))
            .contains(['[', ',']);
        has_list.then(|| self.table_in(test, &self.table_facts()))?
    }

    /// Each row's span with its comma, if every row has lines of its own.
    fn row_lines(&self, table: &Table) -> Option<Vec<Span>> {
        let spans = table.rows.iter().map(|row| {
            let next = self
                .tokens_in(&(row.node.end_byte()..table.list.end))
                .first();
            let comma = next.filter(|it| self.slice(&it.span) == ",");
            let span = row.node.start_byte()..comma.map_or(row.node.end_byte(), |it| it.span.end);
            (self.starts_line(span.start) && self.ends_line(span.end)).then_some(span)
        });
        spans.collect()
    }

    /// The file with one row of the table on each line. `None` if that would lose a comment.
    fn spread_out(&self, table: &Table) -> Option<Self> {
        if self.words(&table.list, Kind::Comment).next().is_some() {
            return None;
        }
        let (outer, unit) = (self.indent_at(table.list.start), self.indent());
        let rows = table
            .rows
            .iter()
            .map(|it| self.slice(&it.node.byte_range()));
        let lines = rows.map(|it| format!("{outer}{unit}{it},\n")).join("");
        Some(self.reparse(&self.spliced(vec![(table.inside(), format!("\n{lines}{outer}"))])))
    }

    /// The text with `rows` at the end of a test's table, under `comment`.
    pub(super) fn with_rows(
        &self,
        name: &[String],
        rows: &[&str],
        comment: Option<&str>,
    ) -> Option<String> {
        let table = self.table(name)?;
        let last = table.rows.last()?;
        let are_pins = comment == Some(OBSERVED_COMMENT);
        let comment = match comment {
            _ if are_pins && (last.is_pin || self.test(name)?.is_pin()) => None,
            None if last.is_pin => Some(CLOSING_COMMENT),
            comment => comment,
        };
        let end = last.node.end_byte();
        let Some(span) = self.row_lines(&table).and_then(|mut it| it.pop()) else {
            let inline = format!(", {}", rows.join(", "));
            return match comment.is_none() && !self.slice(&table.list).contains('\n') {
                true => Some(self.spliced(vec![(end..end, inline)])),
                false => self.spread_out(&table)?.with_rows(name, rows, comment),
            };
        };
        let (indent, marker) = (self.indent_at(span.start), self.syntax.line_comment);
        let comment = comment.map(|it| format!("\n{indent}{marker} {it}"));
        let rows = rows.iter().map(|it| format!("\n{indent}{it}")).join(",");
        // The last row ends as the last one did.
        let (comma, last_comma) = if span.end > end { ("", ",") } else { (",", "") };
        let line_end = self.line_end(span.end);
        let lines = comment.unwrap_or_default() + &rows + last_comma;
        Some(self.spliced(vec![(end..end, comma.into()), (line_end..line_end, lines)]))
    }

    /// The text without some rows of a test's table, by their places. Other pins stay pins, and no row becomes one.
    pub fn without_rows(&self, name: &[String], gone: &[usize]) -> String {
        let Some(table) = self.table(name).filter(|_| !gone.is_empty()) else {
            return self.text.clone();
        };
        let Some(lines) = self.row_lines(&table) else {
            let kept = (0..table.rows.len()).filter(|it| !gone.contains(it));
            let kept = Vec::from_iter(kept.map(|it| self.slice(&table.rows[it].node.byte_range())));
            let is_lone_in_tuple = kept.len() == 1 && self.slice(&table.list).starts_with('(');
            let comma = if is_lone_in_tuple { "," } else { "" };
            return self.spliced(vec![(table.inside(), kept.join(", ") + comma)]);
        };
        let whole = |span: &Span| -> Splice {
            (
                self.line_start(span.start)..self.line_end(span.end) + 1,
                String::new(),
            )
        };
        let is_mark =
            |it: &&Span| self.says(it, OBSERVED_COMMENT) || self.says(it, CLOSING_COMMENT);
        let (mut splices, mut follows_pin) = (Vec::new(), false);
        for (index, (row, span)) in table.rows.iter().zip(&lines).enumerate() {
            if gone.contains(&index) {
                splices.extend(row.comments.iter().chain([span]).map(whole));
                continue;
            }
            let (marks, others): (Vec<_>, Vec<_>) = row.comments.iter().partition(is_mark);
            splices.extend(marks.into_iter().map(whole));
            if (row.is_pin != follows_pin && others.is_empty())
                || (row.is_pin && !others.is_empty())
            {
                let words = if row.is_pin {
                    OBSERVED_COMMENT
                } else {
                    CLOSING_COMMENT
                };
                let (indent, at) = (self.indent_at(span.start), self.line_start(span.start));
                splices.push((
                    at..at,
                    format!("{indent}{} {words}\n", self.syntax.line_comment),
                ));
            }
            follows_pin = row.is_pin;
        }
        self.spliced(splices)
    }

    pub fn pinned_rows(&self, name: &[String]) -> Vec<PinnedRow> {
        let rows = self
            .table(name)
            .into_iter()
            .flat_map(|it| it.rows)
            .enumerate();
        let line = |point: tree_sitter::Point| point.row as u32 + 1;
        let pins = rows
            .filter(|(_, row)| row.is_pin)
            .map(|(index, row)| PinnedRow {
                index,
                lines: line(row.node.start_position())..=line(row.node.end_position()),
            });
        pins.collect()
    }

    /// The places of the rows of a test's table that its namesake in `other` lacks.
    pub(super) fn rows_not_in(&self, other: &Self, name: &[String]) -> Vec<usize> {
        let theirs = other.table(name);
        let rows = self.table(name).into_iter().flat_map(|it| it.rows);
        rows.positions(|row| !theirs.as_ref().is_some_and(|it| it.has(&row)))
            .collect()
    }

    /// Whether a test is as its namesake in `old`, but for further rows at the end of its table.
    pub fn only_gained_rows(&self, old: &Self, test: &Test) -> bool {
        let (Some(now), Some(was)) = (self.table(&test.name), old.table(&test.name)) else {
            return false;
        };
        now.rows.len() > was.rows.len()
            && now
                .rows
                .iter()
                .zip(&was.rows)
                .all(|(a, b)| a.code == b.code)
            && self.around(&now) == old.around(&was)
    }

    /// The code of a test, less its rows.
    fn around(&self, Table { test, list, .. }: &Table) -> [String; 2] {
        [test.span.start..list.start, list.end..test.span.end].map(|it| self.fingerprint(&it))
    }

    /// Whether a test is the same in `new`, but that its table has lost rows which were pins.
    pub fn lost_only_pinned_rows(&self, new: &Self, test: &Test) -> bool {
        let (lost, pins) = (
            self.rows_not_in(new, &test.name),
            self.pinned_rows(&test.name),
        );
        let around = |file: &Self| Some(file.around(&file.table(&test.name)?));
        !lost.is_empty()
            && around(self) == around(new)
            && lost.iter().all(|at| pins.iter().any(|it| it.index == *at))
    }

    /// The text less the rows that `after` added to the tables of `before`.
    pub(super) fn undoing_rows(&self, before: &Self, after: &Self) -> String {
        let changed = (after.tests.iter())
            .filter(|it| before.test(&it.name).is_none_or(|old| old.text != it.text));
        changed.fold(self.text.clone(), |text, Test { name, .. }| {
            let file = self.reparse(&text);
            let (not_old, later) = (
                file.rows_not_in(before, name),
                file.rows_not_in(after, name),
            );
            let added = not_old.into_iter().filter(|it| !later.contains(it));
            file.without_rows(name, &added.collect_vec())
        })
    }

    /// The text with the rows that `test` of `after` has and `before` lacks. `None` if it has no such table.
    pub fn with_rows_of(&self, before: &Self, after: &Self, test: &Test) -> Option<String> {
        let (name, table) = (&test.name, after.table(&test.name)?);
        let mut text = self.text.clone();
        let missing = after.rows_not_in(self, name);
        for index in after
            .rows_not_in(before, name)
            .into_iter()
            .filter(|it| missing.contains(it))
        {
            let row = &table.rows[index];
            let own = row
                .comments
                .last()
                .filter(|it| !after.says(it, CLOSING_COMMENT));
            let own = own.and_then(|it| after.slice(it).strip_prefix(self.syntax.line_comment));
            let comment = row
                .is_pin
                .then_some(OBSERVED_COMMENT)
                .or(own.map(str::trim));
            text = (self.reparse(&text)).with_rows(
                name,
                &[after.slice(&row.node.byte_range())],
                comment,
            )?;
        }
        Some(text)
    }
}
