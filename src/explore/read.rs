//! Reads expressions out of documents, tests and the worker's replies.
//!
//! People write `true` in Python docs and leave examples half finished, so this reader is more
//! tolerant than a language's grammar: what it does not understand stays as `Expr::Code`.

use super::expr::is_name;
use super::{Argument, Expr, Spelling};

const MAX_DEPTH: usize = 24;

pub fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

/// The characters outside string literals, with their offsets and the depth of brackets around
/// them. A bracket counts as outside the pair that it belongs to.
fn outside_strings(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    let (mut depth, mut quote, mut escaped) = (0, None, false);
    text.char_indices().filter_map(move |(at, c)| {
        match (quote, c) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) if c == open => quote = None,
            (Some(_), _) => {}
            (None, '"' | '\'' | '`') => quote = Some(c),
            (None, '(' | '[' | '{') => {
                depth += 1;
                return Some((at, c, depth - 1));
            }
            (None, ')' | ']' | '}') => {
                depth -= 1;
                return Some((at, c, depth));
            }
            (None, _) => return Some((at, c, depth)),
        }
        None
    })
}

/// The characters that are in no string and no bracket, with their offsets.
pub fn top_level(text: &str) -> impl Iterator<Item = (usize, char)> {
    outside_strings(text).filter_map(|(at, c, depth)| (depth == 0).then_some((at, c)))
}

/// The length of the bracketed part that `text` starts with.
pub fn bracketed(text: &str) -> Option<usize> {
    let close = match text.chars().next()? {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        _ => return None,
    };
    let (at, found) = top_level(text).nth(1)?;
    (found == close).then_some(at + 1)
}

/// Where the last use of `name` in `source` ends, with its arguments. Calls return in that order.
pub fn end_of_use(source: &str, name: &str) -> Option<usize> {
    let ends = outside_strings(source).filter_map(|(at, ..)| {
        let after = source[at..].strip_prefix(name)?;
        let is_whole = !source[..at].ends_with(is_word) && !after.starts_with(is_word);
        is_whole.then(|| at + name.len() + bracketed(after).unwrap_or(0))
    });
    ends.max()
}

/// The trimmed parts between top-level `separator`s, without an empty last one.
pub fn split(text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (at, _) in top_level(text).filter(|(_, c)| *c == separator) {
        // The commas between a lambda's parameters separate nothing.
        let part = &text[start..at];
        if separator == ',' && part.contains("lambda ") && !part.contains([':', '"', '\'']) {
            continue;
        }
        parts.push(part.trim());
        start = at + separator.len_utf8();
    }
    parts.extend(Some(text[start..].trim()).filter(|last| !last.is_empty()));
    parts
}

/// The names that `source` uses, other than members and keywords of calls.
pub fn names(source: &str) -> Vec<&str> {
    let starts = outside_strings(source).filter(|&(at, c, _)| {
        let before = &source[..at];
        let member = before.ends_with('.') && !before.ends_with("...");
        is_word(c) && !c.is_ascii_digit() && !before.ends_with(is_word) && !member
    });
    starts
        .filter_map(|(at, ..)| {
            let rest = &source[at..];
            let (name, after) = rest.split_at(rest.find(|c| !is_word(c)).unwrap_or(rest.len()));
            let keyword = after.starts_with('=') && !after.starts_with("==");
            (!keyword && !after.starts_with(['"', '\''])).then_some(name)
        })
        .collect()
}

/// The whole of `text` as one expression.
pub fn expression(text: &str, spelling: &Spelling) -> Expr {
    Reader { spelling, depth: 0 }.whole(text)
}

/// The value, name or call that `text` starts with, and what follows it.
pub fn prefix<'a>(text: &'a str, spelling: &Spelling) -> Option<(Expr, &'a str)> {
    Reader { spelling, depth: 0 }.chain(text.trim_start())
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    spelling: &'a Spelling,
    depth: usize,
}

impl Reader<'_> {
    fn whole(mut self, text: &str) -> Expr {
        let text = text.trim();
        self.depth += 1;
        match (self.depth < MAX_DEPTH).then(|| self.chain(text)).flatten() {
            Some((expr, "")) => expr,
            _ => Expr::code(text),
        }
    }

    fn chain(self, text: &str) -> Option<(Expr, &str)> {
        let (mut expr, mut rest) = self.atom(text)?;
        for _ in 0..MAX_DEPTH {
            if let Some((member, after)) = rest.strip_prefix('.').and_then(word) {
                expr = match expr {
                    Expr::Code(name) => Expr::Code(format!("{name}.{member}")),
                    other => other.within(&format!("{{0}}.{member}")),
                };
                rest = after;
            } else if rest.starts_with('(') && matches!(expr, Expr::Code(_) | Expr::Form(..)) {
                let (inside, after) = inside(rest)?;
                let arguments = split(inside, ',').into_iter().map(|it| self.argument(it));
                expr = Expr::Call(Box::new(expr), arguments.collect());
                rest = after;
            } else {
                break;
            }
        }
        Some((expr, rest))
    }

    fn argument(self, text: &str) -> Argument {
        let keyword = word(text)
            .and_then(|(name, rest)| Some((name, rest.trim_start().strip_prefix('=')?)))
            .filter(|(_, value)| !value.starts_with(['=', '>']));
        match keyword {
            Some((name, value)) => Argument {
                keyword: true,
                ..Argument::new(name, self.whole(value))
            },
            None => Argument::new("", self.whole(text)),
        }
    }

    fn atom(self, text: &str) -> Option<(Expr, &str)> {
        if text.starts_with(['(', '[', '{']) {
            let (inside, rest) = inside(text)?;
            return Some((self.collection(text.chars().next()?, inside)?, rest));
        }
        if let Some(found) = string(text).or_else(|| number(text)) {
            return Some(found);
        }
        let (name, rest) = word(text)?;
        Some(match name {
            "None" | "null" => (Expr::Null, rest),
            "True" | "true" => (Expr::Bool(true), rest),
            "False" | "false" => (Expr::Bool(false), rest),
            "set" if rest.starts_with("()") => (Expr::Set(Vec::new()), &rest["()".len()..]),
            "new" => {
                let (class, rest) = word(rest.trim_start())?;
                (Expr::Code(format!("new {class}")), rest)
            }
            _ => (Expr::code(name), rest),
        })
    }

    fn collection(self, open: char, inside: &str) -> Option<Expr> {
        let parts = split(inside, ',');
        if parts
            .iter()
            .any(|part| part.is_empty() || part.contains(" for ") && !part.contains(['"', '\'']))
        {
            return None;
        }
        let mut items = parts.iter().map(|part| self.whole(part));
        Some(match open {
            '[' => Expr::List(items.collect()),
            '(' if parts.len() == 1 && !inside.trim_end().ends_with(',') => {
                items.next().filter(Expr::is_literal)?
            }
            '(' => Expr::Tuple(items.collect()),
            _ => match parts.iter().map(|part| self.pair(part)).collect() {
                Some(pairs) => Expr::Map(pairs),
                None if self.spelling.bare_keys => return None,
                None => Expr::Set(items.collect()),
            },
        })
    }

    fn pair(self, text: &str) -> Option<(Expr, Expr)> {
        let (at, _) = top_level(text).find(|(_, c)| *c == ':')?;
        let key = text[..at].trim();
        let bare = self.spelling.bare_keys && key.chars().all(is_word);
        let key = if bare {
            Expr::text(key)
        } else {
            self.whole(key)
        };
        Some((key, self.whole(&text[at + 1..])))
    }
}

fn inside(text: &str) -> Option<(&str, &str)> {
    let end = bracketed(text)?;
    Some((&text[1..end - 1], &text[end..]))
}

fn word(text: &str) -> Option<(&str, &str)> {
    let parts = text.split_at(text.find(|c| !is_word(c)).unwrap_or(text.len()));
    is_name(parts.0).then_some(parts)
}

fn number(text: &str) -> Option<(Expr, &str)> {
    let bytes = text.as_bytes();
    let digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    let mut end = usize::from(text.starts_with('-'));
    while let Some(byte) = bytes.get(end) {
        end += match byte {
            b'0'..=b'9' => 1,
            b'.' | b'_' if digit(end + 1) => 1,
            b'e' | b'E' if end > 0 && digit(end - 1) && (digit(end + 1) || digit(end + 2)) => 2,
            _ => break,
        };
    }
    let (written, rest) = text.split_at_checked(end)?;
    if rest.starts_with(is_word) || written.starts_with('_') {
        return None;
    }
    let digits = written.replace('_', "");
    let value = digits
        .parse::<f64>()
        .ok()
        .filter(|value| value.is_finite())?;
    let expr = match digits.parse() {
        _ if digits == "-0" => Expr::code(digits),
        Ok(whole) => Expr::Int(whole),
        Err(_) if digits.contains(['.', 'e', 'E']) => Expr::Float(value),
        Err(_) => Expr::Code(digits),
    };
    Some((expr, rest))
}

fn string(text: &str) -> Option<(Expr, &str)> {
    let body = text.trim_start_matches(['b', 'r', 'u']);
    let prefix = &text[..text.len() - body.len()];
    let quote = body.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    let mut chars = body[1..].chars();
    let mut value = String::new();
    loop {
        match chars.next()? {
            c if c == quote => break,
            '\n' => return None,
            '\\' if prefix.contains('r') => value.extend(['\\', chars.next()?]),
            '\\' => unescape(&mut chars, &mut value)?,
            c => value.push(c),
        }
    }
    let wrap = if prefix.contains('b') {
        Expr::Bytes
    } else {
        Expr::Text
    };
    Some((wrap(value), chars.as_str()))
}

fn unescape(chars: &mut std::str::Chars, value: &mut String) -> Option<()> {
    let escape = chars.next()?;
    let mut code = |digits| {
        let digits: String = chars.by_ref().take(digits).collect();
        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
    };
    let c = match escape {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'b' => '\u{8}',
        'f' => '\u{c}',
        'v' => '\u{b}',
        'x' => code(2)?,
        'u' => code(4)?,
        'U' => code(8)?,
        '\\' | '"' | '\'' => escape,
        // The languages differ on every other escape.
        _ => return None,
    };
    value.push(c);
    Some(())
}
