//! Confirms misses by plain runs of the whole suite, many mutants to a run.
//!
//! A test can depend on a line that it was not seen to run: through a cache, a shared fixture,
//! another process, or what an earlier test leaves behind.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use itertools::Itertools;

use super::judge::{Ending, Judge};
use super::lane::Lane;
use super::map::SUITE;
use super::{Fate, Fates, Planted};
use crate::error::Result;
use crate::project::in_parallel;

type Group<'m> = Vec<Planted<'m>>;

impl Judge<'_> {
    pub(super) fn confirm_misses<'m>(
        &self,
        lanes: &mut [Lane],
        unsure: Group<'m>,
        fates: &mut Fates<'m>,
    ) -> Result<()> {
        // One that runs could steer the suite into one that does not.
        let (unreached, reached): (Group, Group) = unsure
            .iter()
            .partition(|it| self.map.reaching(**it).is_some_and(|it| it.is_empty()));
        let apart = [groups(&reached), groups(&unreached)].concat();
        let mut passed = self.halve_until_settled(lanes, apart, fates)?;
        // Where the suite does check a function unseen, two mutants may have hidden each other.
        let is_caught = |it: &&Planted| fates.get(*it).and_then(Fate::catcher).is_some();
        let checked: HashSet<_> = unsure
            .iter()
            .filter(is_caught)
            .map(|it| it.function())
            .collect();
        let doubted = passed.extract_if(.., |it| checked.contains(&it.function()));
        let alone = doubted.map(|it| vec![it]).collect();
        self.halve_until_settled(lanes, alone, fates)?;
        fates.extend(passed.into_iter().map(|it| (it, self.missed(it))));
        Ok(())
    }

    /// Settles those that it comes to run alone, and returns those that passed in company.
    fn halve_until_settled<'m>(
        &self,
        lanes: &mut [Lane],
        mut groups: Vec<Group<'m>>,
        fates: &mut Fates<'m>,
    ) -> Result<Group<'m>> {
        let mut passed = vec![];
        while !groups.is_empty() {
            let done = AtomicUsize::new(0);
            let endings = in_parallel(lanes, &groups, |lane, group| {
                let count = done.fetch_add(1, Ordering::Relaxed);
                (self.progress)("confirming misses", count, groups.len());
                match group[..] {
                    [one] => Ok((self.search(lane, one, vec![SUITE])?, false)),
                    _ => {
                        let attempt = self.attempt(lane, group, self.until_a_catch(&[SUITE]));
                        attempt.map(|(ending, _)| (None, ending == Ending::Passed))
                    }
                }
            });
            for (group, ending) in std::mem::take(&mut groups).into_iter().zip(endings) {
                match ending? {
                    (Some(fate), _) => _ = fates.insert(group[0], fate),
                    (None, true) => passed.extend(group),
                    // Neighbours are the likeliest to fail only together, so they are parted first.
                    (None, false) => groups.extend(
                        [0, 1].map(|first| group.iter().copied().skip(first).step_by(2).collect()),
                    ),
                }
            }
        }
        Ok(passed)
    }
}

/// As few as it takes to keep apart those that share a line.
fn groups<'m>(mutants: &[Planted<'m>]) -> Vec<Group<'m>> {
    let mut groups: Vec<Group> = vec![];
    let in_order =
        (mutants.iter()).sorted_by_key(|it| (&it.module.path, *it.mutant.lines().start()));
    for &next in in_order {
        let follows = |last: &Planted| match last.module.path == next.module.path {
            true => last.mutant.lines().end() < next.mutant.lines().start(),
            // Two files of one package would each define the helper.
            false => !next.is_compiled(),
        };
        match groups.iter_mut().find(|it| it.last().is_some_and(follows)) {
            Some(group) => group.push(next),
            None => groups.push(vec![next]),
        }
    }
    groups
}
