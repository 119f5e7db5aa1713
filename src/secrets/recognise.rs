//! Tells a secret by its name, its place or its look.

use std::ops::Range;
use std::sync::LazyLock;

use heck::ToShoutySnakeCase;
use itertools::Itertools;
use regex::Regex;

use crate::pattern::pattern;

/// Over a name in upper case, with underscores.
static SECRET_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|CREDENTIAL|(^|_|API)KEY|(^|_)AUTH(ORIZATION|$|[^O])|_(PASS|PWD|PAT)$",
    )
});
/// A name that says what its value is, and not merely what it is about, as `TOKEN_LIFETIME` does.
static NAME_OF_SECRET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(TOKEN|SECRET|PASSW(OR)?D|PASSPHRASE|(API|SECRET|ACCESS|PRIVATE)_?KEY|_PASS|_PWD)$")
});
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w./-]+"));
static VALUE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^["']?([ \t]*[=:][ \t]*|[ \t]+)(?:(?i:bearer|basic|token) )?(?:"([^"\n]+)"|'([^'\n]+)'|([^\s"']*[^\s"',;]))"#,
    )
});
static USER_INFO: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"://[^\s/:@]*:([^\s/]+)@|https?://([^\s/:@]+):?@"));
static QUERY: LazyLock<Regex> = LazyLock::new(|| pattern(r#"[?&]([\w.-]+)=([^\s&#"']+)"#));

pub fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(&name.to_shouty_snake_case())
}

fn names_a_secret(name: &str) -> bool {
    NAME_OF_SECRET.is_match(&name.to_shouty_snake_case())
}

/// A path, a variable or the next flag.
fn only_points(value: &str) -> bool {
    ["/", "./", "~/", "$", "--"]
        .iter()
        .any(|start| value.starts_with(start))
}

/// Whether code would hardly hold it by chance, as it may a plain word such as "postgres".
pub fn is_distinctive(secret: &str) -> bool {
    let has = |class: fn(char) -> bool| secret.chars().any(class);
    let is_word = secret.chars().all(char::is_alphabetic) || secret.chars().all(char::is_numeric);
    let shortest = match has(char::is_alphabetic) && has(char::is_numeric) {
        true => 6,
        false if is_word => 16,
        false => 8,
    };
    secret.len() >= shortest
}

/// Digits, small letters and capitals take turns more often than they do in a name.
pub fn looks_random(text: &str) -> bool {
    let changes = text.chars().tuple_windows().filter(|(a, b)| {
        let both = a.is_ascii_alphanumeric() && b.is_ascii_alphanumeric();
        both && (a.is_ascii_digit() != b.is_ascii_digit() || a.is_lowercase() && b.is_uppercase())
    });
    changes.count() >= 3
        || text.len() >= 12
            && !text.contains(|it: char| !it.is_ascii_alphanumeric() || it.is_lowercase())
}

pub fn is_object_id(word: &str) -> bool {
    [40, 64].contains(&word.len()) && word.chars().all(|it| it.is_ascii_hexdigit())
}

/// A word that nothing names as a key, and that can hardly be anything else.
fn looks_like_key(word: &str) -> bool {
    let digits = word.chars().filter(char::is_ascii_digit).count();
    word.len() >= 16
        && !word.contains(['/', '.'])
        && !word.starts_with('-')
        && !is_object_id(word)
        && (digits >= 6 || digits > 0 && looks_random(word))
}

fn user_info(text: &str) -> impl Iterator<Item = Range<usize>> {
    let found = USER_INFO.captures_iter(text);
    found.filter_map(|it| Some(it.get(1).or(it.get(2))?.range()))
}

/// The secrets of a variable: those in an address, or else all of it if its name says so.
pub fn in_variable(name: &str, value: &str) -> Vec<String> {
    let value = value.trim();
    let parameters = (QUERY.captures_iter(value)).filter(|it| is_secret_name(&it[1]));
    let parameters = parameters.filter_map(|it| Some(it.get(2)?.range()));
    let mut found = (user_info(value).chain(parameters))
        .map(|at| &value[at])
        .collect_vec();
    if found.is_empty() && is_secret_name(name) && !only_points(value) {
        found.push(value);
    }
    found.retain(|secret| is_distinctive(secret));
    found.into_iter().map(str::to_owned).collect()
}

/// Where a command, an address or a file of settings holds secrets, of any length.
pub fn in_text(text: &str) -> Vec<Range<usize>> {
    let parameters = (QUERY.captures_iter(text)).filter(|it| !it[1].ends_with("version"));
    let mut found = user_info(text).collect_vec();
    found.extend(parameters.filter_map(|it| Some(it.get(2)?.range())));
    for word in WORD.find_iter(text) {
        let before = text[..word.start()].trim_end_matches([' ', '=', ':', '"', '\'']);
        if looks_like_key(word.as_str()) && !before.ends_with("model") && !before.ends_with("MODEL")
        {
            found.push(word.range());
        } else if !before.ends_with(['?', '&']) || before.ends_with("&&") {
            found.extend(value_of(word, text));
        }
    }
    found.retain(|at| !only_points(&text[at.clone()]));
    found
}

/// What follows a secret's name, as in `NAME=value`, `"name": "value"` or `--name value`.
fn value_of(name: regex::Match, text: &str) -> Option<Range<usize>> {
    let parts = VALUE.captures(&text[name.end()..])?;
    let value = parts.iter().skip(2).flatten().next()?;
    let is_certain = names_a_secret(name.as_str());
    let is_given = match parts[1].trim() {
        "" => name.as_str().starts_with('-'),
        ":" => is_certain || value.as_str().contains(char::is_numeric),
        _ => true,
    };
    let is_count = value.as_str().chars().all(char::is_numeric);
    let is_secret = is_certain || is_distinctive(value.as_str()) && !is_count;
    (is_given && is_secret && is_secret_name(name.as_str()))
        .then(|| name.end() + value.start()..name.end() + value.end())
}

/// The variable with another secret of the same form in it, if it holds one.
pub fn other_value(name: &str, value: &str) -> Option<String> {
    let is_whole = names_a_secret(name) || is_secret_name(name) && looks_random(value);
    let is_plain = !only_points(value) && !value.contains([' ', '\n', '{']);
    let at = (user_info(value).next()).or((is_whole && is_plain).then_some(0..value.len()))?;
    // Its start may tell its kind, and its last character may hold base64's padding.
    let end = value[..at.end]
        .trim_end_matches('=')
        .len()
        .saturating_sub(1);
    let changing = at.start + at.len() / 3..end;
    let next = |(place, it): (usize, char)| match it {
        _ if !changing.contains(&place) || !it.is_ascii_alphanumeric() => it,
        // Hexadecimal stays hexadecimal.
        '9' | 'f' | 'z' | 'F' | 'Z' => char::from(it as u8 - 1),
        _ => char::from(it as u8 + 1),
    };
    Some(value.char_indices().map(next).collect())
}
