//! What a test's expectation rests on, and what follows from that when the test is red.

use std::sync::LazyLock;

use regex::Regex;

use super::documented::{errors_in, values_in};
use crate::journal::{Basis, Citation, Oracle};
use crate::pattern::pattern;

/// With no more words than this, and no rule in them, a quote is a caption.
const CAPTION_WORDS: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evidence {
    /// A documented example or error, transcribed by rule.
    Example(Citation),
    /// Words that people wrote, as a writer read them.
    Quote(Citation),
    /// Names, types and callers, with the body withheld.
    Inferred,
    /// The body, or a run.
    Observed,
}

impl Evidence {
    pub fn basis(&self) -> Basis {
        match self {
            Self::Example(_) => Basis::Example,
            Self::Quote(_) => Basis::Quote,
            Self::Inferred => Basis::Inferred,
            Self::Observed => Basis::Observed,
        }
    }

    pub fn oracle(&self) -> Oracle {
        match self {
            Self::Example(_) | Self::Quote(_) => Oracle::Spec,
            Self::Inferred => Oracle::Inferred,
            Self::Observed => Oracle::Observed,
        }
    }

    pub fn citation(&self) -> Option<&Citation> {
        match self {
            Self::Example(citation) | Self::Quote(citation) => Some(citation),
            Self::Inferred | Self::Observed => None,
        }
    }
}

/// What a second reading, made without the body or the result, says of a red test.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Testimony {
    /// It expects the same.
    Agrees,
    /// It is red too, but may expect something else.
    Differs,
    /// It passes on today's code.
    Contradicts,
    /// It finds that nothing settles the result.
    Undecided,
    /// There is none, or it is neither red nor green.
    Missing,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Triage {
    WrongTest,
    Question(&'static str),
    /// Only a patch that satisfies both readings can show that they mean the same.
    BugIfPatched,
    Bug,
}

/// What a red test amounts to.
pub fn triage(basis: Basis, testimony: Testimony) -> Triage {
    use Testimony::{Agrees, Contradicts, Differs, Missing, Undecided};
    match (basis, testimony) {
        (Basis::Observed, _) | (Basis::Quote, Contradicts) => Triage::WrongTest,
        (Basis::Example, Contradicts) => Triage::Question(
            "the rest of the spec agrees with the code, so the example may be wrong",
        ),
        (Basis::Example, _) | (Basis::Quote | Basis::Inferred, Agrees) => Triage::Bug,
        (Basis::Quote, Differs) => Triage::BugIfPatched,
        (Basis::Quote, Undecided) => Triage::Question("the spec does not settle it"),
        (Basis::Quote, Missing) => Triage::Question("no second witness could confirm it"),
        (Basis::Inferred, _) => {
            Triage::Question("no spec says whether the test or the code is right")
        }
    }
}

/// Whether a quote could settle a result at all. One that only says what something is, as in
/// "encoding: Original string encoding.", cannot. `doc` is the text that it may come from.
pub(super) fn states_a_rule(quote: &str, doc: &str) -> bool {
    static RULE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(concat!(
            r"(?i)[=<>]|\b(returns?|raises?|throws?|if|when|unless|must|should|will|never|always|only|not?",
            r"|is|are|means?|defaults?|true|false|none|null|empty|zero|negative|\w+(cluded|clusive|scending|sorted|rounded|ignored))\b",
            r"|^(sorted|rounded|ignored|\w+s) ",
        ))
    });
    static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^\W*(param\b[^:]*:|param (\{.*\} )?\S+( -)?|[a-z_]\w*( \(.*\))?`?(:| --?))\s")
    });
    let describes_parameter = (doc.lines().map(str::trim)).any(|line| {
        line.contains(quote) && PARAMETER.is_match(line) && !line.to_lowercase().contains("return")
    });
    let is_caption = describes_parameter || quote.split_whitespace().count() <= CAPTION_WORDS;
    !is_caption
        || RULE.is_match(quote)
        || !values_in(quote).is_empty()
        || !errors_in(quote).is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triage_follows_the_table_of_the_manual() {
        use Testimony::*;
        let row = |basis| {
            [Agrees, Differs, Contradicts, Undecided, Missing].map(|it| match triage(basis, it) {
                Triage::WrongTest => "wrong",
                Triage::Question(_) => "question",
                Triage::BugIfPatched => "if patched",
                Triage::Bug => "bug",
            })
        };
        assert_eq!(
            row(Basis::Example),
            ["bug", "bug", "question", "bug", "bug"]
        );
        assert_eq!(
            row(Basis::Quote),
            ["bug", "if patched", "wrong", "question", "question"]
        );
        assert_eq!(
            row(Basis::Inferred),
            ["bug", "question", "question", "question", "question"]
        );
        assert_eq!(row(Basis::Observed), ["wrong"; 5]);
    }

    #[test]
    fn a_caption_states_no_rule() {
        let doc = "Decodes.\n\n:param text: The text that was read from the file.\nsize (int): Must be positive.\n";
        for (quote, expected) in [
            ("Original string encoding.", false),
            ("The text that was read from the file.", false),
            ("Must be positive.", true),
            ("Rounds half up.", true),
            ("At most 10.", true),
            ("The deadline day itself counts.", true),
        ] {
            assert_eq!(states_a_rule(quote, doc), expected, "{quote}");
        }
    }
}
