//! Drops the tests that add nothing, several at a time, where each must be searched for a mutant of its own.

use itertools::Itertools;

use super::pool::Entry;
use super::work::Work;
use crate::error::Result;
use crate::gate::{Gate, decided};
use crate::project::Project;

/// Fixed, so that the outcome does not depend on `--jobs`.
const BATCH: usize = 4;

impl Work<'_> {
    /// `next` is the best test left, and adds no coverage. Returns false if it should go on to its proof.
    pub fn weed(&mut self, next: usize) -> Result<bool> {
        // With a least gain, the search is given up too soon for this to pay.
        if self.session.settings().min_gain > 0.0 || self.pool.sample.is_some() {
            return Ok(false);
        }
        let is_due =
            |(_, entry): &(&usize, &Entry)| !entry.weeded && self.check_open(entry).is_ok();
        let due = self.pool.entries.iter().filter(is_due);
        let in_turn = due.sorted_by_key(|(id, entry)| (entry.admitted.evidence.oracle(), **id));
        let ids = in_turn.map(|(id, _)| *id).take(BATCH).collect_vec();
        if ids.len() < 2 || !ids.contains(&next) {
            return Ok(false);
        }
        let (session, target) = (&mut *self.session, &self.target);
        (session.workers).follow(&session.project, target.unit, &session.scope.paths)?;
        let (baseline, entries, known) =
            (&session.baseline, &self.pool.entries, &self.known_caught);
        let search = |project: &Project, id: &usize| {
            let known = known.copy();
            let grounds = entries[id].grounds(Some(&known));
            let verdict = Gate { project, baseline }.check_earns(target, &grounds);
            (verdict, known)
        };
        let results = session.workers.map(&session.project, &ids, search);
        for (id, (verdict, learnt)) in ids.into_iter().zip(results) {
            self.known_caught.extend(&learnt);
            self.pool
                .entries
                .entry(id)
                .and_modify(|entry| entry.weeded = true);
            if let Err(refusal) = decided(verdict)?
                && let Some(entry) = self.pool.entries.remove(&id)
            {
                self.reject(id, &entry.admitted.candidate, refusal)?;
            }
        }
        Ok(true)
    }
}
