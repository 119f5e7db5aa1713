//! The half of publishing that holds the token. A second run repeats nothing that is done.

use serde::Serialize;

use super::describe::{issue_text, loose_findings};
use super::forge::{Choice, Forge, Place, State, Thread, Topic};
use super::join::Joined;
use super::plan::Plan;
use super::remote::Remote;
use super::{Publisher, variable};
use crate::error::{Error, Result};
use crate::report::wording::short;
use crate::session::memory::{self, Memory};

/// What was done, or would be.
#[derive(Debug, Default, Serialize)]
pub struct Published {
    pub actions: Vec<String>,
    pub branch: Option<String>,
    pub pull_request: Option<String>,
    pub issue: Option<String>,
    /// In a dry run, the description that would be sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<String>,
}

struct Sending<'a> {
    publisher: &'a Publisher<'a>,
    forge: Forge,
    remote: Remote<'a>,
    memory: Memory,
    /// The commit that `memory` was read from.
    memory_tip: Option<String>,
    done: Published,
}

impl Publisher<'_> {
    pub fn send(&self, choice: &Choice) -> Result<Published> {
        let place = Place::find(&self.remote().url()?, choice, &variable)?;
        let token = place.kind.token(&variable).ok_or_else(|| {
            Error::usage(format!("{} is not set", place.kind.token_variables()[0]))
                .hint("set it for this step alone; --dry-run needs no token")
        })?;
        let remote = self.remote().with_token(&place, &token);
        remote.fetch(&[&self.base_branch, memory::BRANCH])?;
        let base = remote.tip(&self.base_branch).ok_or_else(|| {
            Error::usage(format!(
                "{} has no branch {}",
                self.remote, self.base_branch
            ))
            .hint("push it first, or name another with --base")
        })?;
        let forge = Forge::new(place, token, self.journal.clone())?;
        let memory_tip = remote.tip(memory::BRANCH);
        let sending = Sending {
            publisher: self,
            forge,
            remote,
            memory: self.memory_at(memory_tip.as_deref())?,
            memory_tip,
            done: Published::default(),
        };
        sending.run(base)
    }
}

impl Sending<'_> {
    fn run(mut self, base: String) -> Result<Published> {
        let Publisher { repo, session, .. } = self.publisher;
        let remembered = self.memory.clone();
        let pull = self.open_pull(&base)?;
        let head = pull.as_ref().and_then(|pull| self.remote.tip(&pull.branch));
        let plan = self.publisher.plan(&self.memory, base, head)?;
        let joined = self.publisher.verified(&plan)?;
        for it in (plan.carried.iter()).filter(|it| self.publisher.current(it).is_none()) {
            self.publisher.journal.warn(format!(
                "\"{}\" was dropped, but stays in the pull request, which holds people's commits and so is never rewritten; take it out there by hand",
                it.behaviour
            ))?;
        }

        self.memory.learn(repo, &session.summary)?;
        self.memory.expire(repo, &plan.base)?;
        self.send_commits(pull, &plan, &joined)?;
        // The pull request is remembered even where issues are turned off.
        let issue = self.send_findings(&remembered);
        if self.memory != remembered {
            let seen = self.memory_tip.as_deref();
            let commit = self.memory.write(repo, seen)?;
            self.remote.push(memory::BRANCH, seen, &commit)?;
        }
        issue.map(|()| self.done)
    }

    /// Finds and fetches the open pull request, and learns what became of the last one.
    fn open_pull(&mut self, base: &str) -> Result<Option<Thread>> {
        let Publisher {
            repo, base_branch, ..
        } = self.publisher;
        let known = self.memory.pulls.get(base_branch).map(|pull| pull.number);
        let open = self.forge.open_pull(base_branch, known)?;
        if known != open.as_ref().map(|pull| pull.number)
            && let Some(last) = self.memory.pulls.remove(base_branch)
            && self
                .forge
                .get(Topic::Pull, last.number)?
                .is_some_and(|it| it.state == State::Closed)
        {
            self.memory.decline(repo, base, &last)?;
            self.did(format!(
                "noted that pull request {} was declined",
                last.number
            ));
        }
        if let Some(pull) = &open {
            self.remote.fetch(&[&pull.branch])?;
        }
        Ok(open)
    }

    fn send_commits(&mut self, pull: Option<Thread>, plan: &Plan, joined: &Joined) -> Result<()> {
        let Publisher {
            repo, base_branch, ..
        } = self.publisher;
        let earlier = self.memory.pulls.remove(base_branch).unwrap_or_default();
        if repo.is_ancestor(&joined.tip, &plan.base)? {
            let Some(pull) = pull else {
                self.did("no new commit, so no pull request".to_owned());
                return Ok(());
            };
            self.forge.close(&pull)?;
            self.did(format!("closed {}: none of it applies any more", pull.url));
            return Ok(());
        }
        let mut proposal = self
            .publisher
            .proposal(earlier.clone(), joined, &self.memory);
        proposal.branch = match &pull {
            Some(pull) => pull.branch.clone(),
            None => self.free_branch(&joined.tip)?,
        };
        let text = self
            .publisher
            .pull_text(&proposal, joined, self.forge.place.kind.body_limit());
        let pull = match pull {
            Some(pull) if plan.head.as_ref() == Some(&joined.tip) => {
                // The description stays as it is, and so does what it shows.
                proposal
                    .findings
                    .retain(|finding| earlier.findings.contains(finding));
                self.did(format!("{} is up to date", pull.url));
                pull
            }
            Some(pull) => {
                self.remote
                    .push(&proposal.branch, plan.head.as_deref(), &joined.tip)?;
                self.forge.update(&pull, &text)?;
                self.did(format!("updated {}", pull.url));
                pull
            }
            None => {
                let branch = &proposal.branch;
                self.remote.push(branch, None, &joined.tip)?;
                let link = self.forge.place.compare_link(base_branch, branch);
                let pull = self.forge.create_pull(&text, branch, base_branch).map_err(
                    |mut error| {
                        error.message += &format!(
                            "; the branch {branch} is pushed, and can be proposed by hand at {link}"
                        );
                        error
                    },
                )?;
                self.did(format!("opened {}", pull.url));
                pull
            }
        };
        proposal.number = pull.number;
        (self.done.branch, self.done.pull_request) = (Some(pull.branch), Some(pull.url));
        self.memory.pulls.insert(base_branch.clone(), proposal);
        Ok(())
    }

    /// The session's branch name, unless the remote uses it for something else.
    fn free_branch(&self, tip: &str) -> Result<String> {
        let Publisher {
            session,
            base_branch,
            ..
        } = self.publisher;
        let name = &session.summary.start.branch;
        let other = format!("{name}-{}", short(tip));
        self.remote.fetch(&[name, &other])?;
        for name in [name, &other]
            .into_iter()
            .filter(|name| *name != base_branch)
        {
            if self.remote.tip(name).is_none_or(|taken| taken == tip) {
                return Ok(name.clone());
            }
        }
        Err(Error::declined(format!(
            "the remote's branches {name} and {other} hold other commits"
        ))
        .hint("delete one of them, or run a session with another --branch"))
    }

    fn send_findings(&mut self, remembered: &Memory) -> Result<()> {
        let findings = loose_findings(&self.memory);
        let issue = match self.memory.issue {
            Some(number) => self.forge.get(Topic::Issue, number)?,
            None if findings.is_empty() => None,
            None => self.forge.open_issue()?,
        };
        let text = issue_text(&findings, self.forge.place.kind.body_limit());
        let told = loose_findings(remembered);
        let has_news = findings.iter().any(|finding| !told.contains(finding));
        let issue = match issue {
            // People closed it, and it stays closed until there is something new to say.
            Some(issue) if issue.state != State::Open && !has_news => return Ok(()),
            Some(issue) if findings.is_empty() => {
                self.forge.close(&issue)?;
                self.did(format!("closed {}: no finding is left", issue.url));
                issue
            }
            Some(issue) => {
                self.forge.update(&issue, &text)?;
                self.did(format!("the findings are in {}", issue.url));
                issue
            }
            None if findings.is_empty() => return Ok(()),
            None => {
                let issue = self.forge.create_issue(&text)?;
                self.did(format!("opened {} for the findings", issue.url));
                issue
            }
        };
        (self.memory.issue, self.done.issue) = (Some(issue.number), Some(issue.url));
        Ok(())
    }

    fn did(&mut self, action: String) {
        self.done.actions.push(action);
    }
}
