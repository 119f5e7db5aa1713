//! Which commits `verify` compares, and under which settings.

use crate::cli::Context;
use crate::error::{Error, Result};
use crate::gate::range::Range;
use crate::settings::{Layer, REPOSITORY_FILE, Settings, SettingsFile};
use crate::workspace::Repo;

/// Where work is headed, the likeliest first. The remote's branch lacks what is not pushed yet.
const DEFAULT_BRANCHES: [&str; 5] = [
    "refs/remotes/origin/HEAD",
    "refs/remotes/origin/main",
    "refs/remotes/origin/master",
    "refs/heads/main",
    "refs/heads/master",
];

pub struct Chosen<'a> {
    /// The commit that the work is to join.
    target: String,
    /// The last commit of the range that anybody made.
    committed: String,
    /// From the merge base with `target`.
    pub range: Range<'a>,
}

pub fn typed<'a>(repo: &'a Repo, typed: &str) -> Result<Chosen<'a>> {
    let (base, head) = (typed.split_once("...").or(typed.split_once(".."))).unwrap_or((typed, ""));
    let resolve = |revision: &str| {
        repo.resolve(if revision.is_empty() {
            "HEAD"
        } else {
            revision
        })
    };
    between(repo, resolve(base)?, resolve(head)?, typed)
}

/// The commits since the default branch, and on top of them the index or the working tree.
pub fn work_in_progress(repo: &Repo, only_staged: bool) -> Result<Chosen<'_>> {
    let head = repo.head()?;
    let mut branches = DEFAULT_BRANCHES.iter();
    let found = branches.find_map(|name| Some((*name, repo.resolve(name).ok()?)));
    let (name, target) = found.unwrap_or(("HEAD", head.clone()));
    let mut chosen = between(repo, target, head.clone(), &format!("{name}..HEAD"))?;
    chosen.range.head = match only_staged {
        true => repo.snapshot_of_index(&head)?,
        false => repo.snapshot_of_checkout(&head)?,
    };
    Ok(chosen)
}

fn between<'a>(repo: &'a Repo, target: String, head: String, name: &str) -> Result<Chosen<'a>> {
    let base = repo
        .git_output(&["merge-base", &target, &head])
        .map_err(|_| {
            Error::usage(format!("the two ends of {name} share no history"))
                .hint("in a shallow clone, fetch more: git fetch --unshallow")
        })?;
    Ok(Chosen {
        target,
        committed: head.clone(),
        range: Range { repo, base, head },
    })
}

/// A range must not choose the rules that it is judged by, so they come from the `target` commit.
/// A file that no commit holds is the user's own.
pub fn settings(
    context: &Context,
    Chosen {
        target,
        range,
        committed,
    }: &Chosen,
    flags: Layer,
) -> Result<(Settings, Vec<String>)> {
    let (repo, path) = (range.repo, REPOSITORY_FILE.as_ref());
    let text = repo.read(target, path)?;
    if text.is_none()
        && repo
            .read(committed, path)?
            .or(repo.read("HEAD", path)?)
            .is_none()
    {
        return context.settings_and_warnings(repo, flags);
    }
    let name = format!("{REPOSITORY_FILE} at {target:.7}");
    context.settings_with(repo, text.map(|text| SettingsFile { name, text }), flags)
}
