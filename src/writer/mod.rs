//! Proposes tests and patches. Never judges them.

pub mod agent;
mod blocks;
pub mod builtin;
mod examples_first;
mod implement;
pub mod model;
mod prompts;
mod reproduce;

use std::collections::BTreeSet;

pub use examples_first::ExamplesFirst;
pub use implement::{Assignment, Implementer};
pub use prompts::Prompts;
pub use reproduce::{Inquiry, Reproduction};

use crate::coverage::FileCoverage;
use crate::error::{Error, Result};
use crate::journal::{Candidate, Citation, Deferral, Edit, Refusal};
use crate::languages::Language;
use crate::project::{Project, Specs, Target};
use crate::runner::{Runner, TestHome};
use crate::settings::Settings;
use crate::source::{Function, Module, Mutant};
use crate::workspace::Worktree;

/// All that a writer is told about one target.
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    /// Where a model's drafts run: the project, and the target's index among its units.
    pub workshop: Option<(&'a Project, usize)>,
    pub tree: &'a Worktree,
    /// The commit that the session began at.
    pub base: &'a str,
    pub runner: &'a dyn Runner,
    pub language: &'static Language,
    pub module: &'a Module,
    pub home: &'a TestHome,
    /// What the suite covers of the target now.
    pub coverage: &'a FileCoverage,
    pub specs: &'a Specs,
    /// Source files that import the target.
    pub importers: &'a [crate::journal::RepoPath],
    /// Qualified names of the functions to leave alone: deferred, in question, or out of scope.
    pub left_alone: &'a BTreeSet<String>,
    /// All of the module's.
    pub mutants: &'a [Mutant],
    /// With `--aim mutants`, the sampled mutants that the suite misses.
    pub survivors: &'a [Mutant],
    /// The try that this is within its round, from 1.
    pub attempt: u32,
    /// `None` where there is no limit.
    pub iterations_left: Option<usize>,
    pub settings: &'a Settings,
}

impl<'a> Brief<'a> {
    /// For a first try, with no limit and nothing known beyond the target.
    pub fn new(
        project: &'a Project,
        target: &'a Target,
        specs: &'a Specs,
        base: &'a str,
        left_alone: &'a BTreeSet<String>,
    ) -> Self {
        Self {
            workshop: Some((project, target.unit)),
            tree: &project.tree,
            base,
            runner: project.units[target.unit].runner(),
            language: target.language,
            module: &target.module,
            home: &target.home,
            coverage: &target.coverage,
            specs,
            importers: &[],
            left_alone,
            mutants: &target.mutants,
            survivors: &[],
            attempt: 1,
            iterations_left: None,
            settings: &project.settings,
        }
    }

    /// The files that a test at home needs beside it and the tree lacks, each empty.
    pub fn companions(&self) -> impl Iterator<Item = Edit> {
        let absent = (self.home.companions.iter()).filter(|path| !self.tree.files().contains(path));
        absent.map(|path| Edit {
            path: path.clone(),
            text: String::new(),
        })
    }
}

/// The tests that a writer is asked for.
#[derive(Clone, Copy)]
pub enum Task<'a> {
    /// The documented examples and errors, transcribed by rule.
    Examples,
    /// Tests that are red today, each with its `suspicion`. It is asked once for each target, and
    /// never revised. `Settings::only_hunts` says how much it may cost.
    Hunt,
    Tests(Round<'a>),
    /// Another try at a round. `refusals` are those of whole replies.
    Revise {
        round: Round<'a>,
        rejected: &'a [(Candidate, Refusal)],
        refusals: &'a [Refusal],
    },
    /// One batch that no gate will see.
    Audit(Sight),
}

#[derive(Clone, Copy)]
pub struct Round<'a> {
    /// From 0, for each target.
    pub number: u32,
    /// Whether the round before it led to a commit.
    pub last_gained: bool,
    /// The functions that `observed` tests were proposed for already.
    pub explored: &'a BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct Proposal {
    pub candidates: Vec<Candidate>,
    pub deferrals: Vec<Deferral>,
    pub questions: Vec<Question>,
    /// Why a whole reply or diff gave no candidate.
    pub refusals: Vec<Refusal>,
    /// What stopped a hunt part of the way. The session ends with it, and keeps what was found.
    pub cut_short: Option<Error>,
}

impl Proposal {
    pub fn extend(&mut self, other: Proposal) {
        self.candidates.extend(other.candidates);
        self.deferrals.extend(other.deferrals);
        self.questions.extend(other.questions);
        self.refusals.extend(other.refusals);
        self.cut_short = self.cut_short.take().or(other.cut_short);
    }
}

/// A behaviour that is specified nowhere.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Question {
    pub function: String,
    pub text: String,
}

/// A test that is red on today's code, with the words that it rests on.
pub struct Claim<'a> {
    pub candidate: &'a Candidate,
    pub function: &'a Function,
    /// `None` where it rests on names and types alone.
    pub citation: Option<&'a Citation>,
    /// How the test failed. Never shown to a witness.
    pub failure: &'a str,
}

impl Claim<'_> {
    pub fn quote(&self) -> &str {
        self.citation.map_or("", |citation| &citation.text)
    }
}

#[derive(Debug)]
pub enum Witness {
    /// A test file with the expected result derived again from the spec alone, or with a second
    /// documented example.
    Test(String),
    /// As `Test`, but the witness finds that the quoted words do not settle the result.
    Unquoted(String),
    /// The spec does not settle the result.
    Unspecified,
    /// The writer has no witness to offer.
    None,
}

/// What a writer answers when it is asked for a patch.
#[derive(Debug)]
pub enum Offer {
    Patch(Patch),
    /// It has none, and may say why.
    Nothing(Option<String>),
    /// It holds that the spec contradicts itself, or does not ask what the test expects.
    Dispute(String),
}

#[derive(Debug, Clone)]
pub struct Patch {
    pub edits: Vec<Edit>,
    /// Only to be shown with the finding, never committed.
    pub suggestion_only: bool,
}

/// What the writer of an audit's tests sees of the code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Sight {
    /// The body, without its docs
    Body,
    /// Signatures and docs, as in a session
    Spec,
    /// The body and its docs
    Both,
}

/// A writer keeps no state that `resume` would lose: the brief and the task say where the session stands.
pub trait Writer {
    /// New tests of the target. `None` means that there are no more to be had.
    fn propose(&mut self, brief: &Brief, task: Task) -> Result<Option<Proposal>>;

    /// Says that `propose` will likely get this brief and round next, so that a slow answer can be on its way.
    fn expect(&mut self, _: &Brief, _: Round) -> Result<()> {
        Ok(())
    }

    /// Accounts for what `expect` began in vain.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// Tests that fail today as a bug report says. The brief's target is only the likeliest file.
    fn reproduce(&mut self, _: &Brief, _: &Inquiry) -> Result<Reproduction> {
        Ok(Reproduction::given_up("this writer reads no reports"))
    }

    /// Says that `witness` will get the first of these next and likely the others, so that one request can serve.
    fn expect_claims(&mut self, _: &Brief, _: &[Claim]) -> Result<()> {
        Ok(())
    }

    fn witness(&mut self, brief: &Brief, claim: &Claim) -> Result<Witness>;

    /// A source change that makes the claim's test pass. `refused` holds the earlier tries.
    fn patch(
        &mut self,
        brief: &Brief,
        claim: &Claim,
        refused: &[(Patch, Refusal)],
    ) -> Result<Offer>;
}
