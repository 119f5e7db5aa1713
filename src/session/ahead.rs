//! The next test's proof and suite, run in another worktree while the current test has its own.
//!
//! That worktree holds both tests, so it is the very tree that the next commit would have.

use std::collections::BTreeMap;

use super::pool::{Entry, Pool};
use crate::error::Result;
use crate::gate::{Gate, Proven, Rehearsal, Staged, Verdict, decided};
use crate::journal::{Refusal, RefusalKind};
use crate::project::{Baseline, Project, Target};

/// What was found early, by candidate id.
#[derive(Default)]
pub struct Ahead {
    proofs: BTreeMap<usize, Result<Proven, Refusal>>,
    /// It holds only for the commit that comes next.
    rehearsal: Option<Rehearsal>,
}

/// What became of the next test.
pub struct Foreseen {
    id: usize,
    verdict: Verdict<(Proven, Option<Rehearsal>)>,
}

impl Ahead {
    /// The early proof of a candidate, if it is of the very text that would be committed now.
    pub fn take(
        &mut self,
        id: usize,
        staged: &Staged,
    ) -> Result<Option<(Proven, Option<Rehearsal>)>, Refusal> {
        let rehearsal = self.rehearsal.take();
        let proven = self.proofs.remove(&id).transpose()?;
        let is_current = |proven: &Proven| proven.staged().edits.first() == staged.edits.first();
        Ok(proven.filter(is_current).map(|proven| (proven, rehearsal)))
    }

    /// `follows` says whether the test that it was run after is to be committed.
    pub fn note(&mut self, Foreseen { id, verdict }: Foreseen, follows: bool) -> Result<()> {
        match decided(verdict)? {
            Ok((proven, rehearsal)) if follows => {
                self.proofs.insert(id, Ok(proven));
                self.rehearsal = rehearsal;
            }
            // Whatever became of the other test, a flaky one must not get a second chance.
            Err(refusal) if follows || refusal.kind == RefusalKind::Flaky => {
                self.proofs.insert(id, Err(refusal));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The session as it will be once the current test is committed.
pub struct Outlook<'a> {
    commit: String,
    current: Staged,
    baseline: Baseline,
    target: &'a Target,
    pool: &'a Pool,
    /// The next commit would be the session's last, whose suite runs under coverage.
    measure: bool,
}

impl<'a> Outlook<'a> {
    pub fn new(
        gate: Gate,
        (target, pool): (&'a Target, &'a Pool),
        (entry, current): (&Entry, &Staged),
        measure: bool,
    ) -> Self {
        let mut baseline = gate.baseline.clone();
        let passing = &mut baseline.suites[target.unit].passing;
        passing.insert(current.id.clone());
        let files = &mut baseline.coverage.files;
        let coverage = files.entry(target.path().into()).or_default();
        coverage.merge(&entry.green.covered);
        Self {
            commit: gate.project.tree.commit().to_owned(),
            current: current.clone(),
            baseline,
            target,
            pool,
            measure,
        }
    }

    /// Proves the best of the pool. Its suite runs only once `current_is_proven` has said so.
    pub fn foresee(
        self,
        worker: &mut Project,
        current_is_proven: impl FnOnce() -> bool,
    ) -> Option<Foreseen> {
        worker.tree.checkout(&self.commit).ok()?;
        worker.assumed = self.current.edits;
        let fresh = worker.target(self.target.path(), &self.baseline.coverage);
        let target = Target {
            home: self.target.home.clone(),
            ..fresh.ok()?
        };
        let (id, _) = self.pool.best(&target).filter(|(_, gain)| *gain > 0.0)?;
        let entry = self.pool.entries.get(&id)?;
        let gate = Gate {
            project: worker,
            baseline: &self.baseline,
        };
        let prove = || {
            let staged = gate.format(&target, gate.stage(&target, &entry.admitted)?)?;
            let proven = gate.prove(&target, staged, &entry.grounds(None))?;
            let rehearse = || gate.rehearse(&target, &proven, self.measure);
            let rehearsal = current_is_proven().then(rehearse).transpose()?;
            Ok((proven, rehearsal))
        };
        let verdict = prove();
        Some(Foreseen { id, verdict })
    }
}
