//! The next test's proof and suite, run in another worktree while the current test has its own.
//!
//! That worktree holds both tests, so it is the very tree that the next commit would have.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::mpsc;

use super::{Ahead, suite_is_slow};
use crate::error::Result;
use crate::gate::{Gate, Proven, Rehearsal, Sealed, Staged, Verdict, decided};
use crate::journal::{Refusal, RefusalKind};
use crate::project::{Baseline, Project, Target};
use crate::session::current::Current;
use crate::session::pool::{Entry, Pool};

/// What was found early, by candidate id.
#[derive(Default)]
pub struct Early {
    proofs: BTreeMap<usize, Result<Proven, Refusal>>,
    /// It holds only for the commit that comes next.
    rehearsal: Option<Rehearsal>,
    /// Those that add no coverage, and were searched for something else that they add.
    pub(super) weeded: BTreeSet<usize>,
}

impl Ahead {
    /// Takes a green test through its proof and the suite.
    pub fn prove_and_seal(
        &mut self,
        now: Current,
        pool: &mut Pool,
        entry: &Entry,
    ) -> Verdict<Sealed> {
        entry.check_open(now, pool)?;
        pool.check_under_patches(now, entry)?;
        if pool.sample.is_some() && entry.catches.is_empty() {
            let detail = "it catches none of the sampled mutants that the suite misses";
            return Err(Refusal::new(RefusalKind::NoGain, detail).into());
        }
        let (gate, target, left) = (now.gate(), now.target, now.iterations_left());
        let staged = entry.finished(gate, target)?;
        // The last commit's suite runs under coverage, and so saves the closing run.
        let is_last = left == Some(1);
        if let Some((proven, rehearsal)) = pool.early.take(entry.id, &staged)? {
            return gate.seal(target, proven, is_last, rehearsal);
        }
        let looks_ahead = !is_last
            && pool.sample.is_none()
            && !pool.entries.is_empty()
            && staged.id.file != target.path();
        if looks_ahead && (pool.entries.len() > 1 || suite_is_slow(now)) {
            self.workers.follow(now)?;
        }
        let outlook = looks_ahead.then(|| Outlook::new(now, pool, entry, &staged));
        let grounds = entry.grounds(pool.worth_searching(now));
        // A failed proof drops the sender, which ends the worker's wait.
        let (tell, told) = mpsc::channel();
        let (sealed, foreseen) = self.workers.beside(
            move || {
                let proven = gate.prove(target, staged, &grounds)?;
                let _ = tell.send(());
                gate.seal(target, proven, is_last, None)
            },
            move |worker| outlook?.foresee(worker, || told.recv().is_ok()),
        );
        if let Some(foreseen) = foreseen {
            pool.early.note(foreseen, sealed.is_ok())?;
        }
        sealed
    }
}

/// What became of the next test.
struct Foreseen {
    id: usize,
    verdict: Verdict<(Proven, Option<Rehearsal>)>,
}

impl Early {
    /// The early proof of a candidate, if it is of the very text that would be committed now.
    fn take(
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
    fn note(&mut self, Foreseen { id, verdict }: Foreseen, follows: bool) -> Result<()> {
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
struct Outlook<'a> {
    commit: String,
    current: Staged,
    baseline: Baseline,
    target: &'a Target,
    pool: &'a Pool,
    /// The next commit would be the session's last, whose suite runs under coverage.
    measure: bool,
}

impl<'a> Outlook<'a> {
    fn new(now: Current<'a>, pool: &'a Pool, entry: &Entry, current: &Staged) -> Self {
        let (gate, target) = (now.gate(), now.target);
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
            measure: now.iterations_left() == Some(2),
        }
    }

    /// Proves the best of the pool. Its suite runs only once `current_is_proven` has said so.
    fn foresee(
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
            let staged = entry.finished(gate, &target)?;
            let proven = gate.prove(&target, staged, &entry.grounds(None))?;
            let rehearse = || gate.rehearse(&target, &proven, self.measure);
            let rehearsal = current_is_proven().then(rehearse).transpose()?;
            Ok((proven, rehearsal))
        };
        let verdict = prove();
        Some(Foreseen { id, verdict })
    }
}
