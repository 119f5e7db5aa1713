//! Drops the tests that add nothing, several at a time, where each must be searched for a mutant of its own.

use itertools::Itertools;

use super::Ahead;
use crate::error::Result;
use crate::gate::{Gate, decided};
use crate::session::current::Current;
use crate::session::pool::{Entry, Pool};
use crate::session::rounds::Rounds;

/// Fixed, so that the outcome does not depend on `--jobs`.
const BATCH: usize = 4;

impl Ahead {
    /// False if the pool's best test should go on to its proof.
    pub fn weed(&mut self, now: Current, pool: &mut Pool, rounds: &mut Rounds) -> Result<bool> {
        // With a least gain, the search is given up too soon for this to pay.
        let applies = now.settings().min_gain == 0.0 && pool.sample.is_none();
        let Some((next, _)) = pool
            .best(now.target)
            .filter(|(_, gain)| applies && *gain == 0.0)
        else {
            return Ok(false);
        };
        let is_due =
            |it: &&Entry| !pool.early.weeded.contains(&it.id) && it.check_open(now, pool).is_ok();
        let due = pool.entries.values().filter(is_due);
        let in_turn = due.sorted_by_key(|it| (it.admitted.evidence.oracle(), it.id));
        let ids = in_turn.map(|it| it.id).take(BATCH).collect_vec();
        if ids.len() < 2 || !ids.contains(&next) {
            return Ok(false);
        }
        self.workers.follow(now)?;
        let (target, entries, known) = (now.target, &pool.entries, &pool.known_caught);
        let search = |gate: Gate, id: &usize| {
            let known = known.copy();
            let verdict = gate.check_earns(target, &entries[id].grounds(Some(&known)));
            (verdict, known)
        };
        for (id, (verdict, learnt)) in ids.iter().zip(self.workers.map(now.gate(), &ids, search)) {
            pool.known_caught.extend(&learnt);
            pool.early.weeded.insert(*id);
            if let Err(refusal) = decided(verdict)?
                && let Some(entry) = pool.entries.remove(id)
            {
                rounds.reject(now, *id, &entry.admitted.candidate, refusal)?;
            }
        }
        Ok(true)
    }
}
