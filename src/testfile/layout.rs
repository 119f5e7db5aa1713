//! Lines, indentation and blank lines, and the edits that add or remove whole items.

use itertools::Itertools;

use super::tokens::Kind;
use super::{Item, Role, Span, TestFile};

/// A replacement of some bytes. An empty span inserts.
pub type Splice = (Span, String);

/// Splices at one place keep their order. One that overlaps an earlier one loses the overlap.
pub fn apply(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(span, _)| (span.start, span.end));
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for (span, replacement) in splices {
        result.push_str(text.get(done..span.start).unwrap_or_default());
        result.push_str(&replacement);
        done = done.max(span.end);
    }
    result + text.get(done..).unwrap_or_default()
}

pub fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

impl TestFile {
    pub(super) fn line_start(&self, at: usize) -> usize {
        self.slice(&(0..at))
            .rfind('\n')
            .map_or(0, |newline| newline + 1)
    }

    pub(super) fn line_end(&self, at: usize) -> usize {
        let rest = self.slice(&(at..self.text.len()));
        at + rest.find('\n').unwrap_or(rest.len())
    }

    pub(super) fn indent_at(&self, at: usize) -> &str {
        indentation(self.slice(&(self.line_start(at)..self.text.len())))
    }

    pub(super) fn starts_line(&self, at: usize) -> bool {
        self.slice(&(self.line_start(at)..at)).trim().is_empty()
    }

    /// Whether only a comment follows on the line.
    pub(super) fn ends_line(&self, at: usize) -> bool {
        let end = self.line_end(at);
        self.tokens_in(&(at..end))
            .iter()
            .all(|token| match self.slice(&token.span) {
                ";" => true,
                text => token.kind == Kind::Comment && !text.trim_end().contains('\n'),
            })
    }

    /// Where the comment lines directly above `at` start.
    pub(super) fn lead(&self, at: usize) -> usize {
        let mut lead = at;
        for token in self.tokens_in(&(0..at)).iter().rev() {
            let text = self.slice(&token.span).trim_end();
            let gap = self.slice(&(token.span.start + text.len()..lead));
            let is_comment = text.starts_with(self.syntax.line_comment) || text.starts_with("/*");
            let of_the_file =
                text.starts_with("#!") || text.starts_with("//!") || text.contains("coding:");
            if token.kind != Kind::Comment
                || !is_comment
                || of_the_file
                || gap.matches('\n').count() > 1
                || !self.starts_line(token.span.start)
            {
                break;
            }
            lead = token.span.start;
        }
        lead
    }

    /// The comments and the docstring before the first statement of a test.
    pub(super) fn opening_comments(&self, test: &Item) -> Vec<Span> {
        let tokens = self.tokens_in(&test.body).iter();
        let inside = tokens.skip_while(|token| self.slice(&token.span) == "{");
        let before = self.tokens_in(&test.head()).iter().rev();
        let is_comment = |token: &&super::tokens::Token| token.kind == Kind::Comment;
        let comments = before
            .take_while(is_comment)
            .chain(inside.take_while(is_comment));
        comments
            .map(|token| token.span.clone())
            .sorted_by_key(|span| span.start)
            .collect()
    }

    /// The lines of `span`, each with whether it starts inside a string.
    fn lines(&self, span: &Span) -> Vec<(&str, bool)> {
        let strings = self
            .tokens_in(span)
            .iter()
            .filter(|it| it.kind == Kind::String);
        let long = strings
            .filter(|it| self.slice(&it.span).contains('\n'))
            .collect_vec();
        let mut at = span.start;
        let lines = self.slice(span).split('\n').map(|line| {
            let verbatim = long.iter().any(|it| it.span.start < at && at < it.span.end);
            at += line.len() + 1;
            (line, verbatim)
        });
        lines.collect()
    }

    /// One level of indentation, if the file shows any.
    pub(super) fn indent_unit(&self) -> Option<&str> {
        let lines = self.lines(&self.root.span).into_iter();
        let code = lines.filter(|(line, verbatim)| {
            !verbatim && !line.trim().is_empty() && !line.trim_start().starts_with('*')
        });
        let steps = code
            .tuple_windows()
            .filter(|((above, _), _)| above.trim_end().ends_with([':', '{']))
            .filter_map(|((above, _), (line, _))| {
                indentation(line).strip_prefix(indentation(above))
            })
            .filter(|step| !step.is_empty());
        let counts = steps.counts().into_iter();
        counts
            .max_by_key(|&(step, count)| (count, std::cmp::Reverse(step)))
            .map(|(step, _)| step)
    }

    /// The text of `span` as whole lines at `indent`, with `unit` for each level below it.
    pub(super) fn reindented(&self, span: &Span, indent: &str, unit: &str) -> String {
        let own_indent = self.indent_at(span.start);
        let own_unit = self.indent_unit().unwrap_or(unit);
        let mut lines = self.lines(span).into_iter().map(|(line, verbatim)| {
            if verbatim {
                return line.to_owned();
            }
            if line.trim().is_empty() {
                return String::new();
            }
            let mut rest = line.strip_prefix(own_indent).unwrap_or(line.trim_start());
            let mut levels = 0;
            while let Some(deeper) = rest.strip_prefix(own_unit) {
                (rest, levels) = (deeper, levels + 1);
            }
            format!("{indent}{}{rest}", unit.repeat(levels))
        });
        lines.join("\n")
    }

    /// An item with the comments above it and beside its end.
    pub(super) fn extent(&self, item: &Item) -> Span {
        let end = item.span.end;
        item.lead..if self.ends_line(end) {
            self.line_end(end)
        } else {
            end
        }
    }

    fn is_root(&self, scope: &Item) -> bool {
        std::ptr::eq(scope, &self.root)
    }

    /// The indentation of a scope's items.
    pub(super) fn inner_indent(&self, scope: &Item, unit: &str) -> String {
        match scope
            .children
            .iter()
            .find(|item| self.starts_line(item.span.start))
        {
            _ if self.is_root(scope) => String::new(),
            Some(item) => self.indent_at(item.span.start).to_owned(),
            None => format!("{}{unit}", self.indent_at(scope.span.start)),
        }
    }

    /// How many blank lines stand between a scope's tests.
    pub(super) fn gap(&self, scope: &Item) -> usize {
        let pairs = scope.children.iter().tuple_windows();
        let gaps = pairs
            .filter(|(above, below)| above.has_tests() && below.has_tests())
            .map(|(above, below)| self.slice(&(self.extent(above).end..below.lead)))
            .filter(|between| between.trim().is_empty())
            .map(|between| between.matches('\n').count().saturating_sub(1));
        let usual = if self.is_root(scope) {
            self.syntax.blank_lines
        } else {
            1
        };
        gaps.max().map_or(usual, |habit| habit.min(usual))
    }

    /// Puts `lines` before the scope's item at `index`, or last, with `gap` blank lines between.
    pub(super) fn insertion(&self, scope: &Item, index: usize, lines: &str, gap: usize) -> Splice {
        let space = "\n".repeat(gap + 1);
        let outer = self.indent_at(scope.span.start);
        let at = |at: usize, text: String| (at..at, text);
        if let Some(above) = index.checked_sub(1).and_then(|it| scope.children.get(it)) {
            let mut end = self.extent(above).end;
            if let Some(closing) = self.closing_after(end) {
                end = self.line_end(closing.start);
            } else if above.grouped {
                let rest = self.tokens_in(&(end..self.text.len())).iter();
                let closer = rest.take(8).find(|it| self.slice(&it.span) == ")");
                end = closer.map_or(end, |it| self.line_end(it.span.end));
            }
            let tail = if self.ends_line(end) {
                String::new()
            } else {
                format!("\n{outer}")
            };
            return at(end, format!("{space}{lines}{tail}"));
        }
        match scope.children.first() {
            Some(below) if self.starts_line(below.lead) => {
                at(self.line_start(below.lead), format!("{lines}{space}"))
            }
            Some(below) => at(
                below.lead,
                format!("\n{lines}{space}{}", indentation(lines)),
            ),
            None if self.text.trim().is_empty() => at(0, format!("{lines}\n")),
            None if self.is_root(scope) => {
                at(self.text.trim_end().len(), format!("{space}{lines}"))
            }
            None => {
                let closer = scope.body.end.saturating_sub(1);
                match self.starts_line(closer) {
                    true => at(self.line_start(closer), format!("{lines}\n")),
                    false => at(closer, format!("\n{lines}\n{outer}")),
                }
            }
        }
    }

    /// Removes the items of `scope` that `keep` turns down.
    pub(super) fn removals(&self, scope: &Item, keep: impl Fn(&Item) -> bool) -> Vec<Splice> {
        let mut splices = Vec::new();
        let items = scope.children.iter().enumerate();
        for (_, run) in items
            .chunk_by(|(_, item)| keep(item))
            .into_iter()
            .filter(|(kept, _)| !kept)
        {
            let run = run.collect_vec();
            let (Some(&(first, top)), Some(&(last, bottom))) = (run.first(), run.last()) else {
                continue;
            };
            let is_inside_group = |item: &Item| item.grouped && item.role == Role::Import;
            if run.iter().any(|(_, item)| is_inside_group(item)) {
                // The brackets of the group lie between the items, and stay.
                splices.extend(
                    run.iter()
                        .map(|(_, item)| self.removal(&self.extent(item), false, false)),
                );
                continue;
            }
            let span = top.lead..self.extent(bottom).end;
            splices.push(self.removal(&span, first == 0, last + 1 == scope.children.len()));
        }
        splices
    }

    /// Removes `span` and one of the two gaps around it: the outer one stays, or else the wider.
    pub(super) fn removal(&self, span: &Span, is_first: bool, is_last: bool) -> Splice {
        let start = self.slice(&(0..span.start)).trim_end().len();
        let end = self.text.len() - self.slice(&(span.end..self.text.len())).trim_start().len();
        let newlines = |span: Span| self.slice(&span).matches('\n').count();
        let keeps_lower = is_last
            || end == self.text.len()
            || self.slice(&(end..self.text.len())).starts_with(')')
            || (!is_first && newlines(span.end..end) >= newlines(start..span.start));
        (
            if keeps_lower {
                start..span.end
            } else {
                span.start..end
            },
            String::new(),
        )
    }
}
