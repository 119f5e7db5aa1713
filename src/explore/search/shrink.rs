//! Makes chosen cases as plain as they can be while they still do what they were chosen for.

use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use super::align::leads;
use super::edits::{Change, Edit, Editor};
use super::{Found, STEPS, Search};
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::protocol::Detail;

const ROUNDS: usize = 28;
const EDITS_PER_ROUND: usize = 10;
/// The cost that it is worth for a case to be more like the others of its test.
const LEEWAY: u32 = 3;

/// What a case no longer does of all that its pick was chosen for, by any numbers that the judge keeps to.
pub type Shortfall = BTreeSet<usize>;
/// Gives that of each simpler case, which comes with the place of the chosen one.
pub type Judge<'a> = dyn FnMut(&mut Lab, &[(usize, &Found)]) -> Result<Vec<Shortfall>> + 'a;

type Edits<'a> = dyn Fn(Editor) -> Vec<Edit> + 'a;

struct Shrinking {
    found: Found,
    /// The edits that did not work, by their keys.
    refused: HashSet<String>,
    /// What it gave up with an idle step, and so need not do after a further edit either.
    waived: Shortfall,
    is_done: bool,
}

impl Search<'_> {
    /// The simplest form of each `chosen` case.
    pub fn simplest(
        &self,
        lab: &mut Lab,
        chosen: Vec<Found>,
        judge: &mut Judge,
    ) -> Result<Vec<Found>> {
        let start = |found| Shrinking {
            found,
            refused: HashSet::new(),
            waived: Shortfall::new(),
            is_done: false,
        };
        let mut all = chosen.into_iter().map(start).collect_vec();
        let plainer = |editor: Editor| editor.edits(&self.means.kinds);
        self.edit(lab, &mut all, judge, &plainer)?;
        let leads = leads(all.iter().map(|it| &it.found));
        let aligned = |editor: Editor| editor.alignments(&leads[&editor.case.call.callee]);
        self.edit(lab, &mut all, judge, &aligned)?;
        let mut simplest = all.into_iter().map(|it| it.found).collect_vec();
        self.thaw(lab, &mut simplest)?;
        Ok(simplest)
    }

    /// Makes each of the `edits` that leaves a case doing its job, until there are no more.
    fn edit(
        &self,
        lab: &mut Lab,
        all: &mut [Shrinking],
        judge: &mut Judge,
        edits: &Edits,
    ) -> Result<()> {
        all.iter_mut().for_each(|it| it.is_done = false);
        for _ in 0..ROUNDS {
            let mut tried = self.try_edits(lab, all, edits)?;
            tried.retain(|(at, edit, new)| {
                let is_better = improves_on(new, &all[*at].found, edit.change);
                all[*at]
                    .refused
                    .extend((!is_better).then(|| edit.key.clone()));
                is_better
            });
            let offers = tried.iter().map(|(at, _, new)| (*at, new)).collect_vec();
            let shortfalls = judge(lab, &offers)?;
            let mut changed = HashSet::new();
            for ((at, edit, new), shortfall) in tried.into_iter().zip(shortfalls) {
                let serves = shortfall.is_subset(&all[at].waived);
                // Whatever an idle step runs, no assertion shows it.
                let old = &all[at].found;
                let is_unread = new.case.variables.len() < old.case.variables.len()
                    && new.outcome.arcs == old.outcome.arcs;
                let is_idle =
                    (edit.change == Change::DropsStep || is_unread) && ends_alike(&new, old);
                if changed.contains(&at) && serves {
                    continue;
                }
                if (serves || is_idle) && changed.insert(at) {
                    (all[at].found, all[at].waived) = (new, shortfall);
                } else {
                    all[at].refused.insert(edit.key);
                }
            }
            if all.iter().all(|it| it.is_done) {
                break;
            }
        }
        Ok(())
    }

    /// Lets the clock run in each test of which no case reads it.
    fn thaw(&self, lab: &mut Lab, cases: &mut [Found]) -> Result<()> {
        let frozen = cases.iter_mut().filter(|it| it.probe.frozen).collect_vec();
        let probes = frozen.iter().map(|it| it.case.probe(self.subject, false));
        let outcomes = lab.probe(probes.collect(), Detail::Trace, STEPS)?;
        let readers = frozen.iter().zip(outcomes);
        let readers = readers.filter(|(found, it)| it.reads_clock || it.end != found.outcome.end);
        let needy: HashSet<_> = readers.map(|(found, _)| found.test()).collect();
        for found in frozen {
            found.probe.frozen = needy.contains(&found.test());
        }
        Ok(())
    }

    pub fn is_garbled(&self, found: &Found) -> bool {
        found.is_garbled(self.subject, &self.means.stock)
    }

    pub fn is_garbled_beyond_numbers(&self, found: &Found) -> bool {
        found.is_garbled_beyond_numbers(self.subject, &self.means.stock)
    }

    /// Runs the next few edits of each case.
    fn try_edits(
        &self,
        lab: &mut Lab,
        all: &mut [Shrinking],
        offers: &Edits,
    ) -> Result<Vec<(usize, Edit, Found)>> {
        let (subject, means) = (self.subject, &self.means);
        let (mut edits, mut probes) = (Vec::new(), Vec::new());
        for (at, it) in all.iter_mut().enumerate().filter(|(_, it)| !it.is_done) {
            let editor = Editor {
                subject,
                stock: &means.stock,
                case: &it.found.case,
            };
            let next = offers(editor).into_iter();
            let next = next.filter(|edit| !it.refused.contains(&edit.key));
            it.is_done = true;
            for edit in next.take(EDITS_PER_ROUND) {
                probes.push(edit.case.probe(subject, it.found.probe.frozen));
                edits.push((at, edit));
                it.is_done = false;
            }
        }
        let outcomes = lab.probe(probes.clone(), Detail::Trace, STEPS)?;
        let ran = itertools::izip!(edits, probes, outcomes).map(|((at, edit), probe, outcome)| {
            let case = edit.case.clone();
            let found = Found::new(subject, case, probe, outcome, &means.stock, &means.kinds);
            (at, edit, found)
        });
        Ok(ran.collect())
    }
}

fn ends_alike(new: &Found, old: &Found) -> bool {
    (old.dull || !new.dull)
        && new.outcome.error == old.outcome.error
        && new.outcome.checks.first() == old.outcome.checks.first()
}

fn improves_on(new: &Found, old: &Found, change: Change) -> bool {
    let error = |it: &Found| (it.outcome.error.clone()).map(|error| (error.class, error.line));
    let was_needless = change < Change::Replaces && ends_alike(new, old);
    let leeway = if change == Change::Aligns { LEEWAY } else { 0 };
    new.usable
        && error(new) == error(old)
        && (was_needless || new.cost < old.cost + leeway && (old.dull || !new.dull))
}
