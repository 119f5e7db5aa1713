//! Walks through a document, and leaves out no line of its code.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::disowned::{Lead, disowns, disowns_what_precedes};
use super::find::{Finder, MAX_LINES, Statement, Trust};
use crate::explore::read;
use crate::pattern::pattern;

/// What a fence may name, where it holds no statements of the project's language.
const NOT_CODE: &str =
    "sh bash zsh shell console json yaml yml toml ini text txt html xml css diff";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Block {
    Prose,
    /// From `@example` to the next tag.
    Example,
    Fence {
        is_code: bool,
    },
}

impl Finder<'_> {
    pub fn statements(&self, text: &str) -> Vec<Statement> {
        let lines = text.lines().collect_vec();
        let (mut block, mut lead) = (Block::Prose, Lead::default());
        let mut found: Vec<Statement> = Vec::new();
        let (mut at, mut since_prose) = (0, 0);
        while at < lines.len() {
            let rest = &lines[at..lines.len().min(at + 3 * MAX_LINES)];
            let line = rest[0].trim();
            if let Some(next) = block.after_fence(line) {
                block = next;
                lead.end_paragraph();
                at += 1;
                continue;
            }
            block = block.after_tag(line);
            let is_code = matches!(block, Block::Example | Block::Fence { is_code: true });
            let read = (self.session(rest))
                .or_else(|| self.input_and_output(rest))
                .or_else(|| self.plain(rest, is_code));
            let (mut statements, used) = read.unwrap_or((Vec::new(), 1));
            if !statements.is_empty() {
                if lead.disowns_what_follows() || remarks_disown(&rest[..used], &statements) {
                    disown(&mut statements);
                }
                found.extend(statements);
                lead.end_paragraph();
            } else if let Some((level, title)) = heading(rest).filter(|_| block == Block::Prose) {
                lead.note_heading(level, title);
                since_prose = found.len();
            } else if line.contains(|c: char| c.is_alphanumeric() || !c.is_ascii()) {
                if disowns_what_precedes(line) {
                    disown(&mut found[since_prose..]);
                }
                lead.note_prose(line);
                since_prose = found.len();
            } else {
                lead.end_paragraph();
            }
            at += used.max(1);
        }
        found
    }

    /// A line of prose or code, which may hold examples and statements. Unless it `is_code` by its
    /// place, only its form can show that it is.
    fn plain(&self, lines: &[&str], is_code: bool) -> Option<(Vec<Statement>, usize)> {
        let depth = |line: &&str| {
            line.matches(['(', '[', '{']).count() as i32
                - line.matches([')', ']', '}']).count() as i32
        };
        let goes_on = |count: usize| {
            let next = lines.get(count).map_or("", |line| line.trim_start());
            let member = next.strip_prefix('.').or(next.strip_prefix("?."));
            member.is_some_and(|name| name.starts_with(read::is_word))
                || is_code && lines[count - 1].trim_end().ends_with(['=', '\\'])
        };
        let closed = (1..=lines.len().min(MAX_LINES))
            .find(|count| lines[..*count].iter().map(depth).sum::<i32>() <= 0 && !goes_on(*count));
        let own = closed
            .filter(|_| lines[0].contains(['(', '=']) || goes_on(1))
            .unwrap_or(1);
        let answers = |line: &&&str| {
            let line = line.trim_start();
            ["//", "#", "=>", "->"]
                .iter()
                .any(|it| line.starts_with(it))
        };
        let is_answered = lines.get(own).filter(answers).is_some()
            && lines[own - 1].trim_end().ends_with([')', ';']);
        let with_answer = own + usize::from(is_answered);
        let text = lines[..with_answer].join("\n");
        let (mut found, mut used) = (Vec::new(), own);
        for piece in self.pieces(&text) {
            let examples = self.inline(piece);
            let code = piece
                .lines()
                .map(|it| self.uncommented(it.trim()))
                .join(" ");
            let code = code.trim().trim_end_matches(';');
            let is_statement = match examples.is_empty() {
                true => {
                    looks_like_code(code) || is_code && may_be_code(code) && !self.is_value(code)
                }
                false => is_assignment(code),
            };
            if !examples.is_empty() {
                used = with_answer;
            }
            found.extend(examples);
            found.extend(is_statement.then(|| Statement::bare(code)));
        }
        (!found.is_empty()).then_some((found, used))
    }

    /// The statements that semicolons part. A comment stays with the one before it.
    fn pieces<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let code = self.uncommented(text).trim_end();
        let ends = read::top_level(code)
            .filter(|(at, c)| *c == ';' && code[at + 1..].trim_start().starts_with(read::is_word));
        let starts = [0].into_iter().chain(ends.map(|(at, _)| at + 1));
        let bounds = starts.chain([text.len()]).tuple_windows();
        bounds.map(|(start, end)| &text[start..end]).collect()
    }
}

impl Block {
    fn after_fence(self, line: &str) -> Option<Self> {
        let info = line.strip_prefix("```").or(line.strip_prefix("~~~"))?;
        let info = info.trim_matches(['`', '~', ' ']);
        let language = info.split([' ', ',']).next().unwrap_or_default();
        (!info.contains('(')).then(|| match self {
            Self::Fence { .. } => Self::Prose,
            _ => Self::Fence {
                is_code: !NOT_CODE.split(' ').contains(&language),
            },
        })
    }

    fn after_tag(self, line: &str) -> Self {
        match self {
            Self::Fence { .. } => self,
            _ if line.starts_with("@example") => Self::Example,
            _ if line.starts_with('@') => Self::Prose,
            _ => self,
        }
    }
}

/// A heading of Markdown or reStructuredText, and its level.
fn heading<'t>(lines: &[&'t str]) -> Option<(usize, &'t str)> {
    let title = lines[0].trim_start_matches('#');
    if title.len() < lines[0].len() {
        return Some((lines[0].len() - title.len(), title));
    }
    let underline = lines.get(1)?.trim();
    let is_made_of = |mark| underline.len() >= 3 && underline.chars().all(|c| c == mark);
    let level = "=-~^".chars().position(is_made_of)?;
    (!title.trim().is_empty()).then_some((level + 1, title))
}

/// Whether the words around some examples, on their own lines, disown them.
fn remarks_disown(lines: &[&str], statements: &[Statement]) -> bool {
    let quotes = statements.iter().filter(|it| !it.quote.is_empty());
    let remarks = quotes.fold(lines.join("\n"), |text, it| text.replace(&it.quote, "\n"));
    statements.iter().any(|it| it.expected.is_some()) && remarks.lines().any(disowns)
}

fn disown(statements: &mut [Statement]) {
    (statements.iter_mut()).for_each(|statement| statement.trust = Trust::Disowned);
}

fn is_assignment(code: &str) -> bool {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"^(?:(?:const|let|var) [^=]+|[\w$]+(?:, *[\w$]+)*(?:\.[\w$]+|\[.*\])*(?:: *[\w\[\], .]+ )?)",
            r" *(?:[-+*/%|&^?]{1,2})?= *[^=>\s]",
        ))
    });
    // "Input: n = 1" is no annotated assignment.
    ASSIGNMENT.is_match(code) && !(code.starts_with(char::is_uppercase) && code.contains(": "))
}

fn looks_like_code(code: &str) -> bool {
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r#"^(?:import [\w$*{'"]|from \S+ import |del(?:ete)? [\w$]+[.\[]|(?:\+\+|--)[\w$]|[\w$]\S*(?:\+\+|--)$|await [\w$.]+$"#,
            r"|(?:await |new )?[\w$]+(?:\.[\w$]+|\[.*\])*\(.*\)$|(?:for|while|if|with) (?:.*[(\[].*:|\(.*\)|\w+ in \w+:))",
        ))
    });
    is_assignment(code) || STATEMENT.is_match(code)
}

/// Not a tag, a caption or a shell command.
fn may_be_code(code: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^(=\[]+ [^(=\[]+$"));
    let is_marked = ["@", "<", "$ ", "=>", "->"]
        .iter()
        .any(|mark| code.starts_with(mark));
    code.contains(read::is_word) && !is_marked && !WORDS.is_match(code)
}
