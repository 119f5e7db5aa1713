//! The small changes that turn an everyday input into one that breaks real code.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::explore::Expr;
use crate::pattern::pattern;

/// In the order in which they are tried.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Edge {
    Empty,
    /// A number that the function's own check of it just lets through.
    Allowed,
    One,
    /// A word that every object of the language has as a key.
    Inherited,
    /// An option is set to a value that its declaration lists.
    Listed,
    /// A number is set to nothing, or to one where counting starts or a unit ends.
    Zero,
    Repeated,
    Foreign,
    Reversed,
    /// An option or argument is taken over from another of the project's calls.
    Borrowed,
    Negative,
    /// Any other change, of which nothing says that it leaves the input valid.
    Other,
}

/// Fractions, and the numbers at and just under which people change units.
pub const MAGNITUDES: &[f64] = &[
    0.5,
    59.99,
    999.99,
    1000.0,
    1024.0,
    3599.0,
    86_399.0,
    999_999.0,
    1_048_575.0,
    123_456_789.0,
];
pub const ORDINARY_WORD: &str = "hello";
/// The characters that edges put into texts.
pub const NOISE: &str = "é'\"\\%\n ";

/// What a text or collection may be changed to, leaving its parts alone.
pub fn of(value: &Expr, inherited: Option<&str>) -> Vec<(Edge, Expr)> {
    let mut found = match value {
        Expr::Int(number) => numbers(*number as f64, |it| Expr::Int(it as i64)),
        Expr::Float(number) => numbers(*number, Expr::Float),
        Expr::Text(text) => {
            let inherited = inherited.map(|it| (Edge::Inherited, it.to_owned()));
            let all = texts(text).into_iter().chain(inherited);
            all.map(|(edge, it)| (edge, Expr::Text(it))).collect()
        }
        Expr::Bytes(bytes) => {
            let all = texts(bytes)
                .into_iter()
                .filter(|(_, it)| it.chars().all(|c| c <= '\u{ff}'));
            all.map(|(edge, it)| (edge.max(Edge::Other), Expr::Bytes(it)))
                .collect()
        }
        Expr::List(items) => lists(items),
        Expr::Set(items) => vec![
            (Edge::Empty, Expr::Set(Vec::new())),
            (
                Edge::One,
                Expr::Set(items.iter().take(1).cloned().collect()),
            ),
        ],
        Expr::Map(pairs) => vec![
            (Edge::Empty, Expr::Map(Vec::new())),
            (
                Edge::Other,
                Expr::Map(pairs.iter().take(1).cloned().collect()),
            ),
            (
                Edge::Other,
                Expr::Map(pairs.iter().rev().cloned().collect()),
            ),
        ],
        _ => Vec::new(),
    };
    found.retain(|(_, it)| it != value);
    found
}

fn numbers(number: f64, make: fn(f64) -> Expr) -> Vec<(Edge, Expr)> {
    let edges = [
        (Edge::Zero, 0.0),
        (Edge::Negative, -number.abs()),
        (Edge::Negative, -1.0),
        (Edge::Other, 1.0),
        (Edge::Other, number + 1.0),
        (Edge::Other, 9.0),
        (Edge::Other, 10.0),
    ];
    edges.map(|(edge, it)| (edge, make(it))).into()
}

fn lists(items: &[Expr]) -> Vec<(Edge, Expr)> {
    let Some(first) = items.first() else {
        return Vec::new();
    };
    let first = std::slice::from_ref(first);
    let edges = [
        (Edge::Empty, Vec::new()),
        (Edge::One, first.to_vec()),
        (Edge::Repeated, [first, items].concat()),
        (Edge::Repeated, [items, first].concat()),
        (Edge::Reversed, items.iter().rev().cloned().collect()),
        (Edge::Other, items[1..].to_vec()),
    ];
    edges.map(|(edge, it)| (edge, Expr::List(it))).into()
}

fn texts(text: &str) -> Vec<(Edge, String)> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"[0-9]+"));
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z]+"));
    static MARK: LazyLock<Regex> = LazyLock::new(|| pattern(r"[[:punct:] ]"));
    /// For each kind of part, what it may become, with `{}` for itself.
    static CHANGES: [(&LazyLock<Regex>, &[&str]); 3] = [
        (&NUMBER, &["0", "9", "10", "0{}", "{}.0"]),
        (
            &WORD,
            &["a", "{}1", "{}é", "{}'", "{}\"", "{}\\", "{}%", "{}\n"],
        ),
        (&MARK, &["", "{}{}", " {}"]),
    ];
    let mut found = vec![
        (Edge::Empty, String::new()),
        (Edge::One, "a".to_owned()),
        (Edge::Foreign, "café".to_owned()),
        (Edge::Foreign, "日本語".to_owned()),
        (Edge::Other, format!("{text} {text}")),
        (Edge::Other, format!(" {text}")),
        (Edge::Other, format!("\n{text}")),
        (Edge::Other, text.to_uppercase()),
        (Edge::Other, text.to_lowercase()),
    ];
    for (part, changes) in CHANGES {
        let (first, last) = (part.find(text), part.find_iter(text).last());
        for at in first.into_iter().chain(last).dedup() {
            let (before, after) = (&text[..at.start()], &text[at.end()..]);
            let changed = changes.iter().map(|it| it.replace("{}", at.as_str()));
            found.extend(changed.map(|it| (Edge::Other, format!("{before}{it}{after}"))));
        }
    }
    found
}

/// Takes a character out of every text in `value`.
pub fn remove(value: &mut Expr, mark: char) {
    match value {
        Expr::Text(text) => text.retain(|it| it != mark),
        other => other
            .children_mut()
            .into_iter()
            .for_each(|it| remove(it, mark)),
    }
}

/// The values that are `value` less one item, key or word.
pub fn smaller(value: &Expr) -> Vec<Expr> {
    fn without_one<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> {
        let places = (0..items.len()).filter(|_| items.len() > 1);
        places.map(|at| [&items[..at], &items[at + 1..]].concat())
    }
    match value {
        Expr::List(items) if items.len() > 6 => {
            let (head, tail) = items.split_at(items.len() / 2);
            let less_an_end = [head, tail, &items[1..], &items[..items.len() - 1]];
            less_an_end.map(|it| Expr::List(it.to_vec())).into()
        }
        Expr::List(items) => without_one(items).map(Expr::List).collect(),
        Expr::Set(items) => without_one(items).map(Expr::Set).collect(),
        Expr::Map(pairs) => without_one(pairs).map(Expr::Map).collect(),
        Expr::Text(text) => {
            let words = text
                .split_inclusive(|c: char| !c.is_alphanumeric())
                .collect_vec();
            let heads = text.match_indices(|c: char| !c.is_alphanumeric());
            let heads = heads
                .filter(|(at, _)| *at > 0)
                .map(|(at, _)| text[..at].to_owned());
            (without_one(&words)
                .map(|it| it.concat())
                .chain(heads)
                .map(Expr::Text))
            .collect()
        }
        _ => Vec::new(),
    }
}
