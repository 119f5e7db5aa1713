//! Widens a quote to the sentence that it was cut from, for people to read.

use itertools::Itertools;

/// On each side of the quote.
const MOST_WORDS: usize = 30;

/// `None` if `quote` is whole, or is code. A sentence that is too long ends in "…".
pub fn around(text: &str, quote: &str) -> Option<String> {
    let quote = quote.split_whitespace().join(" ");
    if quote.starts_with(">>>") || quote.matches(' ').count() < 2 {
        return None;
    }
    let passages = passages(text);
    let (before, after) = passages.iter().find_map(|it| it.split_once(&quote))?;
    let ends_sentence = |word: &str| word.trim_end_matches([')', '"']).ends_with(['.', '!', '?']);
    let mut start = (before.split(' ').rev())
        .take_while(|it| quote.starts_with(char::is_lowercase) && !ends_sentence(it))
        .collect_vec();
    let mut end = (after.split(' '))
        .take_while_inclusive(|it| !ends_sentence(it))
        .filter(|_| !ends_sentence(&quote) && !quote.ends_with([')', ';']))
        .collect_vec();
    for words in [&mut start, &mut end] {
        if words.len() > MOST_WORDS {
            words.splice(MOST_WORDS.., ["…"]);
        }
    }
    let whole = format!("{}{quote}{}", start.iter().rev().join(" "), end.join(" "));
    Some(whole.trim().to_owned()).filter(|it| *it != quote)
}

/// The lines of `text`, each joined to the last if it plainly goes on from that.
fn passages(text: &str) -> Vec<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut passages: Vec<String> = Vec::new();
    for (above, line) in [""].into_iter().chain(text.lines()).tuple_windows() {
        let words = line.split_whitespace().join(" ");
        let first = words.split(' ').next().unwrap_or_default();
        let starts_entry = first.ends_with(':')
            || first.starts_with(['>', '-', '*', '@', '#', '|'])
            || first.starts_with("```");
        let goes_on = words.starts_with(char::is_lowercase) || indent(line) > indent(above);
        match passages.last_mut() {
            Some(last) if goes_on && !starts_entry && !last.is_empty() && !words.is_empty() => {
                *last += &format!(" {words}");
            }
            _ => passages.push(words),
        }
    }
    passages
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_quote_is_widened_to_its_sentence_and_no_further() {
        let doc = "Parses a name. If it is set,\nall values are added as keys on a\nreverse map. Or not.\n\n\
                   :raises BadName: If the name in question\n    does not follow the rules.\n\
                   size: the most that is read\nmode: how it is read\n>>> parse(1, 2) + 3\nfive";
        let widened = |quote| around(doc, quote);
        assert_eq!(
            widened("all values are added as keys on a").unwrap(),
            "If it is set, all values are added as keys on a reverse map."
        );
        assert_eq!(
            widened(":raises BadName: If the name in question").unwrap(),
            ":raises BadName: If the name in question does not follow the rules."
        );
        for whole in [
            "Parses a name.",
            "size: the most that is read",
            ">>> parse(1, 2) + 3",
        ] {
            assert_eq!(widened(whole), None);
        }
        let endless = format!("It goes on {}", "and on ".repeat(99));
        assert!(
            around(&endless, "It goes on")
                .unwrap()
                .ends_with("on and …")
        );
    }
}
