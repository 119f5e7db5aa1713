//! In place of the loop: from a bug report to one red test, which triage then takes to its end.

use itertools::Itertools;

use super::ahead::Ahead;
use super::pool::Pool;
use super::rounds::{Rounds, TRIES};
use super::stop::Ending;
use super::{Session, triage};
use crate::error::Result;
use crate::gate::Admitted;
use crate::guardrails::{Kind, kind_of};
use crate::journal::{
    Candidate, Factors, RankedTarget, Refusal, RefusalKind, RepoPath, StopReason, Summary,
};
use crate::project::{Lead, Target, calls, leads};
use crate::settings::WriterKind;
use crate::writer::{Inquiry, Writer};

/// One try may go on finding the right file.
const MOST_TRIES: u32 = TRIES + 1;

impl Session {
    pub(super) fn reproduce(&mut self, writer: &mut dyn Writer, report: &str) -> Result<Ending> {
        if !self.project.tree.is_sandboxed() && self.settings().writer_kind() != WriterKind::Builtin
        {
            self.journal.warn(
                "there is no sandbox, so a test that is written from the report runs with your rights",
            )?;
        }
        let leads = self.leads(report)?;
        let (mut rounds, mut ahead) = (Rounds::new(writer), Ahead::default());
        let taken = (self.journal).read(|it| it.targets.last().map(|last| last.path.clone()));
        let Some(path) = taken.or(leads.first().map(|it| it.path.clone())) else {
            let why = "no file in scope has a function that the suite can reach";
            return Ok((StopReason::NoTargets, why.into()));
        };
        let Some(mut target) = self.turn_to(path, "the report's words lead here")? else {
            return Ok(self.journal.read(ending));
        };
        let mut tries_left = MOST_TRIES;
        loop {
            // What was proposed before a limit was reached, or before `resume`, is still judged.
            self.judge_pending(&target, &mut rounds, &mut ahead)?;
            if tries_left == 0 || !self.journal.read(Summary::is_unreproduced) {
                return Ok(self.journal.read(ending));
            }
            if let Some(limit) = self.ending()? {
                return Ok(limit);
            }
            let now = self.at(&target);
            let tried = now.read(|summary| summary.rejections.clone());
            let inquiry = Inquiry {
                report,
                leads: &leads,
                tried: &tried,
            };
            let answer = rounds.consult(now, &Pool::default(), 1, |writer, brief| {
                writer.reproduce(brief, &inquiry)
            })?;
            tries_left = if answer.is_last { 0 } else { tries_left - 1 };
            let (named, mut proposal) = (answer.file, answer.proposal);
            let implied = || elsewhere(&target, proposal.candidates.first()?, &leads);
            match named.or_else(implied) {
                Some(path) if self.may_hold_the_bug(&path)? => {
                    let turned = self.turn_to(path, "the writer looks for the fault here")?;
                    target = turned.unwrap_or(target);
                }
                Some(path) if proposal.candidates.is_empty() => {
                    let detail =
                        format!("{path} is no source file of this session with a function");
                    proposal.refusals = vec![Refusal::new(RefusalKind::NoTest, detail)];
                }
                _ => {}
            }
            // A finding needs a function, and a test may reach it by a route or a command.
            let likeliest = leads.iter().find(|it| it.path == target.path());
            for test in &mut proposal.candidates {
                test.function = Admitted::function_of(&target, test)
                    .or(likeliest.map(|it| it.function.qualified.clone()));
            }
            rounds.accept(self.at(&target), proposal, 1)?;
        }
    }

    fn leads(&self, report: &str) -> Result<Vec<Lead>> {
        self.project.load(&[])?;
        let ranked = (self.journal).read(|summary| summary.ranking.targets.clone());
        let modules = ranked.iter().filter_map(|it| self.project.parse(&it.path));
        Ok(leads(report, &modules.collect_vec()))
    }

    /// The ranking also skips files for having little to test, and those can be at fault too.
    fn may_hold_the_bug(&self, path: &RepoPath) -> Result<bool> {
        Ok(self.project.tree.files().contains(path)
            && kind_of(path) == Kind::Source
            && self.off_limits(path)?.is_none()
            && self.project.unit_of(path).is_some()
            && (self.project.parse(path)).is_some_and(|it| !it.functions.is_empty()))
    }

    fn turn_to(&mut self, path: RepoPath, reason: &str) -> Result<Option<Target>> {
        self.begin(&RankedTarget {
            path,
            score: 0.0,
            reason: reason.into(),
            factors: Factors::default(),
        })
    }

    fn judge_pending(
        &mut self,
        target: &Target,
        rounds: &mut Rounds,
        ahead: &mut Ahead,
    ) -> Result<()> {
        let mut pool = Pool::default();
        while self.journal.read(Summary::is_unreproduced) {
            let now = self.at(target);
            if let Some(suspect) = pool.take_suspect() {
                if let Some(fix) = triage::settle(now, &mut pool, rounds, suspect)? {
                    self.commit(target, &fix)?;
                }
            } else if !pool.screen(now, ahead, rounds)? {
                break;
            }
        }
        Ok(())
    }
}

/// The file of the function that a test suspects or calls, if the target has none of those.
fn elsewhere(target: &Target, test: &Candidate, leads: &[Lead]) -> Option<RepoPath> {
    if Admitted::function_of(target, test).is_some() {
        return None;
    }
    let suspected = test.function.as_ref().and_then(|it| it.rsplit('.').next());
    let is_suspected = |it: &&Lead| suspected == Some(it.function.name.as_str());
    let is_called = |it: &&Lead| calls(&test.code, &it.function.name);
    let lead = (leads.iter().find(is_suspected)).or_else(|| leads.iter().find(is_called));
    lead.map(|it| it.path.clone())
}

fn ending(summary: &Summary) -> Ending {
    match summary.is_unreproduced() {
        false => (StopReason::Goal, "a test fails as the report says".into()),
        true => (
            StopReason::NoTargets,
            "no test failed as the report says".into(),
        ),
    }
}
