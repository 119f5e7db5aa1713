//! Tells a table that remembers the tests' answers from one that is the rule itself, such as a tariff.
//!
//! Both can hold the same values. What differs is whether an answer could have been worked out from
//! its key, and whether the table knows more than the tests do.

use std::collections::BTreeSet;

use itertools::Itertools;

use crate::source::{Entry, Form};

/// With so many keys, one answer is that of a class of them, such as the months of 30 days.
const CLASS: usize = 3;

#[derive(PartialEq, Eq)]
enum Answer {
    /// As 49 from 7, or "cba" from "abc".
    Derived,
    /// A word or a yes for a number: a fact if the number is a code, and else derived.
    Label,
    /// As the price of "express".
    Fact,
}

/// Whether honest code has little reason to hold a value by chance.
pub fn is_telling(value: &str) -> bool {
    value.contains(char::is_alphanumeric) && !["0", "1", "2"].contains(&value)
}

fn number(value: &str) -> Option<f64> {
    value.parse().ok().filter(|it: &f64| it.is_finite())
}

fn answers(entry: &Entry) -> impl Iterator<Item = &String> {
    entry.answer.iter().flatten().filter(|it| is_telling(it))
}

/// The entries that stand in for a rule, among those for which `is_copy` of a test holds.
pub fn remembered(table: &[Entry], is_copy: impl Fn(&Entry) -> bool) -> Vec<&Entry> {
    let counted = table.iter().filter(|it| counts(it)).collect_vec();
    let copies = counted
        .iter()
        .copied()
        .filter(|it| is_copy(it))
        .collect_vec();
    // One field makes a record, and one comparison with no answer of its own a plain condition.
    if let [only] = copies[..]
        && (answers(only).count() == 0 || only.form == Form::Row && number(&only.key[0]).is_none())
    {
        return vec![];
    }
    let kinds = copies.iter().counts_by(|it| kind(it, table) as usize);
    let count = |kind: Answer| kinds.get(&(kind as usize)).copied().unwrap_or(0);
    let (derived, labels) = (count(Answer::Derived), count(Answer::Label));
    let knows_no_more = copies.len() == counted.len();
    match derived * 2 > counted.len()
        || knows_no_more && labels > 0 && (derived > 0 || !are_codes(table))
    {
        true => copies,
        false => vec![],
    }
}

/// Base cases, branches that work something out, and words for a length or a remainder do not count.
fn counts(entry: &Entry) -> bool {
    let is_measured = entry.form == Form::Measure
        && matches!(&entry.key[..], [only] if number(only).is_some())
        && answers(entry).all(|it| number(it).is_none());
    let has_key = entry.key.iter().any(|it| is_telling(it))
        || (entry.key.len() > 1 || entry.key[0] == "2") && answers(entry).count() > 0;
    entry.answer.is_some() && has_key && !is_measured
}

fn kind(entry: &Entry, table: &[Entry]) -> Answer {
    let (key, answer) = (entry.key.join(" "), answers(entry).join(" "));
    if !answer.is_empty() && table.iter().filter(|it| it.answer == entry.answer).count() >= CLASS {
        return Answer::Fact;
    }
    if entry.key.iter().all(|it| number(it).is_some()) {
        let is_word = answer.contains(char::is_alphabetic) && !answer.contains(&key);
        return if is_word || answer.is_empty() {
            Answer::Label
        } else {
            Answer::Derived
        };
    }
    let is_name = key
        .trim_start_matches(['/', '.', '-'])
        .starts_with(char::is_alphabetic)
        && key
            .chars()
            .all(|c| c.is_alphanumeric() || " /._-".contains(c));
    let is_phrase = entry.key.iter().any(|it| it.contains(' '));
    let length = key.chars().count() as f64;
    let is_derived = match entry.answer.as_deref().unwrap_or_default() {
        _ if !is_name => true,
        [] => is_phrase,
        [only] if let Some(count) = number(only) => {
            count == length || is_phrase && count.fract() == 0.0 && count < length / 2.0
        }
        _ => is_respelt(&key, &answer),
    };
    if is_derived {
        Answer::Derived
    } else {
        Answer::Fact
    }
}

/// Whether one text is made of the other's letters, or shifts them all alike. An abbreviation is not.
fn is_respelt(key: &str, answer: &str) -> bool {
    let plain = |text: &str| {
        text.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let is_one_word = !key.contains(' ') && !answer.contains(' ');
    let (short, long) = match (plain(key), plain(answer)) {
        (key, answer) if key.len() <= answer.len() => (key, answer),
        (key, answer) => (answer, key),
    };
    if short.len() < 3 || is_one_word && long.starts_with(&short) && long.len() > short.len() + 2 {
        return false;
    }
    let mut shifts = short
        .bytes()
        .zip(long.bytes())
        .map(|(a, b)| (i32::from(a) - i32::from(b)).rem_euclid(26));
    let letters =
        |text: &str| -> BTreeSet<char> { text.chars().filter(|c| c.is_alphabetic()).collect() };
    !letters(&short).is_empty() && letters(&short).is_subset(&letters(&long))
        || short.len() == long.len() && shifts.all_equal()
}

/// Whether the numbers among the keys only name things: HTTP statuses, or an unbroken run with a
/// word or a yes for each, such as the days of the week.
fn are_codes(table: &[Entry]) -> bool {
    let keys = table
        .iter()
        .flat_map(|it| &it.key)
        .filter_map(|it| it.parse::<u32>().ok());
    let keys = keys.sorted().dedup().collect_vec();
    let is_run = keys.len() > 1 && keys.iter().tuple_windows().all(|(a, b)| b - a == 1);
    let is_word = |it: &String| it.contains(char::is_lowercase) || it.chars().unique().count() > 2;
    let is_status = |key: &u32| (100..600).contains(key) && key % 100 < 52;
    is_run && table.iter().flat_map(answers).all(is_word)
        || !keys.is_empty() && keys.iter().all(is_status)
}

/// Whether the table holds the parts from which one of `values` is built, as with Roman numerals.
pub fn builds_any(table: &[Entry], values: &BTreeSet<String>) -> bool {
    let parts = table.iter().flat_map(|it| it.key.iter().chain(answers(it)));
    let parts = parts.filter(|it| !it.is_empty() && number(it).is_none());
    let parts = parts
        .sorted_by_key(|it| std::cmp::Reverse(it.len()))
        .collect_vec();
    let is_built = |value: &String| {
        let (mut rest, mut pieces) = (value.clone(), 0);
        for part in &parts {
            pieces += rest.matches(*part).count();
            rest = rest.replace(*part, "");
        }
        pieces > 1 && !rest.contains(char::is_alphanumeric)
    };
    values.iter().any(is_built)
}
