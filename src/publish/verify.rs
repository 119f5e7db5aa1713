//! The half of publishing that runs the suite, and so must not hold the token.

use std::time::Duration;

use super::forge::Kind;
use super::join::Joined;
use super::plan::Plan;
use super::stored::{Check, Verdict};
use super::{Publisher, StoredSession, variable};
use crate::error::{Error, ErrorKind, Result};
use crate::journal::Journal;
use crate::report::wording::short;
use crate::session::memory::{self, Memory};
use crate::settings::Settings;
use crate::workspace::{Change, ChangeKind, Repo};

/// A fetch without the token may hang on a prompt, and can be done without.
const FETCH_LIMIT: Duration = Duration::from_secs(20);
/// A busy base moves again during every check, so for this long one check is enough.
const GRACE_SECONDS: i64 = 3600;

impl Publisher<'_> {
    /// After a session, joins it to the bot's open pull request if there is one, so that `publish`
    /// can go straight ahead. Trouble here is for `publish` to report.
    pub fn look_ahead(
        repo: &Repo,
        session: &StoredSession,
        settings: &Settings,
        journal: &Journal,
    ) -> Result<()> {
        let Some((remote, _)) = Memory::locate(repo)? else {
            return Ok(());
        };
        let Ok(publisher) = Publisher::new(repo, session, &remote, None, journal) else {
            return Ok(());
        };
        if !publisher
            .memory()
            .is_ok_and(|memory| memory.pulls.contains_key(&publisher.base_branch))
        {
            return Ok(());
        }
        journal.notice("checking the open pull request against this session and its base")?;
        publisher.refresh()?;
        for plan in publisher.likely_plans()? {
            if publisher.settled(&plan)?.is_none() {
                publisher.check(plan, None, settings)?;
            }
        }
        Ok(())
    }

    /// Verifies what `publish` asked for, or else what it will probably need.
    pub fn verify(&self, settings: &Settings) -> Result<()> {
        let mut names = Kind::ALL.iter().flat_map(|kind| kind.token_variables());
        if let Some(name) = names.find(|name| variable(name).is_some()) {
            return Err(
                Error::usage(format!("{name} is set, and tests never run beside a token"))
                    .hint(format!("run `env -u {name} tw-loop publish --verify`")),
            );
        }
        let checks = self.session.checks().into_iter();
        let wanted = checks.filter(|check| matches!(check.verdict, Verdict::Wanted));
        let mut plans: Vec<_> = wanted.map(|check| (check.plan, check.fetched_at)).collect();
        if plans.is_empty() {
            let fetched_at = self.refresh()?.then(now);
            plans.extend(
                self.likely_plans()?
                    .into_iter()
                    .map(|plan| (plan, fetched_at)),
            );
        }
        for (plan, fetched_at) in plans {
            self.check(plan, fetched_at, settings)?;
        }
        self.session.export(self.repo, &self.session.dir)
    }

    /// The tip that `plan` leads to, if the suite has passed on it. Otherwise asks for that.
    pub(super) fn verified(&self, plan: &Plan) -> Result<Joined> {
        if let Some(joined) = self.settled(plan)? {
            return Ok(joined);
        }
        for check in self.session.checks().into_iter().rev() {
            let recent = check
                .fetched_at
                .is_some_and(|time| now().saturating_sub(time) < GRACE_SECONDS);
            match check.verdict {
                Verdict::Green(joined) if check.plan == *plan => return Ok(*joined),
                Verdict::Stuck { message, hint } if check.plan == *plan => {
                    return Err(Error {
                        hint,
                        ..Error::declined(message)
                    });
                }
                Verdict::Green(joined)
                    if recent
                        && check.plan.has_commits_of(plan)
                        && self.moved_elsewhere(&check.plan.base, &plan.base, &joined)? =>
                {
                    let (name, seen) = (&self.base_branch, short(&check.plan.base));
                    self.journal.warn(format!(
                        "{name} has moved again since it was verified at {seen}"
                    ))?;
                    return Ok(*joined);
                }
                _ => {}
            }
        }
        self.session.record(Check {
            plan: plan.clone(),
            fetched_at: Some(now()),
            verdict: Verdict::Wanted,
        })?;
        let moved = match plan.head {
            Some(_) => format!("the open pull request or {}", self.base_branch),
            None => self.base_branch.clone(),
        };
        Err(Error::declined(format!(
            "{moved} has moved, so the suite must run again; nothing was pushed"
        ))
        .hint("run `tw-loop publish --verify` without the token, then `tw-loop publish` again"))
    }

    /// Whether the base went on from `old` to `new` without touching a file that `joined` changes
    /// or tests.
    fn moved_elsewhere(&self, old: &str, new: &str, joined: &Joined) -> Result<bool> {
        let ours = self.repo.changes(old, &joined.tip)?;
        let ours = ours.iter().map(|change| &change.path);
        let ours: Vec<_> = ours
            .chain(joined.kept.iter().map(|it| &it.target))
            .collect();
        let touches = |change: &Change| {
            ours.contains(&&change.path)
                || matches!(&change.kind, ChangeKind::Renamed { from } if ours.contains(&from))
        };
        Ok(self.repo.is_ancestor(old, new)? && !self.repo.changes(old, new)?.iter().any(touches))
    }

    /// With the pull request still open, and with it gone: only the forge knows which holds.
    pub(super) fn likely_plans(&self) -> Result<Vec<Plan>> {
        let (remote, memory) = (self.remote(), self.memory()?);
        let base = remote
            .tip(&self.base_branch)
            .unwrap_or_else(|| self.session.summary.start.base.clone());
        let mut plans = vec![];
        if let Some(head) = memory
            .pulls
            .get(&self.base_branch)
            .and_then(|pull| remote.tip(&pull.branch))
            && !self.repo.is_ancestor(&head, &base)?
        {
            plans.push(self.plan(&memory, base.clone(), Some(head))?);
        }
        plans.push(self.plan(&memory, base, None)?);
        Ok(plans)
    }

    /// Fetches with git's own credentials, and says whether that worked.
    fn refresh(&self) -> Result<bool> {
        let remote = self.remote().within(FETCH_LIMIT);
        if remote.fetch(&[&self.base_branch, memory::BRANCH]).is_err() {
            return Ok(false);
        }
        let pull = self.memory()?.pulls.remove(&self.base_branch);
        Ok(pull.is_none_or(|pull| remote.fetch(&[&pull.branch]).is_ok()))
    }

    fn check(&self, plan: Plan, fetched_at: Option<i64>, settings: &Settings) -> Result<()> {
        let earlier = self
            .session
            .checks()
            .into_iter()
            .find(|check| check.plan == plan);
        let verdict = match earlier.map(|check| check.verdict) {
            Some(green @ Verdict::Green(_)) => green,
            _ => match self.carry_out(&plan, settings) {
                Ok(joined) => Verdict::Green(Box::new(joined)),
                Err(error) if error.kind == ErrorKind::Interrupted => return Err(error),
                Err(Error { message, hint, .. }) => {
                    self.journal.warn(&message)?;
                    Verdict::Stuck { message, hint }
                }
            },
        };
        self.session.record(Check {
            plan,
            fetched_at,
            verdict,
        })
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_second()
}
