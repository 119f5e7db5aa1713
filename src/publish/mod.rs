//! Takes a session's commits to a forge, with manners: one pull request, and one issue of findings.
//!
//! The step that holds the token runs no project code. Whatever needs the suite is verified in a
//! step without the token, which leaves its result in the session's folder.

mod describe;
mod forge;
mod issue;
mod join;
mod merge;
mod pick;
mod plan;
mod preview;
mod remote;
mod rewrite;
mod send;
mod stored;
mod undo;
mod verify;

pub use forge::{Choice, Kind, is_self_hosted};
pub use issue::{issue_number, save_issue};
pub use merge::merge;
pub use rewrite::{Rewriter, Rewritten};
pub use send::Published;
pub use stored::StoredSession;

use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::session::memory::{self, Memory};
use crate::workspace::Repo;
use remote::Remote;

/// One finished session, and where it is to go.
pub struct Publisher<'a> {
    repo: &'a Repo,
    session: &'a StoredSession,
    remote: &'a str,
    base_branch: String,
    journal: &'a Journal,
}

impl<'a> Publisher<'a> {
    pub fn new(
        repo: &'a Repo,
        session: &'a StoredSession,
        remote: &'a str,
        base_branch: Option<String>,
        journal: &'a Journal,
    ) -> Result<Self> {
        let base_branch = base_branch
            .or_else(|| session.summary.start.base_branch.clone())
            .or_else(|| variable("CI_COMMIT_BRANCH"))
            .or_else(|| Remote::new(repo, remote).default_branch())
            .ok_or_else(|| {
                Error::usage("the session started on no branch, so the pull request has no base")
                    .hint("name one with --base")
            })?;
        Ok(Self {
            repo,
            session,
            remote,
            base_branch,
            journal,
        })
    }

    fn remote(&self) -> Remote<'a> {
        Remote::new(self.repo, self.remote)
    }

    /// As last fetched.
    fn memory(&self) -> Result<Memory> {
        self.memory_at(self.remote().tip(memory::BRANCH).as_deref())
    }

    fn memory_at(&self, commit: Option<&str>) -> Result<Memory> {
        commit.map_or(Ok(Memory::default()), |it| Memory::read(self.repo, it))
    }
}

fn variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}
