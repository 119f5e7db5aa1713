//! A fuzz test claims that no input crashes the code. So the break that proves it is a crash.

use std::collections::BTreeMap;
use std::slice;

use itertools::Itertools;

use super::Verifier;
use super::contradicted::failure_of;
use super::lineage::Case;
use super::reach::{Reach, inner_attempts};
use crate::error::Result;
use crate::gate::Failure;
use crate::gate::mutant::Attempt;
use crate::gate::trial::Purpose;
use crate::journal::Edit;
use crate::source::PLANTED;

impl Verifier<'_> {
    /// For each of `cases` that fails once a statement that it runs crashes, where that statement is.
    pub(super) fn planted_crashes(
        &self,
        unit: usize,
        mut cases: Vec<&Case>,
        reaches: &[Reach],
    ) -> Result<BTreeMap<Case, String>> {
        // Every input reaches the start of the function that the test names.
        let named = reaches.iter().flat_map(Reach::named);
        let places = (named.sorted_by_key(|it| it.mutant.statement_line))
            .chain(inner_attempts(reaches, ""))
            .unique_by(|it| (it.target.path(), it.mutant.statement_line));
        let mut found = BTreeMap::new();
        for Attempt { target, mutant, .. } in places.take(self.gate.project.settings.max_mutants) {
            let Some(first) = cases.first() else { break };
            let (path, line) = (target.path(), mutant.statement_line);
            let broken = Edit {
                path: path.into(),
                text: target.module.crashing_at(line),
            };
            let run = |id: &_| {
                self.gate
                    .run_alone(unit, id, slice::from_ref(&broken), Purpose::Check)
            };
            let whole = run(&first.test)?;
            for case in &cases {
                let failure = match failure_of(&whole, case.row.as_ref()) {
                    // The crash of an earlier input ended the process.
                    Some(Failure::NotRun(_)) if case.row.is_some() => {
                        Failure::of(&run(&case.as_test())?)
                    }
                    failure => failure,
                };
                if matches!(failure, Some(Failure::Raised(it) | Failure::Assertion(it)) if it.contains(PLANTED))
                {
                    found.insert((*case).clone(), format!("{path}:{line}"));
                }
            }
            cases.retain(|it| !found.contains_key(it));
        }
        Ok(found)
    }
}
