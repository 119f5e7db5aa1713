//! Deliberate breaks of single lines, each of which keeps the type of what it changes.

use std::collections::{BTreeMap, HashSet};
use std::ops::{Range, RangeInclusive};

use camino::Utf8Path;
use itertools::Itertools;
use tree_sitter::Node;

use super::structure::{Item, ItemKind};
use super::{Function, Module, Mutant, MutantKind, Queries, Site, ancestors, lines};

/// The function that alters a value within its type, where the type is known only at run time.
pub const HELPER: &str = "tw_altered";
/// How people are shown a value that went through it.
const ALTERED: &str = "<another value>";

/// The message of a crash that is planted.
pub const PLANTED: &str = "planted by tw-loop";

/// How a language's code is broken.
pub struct Mutation {
    /// Each operator that this language adds to the common ones or swaps otherwise, and what it may become.
    pub swaps: &'static [(&'static str, &'static [&'static str])],
    /// What stands before a condition, in brackets, to negate it.
    pub not: &'static str,
    /// A statement that crashes with the message `WORDS`, and lets the code after it compile.
    pub crash: &'static str,
    /// What a site may become. `Site::usual` answers for operators, conditions and literals.
    pub replacements: fn(&Site) -> Vec<String>,
    /// Readies a mutated file to run, as by defining `HELPER` if it is called.
    pub prepare: fn(&Utf8Path, String) -> String,
}

fn kind_of(capture: &str) -> Option<MutantKind> {
    Some(match capture.split('.').next()? {
        "guard" => MutantKind::Guard,
        "operator" => MutantKind::Operator,
        "condition" => MutantKind::Condition,
        "number" | "string" | "boolean" => MutantKind::Literal,
        "result" => MutantKind::Result,
        "statement" => MutantKind::Statement,
        _ => return None,
    })
}

impl Module {
    /// The text, with a crash just before the statement that starts `line`.
    pub fn crashing_at(&self, line: u32) -> String {
        let crash = self.syntax.mutation.crash.replace("WORDS", PLANTED);
        let lines = self
            .text
            .split_inclusive('\n')
            .zip(1..)
            .map(|(text, at)| match at == line {
                true => format!(
                    "{}{crash}\n{text}",
                    &text[..text.len() - text.trim_start().len()]
                ),
                false => text.to_owned(),
            });
        lines.collect()
    }

    /// All mutants in function bodies, in order. None empties a body, returns nothing, or lies in
    /// logging or in the message of an error.
    pub fn mutants(&self) -> Vec<Mutant> {
        let bodies = self.function_regions(|item| item.code.clone());
        self.mutants_in(|kind, node| {
            let body = bodies.holding(node).copied();
            body.filter(|_| kind != MutantKind::Guard)
        })
    }

    /// The mutants of what surrounds function bodies: guards, defaults of parameters, constants,
    /// and callbacks that have no name. Most of it runs on loading, whether a test needs it or not.
    pub fn outer_mutants(&self) -> Vec<Mutant> {
        let bodies = self.function_regions(|item| item.code.clone());
        let whole = self.function_regions(|item| item.decorated.clone());
        let top_level = top_level(self.text.len());
        self.mutants_in(|kind, node| {
            let mut tests = self.structure.inline_tests.iter();
            let is_outer = (kind == MutantKind::Guard || bodies.holding(node).is_none())
                && !tests.any(|test| test.contains(&node.start_byte()));
            is_outer.then(|| whole.holding(node).copied().unwrap_or(&top_level))
        })
    }

    fn function_regions(&self, part: fn(&Item) -> Range<usize>) -> Regions<&Function> {
        let items = self.structure.items.iter();
        Regions::new(items.filter_map(|item| match item.kind {
            ItemKind::Function(index) => Some((part(item), &self.functions[index])),
            _ => None,
        }))
    }

    /// The mutants of the sites for which `holder` names a function.
    fn mutants_in<'a>(
        &'a self,
        holder: impl Fn(MutantKind, Node) -> Option<&'a Function>,
    ) -> Vec<Mutant> {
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
        let mut mutants = Vec::new();
        for (capture, kind, node) in sites {
            let Some(function) = holder(kind, node) else {
                continue;
            };
            let always_counts = kind == MutantKind::Guard || capture == "number.status";
            if (!always_counts && ignored.holding(node).is_some())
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
        let shown = if replacement.contains(HELPER) {
            ALTERED
        } else {
            &replacement
        };
        let (before, after) = match site.text().split_once('\n') {
            // The first line of what wraps a long result would say nothing.
            Some((first, _)) if kind == MutantKind::Result => (
                format!("{head}{} …", first.trim_end()),
                format!("{head}{ALTERED}"),
            ),
            _ => (
                format!("{head}{}{tail}", site.text()),
                format!("{head}{shown}{tail}"),
            ),
        };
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
        self.mutated_by_all([mutant])
    }

    /// As `mutated`, for mutants that do not overlap.
    pub fn mutated_by_all<'m>(&self, mutants: impl IntoIterator<Item = &'m Mutant>) -> String {
        let edit = |it: &Mutant| (it.bytes.clone(), it.replacement.clone());
        let text = lines::edited(&self.text, mutants.into_iter().map(edit).collect());
        (self.syntax.mutation.prepare)(&self.path, text)
    }
}

impl Mutant {
    /// It turns a truth round. An equality is negated by swapping its operator.
    pub fn negates(&self) -> bool {
        self.kind == MutantKind::Condition
            || super::site::EQUALITIES.contains(&self.replacement.trim())
    }

    /// From the start of its statement to the end of what it replaces.
    pub fn lines(&self) -> RangeInclusive<u32> {
        let more = self.replacement.matches('\n').count() as u32;
        self.statement_line.min(self.line)..=self.line + more
    }
}

/// Stands for the function of code that lies in none.
fn top_level(length: usize) -> Function {
    Function {
        name: String::new(),
        owner: None,
        qualified: String::new(),
        signature: String::new(),
        parameters: Vec::new(),
        returns: None,
        doc: None,
        bytes: 0..length,
        lines: 1..=1,
        body_lines: 1..=1,
        public: false,
        trivial: false,
        calls: Vec::new(),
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
