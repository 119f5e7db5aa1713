//! What a function's doc says that it does.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::pattern::pattern;
use crate::source::Function;

#[rustfmt::skip]
const VERBS: &str = "add append apply build calculate cancel capitalize check clamp clean clear collect combine compare \
    compute concatenate convert copy count create decode delete detect determine divide drop encode ensure escape \
    evaluate expand extract fill filter find flatten format generate get give group increment insert iterate join keep \
    list look make map mark match merge multiply normalize pad parse partition pick produce raise read remove render \
    repeat replace reset resolve return reverse round run schedule search select set skip sort specify split store strip \
    subtract sum tag take tell test transform translate trim truncate turn update validate walk wrap yield";

/// The first clause of a doc, where it says what the function does: "returns the nth item".
pub fn summary(function: &Function) -> Option<String> {
    static MARKUP: LazyLock<Regex> = LazyLock::new(|| pattern(r":\w+:|[`*'\x22]|\s*\([^)]*\)"));
    static END: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"[.,;:!]\s|[.:]$|\s(?:-|that|which|where|using|based|so|such|e\.g|i\.e|according)\s",
        )
    });
    let paragraph = function
        .doc
        .as_ref()?
        .text
        .trim()
        .lines()
        .take_while(|it| !it.trim().is_empty())
        .map(str::trim)
        .join(" ");
    let plain = MARKUP.replace_all(&paragraph, "");
    let stated = plain
        .strip_prefix("Given ")
        .and_then(|it| it.split_once(", "));
    let clause = END.split(stated.map_or(&plain, |(_, rest)| rest)).next()?;
    let clause = clause.trim_start_matches("This function ");
    let clause = clause
        .split_once("ly ")
        .filter(|(adverb, _)| !adverb.contains(' ') && !["App", "Multip"].contains(adverb))
        .map_or(clause, |(_, rest)| rest);
    let (first, rest) = clause.split_once(' ')?;
    let first = first.to_lowercase();
    let is_noun = ["can", "are", "of", "must", "may", "will", "should", "have"]
        .iter()
        .any(|it| rest.split(' ').next() == Some(it));
    let conjugated = !is_noun
        && first.len() > 4
        && first.ends_with('s')
        && !["ss", "us", "as", "is"]
            .iter()
            .any(|it| first.ends_with(it));
    let verb = match VERBS.split_whitespace().any(|it| it == first) {
        true => third_person(&first),
        false => Some(first).filter(|it| {
            conjugated
                || VERBS
                    .split_whitespace()
                    .any(|verb| third_person(verb) == *it)
        })?,
    };
    let is_plain = |word: &&str| {
        word.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-/".contains(c))
    };
    let all = rest
        .split(' ')
        .filter(|it| !["a", "an", "the", "given"].contains(it))
        .take(14)
        .collect_vec();
    let plain = all.iter().copied().take_while(is_plain).collect_vec();
    let readable = plain.len() >= all.len().min(3);
    let words = plain.join(" ");
    (readable && !words.is_empty() && verb.chars().all(|c| c.is_ascii_alphabetic()))
        .then(|| format!("{verb} {words}"))
}

fn third_person(verb: &str) -> String {
    match verb.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if verb.ends_with("ch") => format!("{verb}es"),
        None => format!("{verb}s"),
    }
}
