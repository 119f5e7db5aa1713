//! A test whose cases become rows of an old table, each of which must be seen to fail.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::mutant::{Attempt, Catch, in_order, reached};
use super::trial::Purpose;
use super::{Failure, Gain, Gate, Green, Staged, decided};
use crate::error::Result;
use crate::journal::{Edit, TestId};
use crate::project::Target;
use crate::testfile::TestFile;

impl Gate<'_> {
    /// `table` with the names of its `count` new rows, if each of them catches a mutant.
    /// `seen` is how their cases ran as a test of their own.
    pub(super) fn with_proven_rows(
        &self,
        target: &Target,
        mut table: Staged,
        count: usize,
        seen: &Green,
    ) -> Result<Option<Staged>> {
        let rows = |edits: &[Edit]| -> Result<Option<BTreeSet<String>>> {
            let run = self.run_alone(target.unit, &table.id, edits, Purpose::Check)?;
            let names = run.results.iter().filter_map(|it| it.case.clone());
            Ok(Failure::of(&run).is_none().then(|| names.collect()))
        };
        let (Some(old), Some(now)) = (rows(&[])?, rows(&table.edits)?) else {
            return Ok(None);
        };
        // Rows whose names clash cannot be told apart, here or by `verify`.
        if !old.is_subset(&now) || now.len() != old.len() + count {
            return Ok(None);
        }
        table.rows = &now - &old;
        let gain = Gain::between(&target.coverage, &seen.covered);
        let mutants = in_order(reached(target, &seen.covered), &gain).into_iter();
        let attempts =
            (mutants.take(self.project.settings.max_mutants * count)).map(|mutant| Attempt {
                target,
                green: seen,
                mutant,
            });
        let are_all_red =
            |found: &[Catch]| found.iter().map(|it| &it.row).unique().count() == count;
        let found = decided(self.search(
            &table,
            table.code().unwrap_or_default(),
            attempts,
            are_all_red,
        ))?;
        let holds = found.is_ok_and(|it| are_all_red(&it))
            && decided(self.check_lints(target, &table))?.is_ok();
        Ok(holds.then_some(table))
    }

    /// The text of `file` without the pinned rows of the table `id` that fail under the patch of
    /// `staged`. `None` if there are none, or if a row that people wrote fails too.
    pub(super) fn without_contradicted_rows(
        &self,
        target: &Target,
        staged: &Staged,
        id: &TestId,
        file: &TestFile,
    ) -> Result<Option<String>> {
        let tree = &self.project.tree;
        let committed = file.reparse(&self.committed_text(&id.file)?.unwrap_or_default());
        let mut pins = Vec::new();
        for pin in committed.pinned_rows(&id.name) {
            if (tree.repo()).are_own_lines(tree.commit(), &id.file, &pin.lines)? {
                pins.push(pin.index);
            }
        }
        let fails_without = |gone: &[usize]| -> Result<bool> {
            let edits = staged.with_file(&id.file, file.without_rows(&id.name, gone));
            Ok(self.failure_on(target, id, &edits)?.is_some())
        };
        if pins.is_empty() || fails_without(&pins)? {
            return Ok(None);
        }
        let mut contradicted = Vec::new();
        for pin in &pins {
            if fails_without(&pins.iter().copied().filter(|it| it != pin).collect_vec())? {
                contradicted.push(*pin);
            }
        }
        Ok((!contradicted.is_empty()).then(|| file.without_rows(&id.name, &contradicted)))
    }
}
