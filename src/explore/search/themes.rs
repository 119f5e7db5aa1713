//! The values that a reader expects of a parameter, going by its name.

use std::ops::RangeInclusive;

use heck::ToSnakeCase;

use super::invent::ANSWER;
use crate::explore::{Expr, Kind};

/// Texts for names that hold one of the words. The first that fits counts.
#[rustfmt::skip]
pub const THEMES: &[(&str, &[&str])] = &[
    ("email", &["ada@example.com", "Ada.Byron@Example.org"]),
    ("url uri href endpoint origin link linkify", &["https://example.com/docs?page=2", "http://example.com:8080/", "/docs#top", "https://example.com/guides/getting-started/index.html?page=2&sort=name"]),
    ("host hostname domain", &["example.com", "localhost"]),
    ("ip", &["192.0.2.1", "2001:db8::1"]),
    ("folder dir directory dirname", &["docs", "build"]),
    ("file filename fname", &["report.txt", "data.json", "main.py", "archive.tar.gz"]),
    ("path filepath", &["docs/guide.txt", "/usr/local/bin", "../a/b/"]),
    ("home", &["/home/ada"]),
    ("version", &["1.2.3", "2.0.0-rc.1", "1.2.3+build.5"]),
    ("date", &["2024-03-15", "2024-03-15T10:30:00"]),
    ("time", &["10:30", "10:30:45"]),
    ("html xhtml xml", &["<p>Tom &amp; Jerry</p>", "<b>&#65;</b>"]),
    ("json", &[r#"{"a": 1}"#, "[1, 2]"]),
    ("yaml yml", &["a: 1", "- a\n- b"]),
    ("csv", &["name,age\nAda,36\n"]),
    ("content contents", &["hello\n", "one\ntwo\n", r#"{"a": 1}"#, "name = Ada\n", "name,age\nAda,36\n"]),
    ("color colour", &["#ff8800", "red"]),
    ("phone", &["+1 202-555-0143"]),
    ("sep separator delim delimiter", &[",", "-", " "]),
    ("char character", &["a", "-", "Z", "7"]),
    ("encoding charset", &["utf-8", "ascii"]),
    ("locale lang language", &["en_US", "fr", "de-DE"]),
    ("currency", &["USD", "EUR"]),
    ("city town", &["London", "Paris"]),
    ("country", &["US", "FR"]),
    ("mime mimetype", &["text/plain", "application/json"]),
    ("regex regexp", &["[a-z]+", r"^\d+$"]),
    ("module package namespace", &["shop", "shop.cart"]),
    ("attr attribute field column", &["title", "size"]),
    ("user username login", &["ada", "grace"]),
    ("password secret", &["correct horse"]),
    ("question prompt", &["Continue?"]),
    ("title heading label", &["Notes", "Weekly report"]),
    ("message msg description summary", &["hello", "hello world"]),
    ("script expr expression statement py", &["total = 1", "price * 2", "user.name"]),
    ("indent", &["  ", "> "]),
    ("unit", &["kg", "seconds"]),
    ("typed", &["", "2", "yes", "no", "Ada", r#"{"a": 1}"#]),
    ("name author", &["Ada", "Grace", "Ada Lovelace", "_hidden", "__init__"]),
    (TEXT_KEY, &["name", "city", "title"]),
    (NUMBER_KEY, &["size", "count", "width"]),
    (OTHER_KEY, &["tags", "options", "extras"]),
];

/// What the key of a map goes by, according to its value.
const TEXT_KEY: &str = "textkey";
const NUMBER_KEY: &str = "numberkey";
const OTHER_KEY: &str = "otherkey";

pub fn key_label(value: &Kind) -> &'static str {
    match value {
        Kind::Text | Kind::Bytes | Kind::Null => TEXT_KEY,
        Kind::Int | Kind::Float => NUMBER_KEY,
        _ => OTHER_KEY,
    }
}

pub fn is_key_label(name: &str) -> bool {
    [TEXT_KEY, NUMBER_KEY, OTHER_KEY].contains(&name)
}

/// The name that says what a reader expects of each child of a value, which itself goes by `label`.
pub fn labels_of_children<'a>(value: &'a Expr, label: &'a str) -> Vec<&'a str> {
    let text = |value: Option<&'a Expr>| match value {
        Some(Expr::Text(text)) => text.as_str(),
        _ => "",
    };
    match value {
        Expr::Call(_, arguments) => {
            let ending = text(value.argument("file_name")).rsplit('.').next();
            let format = ending.filter(|it| text_theme(it).is_some());
            let labels = arguments.iter().map(|it| match it.label.as_str() {
                "" if arguments.len() == 1 => label,
                ANSWER => label,
                "content" => format.unwrap_or("content"),
                own => own,
            });
            [label].into_iter().chain(labels).collect()
        }
        Expr::Map(pairs) => (pairs.iter())
            .flat_map(|(key, value)| [key_label(&Kind::of(value)), text(Some(key))])
            .collect(),
        Expr::List(items) | Expr::Set(items) if text_theme(label).is_some() => {
            vec![label; items.len()]
        }
        other => vec![""; other.children().len()],
    }
}

/// The theme of the word nearest to the end of a name that has one. That of `file_name` is a file's.
pub fn text_theme(name: &str) -> Option<&'static [&'static str]> {
    // `type_name` is the name of no person.
    let name = name.to_snake_case();
    let is_personal =
        |it: &&str| ["first", "last", "full", "given", "display", "real"].contains(it);
    let name = name
        .strip_suffix("_name")
        .filter(|it| !is_personal(it))
        .unwrap_or(&name);
    let named = |words: &str| {
        let mut parts = name.split('_');
        parts.any(|part| {
            (words.split(' ')).any(|it| it == part || Some(it) == part.strip_suffix('s'))
        })
    };
    let theme = THEMES.iter().find(|(words, _)| named(words))?;
    Some(theme.1)
}

/// The theme of a function, class or module that is named after a format.
pub fn topic(name: &str) -> Option<&'static [&'static str]> {
    const FORMATS: &str =
        "email url host ip path version date time html json yaml csv color phone locale mime";
    let theme = text_theme(name)?;
    FORMATS
        .split(' ')
        .any(|it| text_theme(it) == Some(theme))
        .then_some(theme)
}

/// A name that any text could have.
pub fn is_general(name: &str) -> bool {
    const NAMES: &str = "text string str value val data obj item line word other arg input code content \
        contents source src raw doc seq";
    let name = name.trim_matches('_');
    let singular = name.strip_suffix('s').unwrap_or(name);
    let is_short = name.len() < 3 && text_theme(name).is_none();
    is_short || (NAMES.split_whitespace()).any(|it| it == name || it == singular)
}

/// The usual numbers for a parameter of this name, and the range of those that make sense.
pub fn number_theme(name: &str) -> Option<(&'static [i64], RangeInclusive<i64>)> {
    const AMOUNTS: &str =
        "n step size count length len width limit times interval depth lines items max";
    let name = name.to_snake_case();
    let is_amount = |word| AMOUNTS.split(' ').any(|it| it == word);
    Some(match name.as_str() {
        "year" => (&[2024, 2023, 2000, 1900, 2100], 1600..=2400),
        "month" => (&[1, 2, 3, 4, 6, 11, 12], 1..=12),
        "day" => (&[1, 15, 28, 29, 30, 31], 1..=31),
        "hour" => (&[0, 9, 12, 23], 0..=23),
        "minute" | "second" => (&[0, 30, 59], 0..=59),
        "age" => (&[30, 12, 70], 0..=120),
        "status_code" | "http_status" | "http_code" => (&[200, 404, 400, 500, 302, 499], 100..=599),
        "port" => (&[8080, 443, 80], 0..=65535),
        "base" | "radix" => (&[2, 8, 10, 16], 2..=36),
        "precision" | "digits" | "ndigits" | "decimals" | "places" => (&[0, 1, 2, 3], 0..=6),
        "index" | "idx" | "position" | "pos" => (&[1, 0, 2], -3..=4),
        "max_length" | "max_len" | "maxlength" | "max_width" => (&[10, 8, 5, 20], 5..=i64::MAX),
        _ if name.ends_with("level") => (&[1, 2, 0], 0..=50),
        _ if name.split('_').any(is_amount) => (&[2, 3, 1, 4], 0..=i64::MAX),
        _ => return None,
    })
}

pub fn is_plausible(name: &str, value: &Expr) -> bool {
    match (value, number_theme(name)) {
        (Expr::Int(number), Some((_, range))) => range.contains(number),
        _ => true,
    }
}
