//! The raw material of inputs: everyday values, and those that the project itself mentions.

mod cost;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use super::case::Invocation;
use super::legibility::Vocabulary;
use super::seeds::calls_of;
use super::themes::{THEMES, is_general, text_theme, topic};
use crate::explore::Subject;
use crate::explore::parameters::Parameter;
use crate::explore::{Expr, Kind, read};
use crate::pattern::pattern;
use crate::source::Function;

/// Small and distinct, and not 0, 1 or 2, for which too many operators agree.
pub const INTS: &[i64] = &[3, 5, 7, 4, 12, 10, 25, 42, 100];
pub const EDGE_INTS: &[i64] = &[0, 1, 2, -1, -3, 1000, 1234, 1_234_567, -1500];
pub const FLOATS: &[f64] = &[2.5, 1.5, 0.25, 12.75, 3.375, 0.1, 99.99, -2.5, 0.0, 1234.5];
pub const WORDS: &[&str] = &["apple", "pear", "fig", "plum", "a", "b"];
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
/// A regular expression describes values, and is none.
static PATTERN: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"[.\]][*+]|\\[AZdsw]|\[\^|\(\?|\(\.\)|\[\w-\w"));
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
                .chain(sampled(at, &callee.parameters))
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
            let values = sources.iter().map(|it| with_path(subject, it));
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
        [topical.unwrap_or_default(), &self.named(name)].concat()
    }

    /// Those that the name alone suggests.
    fn named(&self, name: &str) -> Vec<&str> {
        match self.usual.get(name) {
            Some(texts) => texts.iter().map(String::as_str).collect(),
            None => text_theme(name).unwrap_or_default().to_vec(),
        }
    }

    pub fn is_familiar(&self, text: &str) -> bool {
        self.familiar.contains(text)
    }
}

/// A call for each text that a parameter's use suggests.
fn sampled(callee: usize, parameters: &[Parameter]) -> impl Iterator<Item = Invocation> {
    parameters.iter().enumerate().flat_map(move |(at, it)| {
        it.samples.iter().map(move |text| {
            let mut values = vec![None; parameters.len()];
            values[at] = Some(Expr::text(text));
            Invocation::new(callee, values)
        })
    })
}

/// Such as `parse("a").body[0]`, with the call apart from the way into its result.
fn with_path(subject: &Subject, source: &str) -> Expr {
    let end = source
        .find('(')
        .and_then(|at| Some(at + read::bracketed(&source[at..])?));
    let (call, path) = source.split_at(end.unwrap_or(source.len()));
    subject.read(call).within(&format!("{{0}}{path}"))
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
        .filter(|source| !PATTERN.is_match(source) && !body.contains(&format!("{source}.format(")))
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
