//! Values and calls, as a test would write them.

use std::fmt::Write;

use itertools::Itertools;

use super::layout::Doc;

/// The length of the parts that a long text is broken into.
const PIECE: usize = 48;
pub const ITERATOR: &str = "iter({0})";

#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(String),
    /// Each character stands for one byte.
    Bytes(String),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Set(Vec<Expr>),
    Map(Vec<(Expr, Expr)>),
    /// A name, or any other source that is kept as written.
    Code(String),
    /// A callee and its arguments.
    Call(Box<Expr>, Vec<Argument>),
    /// Source with `{0}`, `{1}`, … for its operands, such as `{0} + {1}` or `{0}.name`.
    Form(String, Vec<Argument>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Argument {
    /// The parameter's name where it is known, which also heads its column in a table.
    pub label: String,
    /// It is passed by that name.
    pub keyword: bool,
    pub value: Expr,
}

/// How a language writes values.
pub struct Spelling {
    pub null: &'static str,
    pub yes: &'static str,
    pub no: &'static str,
    /// What stands for an argument that is left out before one that is given.
    pub omitted: &'static str,
    /// What comes before the name of a new variable.
    pub declare: &'static str,
    /// Maps are written `{ key: 1 }`.
    pub bare_keys: bool,
    /// Whole numbers and fractions are one type, and so are lists and tuples.
    pub loose_types: bool,
}

impl Spelling {
    /// Texts side by side are one, so a long one can take several lines.
    pub fn joins_texts(&self) -> bool {
        !self.loose_types
    }
}

impl Argument {
    pub fn new(label: impl Into<String>, value: Expr) -> Self {
        Self {
            label: label.into(),
            keyword: false,
            value,
        }
    }
}

impl Expr {
    pub fn code(source: impl Into<String>) -> Self {
        Self::Code(source.into())
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    /// This expression as the one operand of `form`.
    pub fn within(self, form: &str) -> Self {
        match form {
            "" | "{0}" => self,
            _ => Self::Form(form.to_owned(), vec![Argument::new("", self)]),
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(*number as f64),
            Self::Float(number) => Some(*number),
            _ => None,
        }
    }

    pub fn items(&self) -> Option<&[Expr]> {
        match self {
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => Some(items),
            _ => None,
        }
    }

    /// The length of a text or collection.
    pub fn size(&self) -> Option<usize> {
        match self {
            Self::Text(text) | Self::Bytes(text) => Some(text.chars().count()),
            Self::Map(pairs) => Some(pairs.len()),
            _ => self.items().map(<[Expr]>::len),
        }
    }

    pub fn children(&self) -> Vec<&Expr> {
        match self {
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => items.iter().collect(),
            Self::Map(pairs) => pairs.iter().flat_map(|(key, value)| [key, value]).collect(),
            Self::Call(callee, arguments) => std::iter::once(&**callee)
                .chain(arguments.iter().map(|argument| &argument.value))
                .collect(),
            Self::Form(_, operands) => operands.iter().map(|operand| &operand.value).collect(),
            _ => Vec::new(),
        }
    }

    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::List(items) | Self::Tuple(items) | Self::Set(items) => items.iter_mut().collect(),
            Self::Map(pairs) => pairs
                .iter_mut()
                .flat_map(|(key, value)| [key, value])
                .collect(),
            Self::Call(callee, arguments) => std::iter::once(&mut **callee)
                .chain(arguments.iter_mut().map(|argument| &mut argument.value))
                .collect(),
            Self::Form(_, operands) => operands.iter_mut().map(|it| &mut it.value).collect(),
            _ => Vec::new(),
        }
    }

    /// This expression and all that it holds, at any depth.
    pub fn parts(&self) -> Vec<&Expr> {
        let inner = self.children().into_iter().flat_map(Expr::parts);
        std::iter::once(self).chain(inner).collect()
    }

    /// The name that it calls.
    pub fn callee(&self) -> Option<&str> {
        match self {
            Self::Call(callee, _) => match &**callee {
                Self::Code(name) => Some(name),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn argument(&self, label: &str) -> Option<&Expr> {
        let Self::Call(_, arguments) = self else {
            return None;
        };
        Some(&arguments.iter().find(|it| it.label == label)?.value)
    }

    /// Whether `test` holds for this expression or for any part of it.
    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.children().into_iter().any(|child| child.any(test))
    }

    /// Plain data, with no name or call in it.
    pub fn is_literal(&self) -> bool {
        !self.any(&|part| matches!(part, Self::Code(_) | Self::Call(..) | Self::Form(..)))
    }

    /// A number with so many digits that rounding has a part in it.
    pub fn is_inexact(&self) -> bool {
        matches!(self, Self::Float(number) if (number * 1024.0).fract() != 0.0)
    }

    /// Equal as a test would see it: numbers within rounding, sets and maps in any order.
    pub fn agrees_with(&self, other: &Expr) -> bool {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::List(a), Self::List(b)) | (Self::Tuple(a), Self::Tuple(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.agrees_with(b))
            }
            (Self::Set(a), Self::Set(b)) => {
                a.len() == b.len() && a.iter().all(|a| b.iter().any(|b| a.agrees_with(b)))
            }
            (Self::Map(a), Self::Map(b)) => {
                let found = |(key, value): &(Expr, Expr)| {
                    b.iter().any(|(k, v)| k == key && v.agrees_with(value))
                };
                a.len() == b.len() && a.iter().all(found)
            }
            _ => match (self.number(), other.number()) {
                (Some(a), Some(b)) => (a - b).abs() <= 1e-9 * a.abs().max(b.abs()).max(1e-3),
                _ => self == other,
            },
        }
    }

    pub fn repeats_a_key(&self) -> bool {
        let keys = match self {
            Self::Map(pairs) => pairs.iter().map(|(key, _)| key).collect(),
            Self::Set(items) => items.iter().collect(),
            _ => Vec::new(),
        };
        keys.into_iter().array_combinations().any(|[a, b]| a == b)
    }

    /// A function that is written out in place.
    pub fn is_lambda(&self) -> bool {
        matches!(self, Self::Code(code) if code.starts_with("lambda") || code.contains("=>"))
    }

    pub fn is_iterator(&self) -> bool {
        self.callee() == Some("iter") || matches!(self, Self::Form(form, _) if form == ITERATOR)
    }

    /// Whether it needs parentheses to be an operand.
    pub fn is_compound(&self) -> bool {
        match self {
            Self::Form(source, _) | Self::Code(source) => {
                let source = source.strip_prefix("new ").unwrap_or(source);
                source.starts_with(['-', '+', '~', '!'])
                    || super::read::top_level(source).any(|(_, c)| c == ' ')
            }
            _ => false,
        }
    }

    /// On one line.
    pub fn source(&self, spelling: &Spelling) -> String {
        self.doc(spelling, '"').flat()
    }

    pub fn doc(&self, spelling: &Spelling, quote: char) -> Doc {
        let doc = |expr: &Expr| expr.doc(spelling, quote);
        let all = |items: &[Expr]| items.iter().map(doc).collect();
        match self {
            Self::Null => spelling.null.into(),
            Self::Bool(true) => spelling.yes.into(),
            Self::Bool(false) => spelling.no.into(),
            Self::Int(number) => number.to_string().into(),
            Self::Float(number) if spelling.loose_types && number.abs() < 1e15 => {
                format!("{number:?}").trim_end_matches(".0").into()
            }
            Self::Float(number) => format!("{number:?}").into(),
            Self::Text(text) if spelling.joins_texts() && text.len() > PIECE => {
                let pieces = pieces(text).into_iter().map(|it| quoted(&it, quote, false));
                Doc::Text(quoted(text, quote, false), pieces.collect())
            }
            Self::Text(text) => quoted(text, quote, false).into(),
            Self::Bytes(text) => format!("b{}", quoted(text, quote, true)).into(),
            Self::List(items) => Doc::group("[", all(items), "]"),
            Self::Tuple(items) if spelling.loose_types => Doc::group("[", all(items), "]"),
            Self::Tuple(items) => match items.as_slice() {
                [only] => Doc::Row(vec!["(".into(), doc(only), ",)".into()]),
                _ => Doc::group("(", all(items), ")"),
            },
            Self::Set(items) if spelling.loose_types => Doc::group("new Set([", all(items), "])"),
            Self::Set(items) if items.is_empty() => "set()".into(),
            Self::Set(items) => Doc::group("{", all(items), "}"),
            Self::Map(pairs) => {
                let pair = |(key, value): &(Expr, Expr)| {
                    let key = match key {
                        Self::Text(key) if spelling.bare_keys && is_name(key) => key[..].into(),
                        _ => doc(key),
                    };
                    Doc::Row(vec![key, ": ".into(), doc(value)])
                };
                let padded = spelling.bare_keys && !pairs.is_empty();
                let (open, close) = if padded { ("{ ", " }") } else { ("{", "}") };
                Doc::group(open, pairs.iter().map(pair).collect(), close)
            }
            Self::Code(source) => requoted(source, spelling, quote).into(),
            Self::Call(callee, arguments) => {
                let argument = |it: &Argument| match it.keyword {
                    true => Doc::Row(vec![format!("{}=", it.label).into(), doc(&it.value)]),
                    false => doc(&it.value),
                };
                let arguments = Doc::group("(", arguments.iter().map(argument).collect(), ")");
                Doc::Row(vec![doc(callee), arguments])
            }
            Self::Form(form, operands) => fill(&requoted(form, spelling, quote), operands, &doc),
        }
    }
}

fn fill(form: &str, operands: &[Argument], doc: &impl Fn(&Expr) -> Doc) -> Doc {
    if let (Some(callee), [only]) = (
        form.strip_suffix("({0})").filter(|it| !it.contains('{')),
        operands,
    ) {
        return Doc::call(callee, vec![doc(&only.value)]);
    }
    let mut row = Vec::new();
    let mut rest = form;
    while let Some((at, operand)) = (0..operands.len())
        .filter_map(|index| Some((rest.find(&format!("{{{index}}}"))?, &operands[index].value)))
        .min_by_key(|(at, _)| *at)
    {
        let (before, after) = (&rest[..at], &rest[at + "{0}".len()..]);
        let enclosed = before.ends_with(['(', '[']) && after.starts_with([')', ']', ',']);
        row.push(before.into());
        if operand.is_compound() && !enclosed && !before.ends_with(" = ") {
            row.extend(["(".into(), doc(operand), ")".into()]);
        } else {
            row.push(doc(operand));
        }
        rest = after;
    }
    row.push(rest.into());
    Doc::Row(row)
}

/// Source that a worker wrote, with the project's quotes where that changes nothing else.
fn requoted(source: &str, spelling: &Spelling, quote: char) -> String {
    match spelling.joins_texts() && !source.contains([quote, '\\']) {
        true => source.replace('"', &quote.to_string()),
        false => source.to_owned(),
    }
}

/// A text's lines, and the words of a long one in runs.
fn pieces(text: &str) -> Vec<String> {
    let mut pieces: Vec<String> = Vec::new();
    for word in text.split_inclusive([' ', '\n']) {
        match pieces.last_mut() {
            Some(last) if !last.ends_with('\n') && last.len() + word.len() <= PIECE => {
                *last += word
            }
            _ => pieces.push(word.to_owned()),
        }
    }
    pieces
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(super::read::is_word)
}

fn quoted(text: &str, preferred: char, bytes: bool) -> String {
    let other = if preferred == '"' { '\'' } else { '"' };
    let swap = text.contains(preferred) && !text.contains(other);
    let quote = if swap { other } else { preferred };
    let mut out = String::from(quote);
    for c in text.chars() {
        let visible = c.is_ascii_graphic() || c == ' ' || (!bytes && c.escape_debug().len() == 1);
        // Writing to a string cannot fail.
        let _ = match c {
            '\n' => write!(out, "\\n"),
            '\r' => write!(out, "\\r"),
            '\t' => write!(out, "\\t"),
            _ if c == quote || c == '\\' => write!(out, "\\{c}"),
            _ if visible || c > '\u{ffff}' => write!(out, "{c}"),
            _ if c <= '\u{ff}' => write!(out, "\\x{:02x}", c as u32),
            _ => write!(out, "\\u{:04x}", c as u32),
        };
    }
    out.push(quote);
    out
}
