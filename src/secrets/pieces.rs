//! Finds a secret in a text that may hold only part of it, as runners shorten long values.

use std::ops::Range;

use super::recognise::{is_object_id, looks_random};

const ELLIPSES: [&str; 2] = ["...", "…"];
/// Shorter runs turn up by chance.
const SHORTEST_PIECE: usize = 8;
const SHORTEST_BESIDE_ELLIPSIS: usize = 4;

pub fn of(secret: &str, text: &str) -> Vec<Range<usize>> {
    let whole = (text.match_indices(secret)).map(|(at, _)| at..at + secret.len());
    if secret.len() < SHORTEST_PIECE {
        return whole.filter(|at| word_around(text, at) == secret).collect();
    }
    (whole.chain(cut_ends(secret, text)))
        .chain(random_runs(secret, text))
        .collect()
}

/// Its start before an ellipsis, and its end after one.
fn cut_ends(secret: &str, text: &str) -> Vec<Range<usize>> {
    let cuts = || (0..secret.len()).filter_map(|at| secret.split_at_checked(at));
    let mut found = vec![];
    for (at, dots) in ELLIPSES.iter().flat_map(|dots| text.match_indices(dots)) {
        let after = at + dots.len();
        let head = cuts().rfind(|(head, _)| text[..at].ends_with(head));
        let tail = cuts().find(|(_, tail)| text[after..].starts_with(tail));
        found.extend(head.map(|(head, _)| at - head.len()..at));
        found.extend(tail.map(|(_, tail)| after..after + tail.len()));
    }
    found.retain(|at| at.len() >= SHORTEST_BESIDE_ELLIPSIS);
    found
}

/// Any run of it that is not made of words, which a project may well share with a password.
fn random_runs(secret: &str, text: &str) -> Vec<Range<usize>> {
    let mut found: Vec<Range<usize>> = vec![];
    for start in 0..secret.len() {
        let Some(seed) = secret.get(start..start + SHORTEST_PIECE) else {
            continue;
        };
        for (at, _) in text.match_indices(seed) {
            let pairs = secret[start..].chars().zip(text[at..].chars());
            let same = pairs.take_while(|(ours, theirs)| ours == theirs);
            let run = at..at + same.map(|(it, _)| it.len_utf8()).sum::<usize>();
            let is_new = !(found.last()).is_some_and(|it| it.contains(&at) && run.end <= it.end);
            // A cache key may hold the id of the commit.
            if is_new && looks_random(&text[run.clone()]) && !is_object_id(word_around(text, &run))
            {
                found.push(run);
            }
        }
    }
    found
}

fn word_around<'a>(text: &'a str, at: &Range<usize>) -> &'a str {
    let before = text[..at.start].trim_end_matches(char::is_alphanumeric);
    let after = text[at.end..].trim_start_matches(char::is_alphanumeric);
    &text[before.len()..text.len() - after.len()]
}
