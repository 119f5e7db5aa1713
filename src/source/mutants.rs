//! Deliberate breaks of single lines, each of which keeps the type of what it changes.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use camino::Utf8Path;
use itertools::Itertools;
use tree_sitter::Node;

use super::structure::ItemKind;
use super::{Function, Module, Mutant, MutantKind, Queries, ancestors, lines};

/// The function that alters a value within its type, where the type is known only at run time.
pub const HELPER: &str = "tw_altered";

/// How a language's code is broken.
pub struct Mutation {
    /// Each operator, and what it may become.
    pub swaps: &'static [(&'static str, &'static [&'static str])],
    /// What stands before a condition, in brackets, to negate it.
    pub not: &'static str,
    /// What a site may become. `Site::usual` answers for operators, conditions and literals.
    pub replacements: fn(&Site) -> Vec<String>,
    /// Defines `HELPER` in a file that calls it, without moving a line.
    pub define_helper: fn(&Utf8Path, String) -> String,
}

/// A node that the mutants query captured.
pub struct Site<'a> {
    /// The capture's name, such as `operator` or `result`.
    pub capture: &'static str,
    pub node: Node<'a>,
    pub function: &'a Function,
    pub module: &'a Module,
}

/// Swapping one of these is the same as negating its comparison.
const EQUALITIES: [&str; 8] = ["==", "!=", "===", "!==", "is", "is not", "in", "not in"];

impl<'a> Site<'a> {
    pub fn text(&self) -> &'a str {
        self.text_of(self.node)
    }

    pub fn text_of(&self, node: Node) -> &'a str {
        self.module.slice(node.byte_range())
    }

    /// The function's text before the site.
    pub fn preceding(&self) -> &'a str {
        self.module
            .slice(self.function.bytes.start..self.node.start_byte())
    }

    /// The named nodes on either side of an operator.
    pub fn operands(&self) -> impl Iterator<Item = Node<'a>> + use<'a> {
        self.node
            .prev_named_sibling()
            .into_iter()
            .chain(self.node.next_named_sibling())
    }

    /// The replacements that need no knowledge of the language beyond its `Mutation`.
    pub fn usual(&self) -> Vec<String> {
        let text = self.text();
        match self.capture {
            "operator" | "boolean" => self
                .swaps(text)
                .iter()
                .map(|&swap| swap.to_owned())
                .collect(),
            "condition" => self.negated().into_iter().collect(),
            "number" => next_number(text).into_iter().collect(),
            "string" => longer_string(text).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn swaps(&self, operator: &str) -> &'static [&'static str] {
        let mut swaps = self.module.syntax.mutation.swaps.iter();
        swaps
            .find(|(from, _)| *from == operator)
            .map_or(&[], |(_, to)| to)
    }

    fn negated(&self) -> Option<String> {
        let not = self.module.syntax.mutation.not;
        let tokens: Vec<_> = self
            .node
            .children(&mut self.node.walk())
            .map(|child| self.text_of(child))
            .collect();
        match tokens[..] {
            [_, operator, _]
                if EQUALITIES.contains(&operator) && !self.swaps(operator).is_empty() =>
            {
                None
            }
            _ if self.text().eq_ignore_ascii_case("true") => None,
            _ if tokens.is_empty() || self.node.kind() == "parenthesized_expression" => {
                Some(format!("{not}{}", self.text()))
            }
            _ => Some(format!("{not}({})", self.text())),
        }
    }
}

/// A neighbouring number, written the same way. Larger integers step down, so as not to overflow.
fn next_number(text: &str) -> Option<String> {
    let (radix, prefix) = match text.get(..2) {
        Some("0x" | "0X") => (16, 2),
        Some("0o" | "0O") => (8, 2),
        Some("0b" | "0B") => (2, 2),
        _ => (10, 0),
    };
    let (prefix, rest) = text.split_at(prefix);
    let (digits, suffix) = rest.split_at(
        rest.find(|c: char| !c.is_digit(radix) && c != '_')
            .unwrap_or(rest.len()),
    );
    if digits.is_empty() {
        return suffix
            .starts_with('.')
            .then(|| format!("{prefix}1{suffix}"));
    }
    if radix == 10 && digits.len() > 1 && digits.starts_with('0') {
        return None;
    }
    let value = u128::from_str_radix(&digits.replace('_', ""), radix).ok()?;
    let next = if value < 127 { value + 1 } else { value - 1 };
    Some(match radix {
        16 => format!("{prefix}{next:x}{suffix}"),
        8 => format!("{prefix}{next:o}{suffix}"),
        2 => format!("{prefix}{next:b}{suffix}"),
        _ => format!("{next}{suffix}"),
    })
}

/// The string with one more letter at its end.
fn longer_string(text: &str) -> Option<String> {
    let closed = text.trim_end_matches('#');
    let opened = closed.trim_start_matches(|c: char| c.is_alphabetic() || c == '#');
    let quote = ["\"\"\"", "'''", "\"", "'", "`"]
        .into_iter()
        .find(|quote| {
            opened.len() >= 2 * quote.len() && opened.starts_with(quote) && opened.ends_with(quote)
        })?;
    let (content, end) = text.split_at(closed.len() - quote.len());
    Some(format!("{content}X{end}"))
}

fn kind_of(capture: &str) -> Option<MutantKind> {
    Some(match capture.split('.').next()? {
        "operator" => MutantKind::Operator,
        "condition" => MutantKind::Condition,
        "number" | "string" | "boolean" => MutantKind::Literal,
        "result" => MutantKind::Result,
        "statement" => MutantKind::Statement,
        _ => return None,
    })
}

impl Module {
    /// All mutants in function bodies, in order. None empties a body, returns nothing, or lies in
    /// logging or in the message of an error.
    pub fn mutants(&self) -> Vec<Mutant> {
        let mut sites = Vec::new();
        let mut ignored = Vec::new();
        let (mut kept, mut anchors) = (HashSet::new(), HashSet::new());
        self.each_match(Queries::mutants, 0..self.text.len(), |captures| {
            for (capture, node) in captures.iter() {
                match capture {
                    "ignored" => ignored.push(node.byte_range()),
                    "kept" => kept.extend([node.id()]),
                    "anchor" => anchors.extend([node.id()]),
                    _ => sites.extend(kind_of(capture).map(|kind| (capture, kind, node))),
                }
            }
        });
        let ignored = Regions::new(ignored.into_iter().map(|bytes| (bytes, ())));
        let bodies = Regions::new(
            self.structure
                .items
                .iter()
                .filter_map(|item| match item.kind {
                    ItemKind::Function(index) => Some((item.code.clone(), &self.functions[index])),
                    _ => None,
                }),
        );
        let mut mutants = Vec::new();
        for (capture, kind, node) in sites {
            let Some(&function) = bodies.holding(node) else {
                continue;
            };
            if ignored.holding(node).is_some()
                || node.has_error()
                || (kind == MutantKind::Literal && kept.contains(&node.id()))
            {
                continue;
            }
            let site = Site {
                capture,
                node,
                function,
                module: self,
            };
            let statement = std::iter::once(node)
                .chain(ancestors(node))
                .find(|node| anchors.contains(&node.id()));
            let statement_line = self
                .lines
                .of(statement.unwrap_or(node).start_byte())
                .max(*function.body_lines.start());
            for replacement in (self.syntax.mutation.replacements)(&site) {
                if replacement != site.text() {
                    mutants.push(self.mutant(&site, kind, statement_line, replacement));
                }
            }
        }
        mutants.sort_by_key(|mutant| (mutant.line, mutant.kind, mutant.bytes.start));
        mutants
            .into_iter()
            .unique_by(|mutant| (mutant.bytes.clone(), mutant.replacement.clone()))
            .collect()
    }

    fn mutant(
        &self,
        site: &Site,
        kind: MutantKind,
        statement_line: u32,
        mut replacement: String,
    ) -> Mutant {
        let bytes = site.node.byte_range();
        let head = lines::before(&self.text, bytes.start);
        if head.ends_with(char::is_alphanumeric) {
            replacement.insert(0, ' ');
        }
        let lost_lines = site
            .text()
            .matches('\n')
            .count()
            .saturating_sub(replacement.matches('\n').count());
        replacement.push_str(&"\n".repeat(lost_lines));
        let tail = lines::after(&self.text, bytes.end);
        let (before, after) = (
            format!("{head}{}{tail}", site.text()),
            format!("{head}{replacement}{tail}"),
        );
        // In a string of several lines, the change is not on the first.
        let (offset, (before, after)) = (before.lines().zip(after.lines()))
            .find_position(|(before, after)| before != after)
            .unwrap_or((0, (&before, &after)));
        Mutant {
            function: site.function.qualified.clone(),
            line: self.lines.of(bytes.start) + offset as u32,
            statement_line,
            bytes,
            before: before.trim().to_owned(),
            after: after.trim().to_owned(),
            replacement,
            kind,
        }
    }

    /// The file's text with one mutant in it. Existing lines keep their numbers.
    pub fn mutated(&self, mutant: &Mutant) -> String {
        let text = lines::edited(
            &self.text,
            vec![(mutant.bytes.clone(), mutant.replacement.clone())],
        );
        match mutant.replacement.contains(HELPER) {
            true => (self.syntax.mutation.define_helper)(&self.path, text),
            false => text,
        }
    }
}

/// Ranges of bytes that nest or lie apart, of which the outermost are kept, by their start.
struct Regions<T>(BTreeMap<usize, (usize, T)>);

impl<T> Regions<T> {
    fn new(ranges: impl Iterator<Item = (Range<usize>, T)>) -> Self {
        let (mut regions, mut reached) = (BTreeMap::new(), 0);
        for (bytes, value) in
            ranges.sorted_by_key(|(bytes, _)| (bytes.start, std::cmp::Reverse(bytes.end)))
        {
            if bytes.start >= reached {
                reached = bytes.end;
                regions.insert(bytes.start, (bytes.end, value));
            }
        }
        Self(regions)
    }

    fn holding(&self, node: Node) -> Option<&T> {
        let (_, (end, value)) = self.0.range(..=node.start_byte()).next_back()?;
        (node.end_byte() <= *end).then_some(value)
    }
}
