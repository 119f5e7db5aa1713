//! Changes to a file of one test, before it is merged. Languages build their `adapt` from these.

use itertools::Itertools;

use super::layout::{self, Splice};
use super::tokens::Kind;
use super::{Item, Role, Span, TestFile};

fn plain(name: &str) -> String {
    name.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

/// What a suite is named after: `TestRoutes`, `RoutesCase` and `RoutesTests` all give "routes".
pub fn subject(suite: &str) -> String {
    let bare = plain(suite.strip_suffix("Case").unwrap_or(suite));
    bare.replace("tests", "").replace("test", "")
}

impl TestFile {
    pub fn spliced(&self, splices: Vec<Splice>) -> String {
        layout::apply(&self.text, splices)
    }

    /// Where `name` stands for itself, and not for a member of something else.
    pub fn uses_of(&self, name: &str) -> Vec<Span> {
        let names = self
            .tokens
            .iter()
            .filter(|it| it.kind == Kind::Name && self.slice(&it.span) == name);
        names.map(|it| it.span.clone()).collect()
    }

    /// Each `name.`, with its dot.
    pub fn qualifiers(&self, name: &str) -> Vec<Span> {
        let dotted = self
            .uses_of(name)
            .into_iter()
            .map(|it| it.start..it.end + 1);
        dotted.filter(|it| self.slice(it).ends_with('.')).collect()
    }

    /// The items, one level deep, between the lines `head` and `foot`.
    pub fn wrapped(&self, items: &[&Item], head: &str, foot: &str) -> String {
        let body = self.laid_out(items, self.indent());
        format!("{}\n{body}\n{foot}", head.trim_end())
            .trim_end()
            .to_owned()
    }

    /// The items one below the other, at `indent`.
    pub fn laid_out(&self, items: &[&Item], indent: &str) -> String {
        let mut text = String::new();
        for (index, item) in items.iter().enumerate() {
            if let Some(above) = index.checked_sub(1).map(|it| items[it]) {
                let together =
                    above.role == item.role && matches!(item.role, Role::Import | Role::Variable);
                text += if together { "\n" } else { "\n\n" };
            }
            text += &self.reindented(&self.extent(item), indent, self.indent());
        }
        text
    }

    /// The suite whose name, and then whose tests, have the most in common with a test of `new`.
    /// With it comes whether the test names what the suite is named after.
    pub fn closest_suite<'a>(
        &self,
        suites: &[&'a Item],
        new: &Self,
        test: &Item,
    ) -> Option<(&'a Item, bool)> {
        let names = new.names(&test.body).unique().collect_vec();
        let scored = suites.iter().map(|&suite| {
            let title = subject(&suite.name);
            let named = names.iter().any(|name| plain(name) == title);
            let shared = self
                .names(&suite.body)
                .unique()
                .filter(|it| names.contains(it))
                .count();
            (suite, named, shared)
        });
        scored
            .max_by_key(|&(_, named, shared)| (named, shared))
            .map(|(suite, named, _)| (suite, named))
    }

    /// What a new file takes over from this one: its header, and comments that tools read.
    pub(super) fn preamble(&self) -> String {
        let first = self.items().first().map_or(0, |item| item.span.start);
        let comments = self.words(&(0..first), Kind::Comment).collect_vec();
        let pragmas = comments
            .into_iter()
            .filter(|it| it.contains("-environment ") || it.contains(":build "));
        let headers = self
            .root
            .with_role(Role::Header)
            .map(|item| self.slice(&item.span));
        // A docstring speaks of all the tests that its writer offered.
        let headers = headers.filter(|text| !text.ends_with("\"\"\""));
        pragmas
            .chain(headers)
            .map(|text| format!("{text}\n"))
            .join("\n")
    }

    /// The text with `comment`, or none, above the test, in place of the writer's comments and labels.
    pub(super) fn with_comment(&self, test: &Item, comment: Option<&str>) -> String {
        let marker = self.syntax.line_comment;
        let is_label = |span: &Span| {
            let text = self
                .slice(span)
                .strip_prefix(marker)
                .unwrap_or_default()
                .trim();
            text.split_once(':')
                .is_some_and(|(label, _)| label.chars().all(char::is_alphabetic))
        };
        let decorators = self
            .tokens_in(&(test.span.start..test.name_span.start))
            .iter();
        let between = decorators
            .filter(|it| it.kind == Kind::Comment)
            .map(|it| it.span.clone());
        let labels = between
            .chain(self.opening_comments(test))
            .filter(|it| self.starts_line(it.start) && is_label(it));
        let mut splices = labels
            .map(|span| {
                (
                    self.line_start(span.start)..self.line_end(span.start) + 1,
                    String::new(),
                )
            })
            .collect_vec();
        let line = comment.map(|comment| {
            // A backslash could open an escape that ends the line, as Java's `\u000a` does.
            let one_line = comment.split_whitespace().join(" ").replace("\\u", "\\ u");
            format!("{marker} {one_line}\n{}", self.indent_at(test.span.start))
        });
        splices.push((test.lead..test.span.start, line.unwrap_or_default()));
        self.spliced(splices)
    }

    /// What a test does, whatever it is called: its table of cases and its body.
    pub(super) fn substance(&self, test: &Item) -> String {
        let decorators = test.span.start..test.name_span.start;
        let table = if self.slice(&decorators).contains([')', '`']) {
            self.fingerprint(&decorators)
        } else {
            String::new()
        };
        table + &self.fingerprint(&test.body)
    }
}
