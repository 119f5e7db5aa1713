//! What is added to a name that is taken: words that say how its owner differs, or else a number.

use heck::{ToShoutySnakeCase, ToSnakeCase, ToUpperCamelCase};
use itertools::Itertools;

use super::tokens::{Kind, unquoted};
use super::{Span, TestFile};

const MAX_WORDS: usize = 3;
/// How the names of checks and of plumbing start.
const UNTELLING: &str = "assert expect to not raises throws rejects resolves self this set tear \
    before after test len str int t got want err";
const ABSENT: [&str; 5] = ["false", "none", "null", "nil", "0"];

/// Such as "with discount": the first name or word in `own` that is nowhere in `other`.
pub fn telling(new: &TestFile, own: &[Span], file: &TestFile, other: &[Span]) -> Option<String> {
    let known = other.iter().flat_map(|it| file.tokens_in(it));
    let known = known.map(|it| unquoted(file.slice(&it.span))).collect_vec();
    // The name of a method is a verb, which reads worse after "with".
    let mut passes = [false, true].into_iter().cartesian_product(own);
    passes.find_map(|(takes_methods, span)| {
        let (tokens, free) = (new.tokens_in(span), new.free_names(span));
        tokens.iter().enumerate().find_map(|(index, token)| {
            let after = |n: usize| tokens.get(index + n).map_or("", |it| new.slice(&it.span));
            let text = unquoted(new.slice(&token.span));
            let is_word = match token.kind {
                Kind::Name => free.contains(text) && after(1) != ".",
                Kind::Member => takes_methods || after(1) != "(",
                Kind::String => text.chars().all(char::is_alphabetic),
                _ => false,
            };
            let is_switched_off =
                matches!(after(1), "=" | ":") && ABSENT.contains(&after(2).to_lowercase().as_str());
            let snake = text.to_snake_case();
            let words = snake.split('_').collect_vec();
            let tells = is_word
                && !is_switched_off
                && !known.contains(&text)
                && text.is_ascii()
                && text.len() > 2
                && words.len() <= MAX_WORDS
                && !UNTELLING.split(' ').contains(&words[0]);
            tells.then(|| format!("with {}", words.join(" ")))
        })
    })
}

/// `name` and then `tag`, in the name's own case. `separator` decides for a name of one word.
pub fn tagged(name: &str, tag: &str, separator: &str) -> String {
    let (upper, lower) = (
        name.contains(char::is_uppercase),
        name.contains(char::is_lowercase),
    );
    let is_camel = !name.contains('_') && (upper && lower || separator.is_empty());
    match (is_camel, lower) {
        (true, _) => format!("{name}{}", tag.to_upper_camel_case()),
        (false, true) => format!("{name}_{}", tag.to_snake_case()),
        (false, false) => format!("{name}_{}", tag.to_shouty_snake_case()),
    }
}

/// The tag that makes `name` of `original`, if there is one.
pub fn tag_of(name: &str, original: &str) -> Option<String> {
    let tag = name
        .strip_prefix(original)?
        .to_snake_case()
        .replace('_', " ");
    (tag.starts_with("with ") || is_number(&tag)).then_some(tag)
}

pub fn is_number(tag: &str) -> bool {
    tag.parse::<u8>().is_ok()
}
