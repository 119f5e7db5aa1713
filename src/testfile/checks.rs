//! Finds a test's assertions, and says of each whether it could ever fail for a wrong value.
//!
//! | Capture | Marks |
//! |---|---|
//! | `@check` | An assertion, with any `@actual` and `@expected`; `@equal` where it says they are equal |
//! | `@operand`, `@operands` | In their place, brackets whose first one or two arguments are these |
//! | `@helper` | A call that may assert |
//! | `@weak`, `@vacuous` | An assertion of type or presence alone; one that holds whatever the value |
//! | `@call`, `@callee` | Any call |
//! | `@assignment`, `@target`, `@value` | A variable gets a value |
//! | `@guarded`, `@handler`, `@raise` | Code whose failures are caught; what then runs; a rethrow |
//! | `@dead`, `@loop`, `@return` | Code that never runs; that repeats; a return |
//! | `@closure`, `@closure.name` | A function, which runs only if called |
//! | `@skip`, `@exit`, `@path` | A mark that skips or focuses; the process ends; the import path changes |
//! | `@inverted` | What makes a test pass when a check of its own fails |
//! | `@parameter` | A name that a function declares for an argument |
//! | `@conditional` | Code within which a skip depends on a condition |
//! | `@mock`, `@mock.owner` | The name that a mock replaces, and what holds it |
//! | `@source`, `@read`, `@location` | Code as text; any reading of a file; a module's file |
//! | `@source.function` | A name whose value is turned into text |
//! | `@clock`, `@frozen`, `@random`, `@seeded` | What varies between runs, and what pins it |
//! | `@fuzz`, `@benchmark` | What makes a test a fuzz test; what makes it time the code |

use std::collections::BTreeMap;

use itertools::Itertools;

use super::captures::{self, Match};
use super::tokens::{Kind, Token};
use super::{Span, TestFile, encloses};

#[derive(Debug, Default)]
pub struct Check {
    pub span: Span,
    pub actual: Option<Span>,
    pub expected: Option<Span>,
    pub equal: bool,
    pub weak: bool,
    pub vacuous: bool,
}

/// What the checks query finds within some parts of a file.
pub struct Facts<'a> {
    pub file: &'a TestFile,
    pub spans: Vec<Span>,
    matches: Vec<&'a Match>,
}

impl<'a> Facts<'a> {
    pub fn new(file: &'a TestFile, spans: Vec<Span>) -> Self {
        let all = file.facts.get_or_init(|| {
            let tree = file.tree.as_ref();
            tree.map(|tree| captures::run(file.syntax.checks, tree, &file.text))
                .unwrap_or_default()
        });
        let inside = |found: &&Match| {
            found
                .iter()
                .any(|(_, it)| spans.iter().any(|span| encloses(span, it)))
        };
        Self {
            file,
            matches: all.iter().filter(inside).collect(),
            spans,
        }
    }

    pub fn matches(&self, capture: &'static str) -> impl Iterator<Item = (&'a Span, &'a Match)> {
        self.matches
            .iter()
            .filter_map(move |&found| Some((found.get(capture)?, found)))
    }

    pub fn all(&self, capture: &'static str) -> impl Iterator<Item = &'a Span> {
        self.matches(capture).map(|(span, _)| span)
    }

    pub fn has(&self, capture: &'static str) -> bool {
        self.all(capture).next().is_some()
    }

    /// In the order of the file.
    pub fn checks(&self) -> Vec<Check> {
        let mut checks: BTreeMap<(usize, usize), Check> = BTreeMap::new();
        for capture in ["check", "equal", "weak", "vacuous"] {
            for (span, found) in self.matches(capture) {
                let check = checks.entry((span.start, span.end)).or_default();
                check.span = span.clone();
                check.equal |= capture == "equal";
                check.weak |= capture == "weak";
                check.vacuous |= capture == "vacuous";
                if check.expected.is_none() && found.get("actual").is_some() {
                    check.actual = found.get("actual").cloned();
                    check.expected = found.get("expected").cloned();
                }
                if let Some(brackets) = found.get("operand").or(found.get("operands")) {
                    let mut arguments = self.arguments(brackets).into_iter();
                    check.actual = arguments.next();
                    check.expected = found.get("operands").and(arguments.next());
                }
            }
        }
        checks.into_values().collect()
    }

    /// What stands between the commas of `brackets`.
    fn arguments(&self, brackets: &Span) -> Vec<Span> {
        let inside = self
            .file
            .tokens_in(&(brackets.start + 1..brackets.end.saturating_sub(1)));
        let mut depth = 0;
        let parts = inside.split(|token| {
            match self.file.slice(&token.span) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                text => return text == "," && depth == 0,
            }
            false
        });
        let span = |part: &[Token]| {
            Some(part.first()?.span.start..part.iter().map(|it| it.span.end).max()?)
        };
        parts.filter_map(span).collect()
    }

    /// How often a name is mentioned.
    pub fn count(&self, name: &str) -> usize {
        self.spans
            .iter()
            .flat_map(|span| self.file.names(span))
            .filter(|it| *it == name)
            .count()
    }

    /// The callees, each split into what holds it and its own name.
    pub fn callees(&self) -> impl Iterator<Item = (&'a str, &'a str, &'a Span)> {
        self.matches("call").filter_map(|(call, found)| {
            let callee = found.get("callee")?;
            let (owner, name) = split_last(self.file.slice(&(call.start..callee.end)));
            Some((owner, name, call))
        })
    }

    /// The value of a variable that is assigned once and that only checks look at; else `span` itself.
    pub fn resolved(&self, span: &'a Span, checks: &[Check]) -> &'a Span {
        let name = self.file.slice(span);
        let assignments = self
            .matches("target")
            .filter(|(target, _)| self.file.slice(target) == name);
        let Ok((_, assignment)) = assignments.exactly_one() else {
            return span;
        };
        let operands = checks
            .iter()
            .flat_map(|it| it.actual.iter().chain(&it.expected));
        let looks = operands.filter(|it| self.file.slice(it) == name).count();
        assignment
            .get("value")
            .filter(|_| self.count(name) == looks + 1)
            .unwrap_or(span)
    }

    /// Whether an expression is made of literals alone.
    pub fn is_constant(&self, span: &Span) -> bool {
        let is_variable = |token: &Token| {
            token.is_name()
                || (token.kind == Kind::Other
                    && matches!(self.file.slice(&token.span), "this" | "self"))
        };
        !self.file.tokens_in(span).iter().any(is_variable)
    }

    /// Whether a failure at `span` is caught by a handler that lets the test go on.
    pub fn is_swallowed(&self, span: &Span, checks: &[Check]) -> bool {
        self.matches("guarded").any(|(guarded, found)| {
            let fails_again = found.get("handler").is_some_and(|handler| {
                let mut failures = self.all("raise").chain(checks.iter().map(|it| &it.span));
                failures.any(|it| encloses(handler, it))
            });
            encloses(guarded, span) && !fails_again
        })
    }

    /// Whether `span` lies in dead code, or in a function inside `body` that nothing calls.
    pub fn is_unreachable(&self, span: &Span, body: &Span) -> bool {
        let is_uncalled = |(closure, found): (&Span, &Match)| {
            let name = found.get("closure.name").map(|it| self.file.slice(it));
            encloses(body, closure)
                && encloses(closure, span)
                && name.is_some_and(|it| self.count(it) == 1)
        };
        self.all("dead").any(|dead| encloses(dead, span))
            || self.matches("closure").any(is_uncalled)
    }

    /// The statements directly in a body.
    pub fn statements(&self, body: &Span) -> Vec<Span> {
        let root = self.file.tree.as_ref().map(tree_sitter::Tree::root_node);
        let Some(mut node) = root.and_then(|root| super::outline::node_at(root, body)) else {
            return Vec::new();
        };
        if !node.kind().contains("block") {
            return vec![body.clone()];
        }
        if let Some(list) = node
            .named_children(&mut node.walk())
            .find(|it| it.kind().ends_with("_list"))
        {
            node = list;
        }
        let is_code = |span: &Span| {
            self.file
                .tokens_in(span)
                .iter()
                .any(|it| it.kind != Kind::Comment)
        };
        node.named_children(&mut node.walk())
            .map(|it| it.byte_range())
            .filter(is_code)
            .collect()
    }
}

/// `a.b.c` as `a.b` and `c`.
pub fn split_last(path: &str) -> (&str, &str) {
    let (owner, name) = path.rsplit_once(['.', ':']).unwrap_or(("", path));
    (owner.trim_end_matches(':').trim(), name.trim())
}
