//! Tells a text that a person might write from one that the search pieced together.

use std::collections::BTreeSet;

use itertools::Itertools;

/// The words and the runs of signs that the project and everyday values use.
#[derive(Default)]
pub struct Vocabulary {
    words: BTreeSet<String>,
    signs: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Letters,
    Digits,
    Space,
    Signs,
}

const BRACKETS: [(char, char); 4] = [('(', ')'), ('[', ']'), ('{', '}'), ('<', '>')];

/// With the brackets that it leaves open closed.
pub fn closed(text: &str) -> String {
    let open = BRACKETS
        .iter()
        .filter(|(open, close)| text.matches(*open).count() > text.matches(*close).count());
    text.chars().chain(open.map(|(_, close)| *close)).collect()
}

/// Without an ending such as ".txt".
pub fn stem(text: &str) -> &str {
    text.rsplit_once('.').map_or(text, |(stem, _)| stem)
}

/// A text in its longest parts of one class each.
pub fn runs(text: &str) -> Vec<(Class, String)> {
    let class = |c: &char| match c {
        _ if c.is_alphabetic() => Class::Letters,
        _ if c.is_numeric() => Class::Digits,
        _ if c.is_whitespace() => Class::Space,
        _ => Class::Signs,
    };
    let runs = text.chars().chunk_by(class);
    let runs = runs.into_iter().map(|(class, run)| (class, run.collect()));
    runs.collect()
}

impl Vocabulary {
    /// The signs of `code` are syntax, so only its words count.
    pub fn new<'a>(code: &str, texts: impl Iterator<Item = &'a str>) -> Self {
        let all = texts.flat_map(runs).collect_vec();
        let words = (runs(code).iter().chain(&all))
            .filter(|(class, _)| *class == Class::Letters)
            .map(|(_, run)| run.to_lowercase())
            .collect();
        let signs = all.iter().filter(|(class, _)| *class == Class::Signs);
        Self {
            signs: signs.map(|(_, run)| run).unique().join(" "),
            words,
        }
    }

    pub fn knows(&self, word: &str) -> bool {
        word.len() > 1 && self.words.contains(&word.to_lowercase())
    }

    /// 0 for known words and numbers between known signs, and more for each thing that a reader stumbles over.
    pub fn strangeness(&self, text: &str) -> u32 {
        let runs = runs(text);
        let of = |(class, run): &(Class, String)| match class {
            Class::Letters if self.knows(run) => 0,
            Class::Letters => run.len().min(5),
            Class::Signs if run.contains(char::is_control) => 3,
            Class::Signs if !self.signs.contains(run.as_str()) => run.chars().count() - 1,
            Class::Digits | Class::Space | Class::Signs => 0,
        };
        let words = runs
            .iter()
            .filter(|(class, run)| *class == Class::Letters && run.len() > 2);
        let repeated = words.clone().count() - words.unique_by(|(_, run)| run).count();
        let is_all_signs = runs.iter().all(|(class, _)| *class == Class::Signs);
        let is_open = |(open, close): &(char, char)| {
            text.matches(*open).count() != text.matches(*close).count()
        };
        let unpaired = BRACKETS.iter().filter(|it| is_open(it)).count();
        let total =
            2 * unpaired + runs.iter().map(of).sum::<usize>() + 2 * repeated + text.len() / 40;
        let lacks_start = text.starts_with([' ', '.']) && text.contains(char::is_alphabetic);
        let dangles = text.ends_with(['.', ':', '-', ',', '=', '|']) && !is_all_signs;
        (total
            + 3 * usize::from(dangles)
            + usize::from(is_all_signs && text.len() > 1)
            + usize::from(lacks_start)) as u32
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn vocabulary() -> Vocabulary {
        Vocabulary::new("def link(text): ...", ["http://example.com"].into_iter())
    }

    #[test]
    fn known_words_between_known_signs_are_not_strange() {
        let of = |text| vocabulary().strangeness(text);
        assert_eq!(of("Link http://example.com/text 12"), 0);
        assert_eq!(of("a.b"), 2);
        assert_eq!(of("link."), 3);
        assert_eq!(of("text:/.!"), 3);
        assert_eq!(of("http://http://examplecomhttp://"), 7);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]
        #[test]
        fn the_runs_of_a_text_make_it_up(text in "\\PC{0,20}") {
            let whole: String = runs(&text).into_iter().map(|(_, run)| run).collect();
            vocabulary().strangeness(&text);
            prop_assert_eq!(whole, text);
        }
    }
}
