//! Gathers what has one cause, so that each form of the report says it once. Nothing is escaped yet.

use std::cmp::Reverse;
use std::hash::Hash;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::wording;
use crate::journal::{
    Commit, Deferral, Finding, FindingKind, Iteration, RefusalKind, Rejection, RepoPath, Summary,
};
use crate::pattern::pattern;

/// The findings of so many functions are shown whole. Of the rest, the evidence is folded.
pub const MOST_UNFOLDED: usize = 5;
const MOST_NAMED: usize = 10;

/// What varies between two reasons that say the same: names, places and asides.
static PARTICULARS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"`[^`]*`|\S*/\S+\.\w+|lines? \d+|\([^()]*\d\)|\d+(, \d+)*"));

/// The first item of some cause, and the others.
pub struct Group<'a, T> {
    pub first: &'a T,
    pub others: Vec<&'a T>,
}

impl<'a, T> Group<'a, T> {
    pub fn all(&self) -> impl Iterator<Item = &'a T> {
        std::iter::once(self.first).chain(self.others.iter().copied())
    }

    pub fn size(&self) -> usize {
        1 + self.others.len()
    }
}

/// In the order of each group's first item.
fn groups<'a, T, K: Hash + Eq>(
    items: impl Iterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> Vec<Group<'a, T>> {
    let by_key = items.enumerate().into_group_map_by(|(_, it)| key(it));
    let in_order = by_key.into_values().sorted_by_key(|members| members[0].0);
    let group = |members: Vec<(usize, &'a T)>| Group {
        first: members[0].1,
        others: members[1..].iter().map(|(_, it)| *it).collect(),
    };
    in_order.map(group).collect()
}

/// By function, the surest first.
pub fn findings(findings: &[Finding], kind: FindingKind) -> Vec<Group<'_, Finding>> {
    let ranked = wording::ranked(findings).filter(|it| it.kind == kind);
    groups(ranked, |it| (&it.path, &it.function))
}

/// Why the findings are open, where there are several and they all say the same.
pub fn shared_status<'a>(groups: &[Group<'a, Finding>]) -> Option<&'a str> {
    let all = groups.iter().flat_map(Group::all);
    let statuses = all.map(|it| Some(it.account.as_ref()?.open_because.as_str()));
    let (times, status) = statuses.dedup_with_count().exactly_one().ok()?;
    status.filter(|_| times > 1)
}

/// The commits that hold only a test, by the file that they test, in the order of the session.
pub fn tests(summary: &Summary) -> Vec<(&RepoPath, Vec<(&Iteration, &Commit)>)> {
    let tests = wording::plain_tests(summary);
    let of_file = |path: &RepoPath| {
        tests
            .iter()
            .copied()
            .filter(|(it, _)| it.target == *path)
            .collect()
    };
    let paths = summary.commits().filter(|it| !wording::is_fix(it));
    paths
        .map(|(it, _)| &it.target)
        .unique()
        .map(|path| (path, of_file(path)))
        .collect()
}

/// By reason, the commonest first.
pub fn deferrals(summary: &Summary) -> Vec<Group<'_, Deferral>> {
    let mut groups = groups(summary.deferred.iter(), cause_of);
    groups.sort_by_key(|it| Reverse(it.size()));
    groups
}

pub fn cause_of(deferral: &Deferral) -> String {
    PARTICULARS.replace_all(&deferral.reason, "").into_owned()
}

/// By kind, the commonest first, and within a kind by what the gate said.
pub fn rejections(summary: &Summary) -> Vec<(RefusalKind, Vec<Group<'_, Rejection>>)> {
    let mut kinds = groups(summary.rejections.iter(), |it| it.refusal.kind.to_string());
    kinds.sort_by_key(|it| Reverse(it.size()));
    let by_kind = kinds.iter().map(|kind| {
        let by_detail = groups(kind.all(), |it| {
            PARTICULARS.replace_all(&it.refusal.detail, "")
        });
        (kind.first.refusal.kind, by_detail)
    });
    by_kind.collect()
}

/// "a, b, and 3 more".
pub fn some_of(names: impl Iterator<Item = String>) -> String {
    let mut names = names.collect_vec();
    if names.len() > MOST_NAMED {
        let more = format!("and {} more", names.len() - MOST_NAMED);
        names.splice(MOST_NAMED.., [more]);
    }
    names.join(", ")
}

/// The functions of `deferrals`, with the file after the last of each: "f, g in a.py, h in b.py".
pub fn functions(deferrals: &[&Deferral], mark: impl Fn(&str) -> String) -> String {
    let shown = deferrals.len().min(MOST_NAMED);
    some_of(deferrals.iter().enumerate().map(|(index, it)| {
        let next = deferrals[..shown].get(index + 1);
        match next.is_some_and(|next| next.path == it.path) {
            true => mark(&it.function),
            false => format!("{} in {}", mark(&it.function), mark(it.path.as_str())),
        }
    }))
}
