//! Tells the examples that a document stands by from those that it gives as wrong, past or planned.

use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

/// Up to this many words are a label, such as "Wrong:", and not a sentence about wrong input.
const LABEL_WORDS: usize = 3;

/// The headings and the prose that lead up to a place in a document.
#[derive(Default)]
pub struct Lead {
    /// The level of each heading that is in force, and whether it disowns its section.
    headings: Vec<(usize, bool)>,
    paragraph: String,
    paragraph_has_ended: bool,
}

impl Lead {
    pub fn note_heading(&mut self, level: usize, title: &str) {
        static TOPIC: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)\b(bugs?|mistakes|errata|roadmap|to-?do|change ?log|history|migrat\w+|upgrading|release notes)\b",
            )
        });
        self.headings.retain(|(outer, _)| *outer < level);
        (self.headings).push((level, TOPIC.is_match(title) || disowns(title)));
        self.paragraph.clear();
    }

    pub fn note_prose(&mut self, line: &str) {
        // "For example:" only carries on what was said before it.
        let carries_on = line.to_lowercase().contains("example") && is_label(line);
        if carries_on && !disowns(line) {
            return;
        }
        if std::mem::take(&mut self.paragraph_has_ended) {
            self.paragraph.clear();
        }
        self.paragraph.extend([" ", line.trim()]);
    }

    pub fn end_paragraph(&mut self) {
        self.paragraph_has_ended = true;
    }

    pub fn disowns_what_follows(&self) -> bool {
        let mut last_sentences = self.paragraph.rsplit(". ").take(2);
        self.headings.iter().any(|(_, disowns)| *disowns) || last_sentences.any(disowns)
    }
}

/// Whether a line of prose points back at the examples above it, and disowns them.
pub fn disowns_what_precedes(line: &str) -> bool {
    static POINTER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\W*(this|that|these|those|both|the above|which)\b"));
    POINTER.is_match(line) && !line.trim_end().ends_with(':') && disowns(line)
}

pub fn disowns(words: &str) -> bool {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)^\W*(the )?(wrong|incorrect|bad|broken|buggy|bug|old|before|was|don't|avoid|not|todo)",
            r"( (examples?|results?|output|way|usage|behaviou?r|this))?\W*$",
        ))
    });
    static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)[❌✗✘🚫👎]|\b(",
            r"wrongly|incorrectly|erroneously|mistakenly|previously|formerly|naive(ly)?|not yet|planned",
            r"|(this|that|which|these|those|it|they|following|below|above|results?|answers?) ",
            r"(is|was|are|were|would be) (all |both )?(wrong|incorrect|false|broken|a bug|bugs|a mistake|not true)",
            r"|(wrong|incorrect|buggy) (results?|answers?|outputs?)|counter-?examples?",
            r"|(old|older|earlier|previous|legacy|future|next|later) (versions?|releases?|behaviou?r|implementation)",
            r"|(before|until|prior to|up to|in) ((version |release |v)\d+|\d+\.\d+\.\d+)[\d.x]*,? (\w+ ){0,3}(\w+ed|gave|was|were)",
            r"|(before|until|prior to) ((version |release |v)\d+|\d+\.\d+)",
            r"|(version |release |v)\d[\d.x]* (\w+ed|gave|threw)",
            r"|(it|this|they|we|that) used to|no longer (holds?|true|works?|the case)",
            r"|(might|may|would|could) (expect|think|assume)|(do not|don't|never) (do|expect)",
            r"|known (issues?|bugs?|problems?)|has been fixed|(is|was) (now )?fixed (in|since)",
            r")\b",
        ))
    });
    LABEL.is_match(words) || STATEMENT.is_match(words)
}

fn is_label(words: &str) -> bool {
    words.split_whitespace().count() <= LABEL_WORDS
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_about_the_example_disown_it_and_words_about_its_input_do_not() {
        for words in [
            "Version 1 counted the last day too:",
            "# Wrong:",
            "// ❌",
            "You might expect this:",
            "Before 2.0:",
            "Older releases behave differently.",
            "The following is incorrect.",
            "It used to give",
        ] {
            assert!(disowns(words), "{words}");
        }
        for words in [
            "Wrong types are refused:",
            "True if the brackets are wrong.",
            "It can be used to give a total.",
            "Counts the days before the deadline.",
            "Bad input raises an error:",
            "New in version 2.0.",
        ] {
            assert!(!disowns(words), "{words}");
        }
    }

    #[test]
    fn a_heading_holds_until_the_next_of_its_level() {
        let mut lead = Lead::default();
        lead.note_heading(2, "Fixed bugs");
        lead.note_heading(3, "Nights");
        assert!(lead.disowns_what_follows());
        lead.note_heading(2, "Usage");
        assert!(!lead.disowns_what_follows());
    }
}
