//! What a session leaves for people to decide, and the order in which they should read it.

use serde::{Deserialize, Serialize};

use super::{Basis, Citation, RepoPath};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Bug,
    Question,
}

/// A bug that was not fixed, or a question that only people can answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub path: RepoPath,
    pub function: String,
    /// The function's first line.
    pub line: u32,
    pub summary: String,
    /// That of its test.
    pub basis: Option<Basis>,
    pub citation: Option<Citation>,
    /// The source of a test that reproduces it.
    pub test: Option<String>,
    /// A unified diff that would make the test pass, but was not committed.
    pub suggestion: Option<String>,
    /// Given with a test.
    #[serde(flatten)]
    pub account: Option<Box<Account>>,
}

/// What a red test showed, in plain words.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Account {
    pub behaviour: String,
    pub expected: String,
    pub got: String,
    pub symptom: Symptom,
    /// The law, or what shows the input of a crash to be valid.
    pub ground: Option<String>,
    /// A rule found the example, the law or the crash, and went by more than names.
    pub by_rule: bool,
    /// A witness that saw neither the body nor the result expects the same.
    pub witnessed: bool,
    pub docs_likely_wrong: bool,
    /// Why it is only a question, or why it was not fixed.
    pub open_because: String,
    /// Where the test would go.
    pub test_file: RepoPath,
    /// The same for all that one change of the file would mend.
    pub cause: String,
    pub also: Vec<Recurrence>,
}

/// The most harmful first: nobody notices a wrong result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    WrongResult,
    Hang,
    Error,
}

/// Another red test with a finding's cause.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recurrence {
    pub function: String,
    pub behaviour: String,
    pub test: String,
}

impl Finding {
    /// Its own function, and the others in which its cause shows.
    pub fn functions(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.function).chain(self.also().map(|it| &it.function))
    }

    pub fn tests(&self) -> impl Iterator<Item = &String> {
        self.test.iter().chain(self.also().map(|it| &it.test))
    }

    pub fn also(&self) -> impl Iterator<Item = &Recurrence> {
        self.account.iter().flat_map(|account| &account.also)
    }

    pub fn has_cause(&self, cause: &str) -> bool {
        self.account.as_ref().is_some_and(|it| it.cause == cause)
    }

    /// Sorts the most certain first, and among equals the most harmful.
    pub fn priority(&self) -> impl Ord + use<> {
        let weights = self.account.as_ref().map(|it| {
            let supports = [it.by_rule, it.witnessed, self.citation.is_some()];
            let doubts = supports.iter().filter(|holds| !**holds).count();
            (it.docs_likely_wrong, doubts, it.symptom)
        });
        (self.kind, weights.is_none(), weights)
    }
}
