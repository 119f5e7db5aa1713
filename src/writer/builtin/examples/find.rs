//! Finds examples in text that people wrote, in the forms that they really use.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::explore::{Expr, Spelling, read};
use crate::pattern::pattern;
use crate::source::Function;

/// How far a failure of an example can be held against the code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// Its document gives it as wrong, past or planned, so it is no example at all.
    Disowned,
    /// It may have been misread, so it counts only if it passes.
    None,
    /// A bare `=` may state a formula. It counts if the result is at least of the same kind.
    SameKind,
    Full,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Expected {
    /// As source, or as a prompt echoes it.
    Value(String),
    /// As it is printed.
    Printed(String),
    Error(String),
}

/// A statement of a document, in order. One with no expectation may prepare those after it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Statement {
    pub code: String,
    pub expected: Option<Expected>,
    pub quote: String,
    pub trust: Trust,
}

impl Statement {
    /// One that shows no result.
    pub fn bare(code: &str) -> Self {
        Self {
            code: code.to_owned(),
            expected: None,
            quote: String::new(),
            trust: Trust::Full,
        }
    }
}

pub const MAX_LINES: usize = 12;

pub struct Finder<'a> {
    pub spelling: &'a Spelling,
    /// Whether a name is one of the module's functions, classes or methods.
    pub knows: &'a dyn Fn(&str) -> bool,
    /// The function whose doc this is.
    pub owner: Option<&'a Function>,
}

impl Finder<'_> {
    /// A prompt, and what it shows.
    pub(super) fn session(&self, lines: &[&str]) -> Option<(Vec<Statement>, usize)> {
        let first = lines[0].trim().strip_prefix(">>>")?.trim();
        let more = lines[1..]
            .iter()
            .map_while(|line| line.trim().strip_prefix("..."))
            .collect_vec();
        let ends =
            |line: &str| line.is_empty() || line.starts_with(">>>") || line.starts_with("```");
        let shown = lines[1 + more.len()..]
            .iter()
            .map(|it| it.trim())
            .take_while(|it| !ends(it))
            .collect_vec();
        let used = 1 + more.len() + shown.len();
        let written = [first].into_iter().chain(more).collect_vec();
        let parts = written.iter().map(|line| self.uncommented(line));
        let code = match self.uncommented(first).ends_with(':') || first.starts_with('@') {
            // A block needs its lines and their indentation.
            true => parts
                .map(|it| it.strip_prefix(' ').unwrap_or(it))
                .join("\n"),
            false => parts.map(str::trim).join(" "),
        };
        let quote = |count: usize| lines[..count].join("\n").trim().to_owned();
        let trust = if written.iter().any(|it| it.contains("doctest:")) {
            Trust::None
        } else {
            Trust::Full
        };
        let mut statement = Statement {
            code,
            expected: None,
            quote: quote(used),
            trust,
        };
        if let Some(inline) = self.inline(first).into_iter().next().filter(|it| {
            first.starts_with(&it.code) && shown.first().is_none_or(|it| !self.is_value(it))
        }) {
            return Some((
                vec![Statement {
                    trust: inline.trust.min(trust),
                    ..inline
                }],
                used - shown.len(),
            ));
        }
        statement.expected = match shown.as_slice() {
            [] => None,
            [head, ..] if head.starts_with("Traceback") => shown
                .iter()
                .rev()
                .find_map(|it| error_class(it.split(':').next()?))
                .map(Expected::Error),
            _ if printed(&statement.code).is_some() => {
                statement.code = printed(&statement.code)?.to_owned();
                Some(Expected::Printed(shown.join("\n")))
            }
            // People often go on writing without a blank line.
            [head, _, ..] if self.is_value(head) => {
                statement.quote = quote(used - shown.len() + 1);
                return Some((
                    vec![Statement {
                        expected: Some(Expected::Value(self.uncommented(head).to_owned())),
                        ..statement
                    }],
                    used - shown.len() + 1,
                ));
            }
            _ => Some(Expected::Value(
                self.uncommented(&shown.join(" ")).to_owned(),
            )),
        };
        Some((vec![statement], used))
    }

    pub(super) fn is_value(&self, text: &str) -> bool {
        read::expression(self.uncommented(text), self.spelling).is_literal()
    }

    pub(super) fn uncommented<'t>(&self, line: &'t str) -> &'t str {
        let opens = |(at, c): &(usize, char)| {
            *c == '#' || (self.spelling.bare_keys && line[*at..].starts_with("//"))
        };
        read::top_level(line)
            .find(opens)
            .map_or(line, |(at, _)| line[..at].trim_end())
    }

    /// `Input: …` with `Output: …`, or `For a = 1, b = 2 the result should be …`.
    pub(super) fn input_and_output(&self, lines: &[&str]) -> Option<(Vec<Statement>, usize)> {
        static PAIR: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"(?is)\A[\s*-]*(?:input\s*:(.+?)[\s,*-]*\boutput\s*:",
                r"|(?:for|given) +(\w+ *=[^\n]+?)[, ]+(?:the |it )?(?:output|result|answer|function)? ?(?:should be|is|should return|returns))\s*([^\n]+)",
            ))
        });
        let opening = lines[0]
            .trim_start_matches([' ', '\t', '*', '-'])
            .get(..3)?
            .to_lowercase();
        let function = self
            .owner
            .filter(|it| it.owner.is_none() && ["inp", "for", "giv"].contains(&opening.as_str()))?;
        let text = lines[..lines.len().min(MAX_LINES)].join("\n");
        let found = PAIR.captures(&text)?;
        let inputs = found.get(1).or(found.get(2))?.as_str();
        let parts = read::split(inputs, '\n')
            .into_iter()
            .flat_map(|line| read::split(line, ','))
            .filter(|it| !it.is_empty());
        let mut arguments = Vec::new();
        for (at, part) in parts.enumerate() {
            let named = part
                .split_once(['=', ':'])
                .filter(|(name, _)| name.trim().chars().all(read::is_word));
            let name = named.map(|(name, _)| name.trim());
            let misplaced = function
                .parameters
                .iter()
                .position(|it| Some(it.name.as_str()) == name)
                .is_some_and(|it| it != at);
            let value = named.map_or(part, |(_, value)| value.trim());
            arguments.push(Some(value).filter(|it| self.is_value(it) && !misplaced)?);
        }
        let (expected, trust, _) = self.expectation(found.get(3)?.as_str())?;
        let statement = Statement {
            code: format!("{}({})", function.name, arguments.join(", ")),
            expected: Some(expected),
            quote: found[0].trim().to_owned(),
            trust,
        };
        Some((vec![statement], found[0].lines().count()))
    }

    /// Each call in `text` that is followed by what it gives.
    pub(super) fn inline(&self, text: &str) -> Vec<Statement> {
        static CALL: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?:await )?(?:new )?[\w$]+(?:\.[\w$]+)*\("));
        let mut found = Vec::new();
        let mut from = 0;
        while let Some(call) = CALL.find_at(text, from) {
            from = call.end();
            if let Some((statement, end)) = self.example(text, call.start()) {
                found.push(statement);
                from = end.max(from);
            }
        }
        found
    }

    fn example(&self, text: &str, start: usize) -> Option<(Statement, usize)> {
        static ARROW: LazyLock<Regex> = LazyLock::new(|| {
            pattern(concat!(
                r"(?i)\A[`;]*\s*(?<comment>#|//)?\s*(?<arrow>={1,3}>|-{1,2}>|[➞→⇒]|={1,3}",
                r"|(?:should |will |must )?(?:returns?|gives|yields|outputs?|results?|prints|equals|evaluates to)\b:?",
                r"|(?<error>(?:should |will )?(?:raises?|throws?)\b:?))?[\s`]*",
            ))
        });
        let awaited = text[start..]
            .strip_prefix("await ")
            .unwrap_or(&text[start..]);
        let (call, after) = read::prefix(awaited, self.spelling)?;
        let code = &awaited[..awaited.len() - after.len()];
        let before = text[..start]
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .trim_start_matches([' ', '\t', '*', '-', '>'])
            .trim_end();
        let whole = !before.ends_with(['+', '-', '*', '/', '(', '[', '!', '=', '.', '%'])
            && !before.ends_with("not");
        // A check of a variable may be about the call that set it.
        let checked = self
            .assertion(&call)
            .map(|(code, _)| code)
            .or(printed(code).map(str::to_owned));
        let checks_variable =
            checked.is_some_and(|it| it.chars().all(|c| read::is_word(c) || c == '.'));
        if !checks_variable && !code.split(|c| !read::is_word(c)).any(self.knows) {
            return None;
        }
        let quote = |end: usize| text[start..end].trim().to_owned();
        if let Some((code, expected)) = self.assertion(&call) {
            let end = text.len() - after.len();
            return Some((
                Statement {
                    code,
                    expected: Some(expected),
                    quote: quote(end),
                    trust: Trust::Full,
                },
                end,
            ));
        }
        let arrow = ARROW.captures(after)?;
        let tail = &after[arrow[0].len()..];
        let (expected, trust, length) = match (arrow.name("error"), arrow.name("arrow")) {
            (Some(_), _) => {
                let line = tail.lines().next()?;
                let class = line
                    .split(|c| !read::is_word(c))
                    .take(2)
                    .find_map(error_class)?;
                (Expected::Error(class), Trust::Full, line.len())
            }
            (None, Some(arrow)) => {
                let (expected, trust, length) = self.expectation(tail)?;
                (
                    expected,
                    trust.min(if arrow.as_str() == "=" {
                        Trust::SameKind
                    } else {
                        Trust::Full
                    }),
                    length,
                )
            }
            (None, None) => {
                let (expected, trust, length) = self
                    .expectation(tail)
                    .filter(|_| arrow.name("comment").is_some())?;
                (expected, trust.min(Trust::SameKind), length)
            }
        };
        let end = text.len() - tail.len() + length;
        let code = printed(code)
            .unwrap_or(code)
            .lines()
            .map(str::trim)
            .join(" ");
        let trust = if whole { trust } else { Trust::None };
        Some((
            Statement {
                code,
                expected: Some(expected),
                quote: quote(end),
                trust,
            },
            end,
        ))
    }

    /// `assert.equal(call, value)`, `expect(call).toBe(value)` and their like.
    fn assertion(&self, call: &Expr) -> Option<(String, Expected)> {
        let Expr::Call(callee, arguments) = call else {
            return None;
        };
        let (actual, expected) = match (&**callee, arguments.as_slice()) {
            (Expr::Code(name), [actual, expected])
                if name.to_lowercase().ends_with("equal")
                    && name.contains("assert")
                    && !name.to_lowercase().contains("not") =>
            {
                (actual, expected)
            }
            (Expr::Form(matcher, subject), [expected])
                if ["{0}.toBe", "{0}.toEqual", "{0}.toStrictEqual"].contains(&matcher.as_str()) =>
            {
                match &subject.first()?.value {
                    Expr::Call(expect, actual) if **expect == Expr::code("expect") => {
                        (actual.first()?, expected)
                    }
                    _ => return None,
                }
            }
            _ => return None,
        };
        Some((
            actual.value.source(self.spelling),
            Expected::Value(expected.value.source(self.spelling)),
        ))
    }

    /// The value that `text` starts with, and its length. What follows must not qualify it.
    pub(super) fn expectation(&self, text: &str) -> Option<(Expected, Trust, usize)> {
        let (value, rest) = read::prefix(text, self.spelling)?;
        let length = text.len() - rest.len();
        let source = text[..length].trim();
        if let Some(class) = error_class(source) {
            return Some((Expected::Error(class), Trust::Full, length));
        }
        let line = rest.lines().next().unwrap_or_default();
        let remark = line.trim_start_matches([' ', '\t', '`', '.', ';']);
        let separate = line.starts_with([',', '`', '.'])
            && line.trim_start_matches([',', '`', '.']).starts_with(' ')
            && !remark.starts_with("or ");
        let explains = ["#", "//", "(", "because", "since", "and "]
            .iter()
            .any(|it| remark.starts_with(it));
        let continues = remark.starts_with(',')
            && read::prefix(&remark[1..], self.spelling).is_some_and(|(it, _)| it.is_literal());
        let clean = (remark.trim_end_matches(',').is_empty() || separate || explains)
            && !continues
            && !line.contains("...");
        let trust = if clean && value.is_literal() {
            Trust::Full
        } else {
            Trust::None
        };
        Some((Expected::Value(source.to_owned()), trust, length))
    }
}

pub(super) fn printed(code: &str) -> Option<&str> {
    let call = code
        .strip_prefix("print")
        .or(code.strip_prefix("console.log"))?;
    let inside = call.get(1..read::bracketed(call).filter(|end| *end == call.len())? - 1)?;
    (read::split(inside, ',').len() == 1).then_some(inside)
}

fn error_class(text: &str) -> Option<String> {
    let name = text.rsplit('.').next()?;
    let plain = name.chars().all(read::is_word) && name.starts_with(char::is_uppercase);
    (plain && (name.ends_with("Error") || name.ends_with("Exception"))).then(|| name.to_owned())
}
