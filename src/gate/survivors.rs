//! Which mutants the suite misses today.

use std::collections::HashSet;
use std::slice;

use parking_lot::Mutex;

use super::mutant::reached;
use super::{Admitted, Gate, Green, Staged, Verdict};
use crate::error::Result;
use crate::journal::Edit;
use crate::project::{SuiteRecord, Target};
use crate::runner::{RunRequest, Selection};
use crate::source::Mutant;

const SAMPLE_SIZE: usize = 40;

/// Mutants of one text of a target that the suite catches. Adding tests never shrinks it.
#[derive(Default)]
pub struct KnownCaught(Mutex<HashSet<(usize, String)>>);

impl KnownCaught {
    pub fn contains(&self, mutant: &Mutant) -> bool {
        self.0.lock().contains(&key(mutant))
    }

    pub fn copy(&self) -> Self {
        Self(Mutex::new(self.0.lock().clone()))
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.lock().extend(other.0.lock().iter().cloned());
    }

    fn insert(&self, mutant: &Mutant) {
        self.0.lock().insert(key(mutant));
    }
}

fn key(mutant: &Mutant) -> (usize, String) {
    (mutant.bytes.start, mutant.replacement.clone())
}

/// A seeded sample of a target's mutants, over which `--aim mutants` counts gain.
#[derive(Debug, Clone, Default)]
pub struct MutationSample {
    pub size: usize,
    pub survivors: Vec<Mutant>,
}

impl MutationSample {
    /// The points of mutation score that catching `count` more mutants gains.
    pub fn points(&self, count: usize) -> f64 {
        100.0 * count as f64 / self.size.max(1) as f64
    }
}

impl Gate<'_> {
    pub fn sample_mutants(&self, target: &Target, known: &KnownCaught) -> Result<MutationSample> {
        let mut sample = target.mutants.clone();
        fastrand::Rng::with_seed(self.project.settings.seed).shuffle(&mut sample);
        sample.truncate(SAMPLE_SIZE);
        sample.sort_by_key(|mutant| mutant.bytes.start);
        let size = sample.len();
        let covered: Vec<&Mutant> = reached(target, &target.coverage).collect();
        let mut survivors = vec![];
        for mutant in sample {
            if !covered.contains(&&mutant) || !self.suite_catches(target, &mutant, known)? {
                survivors.push(mutant);
            }
        }
        Ok(MutationSample { size, survivors })
    }

    /// The survivors that a green test catches.
    pub fn catches(
        &self,
        target: &Target,
        staged: &Staged,
        admitted: &Admitted,
        green: &Green,
        sample: &MutationSample,
    ) -> Verdict<Vec<Mutant>> {
        let mut caught = vec![];
        for mutant in
            reached(target, &green.covered).filter(|mutant| sample.survivors.contains(mutant))
        {
            if self
                .catch(target, staged, &admitted.test.text, green, mutant)?
                .is_some()
            {
                caught.push(mutant.clone());
            }
        }
        Ok(caught)
    }

    /// Whether a test that passes today stops passing on `mutant`, for any reason.
    pub(super) fn suite_catches(
        &self,
        target: &Target,
        mutant: &Mutant,
        known: &KnownCaught,
    ) -> Result<bool> {
        let record = &self.baseline.suites[target.unit];
        let home = &target.home.path;
        self.project.load(&[Edit {
            path: target.path().into(),
            text: target.module.mutated(mutant),
        }])?;
        // The target's own test file is the likeliest to notice, and the cheapest to ask.
        for only_home in [true, false] {
            let mut expected = record
                .passing
                .iter()
                .filter(|id| !only_home || id.file == *home)
                .peekable();
            let nothing_new = !only_home && record.passing.iter().all(|id| id.file == *home);
            if expected.peek().is_none() || nothing_new {
                continue;
            }
            let selection = if only_home {
                Selection::Files(slice::from_ref(home))
            } else {
                Selection::Suite
            };
            let request = RunRequest::new(
                selection,
                self.test_limit(target.unit).max(record.elapsed * 3),
            );
            let request = RunRequest {
                fail_fast: record.is_clean(),
                warm: true,
                ..request
            };
            let now = SuiteRecord::of(&self.project.run(target.unit, "mutants", &request)?);
            if expected.any(|id| !now.passing.contains(id)) {
                known.insert(mutant);
                return Ok(true);
            }
        }
        Ok(false)
    }
}
