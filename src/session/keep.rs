//! Takes the best green test through its proof and the suite.

use std::sync::mpsc;

use super::ahead::Outlook;
use super::pool::Entry;
use super::stop;
use super::work::Work;
use crate::error::Result;
use crate::gate::{Gain, Gate, Sealed, Staged, Verdict, decided};
use crate::journal::{Finding, FindingKind, Oracle, Refusal, RefusalKind};
use crate::settings::Aim;
use crate::source::Function;

/// From here on, other work is worth doing beside a run of the suite.
const SLOW_SUITE_SECONDS: f64 = 2.0;

impl Work<'_> {
    /// Proves a green test, and commits it.
    pub fn keep(&mut self, id: usize) -> Result<()> {
        let Some(entry) = self.pool.entries.remove(&id) else {
            return Ok(());
        };
        let gain = self.pool.gain(&self.target, &entry);
        match decided(self.seal(id, &entry, gain))? {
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

    fn seal(&mut self, id: usize, entry: &Entry, gain: f64) -> Verdict<Sealed> {
        self.check_open(entry)?;
        if gain == 0.0 && self.session.settings().aim == Aim::Mutants {
            let detail = "it catches none of the sampled mutants that the suite misses";
            return Err(Refusal::new(RefusalKind::NoGain, detail).into());
        }
        let (gate, target) = (self.session.gate(), &self.target);
        let staged = gate.format(target, gate.stage(target, &entry.admitted)?)?;
        match self.ahead.take(id, &staged)? {
            Some((proven, rehearsal)) => {
                gate.seal(target, proven, self.iterations_left() == Some(1), rehearsal)
            }
            None => self.seal_beside_next(entry, staged),
        }
    }

    fn seal_beside_next(&mut self, entry: &Entry, staged: Staged) -> Verdict<Sealed> {
        let (left, is_slow) = (self.iterations_left(), self.suite_is_slow());
        let (session, target, pool) = (&mut *self.session, &self.target, &self.pool);
        let looks_ahead = left != Some(1)
            && pool.sample.is_none()
            && !pool.entries.is_empty()
            && staged.id.file != target.path();
        if looks_ahead && (pool.entries.len() > 1 || is_slow) {
            session
                .workers
                .follow(&session.project, target.unit, &session.scope.paths)?;
        }
        let gate = Gate {
            project: &session.project,
            baseline: &session.baseline,
        };
        let outlook = looks_ahead
            .then(|| Outlook::new(gate, (target, pool), (entry, &staged), left == Some(2)));
        // Such a search is the dearest thing that the gate does, and the least likely to pay.
        let settings = &gate.project.settings;
        let search = self.redundant < settings.patience || settings.min_gain == 0.0;
        let grounds = entry.grounds(search.then_some(&self.known_caught));
        // A failed proof drops the sender, which ends the worker's wait.
        let (tell, told) = mpsc::channel();
        let (sealed, foreseen) = session.workers.beside(
            move || {
                let proven = gate.prove(target, staged, &grounds)?;
                let _ = tell.send(());
                gate.seal(target, proven, left == Some(1), None)
            },
            move |worker| outlook?.foresee(worker, || told.recv().is_ok()),
        );
        if let Some(foreseen) = foreseen {
            self.ahead.note(foreseen, sealed.is_ok())?;
        }
        sealed
    }

    /// By its latest run, since the baseline also pays for a cold start.
    pub fn suite_is_slow(&self) -> bool {
        let latest = self.session.journal.read(|summary| {
            let mut commits = summary
                .iterations
                .iter()
                .filter_map(|it| it.commit.as_ref());
            commits.next_back().map(|commit| commit.suite_seconds)
        });
        let baseline = &self.session.baseline.suites[self.target.unit];
        let at_first = (baseline.cases > 0).then_some(baseline.elapsed.as_secs_f64());
        latest.or(at_first) > Some(SLOW_SUITE_SECONDS)
    }

    pub fn iterations_left(&self) -> Option<usize> {
        let settings = self.session.settings();
        let journal = &self.session.journal;
        journal.read(|summary| stop::iterations_left(summary, settings))
    }

    /// Those of the target that a red test backs. A writer that only asked has left the doubtful
    /// result out of its tests.
    pub fn open_findings(&self) -> Vec<Finding> {
        self.session.journal.read(|summary| {
            let findings = summary.findings.iter();
            let open = findings.filter(|it| it.path == self.target.path() && it.test.is_some());
            open.cloned().collect()
        })
    }

    /// Keeps observed tests from pinning what may be a bug, and all tests within `--since`.
    pub fn check_open(&self, entry: &Entry) -> Result<(), Refusal> {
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
        let findings = self.open_findings();
        let pinned = findings.iter().find(|finding| {
            module.function(&finding.function).is_some_and(|function| {
                is_about(function) || finding.kind == FindingKind::Bug && runs(function)
            })
        });
        if let Some(finding) =
            pinned.filter(|_| entry.admitted.evidence.oracle() == Oracle::Observed)
        {
            return Err(would_pin(finding));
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

pub fn would_pin(finding: &Finding) -> Refusal {
    let detail = format!(
        "it would pin {}, which has an open finding",
        finding.function
    );
    Refusal::new(RefusalKind::OpenFinding, detail)
}
