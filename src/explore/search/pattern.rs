//! Makes up readable texts that a regular expression matches.

use std::sync::LazyLock;

use fastrand::Rng;
use itertools::Itertools;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

use crate::pattern::pattern;

const SAMPLES: usize = 10;
/// Of those, the ones with no rare character, and with numbers that could be a month or an hour.
const PLAIN_SAMPLES: usize = 6;
const MAX_LENGTH: usize = 60;
/// A class gives characters from the first of these that it has any of, most of the time.
const ALPHABETS: &[&str] = &[
    "abc",
    "123",
    "ABC",
    " ",
    "xyz0456789XYZ",
    "-_.,:;/+*=<>()[]{}!?#@&%$^~|'\"\\\n\t",
];

/// None for a pattern that cannot be read. Look-arounds are ignored, so a sample may not match.
pub fn samples(regex: &str, rng: &mut Rng) -> Vec<String> {
    static UNSUPPORTED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\(\?<?[=!](?:\\.|[^()\\]|\([^()]*\))*\)|\\Z|\(\?P=\w+\)"));
    static LONE_BRACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(\\.|\{\d+,?\d*\})|(\{)"));
    let plain = UNSUPPORTED.replace_all(regex, "");
    let plain = LONE_BRACE.replace_all(&plain, |found: &regex::Captures| match found.get(2) {
        Some(_) => r"\{".to_owned(),
        None => found[0].to_owned(),
    });
    let Ok(hir) = regex_syntax::ParserBuilder::new()
        .nest_limit(40)
        .build()
        .parse(&plain)
    else {
        return Vec::new();
    };
    let sample = |number: usize| {
        let mut text = String::new();
        write(&hir, number >= PLAIN_SAMPLES, rng, &mut text, &mut 500);
        (text.len() <= MAX_LENGTH).then_some(text)
    };
    (0..SAMPLES).filter_map(sample).unique().collect()
}

fn write(hir: &Hir, is_wild: bool, rng: &mut Rng, text: &mut String, fuel: &mut u32) {
    let Some(left) = fuel.checked_sub(1) else {
        return;
    };
    *fuel = left;
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let holds = |c: &char| {
                class
                    .ranges()
                    .iter()
                    .any(|it| (it.start()..=it.end()).contains(c))
            };
            if !is_wild && !holds(&'a') && ['0', '1', '2'].iter().all(holds) {
                let goes_on = text.ends_with(|c: char| c.is_ascii_digit());
                return text.extend(
                    rng.choice(if goes_on { &b"012"[..] } else { b"1" })
                        .map(|it| char::from(*it)),
                );
            }
            let mut choices = ALPHABETS
                .iter()
                .map(|it| it.chars().filter(holds).collect_vec())
                .filter(|it| !it.is_empty());
            let first = choices.next();
            let chosen = if is_wild && rng.u32(..4) == 0 {
                choices.next().or(first)
            } else {
                first
            };
            text.extend(
                chosen
                    .and_then(|it| rng.choice(it))
                    .or(class.ranges().first().map(|it| it.start())),
            );
        }
        HirKind::Repetition(repetition) => {
            let least = repetition.min.min(MAX_LENGTH as u32);
            let most = repetition.max.unwrap_or(u32::MAX).min(least + 1);
            (0..rng.u32(least..=most))
                .for_each(|_| write(&repetition.sub, is_wild, rng, text, fuel));
        }
        HirKind::Capture(capture) => write(&capture.sub, is_wild, rng, text, fuel),
        HirKind::Concat(parts) => parts
            .iter()
            .for_each(|part| write(part, is_wild, rng, text, fuel)),
        HirKind::Alternation(options) => rng
            .choice(options)
            .into_iter()
            .for_each(|it| write(it, is_wild, rng, text, fuel)),
    }
}
