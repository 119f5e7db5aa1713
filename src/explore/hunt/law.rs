//! A law as its entry states it. The entries are in `laws.yaml`, here and with each language.

use std::collections::BTreeMap;

use regex::Regex;
use serde::{Deserialize, Deserializer};

use crate::error::{Context, Result};
use crate::explore::{Dialect, Expr};

/// A law of objects has a `class`; any other is a law of calls.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Law {
    /// What it says of a class or function, such as "hashes equal objects alike".
    pub says: String,

    /// The bases and members that a class must have. `a|b` is either, and `!a` is its lack.
    pub class: Option<String>,
    /// The members that it is a law of, each with its use as `$op`. Each makes a law of its own.
    pub each: BTreeMap<String, String>,
    /// The members that are at fault before those, if the class has them.
    pub blames: Vec<String>,
    /// Those uses change the object, so they also prepare objects for other laws.
    pub changes: bool,
    /// The language promises it, so it counts even where it never holds.
    pub always: bool,

    /// Matches the names, in snake case, of the functions that it may hold for.
    pub named: Option<Pattern>,
    /// So many names match that only the project's own calls can show it to be meant.
    pub needs_witness: bool,
    /// Matches a doc that promises it.
    pub documented: Option<Pattern>,
    /// Matches `name: annotation` of a first parameter that promises it.
    pub annotated: Option<Pattern>,
    /// Matches a doc that says otherwise.
    pub unless: Option<Pattern>,
    /// For a function's name, the pattern of the name of `$g`, with `$1` for what the first captured.
    pub partners: Vec<(Pattern, String)>,
    /// Matches `name: annotation` of the parameter or option `$y`, which is otherwise the second.
    pub parameter: Option<Pattern>,
    /// What `$x` may be, and then `$y`.
    pub takes: Vec<Shape>,
    pub and: Vec<Shape>,
    /// It holds only of calls with so many arguments.
    pub arguments: Option<usize>,
    /// Only a call whose result matches can break it.
    pub result: Option<Pattern>,

    /// What must be true for it to apply.
    pub given: Option<String>,
    /// Statements before the check. The last is the one under test.
    pub steps: Vec<String>,
    pub actual: String,
    pub expected: String,
    /// Where `expected` raises this error, `actual` must raise one too.
    pub refuses: Option<String>,
    /// Any error from `actual` breaks it, even one that the code raises on purpose.
    pub strict: bool,
}

#[derive(Debug, Clone)]
pub struct Pattern(pub Regex);

impl<'de> Deserialize<'de> for Pattern {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        let regex = Regex::new(&String::deserialize(from)?);
        regex.map(Self).map_err(serde::de::Error::custom)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Number,
    Whole,
    Text,
    Bytes,
    List,
    /// A list of numbers.
    Numbers,
    /// A list of numbers or of texts.
    Flat,
    Map,
    Object,
}

impl Shape {
    pub fn fits(self, value: &Expr) -> bool {
        let all = |shape: Self| matches!(value, Expr::List(items) if items.iter().all(|it| shape.fits(it)));
        match self {
            Self::Number => value.number().is_some(),
            Self::Whole => matches!(value, Expr::Int(_)),
            Self::Text => matches!(value, Expr::Text(_)),
            Self::Bytes => matches!(value, Expr::Bytes(_)),
            Self::List => matches!(value, Expr::List(_)),
            Self::Numbers => all(Self::Number),
            Self::Flat => all(Self::Number) || all(Self::Text),
            Self::Map => matches!(value, Expr::Map(_)),
            Self::Object => matches!(value, Expr::Call(..)),
        }
    }
}

impl Law {
    /// The laws of every language, and then the dialect's own.
    pub fn all(dialect: &Dialect) -> Result<Vec<Self>> {
        let entries = [include_str!("laws.yaml"), dialect.hunting.laws].concat();
        serde_saphyr::from_str(&entries).cannot("read the built-in laws")
    }

    pub fn templates(&self) -> impl Iterator<Item = &str> {
        let fixed = [&self.actual, &self.expected].into_iter();
        (fixed.chain(&self.given).chain(&self.steps)).map(String::as_str)
    }

    pub fn suits(&self, traits: &[String]) -> bool {
        let has = |name: &str| traits.iter().any(|it| it == name);
        let meets = |need: &str| match need.strip_prefix('!') {
            Some(name) => !has(name),
            None => need.split('|').any(has),
        };
        (self.class.as_ref()).is_some_and(|needs| needs.split(' ').all(meets))
    }

    /// Whether it judges only the result of the call itself, which whoever wrote that call has seen.
    pub fn judges_the_result(&self) -> bool {
        let calls_again = |it: &str| {
            it.contains("$g(")
                || it
                    .replace("$f($x)", "")
                    .replace("$f($x, $y)", "")
                    .contains("$f(")
        };
        !self.steps.is_empty() || !calls_again(&self.actual)
    }
}
