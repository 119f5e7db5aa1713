//! The raw material of inputs: everyday values, and those that the project itself mentions.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::case::Invocation;
use super::seeds::calls_of;
use super::themes::{THEMES, is_plausible, text_theme};
use crate::explore::Subject;
use crate::explore::{Argument, Expr, Kind, read};
use crate::source::Function;

/// Small and distinct, and not 0, 1 or 2, for which too many operators agree.
pub const INTS: &[i64] = &[3, 5, 7, 4, 12, 10, 25, 42, 100];
pub const EDGE_INTS: &[i64] = &[0, 1, 2, -1, -3, 1000, 1234, 1_234_567, -1500];
pub const FLOATS: &[f64] = &[2.5, 1.5, 0.25, 12.75, 3.375, 0.1, 99.99, -2.5, 0.0, 1234.5];
pub const WORDS: &[&str] = &["apple", "pear", "fig", "a", "b", "Bob"];
#[rustfmt::skip]
pub const TEXTS: &[&str] = &[
    "hello", "hello world", "Hello World", "abc", "", "a", "42", "3.5", "-7", "a,b,c", "HELLO",
    "  padded  ", "snake_case", "camelCase", "one-two", "item 12", "one\ntwo", "café", "Hi, Bob!",
    "a=1", "a.b", "level", " ",
];
const MAX_TEXT: usize = 48;
const MAX_SEEDS: usize = 40;

#[derive(Default)]
pub struct Stock {
    /// For each callee, the calls that tests and docs make.
    pub seeds: Vec<Vec<Invocation>>,
    /// What those calls pass, by the parameter's name.
    pub passed: BTreeMap<String, Vec<Expr>>,
    /// For each callee, the constants in its code, its docs and the functions that it calls.
    pub constants: Vec<Vec<Expr>>,
    /// Texts that a person wrote, and that a reader will therefore not stumble over.
    pub familiar: BTreeSet<String>,
    /// The module has code for numbers that are not finite.
    pub minds_infinity: bool,
    /// Expressions that give an instance, by its class.
    pub objects: BTreeMap<String, Vec<Expr>>,
}

impl Stock {
    pub fn gather(subject: &Subject) -> Self {
        let code = subject.module.text.to_lowercase();
        let mut stock = Self {
            minds_infinity: ["isfinite(", "isinf(", "isnan("]
                .iter()
                .any(|it| code.contains(it)),
            ..Self::default()
        };
        let docs = subject.manuals.iter().copied();
        let texts = [&subject.module.text, &subject.existing]
            .into_iter()
            .map(String::as_str)
            .chain(docs)
            .chain(subject.callers.iter().map(String::as_str))
            .collect_vec();
        for (at, callee) in subject.callees.iter().enumerate() {
            let calls = texts
                .iter()
                .flat_map(|text| calls_of(subject, at, text, false));
            let seeds = calls
                .map(|seed| seed.without_defaults(subject))
                .unique_by(|it| format!("{it:?}"))
                .take(MAX_SEEDS)
                .collect_vec();
            for seed in &seeds {
                for (parameter, value) in callee.parameters.iter().zip(&seed.values) {
                    stock
                        .passed
                        .entry(parameter.name.clone())
                        .or_default()
                        .extend(value.clone());
                }
            }
            stock.seeds.push(seeds);
            stock.constants.push(
                callee
                    .function
                    .map(|it| constants(subject, it))
                    .unwrap_or_default(),
            );
        }
        let samples = subject.dialect.samples.iter().map(|(class, sources)| {
            (
                class.to_string(),
                sources.iter().map(|it| subject.read(it)).collect(),
            )
        });
        let members = subject
            .api
            .constants
            .iter()
            .map(|(class, names)| (class.clone(), names.iter().map(Expr::code).collect()));
        let offered = subject.api.samples.iter().map(|(class, sources)| {
            let values = sources.iter().map(|it| subject.read(it));
            (class.clone(), values.collect())
        });
        stock.objects = samples.chain(offered).chain(members).collect();
        for object in stock.passed.values().flatten() {
            if let Kind::Object(class) = Kind::of(object) {
                let objects = stock.objects.entry(class).or_default();
                objects.extend((!objects.contains(object)).then(|| object.clone()));
            }
        }
        let themed = THEMES.iter().flat_map(|(_, texts)| *texts);
        stock.familiar = TEXTS
            .iter()
            .chain(WORDS)
            .chain(themed)
            .map(|it| it.to_string())
            .collect();
        let mut pending = stock
            .passed
            .values()
            .chain(&stock.constants)
            .chain(stock.objects.values())
            .flatten()
            .collect_vec();
        while let Some(value) = pending.pop() {
            if let Expr::Text(text) = value {
                stock.familiar.insert(text.clone());
            }
            pending.extend(value.children());
        }
        stock
    }

    /// How much it surprises a reader that a parameter of this name gets this value.
    pub fn surprise(&self, name: &str, value: &Expr) -> u32 {
        let is_passed = || self.passed.get(name).is_some_and(|it| it.contains(value));
        match (value, text_theme(name)) {
            (Expr::Int(_), _) if !is_plausible(name, value) => 32,
            (Expr::Text(text), Some(theme)) if theme.contains(&text.as_str()) => 0,
            // A bracket or a sign that the code looks for is a part of a value, and no value.
            (Expr::Text(text), _) if !text.is_empty() && !text.contains(char::is_alphanumeric) => {
                16 * u32::from(!is_passed())
            }
            (Expr::Text(_), Some(_)) => 6 * u32::from(!is_passed()),
            _ => 0,
        }
    }

    /// A long text that the search has pieced together.
    pub fn is_garbled(&self, value: &Expr) -> bool {
        matches!(value, Expr::Text(text) | Expr::Bytes(text) if text.len() > 20 && !self.familiar.contains(text))
    }

    /// How much a value asks of its reader.
    pub fn weight(&self, value: &Expr) -> u32 {
        let own = match value {
            Expr::Int(25 | 42 | 100) => 3,
            Expr::Int(1 | 2) => 3,
            Expr::Int(number) if INTS.contains(number) || (1990..2030).contains(number) => 2,
            Expr::Int(number) => {
                3 + number.to_string().trim_end_matches('0').len() + number.to_string().len() / 4
            }
            Expr::Float(number) => 3 + number.to_string().len(),
            Expr::Text(text) | Expr::Bytes(text) if text.len() < 2 => 5,
            Expr::Text(text) | Expr::Bytes(text) if self.familiar.contains(text) => {
                let is_plain = text.chars().all(|c| c.is_ascii_alphabetic() || c == ' ');
                2 + text.len() / 8 + usize::from(!is_plain && TEXTS.contains(&text.as_str()))
            }
            Expr::Text(text) | Expr::Bytes(text) => {
                8 + text.len() / 2
                    + 3 * text
                        .chars()
                        .filter(|c| !c.is_ascii_graphic() && *c != ' ')
                        .count()
            }
            Expr::Null => 6,
            Expr::Form(..) => 4,
            Expr::Map(pairs) if pairs.len() > 1 => 6,
            _ if value.is_lambda() => 5,
            Expr::Code(code) if code.starts_with(char::is_lowercase) && !code.contains('.') => 7,
            Expr::List(items) if items.len() > 1 => {
                9 - 2 * items.len().min(4) + usize::from(items.iter().all_equal()) * 4
            }
            Expr::Call(callee, arguments) if is_ancient_date(callee, arguments) => 100,
            Expr::Call(..) if value.argument("file_name").is_some() => 8,
            Expr::Call(..) if value.argument("folder_name").is_some() => 10,
            // An object with a few things set shows more than an empty one. A flag must earn its place.
            Expr::Call(_, arguments) => {
                let is_data = |it: &&Argument| !it.keyword || it.value.number().is_some();
                10 - 3 * arguments.iter().filter(is_data).count().min(3)
            }
            Expr::Code(code) if Kind::Float.admits(value) => 10 + code.len(),
            _ if value.size() == Some(0) => 11,
            _ if value.size() == Some(1) => 8,
            _ => 1,
        };
        let unusual = match value {
            Expr::Bytes(_) => 5,
            Expr::Call(_, arguments) => arguments
                .iter()
                .map(|it| {
                    usize::from(it.keyword) * it.label.len() / 6
                        + self.surprise(&it.label, &it.value) as usize
                })
                .sum(),
            Expr::Code(code) => code.len() / 16,
            _ => 0,
        };
        (own + unusual) as u32
            + value
                .children()
                .into_iter()
                .map(|child| self.weight(child))
                .sum::<u32>()
    }
}

fn is_ancient_date(callee: &Expr, arguments: &[Argument]) -> bool {
    let is_date =
        matches!(callee, Expr::Code(name) if name.ends_with("date") || name.ends_with("datetime"));
    is_date
        && arguments
            .first()
            .is_some_and(|it| !is_plausible("year", &it.value))
}

fn constants(subject: &Subject, function: &Function) -> Vec<Expr> {
    let module = subject.module;
    let body = subject.body(function);
    let names = read::names(&body);
    let helpers = function
        .calls
        .iter()
        .filter_map(|call| module.function(call.rsplit('.').next()?));
    let tables = module
        .definitions
        .iter()
        .filter(|it| names.contains(&it.name.as_str()) && it.bytes.len() < 2000);
    let ranges = [function]
        .into_iter()
        .chain(helpers)
        .map(|it| it.bytes.clone())
        .chain(tables.map(|it| it.bytes.clone()));
    let written = ranges
        .flat_map(|bytes| module.literals(bytes))
        .unique()
        .map(|source| subject.read(&source));
    let doc = function.doc.as_ref().map_or("", |doc| doc.text.as_str());
    let openings = doc
        .match_indices(['"', '\''])
        .filter(|(at, _)| doc[..*at].ends_with([' ', '(', '[', '`', '=']));
    let quoted =
        openings.filter_map(|(at, _)| Some(read::prefix(&doc[at..], &subject.dialect.spelling)?.0));
    // A longer run of words is a message, and not a value.
    let plausible = |value: &Expr| match value {
        Expr::Text(text) => text.len() <= MAX_TEXT && text.split(' ').count() <= 2,
        other => other.is_literal(),
    };
    written.chain(quoted).filter(plausible).take(80).collect()
}
