//! The type of a parameter, read from an annotation, a doc comment or a value.

use super::read::{self, bracketed, split, top_level};
use super::{Expr, Spelling};

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Any,
    Null,
    Bool,
    Int,
    Float,
    Text,
    Bytes,
    List(Box<Kind>),
    Set(Box<Kind>),
    Tuple(Vec<Kind>),
    Map(Box<Kind>, Box<Kind>),
    Record(Vec<Field>),
    /// With its number of parameters, where that is known.
    Callable(Option<usize>),
    Exactly(Expr),
    /// An instance of the named class.
    Object(String),
    /// A call of the named function, with an argument for each field. The field `_` goes by position.
    Made(String, Vec<Field>),
    Union(Vec<Kind>),
}

#[derive(Debug, Clone, PartialEq)]
pub struct Field {
    pub name: String,
    pub kind: Kind,
    pub optional: bool,
}

impl Kind {
    pub fn list(item: Kind) -> Self {
        Self::List(Box::new(item))
    }

    pub fn map(key: Kind, value: Kind) -> Self {
        Self::Map(Box::new(key), Box::new(value))
    }

    pub fn union(kinds: impl IntoIterator<Item = Kind>) -> Self {
        let mut all = Vec::new();
        for kind in kinds {
            for option in kind.options() {
                if !all.contains(option) {
                    all.push(option.clone());
                }
            }
        }
        match all.len() {
            0 | 1 => all.pop().unwrap_or(Self::Any),
            _ => Self::Union(all),
        }
    }

    pub fn options(&self) -> &[Kind] {
        match self {
            Self::Union(options) => options,
            single => std::slice::from_ref(single),
        }
    }

    /// Some part of it is unknown.
    pub fn is_vague(&self) -> bool {
        match self {
            Self::Any => true,
            Self::List(item) | Self::Set(item) | Self::Map(_, item) => item.is_vague(),
            Self::Union(options) => options.iter().any(Self::is_vague),
            _ => false,
        }
    }

    pub fn of(value: &Expr) -> Self {
        let common = |items: &mut dyn Iterator<Item = &Expr>| Self::union(items.map(Self::of));
        match value {
            Expr::Null => Self::Null,
            Expr::Bool(_) => Self::Bool,
            Expr::Int(_) => Self::Int,
            Expr::Float(_) => Self::Float,
            Expr::Text(_) => Self::Text,
            Expr::Bytes(_) => Self::Bytes,
            Expr::List(items) => Self::list(common(&mut items.iter())),
            Expr::Set(items) => Self::Set(Box::new(common(&mut items.iter()))),
            Expr::Tuple(items) => Self::Tuple(items.iter().map(Self::of).collect()),
            Expr::Map(pairs) => Self::map(
                common(&mut pairs.iter().map(|(key, _)| key)),
                common(&mut pairs.iter().map(|(_, value)| value)),
            ),
            Expr::Code(code) if code.starts_with("lambda") || code.contains("=>") => {
                Self::Callable(None)
            }
            Expr::Call(callee, _) => match &**callee {
                Expr::Code(name) => {
                    let class = name
                        .rsplit(['.', ' '])
                        .find(|it| it.starts_with(char::is_uppercase));
                    Self::Object(class.or(name.rsplit('.').next()).unwrap_or(name).to_owned())
                }
                _ => Self::Exactly(value.clone()),
            },
            Expr::Code(_) | Expr::Form(..) => Self::Exactly(value.clone()),
        }
    }

    pub fn admits(&self, value: &Expr) -> bool {
        match (self, value) {
            (Self::Union(options), _) => options.iter().any(|option| option.admits(value)),
            (Self::Exactly(only), _) => only == value,
            (Self::List(item), Expr::List(items) | Expr::Tuple(items))
            | (Self::Set(item), Expr::Set(items)) => items.iter().all(|it| item.admits(it)),
            (Self::Tuple(kinds), Expr::Tuple(items) | Expr::List(items)) => {
                kinds.len() == items.len() && kinds.iter().zip(items).all(|(k, it)| k.admits(it))
            }
            (Self::Map(keys, values), Expr::Map(pairs)) => pairs
                .iter()
                .all(|(key, value)| keys.admits(key) && values.admits(value)),
            (Self::Record(fields), Expr::Map(pairs)) => fields.iter().all(|field| {
                let given = pairs
                    .iter()
                    .find(|(key, _)| matches!(key, Expr::Text(key) if *key == field.name));
                given.map_or(field.optional, |(_, value)| field.kind.admits(value))
            }),
            (Self::Made(maker, _), _) => value.callee() == Some(maker),
            (Self::Float, Expr::Code(code)) => ["Infinity", "NaN", "float("]
                .iter()
                .any(|it| code.contains(it)),
            (Self::Object(class), _) if value.is_iterator() => class == "Iterator",
            (Self::Object(class), Expr::Call(..)) if class == "type" => false,
            (Self::Object(class), Expr::Call(callee, _)) => match &**callee {
                // A constructor gives its own class, whereas a factory may give any.
                Expr::Code(name) if name.starts_with("datetime.") => {
                    name.ends_with(&format!(".{class}"))
                }
                Expr::Code(name)
                    if name
                        .trim_start_matches("new ")
                        .starts_with(char::is_uppercase)
                        && !name.contains('.') =>
                {
                    name.ends_with(class.as_str())
                        || name.ends_with("Error")
                        || name.ends_with("Path")
                }
                _ => true,
            },
            (Self::Object(_), _) if value.is_lambda() => false,
            (Self::Any, _)
            | (Self::Null, Expr::Null)
            | (Self::Bool, Expr::Bool(_))
            | (Self::Int | Self::Float, Expr::Int(_))
            | (Self::Float, Expr::Float(_))
            | (Self::Text, Expr::Text(_))
            | (Self::Bytes, Expr::Bytes(_))
            | (Self::Callable(_), Expr::Code(_))
            | (Self::Object(_), Expr::Code(_) | Expr::Form(..)) => true,
            _ => false,
        }
    }

    /// Reads a type in any of the usual notations. `alias` gives the definition of a named type.
    pub fn parse(text: &str, spelling: &Spelling, alias: &dyn Fn(&str) -> Option<String>) -> Self {
        Parser {
            spelling,
            alias,
            depth: 0,
        }
        .kind(&angles_as_brackets(text))
    }
}

fn angles_as_brackets(text: &str) -> String {
    text.replace("=>", "→")
        .replace(".<", "[")
        .replace('<', "[")
        .replace('>', "]")
        .replace(" or ", "|")
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    spelling: &'a Spelling,
    alias: &'a dyn Fn(&str) -> Option<String>,
    depth: usize,
}

impl Parser<'_> {
    fn kind(mut self, text: &str) -> Kind {
        self.depth += 1;
        let text = text
            .trim()
            .trim_start_matches("readonly ")
            .trim_matches(['?', '=', '~', '|', ' ']);
        if self.depth > 12 || text.is_empty() {
            return Kind::Any;
        }
        let enclosed = bracketed(text).and_then(|end| Some((text.get(1..end - 1)?, &text[end..])));
        if let Some((parameters, result)) =
            enclosed.filter(|(_, rest)| rest.trim_start().starts_with('→'))
        {
            let result = result.trim_start_matches(['→', ' ']);
            return match split(parameters, ',').len() {
                _ if result.starts_with("Promise") && !result.contains('|') => {
                    Kind::Object("AsyncFunction".to_owned())
                }
                _ if result.starts_with("boolean") => Kind::union(
                    ["() => true", "() => false"].map(|it| Kind::Exactly(Expr::code(it))),
                ),
                arity => Kind::Callable(Some(arity)),
            };
        }
        if top_level(text).any(|(_, c)| c == '|') {
            return Kind::union(split(text, '|').into_iter().map(|part| self.kind(part)));
        }
        if let Some(item) = text.strip_suffix("[]").filter(|it| !it.is_empty()) {
            return Kind::list(self.kind(item));
        }
        match (enclosed, text.chars().next()) {
            (Some((inside, _)), Some('(')) => return self.kind(inside),
            (Some((inside, _)), Some('[')) => return Kind::Tuple(self.each(inside)),
            (Some((inside, _)), _) => return self.record(inside),
            _ => {}
        }
        let is_maker = |name: &str| name.chars().all(|c| read::is_word(c) || c == '.');
        if let Some((maker, fields)) = text.strip_suffix('}').and_then(|it| it.split_once('{'))
            && is_maker(maker)
            && let Kind::Record(fields) = self.record(fields)
        {
            return Kind::Made(maker.to_owned(), fields);
        }
        match read::expression(text, self.spelling) {
            Expr::Null => return Kind::Null,
            value if value.is_literal() => return Kind::Exactly(value),
            _ => {}
        }
        let (name, inside) = text
            .split_once('[')
            .or_else(|| text.split_once(" of "))
            .map_or((text, ""), |(name, rest)| {
                (name, rest.strip_suffix(']').unwrap_or(rest))
            });
        self.named(name.rsplit('.').next().unwrap_or(name).trim(), inside)
    }

    fn each(self, list: &str) -> Vec<Kind> {
        split(list, ',')
            .into_iter()
            .map(|part| self.kind(part))
            .collect()
    }

    fn named(self, name: &str, inside: &str) -> Kind {
        if let Some(definition) = (self.alias)(name) {
            return self.kind(&angles_as_brackets(&definition));
        }
        let arguments = self.each(inside);
        let nth = |index: usize| arguments.get(index).cloned().unwrap_or(Kind::Any);
        match name
            .to_lowercase()
            .trim_start_matches("mutable")
            .trim_start_matches("readonly")
        {
            "bool" | "boolean" => Kind::Bool,
            "int" | "integer" | "ints" | "integers" | "supportsint" | "supportsindex" => Kind::Int,
            "float" | "floats" | "real" | "supportsfloat" => Kind::Float,
            "number" | "numbers" | "numeric" => Kind::Union(vec![Kind::Int, Kind::Float]),
            "str" | "string" | "strings" | "text" | "anystr" | "unicode" => Kind::Text,
            "bytes" | "bytearray" | "bytestring" | "buffer" => Kind::Bytes,
            "the" => Kind::Exactly(Expr::code(inside)),
            "nonetype" => Kind::Null,
            "undefined" | "void" => Kind::Exactly(Expr::code(self.spelling.omitted)),
            "list" | "array" | "sequence" | "iterable" | "collection" | "arraylike" => {
                Kind::list(nth(0))
            }
            "set" | "frozenset" | "abstractset" => Kind::Set(Box::new(nth(0))),
            "tuple" if inside.is_empty() || inside.ends_with("...") => Kind::Union(
                (1..=3)
                    .rev()
                    .map(|size| Kind::Tuple(vec![nth(0); size]))
                    .collect(),
            ),
            "tuple" => Kind::Tuple(arguments),
            "dict" | "mapping" | "record" | "dictionary" if inside.is_empty() => {
                Kind::map(Kind::Text, Kind::Any)
            }
            "dict" | "mapping" | "record" => Kind::map(nth(0), nth(1)),
            "object" if self.spelling.bare_keys => Kind::map(Kind::Text, nth(1)),
            "callable" | "function" | "func" => match nth(0) {
                Kind::Tuple(parameters) => Kind::Callable(Some(parameters.len())),
                _ => Kind::Callable(None),
            },
            "optional" => Kind::union([nth(0), Kind::Null]),
            "union" | "literal" => Kind::union(arguments),
            "" | "annotated" | "final" | "required" => nth(0),
            "partial" => match nth(0) {
                Kind::Record(mut fields) => {
                    fields.iter_mut().for_each(|field| field.optional = true);
                    Kind::Record(fields)
                }
                other => other,
            },
            "any" | "object" | "unknown" | "hashable" | "mixed" => Kind::Any,
            _ if name.len() <= 2 || !name.chars().all(read::is_word) => Kind::Any,
            _ => Kind::Object(name.to_owned()),
        }
    }

    fn record(self, inside: &str) -> Kind {
        let members = split(inside, ';')
            .into_iter()
            .flat_map(|part| split(part, '\n'));
        let mut fields = Vec::new();
        for (name, kind) in members
            .flat_map(|part| split(part, ','))
            .filter_map(|member| {
                let (at, _) = top_level(member).find(|(_, c)| *c == ':')?;
                Some((
                    member[..at].trim().trim_start_matches("readonly "),
                    &member[at + 1..],
                ))
            })
        {
            if name.starts_with('[') {
                return Kind::map(Kind::Text, self.kind(kind));
            }
            let (plain, kind) = match name.split_once('(') {
                Some((method, _)) => (method, Kind::Callable(None)),
                None => (name, self.kind(kind)),
            };
            fields.push(Field {
                name: plain.trim_matches(['?', '"', '\'']).to_owned(),
                kind,
                optional: plain.ends_with('?'),
            });
        }
        Kind::Record(fields)
    }
}
