//! Tests that only pin behaviour. Neighbours share the comment above the first of them, and a
//! second comment closes the group, so that a test which somebody adds below is no part of it.

use std::ops::RangeInclusive;

use super::layout::Splice;
use super::tokens::Kind;
use super::{Item, Role, Span, TestFile};
use crate::journal::OBSERVED_COMMENT;

pub(super) const CLOSING_COMMENT: &str = "End of the pins.";

impl TestFile {
    pub(super) fn says(&self, span: &Span, words: &str) -> bool {
        let text = self.slice(span).strip_prefix(self.syntax.line_comment);
        text.is_some_and(|it| it.trim() == words)
    }

    /// The closing comment, if it is the next thing after `at`.
    pub(super) fn closing_after(&self, at: usize) -> Option<Span> {
        let next = self.tokens_in(&(at..self.text.len())).first()?;
        (self.says(&next.span, CLOSING_COMMENT)).then(|| next.span.clone())
    }

    fn closing_of(&self, item: &Item) -> Option<Span> {
        let closing = self.closing_after(self.extent(item).end)?;
        (self.indent_at(closing.start) == self.indent_at(item.span.start)).then_some(closing)
    }

    /// Each lone pin and each group, as indices of the scope's items.
    pub(super) fn pin_groups(&self, scope: &Item) -> Vec<RangeInclusive<usize>> {
        let mut groups: Vec<RangeInclusive<usize>> = Vec::new();
        for (index, item) in scope.children.iter().enumerate() {
            let mut above = self.tokens_in(&(item.lead..item.span.start)).iter();
            if item.role == Role::Test && above.any(|it| self.says(&it.span, OBSERVED_COMMENT)) {
                groups.push(index..=index);
            } else if let Some(open) = groups.last_mut().filter(|it| it.start() == it.end())
                && self.closing_of(item).is_some()
            {
                *open = *open.start()..=index;
            }
        }
        groups
    }

    /// Where each test starts that has only its group's comment.
    pub(super) fn grouped_pins(&self) -> Vec<usize> {
        let scopes = std::iter::once(&self.root).chain(self.root.descendants());
        let members = scopes.flat_map(|scope| {
            let later = self.pin_groups(scope).into_iter().flat_map(|it| it.skip(1));
            later.map(|index| scope.children[index].span.start)
        });
        members.collect()
    }

    /// Puts `lines` at the end of the group that `last` ends.
    pub(super) fn added_to_group(&self, last: &Item, lines: &str, gap: usize) -> Splice {
        let (space, end) = ("\n".repeat(gap + 1), self.extent(last).end);
        let (indent, marker) = (self.indent_at(last.span.start), self.syntax.line_comment);
        let closing = match self.closing_of(last) {
            Some(_) => String::new(),
            None => format!("{space}{indent}{marker} {CLOSING_COMMENT}"),
        };
        (end..end, format!("{space}{lines}{closing}"))
    }

    /// Edits of the comments that leave the rest of a group as it is, once `test` is removed.
    pub(super) fn leaving_group(&self, scope: &Item, test: &Item) -> Vec<Splice> {
        let items = &scope.children;
        let members = self.pin_groups(scope).into_iter().map(|group| {
            let tests = items[group].iter().filter(|it| it.role == Role::Test);
            tests.collect::<Vec<_>>()
        });
        let holds_it = |tests: &Vec<&Item>| tests.iter().any(|it| std::ptr::eq(*it, test));
        let tests = { members }.find(holds_it).unwrap_or_default();
        let mut splices = Vec::new();
        if let [first, second, ..] = tests[..]
            && std::ptr::eq(first, test)
        {
            let (marker, indent) = (self.syntax.line_comment, self.indent_at(second.lead));
            let comment = format!("{marker} {OBSERVED_COMMENT}\n{indent}");
            splices.push((second.lead..second.lead, comment));
        }
        if let [_, last] = tests[..] {
            splices.extend(self.closing_of(last).map(|it| self.comment_removal(&it)));
        }
        splices
    }

    /// Edits that remove every closing comment.
    pub(super) fn without_closings(&self) -> Vec<Splice> {
        let comments = self.tokens.iter().filter(|it| it.kind == Kind::Comment);
        let closings = comments.filter(|it| self.says(&it.span, CLOSING_COMMENT));
        closings.map(|it| self.comment_removal(&it.span)).collect()
    }

    fn comment_removal(&self, comment: &Span) -> Splice {
        let start = self.slice(&(0..comment.start)).trim_end().len();
        (start..self.line_end(comment.start), String::new())
    }
}
