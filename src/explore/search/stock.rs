//! The raw material of inputs: everyday values, and those that the project itself mentions.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use super::case::{Case, Invocation};
use super::legibility::Vocabulary;
use super::seeds::calls_of;
use super::themes::{THEMES, is_general, is_plausible, number_theme, text_theme, topic};
use crate::explore::Subject;
use crate::explore::{Argument, Expr, Kind, read};
use crate::pattern::pattern;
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
/// For a parameter whose name says nothing of its texts.
const GREETINGS: &[&str] = &["hello", "hello world", "abc"];
/// In other modules, such a call is most likely of a dict, a list or a text.
static COMMON_METHOD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\.(get|set|pop|add|append|update|remove|index|format|split|join|replace|find|match|write|encode|decode)\(",
    )
});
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
    /// Texts that a person wrote as values, and that a reader will therefore not stumble over.
    familiar: BTreeSet<String>,
    /// Texts from the module's code, which mean something only where it looks for them.
    lifted: BTreeSet<String>,
    pub vocabulary: Vocabulary,
    /// What a reader expects, by the parameter's name; and, for each callee, by its own name or its module's.
    usual: BTreeMap<String, Vec<String>>,
    topical: Vec<&'static [&'static str]>,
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
        let code = subject.module.as_documented();
        let texts = [&code, &subject.existing]
            .into_iter()
            .map(String::as_str)
            .chain(docs)
            .collect_vec();
        let callers = subject
            .callers
            .iter()
            .map(|it| COMMON_METHOD.replace_all(it, "(").into_owned());
        let callers = callers.collect_vec();
        for (at, callee) in subject.callees.iter().enumerate() {
            let elsewhere = callers.iter().map(String::as_str);
            let calls = (texts.iter().copied().chain(elsewhere))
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
        stock.note_usual_texts(subject);
        let given = stock.passed.values().chain(stock.objects.values());
        stock.familiar.extend(texts_in(given));
        stock.lifted = texts_in(stock.constants.iter());
        let texts = stock.familiar.iter().chain(&stock.lifted);
        stock.vocabulary = Vocabulary::new(&subject.module.text, texts.map(String::as_str));
        stock
    }

    fn note_usual_texts(&mut self, subject: &Subject) {
        let of_module = subject.module.path.file_stem().and_then(topic);
        for callee in &subject.callees {
            let own = topic(&callee.entry.function).or(of_module);
            self.topical.push(own.unwrap_or_default());
        }
        let parameters = subject.callees.iter().flat_map(|it| &it.parameters);
        for name in parameters.map(|it| &it.name).unique() {
            let passed = self.passed.get(name).into_iter().flatten();
            let passed = passed.filter_map(|value| match value {
                Expr::Text(text) if text.contains(char::is_alphanumeric) => Some(text.clone()),
                _ => None,
            });
            let made_up = match text_theme(name).or(of_module.filter(|_| name == "code")) {
                Some(theme) => theme.iter().map(|it| it.to_string()).collect(),
                None if is_general(name) => GREETINGS.iter().map(|it| it.to_string()).collect(),
                // Its own name at least says where a text goes, and shows where it comes out.
                None => vec![name.to_snake_case()],
            };
            self.familiar.extend(made_up.iter().cloned());
            let usual = passed.chain(made_up).unique().collect();
            self.usual.insert(name.clone(), usual);
        }
    }

    /// The texts that a reader expects for a name, in a case of `callee`; the likeliest first.
    pub fn usual(&self, callee: usize, name: &str) -> Vec<&str> {
        let topical = Some(self.topical[callee]).filter(|_| is_general(name) && !name.is_empty());
        let named = match self.usual.get(name) {
            Some(texts) => texts.iter().map(String::as_str).collect(),
            None => text_theme(name).unwrap_or_default().to_vec(),
        };
        [topical.unwrap_or_default(), &named].concat()
    }

    pub fn is_familiar(&self, text: &str) -> bool {
        self.familiar.contains(text)
    }

    /// How much the inputs of a case ask of its reader.
    pub fn cost(&self, subject: &Subject, case: &Case) -> u32 {
        let (mut options, mut surprise) = (0, 0);
        for call in case.invocations() {
            let parameters = subject.callees[call.callee].parameters.iter();
            for (parameter, value) in parameters.zip(&call.values) {
                let Some(value) = value else { continue };
                options += u32::from(parameter.default.is_some());
                let topical = self.topical[call.callee];
                let is_topical = is_general(&parameter.name) && !topical.is_empty();
                surprise += match value {
                    Expr::Text(text) if is_topical && topical.contains(&text.as_str()) => 0,
                    Expr::Text(_) if is_topical => 5 + self.surprise(&parameter.name, value),
                    _ => self.surprise(&parameter.name, value),
                };
            }
        }
        // Two equal texts hide which of them the result came from.
        let texts = (case.call.values.iter().flatten()).filter(|it| matches!(it, Expr::Text(_)));
        let twins = texts.array_combinations().filter(|[a, b]| a == b).count();
        let is_bare = case.variables.is_empty() && case.values().next().is_none();
        case.values().map(|value| self.weight(value)).sum::<u32>()
            + if is_bare { 24 } else { 4 * options }
            + 6 * case.before.len() as u32
            + 4 * (case.variables.len() + twins) as u32
            + surprise
    }

    /// How much it surprises a reader that a parameter of this name gets this value.
    fn surprise(&self, name: &str, value: &Expr) -> u32 {
        let is_passed = || self.passed.get(name).is_some_and(|it| it.contains(value));
        let text = match value {
            Expr::Int(_) if !is_plausible(name, value) => return 32,
            Expr::Int(number) => {
                return 2 * u32::from(
                    number_theme(name).is_some_and(|(usual, _)| !usual.contains(number)),
                );
            }
            Expr::List(items) if text_theme(name).is_some() => {
                return items.iter().map(|it| self.surprise(name, it)).sum();
            }
            Expr::Text(text) if !text.is_empty() && !is_passed() => text,
            _ => return 0,
        };
        let is_usual = match self.usual.get(name) {
            Some(usual) => usual.contains(text),
            None => text_theme(name).is_none_or(|it| it.contains(&text.as_str())),
        };
        match () {
            () if is_usual => 0,
            // A bracket or a sign that the code looks for is a part of a value, and no value.
            () if !text.contains(char::is_alphanumeric) => 16,
            () if self.extends_usual(name, text) => 1,
            () if text.starts_with(['.', '*']) => 10,
            () if is_general(name) => 1,
            () => 6,
        }
    }

    /// As "output.py" does for `output`.
    fn extends_usual(&self, name: &str, text: &str) -> bool {
        let stem = text.rsplit_once('.').map_or(text, |(stem, _)| stem);
        (self.usual.get(name)).is_some_and(|usual| usual.iter().any(|it| it == stem))
    }

    /// That of the strangest text in a case.
    pub fn strangeness(&self, case: &Case) -> u32 {
        let of = |part: &Expr| match part {
            Expr::Text(text) | Expr::Bytes(text) => self.strangeness_of(text),
            _ => 0,
        };
        let parts = case.values().flat_map(Expr::parts);
        parts.map(of).max().unwrap_or_default()
    }

    /// Whether a named parameter, at any depth, gets a number out of its range, or a text pieced together.
    pub fn is_far_fetched(&self, subject: &Subject, case: &Case) -> bool {
        let arguments = case.invocations().flat_map(|it| it.arguments(subject));
        let inner = case.values().flat_map(Expr::parts).flat_map(|it| match it {
            Expr::Call(_, arguments) => arguments.clone(),
            _ => Vec::new(),
        });
        arguments.chain(inner).any(|it| match &it.value {
            Expr::Text(text) if !is_general(&it.label) && text_theme(&it.label).is_none() => {
                !self.familiar.contains(text)
                    && !self.lifted.contains(text)
                    && !self.extends_usual(&it.label, text)
            }
            other => !is_plausible(&it.label, other),
        })
    }

    fn strangeness_of(&self, text: &str) -> u32 {
        match self.familiar.contains(text) || self.lifted.contains(text) {
            true => 0,
            false => self.vocabulary.strangeness(text),
        }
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
                let text = text.as_str();
                let is_special =
                    text.starts_with('_') || TEXTS.contains(&text) && !GREETINGS.contains(&text);
                let is_everyday = WORDS.contains(&text) || GREETINGS.contains(&text);
                3 + text.len() / 8 + usize::from(is_special) - usize::from(is_everyday)
            }
            Expr::Text(text) | Expr::Bytes(text) if self.lifted.contains(text) => {
                6 + text.len() / 8
            }
            Expr::Text(text) | Expr::Bytes(text) => {
                8 + text.len() / 3 + 3 * self.strangeness_of(text) as usize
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
                let data = arguments.iter().filter(is_data);
                10 - 3 * data
                    .dedup_by(|a, b| a.label == b.label && !a.label.is_empty())
                    .count()
                    .min(3)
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
            Expr::Code(code) => code.len() / 16 + code.matches("].").count(),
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

fn texts_in<'a>(values: impl Iterator<Item = &'a Vec<Expr>>) -> BTreeSet<String> {
    let texts = values
        .flatten()
        .flat_map(Expr::parts)
        .filter_map(|it| match it {
            Expr::Text(text) => Some(text.clone()),
            _ => None,
        });
    texts.collect()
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
