//! A file as a row of tokens: which names a part of it mentions, and whether two parts say the same.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Tree;

use super::captures::Match;
use super::{Span, TestFile};
use crate::pattern::pattern;

/// Escapes come first, so that their braces open nothing.
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\{\{|\\u\{|\{([\p{Alphabetic}_]\w*)[:}]"));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Name,
    /// A name where it is declared as a variable.
    Local,
    /// A name that is looked up in something else: a field, a method, a keyword argument.
    Member,
    /// A whole literal. The tokens of its interpolations follow it.
    String,
    /// A comment or a docstring.
    Comment,
    Other,
}

#[derive(Debug)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    depth: usize,
}

impl Token {
    pub fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Name | Kind::Local | Kind::Member)
    }
}

/// The tokens in order, and the places that do not parse.
pub fn scan(tree: &Tree, text: &str, matches: &[Match]) -> (Vec<Token>, Vec<Span>) {
    let marked: HashMap<&Span, Kind> = matches
        .iter()
        .flat_map(Match::iter)
        .filter_map(|(capture, span)| match capture {
            "string" => Some((span, Kind::String)),
            "local" => Some((span, Kind::Local)),
            "member" => Some((span, Kind::Member)),
            _ => None,
        })
        .collect();
    let docs: Vec<&Span> = matches.iter().filter_map(|it| it.get("doc")).collect();
    let formats: HashSet<&Span> = matches.iter().filter_map(|it| it.get("format")).collect();
    let (mut tokens, mut errors) = (Vec::<Token>::new(), Vec::new());
    let (mut cursor, mut depth, mut after_dot) = (tree.walk(), 0, false);
    loop {
        let node = cursor.node();
        let (span, leaf) = (node.byte_range(), node.child_count() == 0);
        if node.is_error() || node.is_missing() {
            errors.push(span.clone());
        }
        let is_format = formats.contains(&span);
        let kind = match marked.get(&span) {
            Some(Kind::String) if docs.contains(&&span) => Some(Kind::Comment),
            _ if node.is_named() && node.kind().ends_with("comment") => Some(Kind::Comment),
            Some(&kind) => Some(kind),
            None if !leaf || span.is_empty() => None,
            None if !node.kind().contains("identifier") => Some(Kind::Other),
            None if after_dot => Some(Kind::Member),
            None => Some(Kind::Name),
        };
        if let Some(kind) = kind.filter(|_| tokens.last().is_none_or(|last| last.span != span)) {
            after_dot = matches!(node.kind(), "." | "?." | "::");
            tokens.push(Token { kind, span, depth });
        }
        if is_format {
            let names = placeholders(text, node.byte_range());
            tokens.extend(names.map(|span| Token {
                kind: Kind::Name,
                span,
                depth: depth + 1,
            }));
        } else if kind != Some(Kind::Comment) && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return (tokens, errors);
            }
            depth -= 1;
        }
    }
}

fn placeholders(text: &str, literal: Span) -> impl Iterator<Item = Span> {
    let found = PLACEHOLDER.captures_iter(text.get(literal.clone()).unwrap_or_default());
    let names = found.filter_map(|it| it.get(1));
    names.map(move |name| literal.start + name.start()..literal.start + name.end())
}

impl TestFile {
    pub(super) fn tokens_in(&self, span: &Span) -> &[Token] {
        let first = self.tokens.partition_point(|it| it.span.start < span.start);
        let end = self.tokens.partition_point(|it| it.span.start < span.end);
        &self.tokens[first..end.max(first)]
    }

    pub(super) fn words(&self, span: &Span, kind: Kind) -> impl Iterator<Item = &str> {
        let tokens = self.tokens_in(span).iter();
        tokens
            .filter(move |it| it.kind == kind)
            .map(|it| self.slice(&it.span))
    }

    /// Every identifier within `span`, in order.
    pub fn names(&self, span: &Span) -> impl Iterator<Item = &str> + use<'_> {
        let names = self.tokens_in(span).iter().filter(|it| it.is_name());
        names.map(|it| self.slice(&it.span))
    }

    /// The names that `span` takes from the scopes around it.
    pub(super) fn free_names(&self, span: &Span) -> BTreeSet<&str> {
        let mut free = BTreeSet::new();
        // A declaration takes effect on the next line, as in `let total = total(2)`.
        let mut declared = HashMap::new();
        for token in self.tokens_in(span) {
            let name = self.slice(&token.span);
            if token.kind == Kind::Local {
                declared
                    .entry(name)
                    .or_insert_with(|| self.line_end(token.span.end));
            } else if token.kind == Kind::Name
                && declared
                    .get(name)
                    .is_none_or(|&from| token.span.start < from)
            {
                free.insert(name);
            }
        }
        free
    }

    /// The code within `span`, the same however it is laid out, quoted and commented.
    pub(super) fn fingerprint(&self, span: &Span) -> String {
        let mut code: Vec<&Token> = Vec::new();
        for token in self.tokens_in(span) {
            let nested = code
                .last()
                .is_some_and(|last| token.span.start < last.span.end);
            if token.kind == Kind::Comment || nested {
                continue;
            }
            let text = self.slice(&token.span);
            if matches!(text, ")" | "]" | "}") {
                code.pop_if(|last| self.slice(&last.span) == ",");
            }
            if text != ";" {
                code.push(token);
            }
        }
        // Depths tell blocks apart where only indentation marks them.
        let base = code.iter().map(|it| it.depth).min().unwrap_or(0);
        let parts = code.iter().map(|token| {
            let text = self.slice(&token.span).replace('\'', "\"");
            format!("{}:{text} ", token.depth - base)
        });
        parts.collect()
    }
}

/// A string literal without its quotes; any other text as it is.
pub fn unquoted(text: &str) -> &str {
    let inner = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    ['"', '\'', '`'].into_iter().find_map(inner).unwrap_or(text)
}
