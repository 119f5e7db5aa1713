//! Which mutants the suite misses today.

use std::collections::HashSet;

use itertools::Itertools;
use parking_lot::Mutex;

use super::mutant::reached;
use super::mutation::Planted;
use super::{Admitted, Gate, Green, Staged, Verdict};
use crate::error::Result;
use crate::project::Target;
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
        let planted = Planted::all(&target.module, &sample).collect_vec();
        let missed = self.missed_among(target.unit, &planted)?;
        let caught = planted.iter().filter(|it| !missed.contains(it));
        caught.for_each(|it| known.insert(it.mutant));
        Ok(MutationSample {
            size: sample.len(),
            survivors: missed.iter().map(|it| it.mutant.clone()).collect(),
        })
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

    /// Whether a test that passes today fails on `mutant`, for any reason.
    pub(super) fn suite_catches(
        &self,
        target: &Target,
        mutant: &Mutant,
        known: &KnownCaught,
    ) -> Result<bool> {
        let module = &target.module;
        let fails = self.fails_on(target.unit, Planted { module, mutant }, &target.home.path)?;
        if fails {
            known.insert(mutant);
        }
        Ok(fails)
    }
}
