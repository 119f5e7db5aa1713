//! An issue of the repository's own forge, saved as a spec or a bug report.

use std::fs;

use camino::Utf8PathBuf;

use super::forge::{Choice, Forge, Place, Topic};
use crate::error::{Context, Error, Result};
use crate::journal::Journal;
use crate::workspace::Repo;

const BY_HAND: &str = "or save the issue's text in a file, and give that";

/// The number in `#12`, or in the address of an issue.
pub fn issue_number(spec: &str) -> Option<u64> {
    let in_address = || {
        let (front, rest) = (spec.rsplit_once("/issues/")).or(spec.rsplit_once("/work_items/"))?;
        rest.split(['/', '?', '#'])
            .next()
            .filter(|_| front.contains("://"))
    };
    spec.strip_prefix('#').or_else(in_address)?.parse().ok()
}

/// Writes the issue's title and description under the git directory, and returns the file.
pub fn save_issue(repo: &Repo, spec: &str, number: u64) -> Result<Utf8PathBuf> {
    let variables = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let place = repo
        .git_output(&["remote", "get-url", "origin"])
        .and_then(|url| Place::find(&url, &Choice::default(), &variables));
    let is_ours = |place: &Place| {
        spec.starts_with('#') || spec.starts_with(&format!("{}/{}/", place.web, place.repository))
    };
    let place = place.ok().filter(is_ours).ok_or_else(|| {
        Error::usage(format!(
            "{spec} is not an issue on a known forge of the remote `origin`"
        ))
        .hint(format!("set the forge's token, {BY_HAND}"))
    })?;
    let token = place.kind.token(&variables).unwrap_or_default();
    let issue = Forge::new(place, token, Journal::in_memory())?.get(Topic::Issue, number)?;
    let issue = issue.ok_or_else(|| {
        Error::usage(format!("the forge shows no issue {number}")).hint(format!(
            "set the forge's token if the repository is private, {BY_HAND}"
        ))
    })?;
    let file = repo.git_dir.join(format!("tw-loop/issue-{number}.md"));
    let text = format!("{}\n\n{}", issue.title, issue.body);
    let written = fs::create_dir_all(repo.git_dir.join("tw-loop"))
        .and_then(|()| fs::write(&file, text.trim_start()));
    written.cannot(format!("write {file}")).map(|()| file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_issue_is_known_by_its_number_or_by_any_address_that_a_browser_shows() {
        for (typed, number) in [
            ("#12", Some(12)),
            ("https://example.org/a/b/issues/12#issuecomment-3", Some(12)),
            ("https://example.org/a/b/-/work_items/12/", Some(12)),
            ("docs/issues/12", None),
        ] {
            assert_eq!(issue_number(typed), number, "{typed}");
        }
    }
}
