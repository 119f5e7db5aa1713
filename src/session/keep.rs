//! Takes the best green test through its proof and the suite, and meanwhile proves the next.

use super::pool::Entry;
use super::stop;
use super::work::Work;
use crate::error::Result;
use crate::gate::{Gain, Gate, Grounds, Proven, Sealed, Verdict, decided};
use crate::journal::{FindingKind, Oracle, Refusal, RefusalKind};
use crate::project::{Baseline, Project, Target};
use crate::settings::Aim;
use crate::source::Function;

/// From here on, even one proof is worth hiding behind the suite.
const SLOW_SUITE: std::time::Duration = std::time::Duration::from_secs(2);

impl Work<'_> {
    /// Proves a green test, and commits it.
    pub fn keep(&mut self, id: usize) -> Result<()> {
        let Some(entry) = self.pool.entries.remove(&id) else {
            return Ok(());
        };
        let gain = self.pool.gain(&self.target, &entry);
        let ahead = self.ahead.remove(&id);
        let sealed = self
            .prove(&entry, gain, ahead)
            .and_then(|proven| self.seal(&entry, proven));
        match decided(sealed)? {
            Ok(sealed) => {
                self.redundant = 0;
                self.pool.mark_caught(&entry.catches);
                self.commit(id, &entry.admitted, &sealed, Some((&entry.green, gain)))
            }
            Err(refusal) => {
                self.redundant += u32::from(refusal.kind == RefusalKind::NoGain);
                self.reject(id, &entry.admitted.candidate, refusal)
            }
        }
    }

    fn prove(
        &self,
        entry: &Entry,
        gain: f64,
        ahead: Option<Result<Proven, Refusal>>,
    ) -> Verdict<Proven> {
        let Entry {
            admitted,
            green,
            catches,
        } = entry;
        self.check_open(entry)?;
        let settings = self.session.settings();
        if gain == 0.0 && settings.aim == Aim::Mutants {
            let detail = "it catches none of the sampled mutants that the suite misses";
            return Err(Refusal::new(RefusalKind::NoGain, detail).into());
        }
        let gate = self.session.gate();
        let staged = gate.format(&self.target, gate.stage(&self.target, admitted)?)?;
        // A proof made ahead holds only for the very text that would be committed now.
        if let Some(proven) = ahead
            .transpose()?
            .filter(|proven| proven.staged().edits.first() == staged.edits.first())
        {
            return Ok(proven);
        }
        // Such a search is the dearest thing that the gate does, and the least likely to pay.
        let search = self.redundant < settings.patience || settings.min_gain == 0.0;
        let known_caught = search.then_some(&self.known_caught);
        gate.prove(
            &self.target,
            staged,
            &Grounds {
                admitted,
                green,
                catches,
                known_caught,
            },
        )
    }

    fn seal(&mut self, entry: &Entry, proven: Proven) -> Verdict<Sealed> {
        let (session, target, pool) = (&mut *self.session, &self.target, &self.pool);
        let is_last = session
            .journal
            .read(|summary| stop::iterations_left(summary, &session.project.settings))
            == Some(1);
        let staged = proven.staged().clone();
        let mut assumed = session.baseline.clone();
        assumed.suites[target.unit]
            .passing
            .insert(staged.id.clone());
        assumed
            .coverage
            .files
            .entry(target.path().into())
            .or_default()
            .merge(&entry.green.covered);
        let looks_ahead = !is_last
            && pool.sample.is_none()
            && !pool.entries.is_empty()
            && staged.id.file != target.path();
        if looks_ahead && (pool.entries.len() > 1 || session.baseline.elapsed() > SLOW_SUITE) {
            session
                .workers
                .follow(&session.project, target.unit, &session.scope.paths)?;
        }
        let gate = Gate {
            project: &session.project,
            baseline: &session.baseline,
        };
        let commit = session.project.tree.commit();
        let prove_next = |worker: &mut Project| {
            worker.tree.checkout(commit).ok().filter(|()| looks_ahead)?;
            worker.assumed = staged.edits;
            let fresh = worker.target(target.path(), &assumed.coverage).ok()?;
            let target = Target {
                home: target.home.clone(),
                ..fresh
            };
            let (id, _) = pool.best(&target).filter(|(_, gain)| *gain > 0.0)?;
            Some((
                id,
                prove_in(worker, &assumed, &target, pool.entries.get(&id)?),
            ))
        };
        let (sealed, ahead) = session
            .workers
            .beside(|| gate.seal(target, proven, is_last), prove_next);
        if let Some((id, verdict)) = ahead {
            let verdict = decided(verdict)?;
            // Whatever became of this test, a flaky one must not get a second chance.
            if sealed.is_ok()
                || verdict
                    .as_ref()
                    .is_err_and(|refusal| refusal.kind == RefusalKind::Flaky)
            {
                self.ahead.insert(id, verdict);
            }
        }
        sealed
    }

    /// Keeps observed tests from pinning what may be a bug, and all tests within `--since`.
    fn check_open(&self, entry: &Entry) -> Result<(), Refusal> {
        let module = &self.target.module;
        let gain = Gain::between(&self.target.coverage, &entry.green.covered);
        let is_about = |function: &Function| {
            entry.admitted.function.as_ref() == Some(&function.qualified)
                || gain
                    .all_lines()
                    .any(|line| function.body_lines.contains(&line))
        };
        let runs = |function: &Function| {
            function
                .body_lines
                .clone()
                .any(|line| entry.green.covered.covers(line))
        };
        let findings = self
            .session
            .journal
            .read(|summary| summary.findings.clone());
        let pinned = findings
            .iter()
            // A writer that only asked has left the doubtful result out of its tests.
            .filter(|finding| finding.path == module.path && finding.test.is_some())
            .find(|finding| {
                module.function(&finding.function).is_some_and(|function| {
                    is_about(function) || finding.kind == FindingKind::Bug && runs(function)
                })
            });
        if let Some(finding) = pinned.filter(|_| entry.admitted.oracle == Oracle::Observed) {
            return Err(Refusal::new(
                RefusalKind::OpenFinding,
                format!(
                    "it would pin {}, which has an open finding",
                    finding.function
                ),
            ));
        }
        let untouched = self.session.scope.untouched_functions(module);
        if !untouched.is_empty()
            && !module
                .functions
                .iter()
                .any(|function| !untouched.contains(&function.qualified) && runs(function))
        {
            return Err(Refusal::new(
                RefusalKind::NoGain,
                "it runs no function that changed since --since",
            ));
        }
        Ok(())
    }
}

fn prove_in(
    project: &Project,
    baseline: &Baseline,
    target: &Target,
    entry: &Entry,
) -> Verdict<Proven> {
    let Entry {
        admitted,
        green,
        catches,
    } = entry;
    let gate = Gate { project, baseline };
    let staged = gate.format(target, gate.stage(target, admitted)?)?;
    gate.prove(
        target,
        staged,
        &Grounds {
            admitted,
            green,
            catches,
            known_caught: None,
        },
    )
}
