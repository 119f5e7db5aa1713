//! The source that a test runs, and which of its mutants to try first.

use std::cmp::Reverse;
use std::rc::Rc;

use camino::Utf8Path;
use itertools::Itertools;

use super::Verifier;
use crate::error::{ErrorKind, Result};
use crate::gate::likely::by_shared_words;
use crate::gate::mutant::{Attempt, in_order, reached};
use crate::gate::patch_rules::LineChanges;
use crate::gate::{Gain, Green};
use crate::guardrails::{Kind, kind_of};
use crate::project::Target;
use crate::runner::Run;
use crate::source::Mutant;
use crate::testfile::Test;

/// A source file at the head.
pub struct Source {
    pub target: Target,
    outer: Vec<Mutant>,
    /// The lines that the range wrote.
    changed: Gain,
}

/// A source file that a test runs, and what it runs of it.
pub struct Reach {
    pub source: Rc<Source>,
    green: Green,
    /// The qualified names of the functions that the test names.
    named: Vec<String>,
}

impl Reach {
    pub fn runs_logic(&self) -> bool {
        let mut mutants = reached(&self.source.target, &self.green.covered);
        mutants.next().is_some()
    }

    fn attempt<'r>(&'r self, mutant: &'r Mutant) -> Attempt<'r> {
        Attempt {
            target: &self.source.target,
            green: &self.green,
            mutant,
        }
    }

    /// Nearest to the range's change first.
    fn attempts(&self) -> impl Iterator<Item = Attempt<'_>> {
        let mutants = reached(&self.source.target, &self.green.covered);
        let ordered = in_order(mutants, &self.source.changed);
        ordered.into_iter().map(|it| self.attempt(it))
    }

    /// Those in functions that the test names.
    pub fn named(&self) -> impl Iterator<Item = Attempt<'_>> {
        (self.attempts()).filter(|it| self.named.contains(&it.mutant.function))
    }

    fn outer(&self) -> impl Iterator<Item = Attempt<'_>> {
        let has_run = |it: &&Mutant| self.green.covered.lines.get(&it.line) != Some(&false);
        (self.source.outer.iter().filter(has_run)).map(|it| self.attempt(it))
    }
}

/// The mutants in function bodies, by turns: in what the test names, in its likeliest file, on
/// lines that share its words, and in each file.
pub fn inner_attempts<'r>(reaches: &'r [Reach], test: &str) -> Vec<Attempt<'r>> {
    let by_files = reaches.iter().flat_map(|it| it.attempts().enumerate());
    let by_files = by_files
        .sorted_by_key(|(turn, _)| *turn)
        .map(|(_, it)| it)
        .collect_vec();
    let by_words = by_shared_words(by_files.clone(), test, |it| (&it.target.module, it.mutant));
    let by_words = by_words.into_iter().map(|(_, it)| it);
    let queues: [Vec<Attempt>; 4] = [
        reaches.iter().flat_map(Reach::named).collect(),
        reaches.iter().take(1).flat_map(Reach::attempts).collect(),
        (by_words.unique_by(|it| (it.target.path(), it.mutant.line))).collect(),
        by_files,
    ];
    let turns = queues.into_iter().flat_map(|it| it.into_iter().enumerate());
    let all = turns.sorted_by_key(|(turn, _)| *turn).map(|(_, it)| it);
    all.unique_by(|it| std::ptr::from_ref(it.mutant)).collect()
}

/// The mutants around function bodies: those that the range wrote, then those that share the test's words.
pub fn outer_attempts<'r>(reaches: &'r [Reach], test: &str) -> Vec<Attempt<'r>> {
    let all = reaches.iter().flat_map(|reach| {
        let changed = &reach.source.changed.lines;
        (reach.outer()).map(|it| (changed.contains(&it.mutant.line), it))
    });
    let ranked = by_shared_words(all.collect(), test, |(_, it)| {
        (&it.target.module, it.mutant)
    });
    let ranked = ranked.into_iter().map(|(_, pair)| pair);
    (ranked
        .sorted_by_key(|(is_changed, _)| !is_changed)
        .map(|(_, it)| it))
    .collect()
}

impl Verifier<'_> {
    /// `None` for a file that cannot be mutated.
    pub(super) fn source(&self, path: &Utf8Path) -> Result<Option<Rc<Source>>> {
        if let Some(known) = self.sources.borrow().get(path) {
            return Ok(known.clone());
        }
        let source = match self.gate.project.target(path, &self.gate.baseline.coverage) {
            Err(error) if error.kind == ErrorKind::Unmeasurable => None,
            target => Some(Rc::new(self.with_changes(target?))),
        };
        (self.sources.borrow_mut()).insert(path.into(), source.clone());
        Ok(source)
    }

    fn with_changes(&self, target: Target) -> Source {
        let files = self.lineage.review.changed_source.iter();
        let added = (files.filter(|it| it.new.path == target.path()))
            .flat_map(|it| LineChanges::between(&it.old.text, &it.new.text).added);
        Source {
            changed: Gain {
                lines: added.map(|(line, _)| line).collect(),
                ..Gain::default()
            },
            outer: target.module.outer_mutants(),
            target,
        }
    }

    /// The source files that a test loads in `run`, the likeliest subject first.
    pub(super) fn reaches(&self, test: Option<&Test>, run: &Run) -> Result<Vec<Reach>> {
        let mentions = test.map_or(&[][..], |it| &it.mentions);
        let mut reaches = Vec::new();
        for (path, covered) in run.coverage.iter().flat_map(|it| &it.files) {
            if kind_of(path) == Kind::Source
                && covered.lines_where(true).next().is_some()
                && let Some(source) = self.source(path)?
            {
                let named = source.target.functions_among(mentions);
                reaches.push(Reach {
                    named: named.iter().map(|it| it.qualified.clone()).collect(),
                    green: Green {
                        covered: covered.clone(),
                        elsewhere: Default::default(),
                        elapsed: run.elapsed,
                    },
                    source,
                });
            }
        }
        reaches.sort_by_key(|it| {
            let is_changed = !it.source.changed.lines.is_empty();
            Reverse((it.runs_logic(), is_changed, !it.named.is_empty()))
        });
        Ok(reaches)
    }
}
