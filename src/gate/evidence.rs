//! What a test's expectation rests on, and what follows from that when the test is red.

use std::sync::LazyLock;

use regex::Regex;

use super::documented::{errors_in, values_in};
use crate::journal::{Basis, Citation, Ground, Oracle, Suspicion};
use crate::pattern::pattern;

/// With no more words than this, and no rule in them, a quote is a caption.
const CAPTION_WORDS: usize = 3;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Evidence {
    /// A documented example or error, transcribed by rule.
    Example(Citation),
    /// Words that people wrote, as a writer read them.
    Quote(Citation),
    /// The bug report that the user gave.
    Report(Citation),
    /// What the language, a base class or a pair of functions promises.
    Law(Footing),
    /// A valid input, and an error or hang that nobody meant.
    Crash(Footing),
    /// Names, types and callers, or a reader's suspicion.
    Inferred,
    /// The body, or a run.
    Observed,
}

/// What shows that a law holds here, or that an input is valid.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Footing {
    pub words: String,
    /// A rule established it, from more than names.
    pub is_firm: bool,
    pub citation: Option<Citation>,
}

impl Evidence {
    pub(super) fn of_suspicion(suspicion: &Suspicion, citation: Option<Citation>) -> Self {
        match &suspicion.ground {
            Ground::Law { law, guessed } => Self::Law(Footing {
                words: law.clone(),
                is_firm: suspicion.by_rule && !guessed,
                citation,
            }),
            Ground::Crash { valid_because, .. } => Self::Crash(Footing {
                words: valid_because.clone(),
                is_firm: suspicion.by_rule,
                citation,
            }),
            Ground::Reading => citation.map_or(Self::Inferred, Self::Quote),
            Ground::Report { .. } => citation.map_or(Self::Inferred, Self::Report),
        }
    }

    /// Whether it is a law or a crash that needs no witness.
    pub fn is_firm(&self) -> bool {
        matches!(self, Self::Law(footing) | Self::Crash(footing) if footing.is_firm)
    }

    pub fn is_report(&self) -> bool {
        matches!(self, Self::Report(_))
    }

    pub fn law(&self) -> Option<&str> {
        match self {
            Self::Law(footing) => Some(&footing.words),
            _ => None,
        }
    }

    pub fn basis(&self) -> Basis {
        match self {
            Self::Example(_) => Basis::Example,
            Self::Quote(_) => Basis::Quote,
            Self::Report(_) => Basis::Report,
            Self::Law(_) => Basis::Law,
            Self::Crash(_) => Basis::Crash,
            Self::Inferred => Basis::Inferred,
            Self::Observed => Basis::Observed,
        }
    }

    pub fn oracle(&self) -> Oracle {
        match self {
            Self::Observed => Oracle::Observed,
            _ if self.citation().is_some() => Oracle::Spec,
            _ => Oracle::Inferred,
        }
    }

    pub fn citation(&self) -> Option<&Citation> {
        match self {
            Self::Example(citation) | Self::Quote(citation) | Self::Report(citation) => {
                Some(citation)
            }
            Self::Law(footing) | Self::Crash(footing) => footing.citation.as_ref(),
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

/// What a red test amounts to. `is_firm` is that of a law's or a crash's footing.
pub fn triage(basis: Basis, is_firm: bool, testimony: Testimony) -> Triage {
    use Testimony::{Agrees, Contradicts, Differs, Missing, Undecided};
    match (basis, testimony) {
        (Basis::Observed, _) | (Basis::Quote, Contradicts) => Triage::WrongTest,
        (Basis::Example, Contradicts) => Triage::Question(
            "the rest of the spec agrees with the code, so the example may be wrong",
        ),
        (Basis::Report, Contradicts) => {
            Triage::Question("the docs or a passing test say otherwise than the report")
        }
        (Basis::Law | Basis::Crash, Contradicts) => {
            Triage::Question("a second reading, without the body, agrees with the code")
        }
        (Basis::Example | Basis::Report, _) | (_, Agrees) => Triage::Bug,
        (Basis::Law | Basis::Crash, _) if is_firm => Triage::Bug,
        (Basis::Quote | Basis::Law | Basis::Crash, Differs) => Triage::BugIfPatched,
        (Basis::Law, _) => Triage::Question("nothing confirms that the law holds here"),
        (Basis::Crash, _) => Triage::Question("nothing confirms that the input is valid"),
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
        let row_of = |basis, is_firm| {
            [Agrees, Differs, Contradicts, Undecided, Missing].map(|it| {
                match triage(basis, is_firm, it) {
                    Triage::WrongTest => "wrong",
                    Triage::Question(_) => "question",
                    Triage::BugIfPatched => "if patched",
                    Triage::Bug => "bug",
                }
            })
        };
        let row = |basis| row_of(basis, false);
        let needs_no_witness = ["bug", "bug", "question", "bug", "bug"];
        assert_eq!(row(Basis::Example), needs_no_witness);
        assert_eq!(row(Basis::Report), needs_no_witness);
        for basis in [Basis::Law, Basis::Crash] {
            assert_eq!(row_of(basis, true), needs_no_witness);
            assert_eq!(
                row(basis),
                ["bug", "if patched", "question", "question", "question"]
            );
        }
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
    fn only_a_rule_that_went_by_more_than_names_makes_a_firm_footing() {
        let is_firm = |ground, by_rule| {
            let [cause, expected, got] = Default::default();
            let suspicion = Suspicion {
                ground,
                by_rule,
                cause,
                expected,
                got,
                given: None,
            };
            Evidence::of_suspicion(&suspicion, None).is_firm()
        };
        let law = |guessed| Ground::Law {
            law: "a copy equals its original".into(),
            guessed,
        };
        let crash = || Ground::Crash {
            valid_because: "any int is allowed".into(),
            is_confined: false,
        };
        assert!(is_firm(law(false), true) && is_firm(crash(), true));
        assert!(!is_firm(law(false), false) && !is_firm(crash(), false));
        assert!(!is_firm(law(true), true) && !is_firm(Ground::Reading, true));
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
