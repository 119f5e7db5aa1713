//! The words that every layer shares: coverage counts, tests, oracles and citations.

use std::fmt;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// A path relative to the repository root.
pub type RepoPath = Utf8PathBuf;

/// Coverage counts as `(hit, total)`. `branches` is `None` where the tool reports none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Totals {
    pub lines: (u64, u64),
    pub branches: Option<(u64, u64)>,
}

impl Totals {
    /// Lines and branches counted together.
    pub fn combined(&self) -> (u64, u64) {
        let (hit, total) = self.branches.unwrap_or_default();
        (self.lines.0 + hit, self.lines.1 + total)
    }

    /// Line+branch coverage. Nothing to cover counts as fully covered.
    pub fn percent(&self) -> f64 {
        match self.combined() {
            (_, 0) => 100.0,
            (hit, total) => 100.0 * hit as f64 / total as f64,
        }
    }
}

impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        let add = |a: (u64, u64), b: (u64, u64)| (a.0 + b.0, a.1 + b.1);
        parts.fold(Self::default(), |sum, part| Self {
            lines: add(sum.lines, part.lines),
            branches: sum.branches.into_iter().chain(part.branches).reduce(add),
        })
    }
}

/// One test as its file declares it. The cases of a table share one id.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestId {
    pub file: RepoPath,
    /// The enclosing classes, modules or `describe` titles, then the test's own name.
    pub name: Vec<String>,
}

impl fmt::Display for TestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file)?;
        self.name.iter().try_for_each(|part| write!(f, "::{part}"))
    }
}

/// Where a test's expectation came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Oracle {
    Spec,
    Inferred,
    Observed,
}

impl Oracle {
    pub fn name(self) -> &'static str {
        match self {
            Self::Spec => "spec",
            Self::Inferred => "inferred",
            Self::Observed => "observed",
        }
    }
}

/// What an expectation rests on, in more detail than `Oracle` tells.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Example,
    Quote,
    Report,
    Law,
    Crash,
    Inferred,
    Observed,
}

/// Why a writer that saw the body, or a result, holds the code to be wrong.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspicion {
    pub ground: Ground,
    /// A rule found the ground. A model's word for it always needs a witness.
    pub by_rule: bool,
    /// Suspicions of one file with the same cause are one finding.
    pub cause: String,
    /// In plain words, such as "an empty list".
    pub expected: String,
    /// In plain words. Where that is an error, it names the error's type.
    pub got: String,
    /// The calls to make and what to look at, for a witness, where the test's syntax does not tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub given: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ground {
    Law {
        /// Such as "equal objects hash alike".
        law: String,
        /// Only names suggest that it holds here.
        guessed: bool,
    },
    Crash {
        /// What shows the input to be valid, such as "`size` is annotated as int".
        valid_because: String,
        /// It is of one request to a handler, and casts no doubt on the answers to others.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_confined: bool,
    },
    /// A reader's suspicion. It may rest on the candidate's quote.
    Reading,
    Report {
        /// Words of the docs or of a test that its writer holds against the report.
        against: Option<String>,
    },
}

impl Ground {
    /// One that leaves its whole function in doubt.
    pub fn crash(valid_because: String) -> Self {
        let is_confined = false;
        Self::Crash {
            valid_because,
            is_confined,
        }
    }
}

/// What a user says is wrong, in their own words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BugReport {
    /// What citations call it.
    pub name: Utf8PathBuf,
    pub text: String,
}

/// A quote that was found, word for word, in text that people wrote.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub path: Utf8PathBuf,
    pub line: u32,
    pub text: String,
    /// The sentence around `text`, where that is only a part of one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sentence: Option<String>,
}

impl Citation {
    /// As people are shown it.
    pub fn words(&self) -> &str {
        self.sentence.as_deref().unwrap_or(&self.text)
    }
}

/// The whole new text of one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Edit {
    pub path: RepoPath,
    pub text: String,
}

/// One test that a writer proposes. Nothing in it is trusted until the gate has run it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    /// The qualified name of the function under test, where the writer names one.
    pub function: Option<String>,
    /// A short sentence, such as "total rejects a negative quantity".
    pub behaviour: String,
    pub oracle: Oracle,
    /// The words of the spec that the writer says the expectation comes from.
    pub quote: Option<String>,
    /// A test file that holds this one test and what it needs.
    pub code: String,
    /// The test file that the writer chose, if it chose one.
    pub file: Option<RepoPath>,
    /// New files that the test needs, such as data.
    pub support: Vec<Edit>,
    /// The test is a documented example or error, transcribed by rule and not by a model.
    pub transcribed: bool,
    /// Its writer ran it with all that its document does, and it passed. If it is red under the
    /// runner, the setting differs, which is no bug.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub seen_to_pass: bool,
    /// The mutants that its writer saw it catch, by their places among the module's. They are tried first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub likely_catches: Vec<usize>,
    /// The test is meant to be red. If it is green it is dropped, since it was written from the body.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspicion: Option<Suspicion>,
}

/// Why a test, patch or change was turned down.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    pub kind: RefusalKind,
    /// Written for the writer's next try and for the report.
    pub detail: String,
    /// What shows the code under test, such as an error's frames: only for a writer that may see it.
    #[serde(skip)]
    pub trace: String,
}

impl Refusal {
    pub fn new(kind: RefusalKind, detail: impl Into<String>) -> Self {
        Self {
            kind,
            detail: detail.into(),
            trace: String::new(),
        }
    }

    pub fn with_trace(self, trace: impl Into<String>) -> Self {
        Self {
            trace: trace.into(),
            ..self
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RefusalKind {
    // What the test's text shows.
    NoTest,
    Syntax,
    NoAssertion,
    WeakAssertion,
    SwallowedAssertion,
    Skipped,
    MocksSubject,
    ReadsSource,
    ExitsEarly,
    Nondeterministic,
    /// It holds a known secret, or a fact of this machine.
    Private,
    Duplicate,
    InventedCitation,

    // What running it shows.
    BuildError,
    NotRun,
    Crashed,
    TimedOut,
    WrongExpectation,
    NoGain,
    NoMutantCaught,
    Flaky,
    CheckFailed,
    BreaksSuite,
    /// It cannot be replayed beside other commits.
    Conflict,
    /// People dropped a test like it.
    Dropped,

    // What a bug claim or a patch shows.
    WitnessDisagrees,
    OpenFinding,
    PatchTooLarge,
    PatchSpecialCases,
    PatchStillRed,

    // What a diff shows.
    TestDeleted,
    TestSkipped,
    TestWeakened,
    TestChanged,
    FixtureChanged,
    ConfigChanged,
    CoverageExcluded,
    SourceChanged,
    OutsideRepository,
}

impl fmt::Display for RefusalKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", heck::AsSnakeCase(format!("{self:?}")))
    }
}

/// How a test was seen to fail.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "proof", rename_all = "snake_case")]
pub enum Red {
    Mutant {
        path: RepoPath,
        line: u32,
        before: String,
        after: String,
        /// The first line of the failure.
        message: String,
    },
    Fix {
        /// The first line of the failure.
        message: String,
        /// The words that demand it; or else there is a `law`.
        citation: Option<Citation>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        law: Option<String>,
        /// A unified diff of the source.
        patch: String,
        /// `observed` tests that the fix contradicted and removed.
        replaced: Vec<String>,
    },
}

/// Work that was left for people, with the reason.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deferral {
    pub path: RepoPath,
    pub function: String,
    pub reason: String,
    /// Nothing in the function stands in the way, so a later session may take it up.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub for_now: bool,
}

impl Deferral {
    pub fn new(path: &camino::Utf8Path, function: &str, reason: impl Into<String>) -> Self {
        Self {
            path: path.into(),
            function: function.into(),
            reason: reason.into(),
            for_now: false,
        }
    }
}

/// Ends the message of each commit that tw-loop makes, followed by the kind of proof.
pub const PROOF_TRAILER: &str = "Tw-Loop-Proof:";

/// Marks an `observed` test, for people and for a later fix that contradicts it.
pub const OBSERVED_COMMENT: &str = "Pins observed behaviour, which no spec confirms.";
