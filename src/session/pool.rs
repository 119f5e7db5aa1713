//! The candidates that passed alone and wait for their proof, largest gain first.

use std::collections::BTreeMap;

use crate::coverage::FileCoverage;
use crate::gate::{Admitted, Gain, Green, Grounds, KnownCaught, MutationSample};
use crate::journal::Oracle;
use crate::project::Target;
use crate::source::Mutant;

pub struct Entry {
    pub admitted: Admitted,
    pub green: Green,
    /// With `--aim mutants`, the survivors that it catches.
    pub catches: Vec<Mutant>,
    /// It adds no coverage, and was found to add something else.
    pub weeded: bool,
}

impl Entry {
    pub fn grounds<'a>(&'a self, known_caught: Option<&'a KnownCaught>) -> Grounds<'a> {
        Grounds {
            admitted: &self.admitted,
            green: &self.green,
            catches: &self.catches,
            known_caught,
        }
    }
}

#[derive(Default)]
pub struct Pool {
    /// By candidate id.
    pub entries: BTreeMap<usize, Entry>,
    /// With `--aim mutants`, gain is counted over this.
    pub sample: Option<MutationSample>,
}

impl Pool {
    /// The points that `entry` would gain now.
    pub fn gain(&self, target: &Target, entry: &Entry) -> f64 {
        match &self.sample {
            Some(sample) => sample.points(entry.catches.len()),
            None => {
                let gain = Gain::between(&target.coverage, &entry.green.covered);
                if gain.reaches_function(&target.module) {
                    gain.points
                } else {
                    0.0
                }
            }
        }
    }

    /// The id and gain of the best entry. On a tie, the better oracle wins, then the earlier test.
    pub fn best(&self, target: &Target) -> Option<(usize, f64)> {
        let scored = self.entries.iter().map(|(id, entry)| {
            (
                self.gain(target, entry),
                entry.admitted.evidence.oracle(),
                *id,
            )
        });
        let best = scored.min_by(|a, b| b.0.total_cmp(&a.0).then((a.1, a.2).cmp(&(b.1, b.2))));
        best.map(|(gain, _, id)| (id, gain))
    }

    /// What would be covered if every entry were kept.
    pub fn expected_coverage(&self, target: &Target) -> FileCoverage {
        let mut coverage = target.coverage.clone();
        self.entries
            .values()
            .for_each(|entry| coverage.merge(&entry.green.covered));
        coverage
    }

    /// The survivors that no entry catches.
    pub fn open_survivors(&self) -> Vec<Mutant> {
        let survivors = self.sample.iter().flat_map(|sample| &sample.survivors);
        survivors
            .filter(|mutant| {
                self.entries
                    .values()
                    .all(|entry| !entry.catches.contains(mutant))
            })
            .cloned()
            .collect()
    }

    /// Notes that a committed test catches these mutants.
    pub fn mark_caught(&mut self, caught: &[Mutant]) {
        let survivors = self.sample.iter_mut().map(|sample| &mut sample.survivors);
        for mutants in survivors.chain(self.entries.values_mut().map(|entry| &mut entry.catches)) {
            mutants.retain(|mutant| !caught.contains(mutant));
        }
    }

    /// The cited tests that run `lines`: a patch of those lines must keep them green.
    pub fn guards(&self, lines: &std::ops::RangeInclusive<u32>) -> Vec<&Admitted> {
        let runs_lines =
            |entry: &&Entry| lines.clone().any(|line| entry.green.covered.covers(line));
        let cited = self
            .entries
            .values()
            .filter(|entry| entry.admitted.evidence.oracle() == Oracle::Spec);
        cited
            .filter(runs_lines)
            .map(|entry| &entry.admitted)
            .collect()
    }
}
