//! Follows each old test across a diff: kept, moved, renamed, changed, weakened, skipped or deleted.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;

use super::{Breach, Kind, Parsed, Removed, Review, Version, kind_of};
use crate::journal::RefusalKind;
use crate::languages;
use crate::testfile::{Extent, Profile, Skipped, Subject, TestFile};

struct Entry<'a> {
    version: Version<'a>,
    profile: Profile,
    /// Its file's place in the diff.
    file: usize,
}

fn entries<'a>(parsed: &'a [Parsed], side: fn(&Parsed) -> &TestFile) -> Vec<Entry<'a>> {
    let can_hold_tests = |file: &TestFile| match kind_of(&file.path) {
        Kind::Test => true,
        _ => languages::of(&file.path).is_some_and(|it| it.tests.inline_tests),
    };
    let files = parsed
        .iter()
        .map(side)
        .enumerate()
        .filter(|(_, file)| can_hold_tests(file));
    let entries = files.flat_map(|(index, file)| {
        let tests = file.tests.iter().zip(file.profiles());
        tests.map(move |(test, profile)| Entry {
            version: Version { file, test },
            profile,
            file: index,
        })
    });
    entries.collect()
}

pub fn review<'a>(parsed: &'a [Parsed], review: &mut Review<'a>) {
    let (old, new) = (entries(parsed, |it| &it.old), entries(parsed, |it| &it.new));
    let mut successors: HashMap<usize, usize> = HashMap::new();
    let mut unclaimed: BTreeSet<usize> = (0..new.len()).collect();
    let same_name =
        |a: &Entry, b: &Entry| a.file == b.file && a.version.test.name == b.version.test.name;
    let same_code = |a: &Entry, b: &Entry| a.profile.substance == b.profile.substance;
    let moved = |a: &Entry, b: &Entry| a.version.test.name.last() == b.version.test.name.last();
    type Likeness<'l> = &'l dyn Fn(&Entry, &Entry) -> bool;
    let likenesses: [Likeness; 4] = [
        &|a, b| same_name(a, b) && same_code(a, b),
        &same_name,
        &same_code,
        &moved,
    ];
    for alike in likenesses {
        for (index, entry) in old.iter().enumerate() {
            if !successors.contains_key(&index)
                && let Some(found) = unclaimed.iter().copied().find(|&it| alike(entry, &new[it]))
            {
                unclaimed.remove(&found);
                successors.insert(index, found);
            }
        }
    }
    let is_fresh = |index: &usize| {
        successors
            .iter()
            .all(|(&from, to)| to != index || !same_code(&old[from], &new[*index]))
    };
    let fresh = (0..new.len())
        .filter(is_fresh)
        .map(|it| new[it].version)
        .collect_vec();
    let judge = Judge {
        fresh,
        removed: &review.removed,
        source_changed: !review.changed_source.is_empty(),
    };
    for (index, entry) in old.iter().enumerate() {
        let successor = successors.get(&index).map(|&it| &new[it]);
        let versions = (entry.version, successor.map(|it| it.version));
        review.old_tests.insert(entry.version.id(), versions);
        let breach = match successor {
            None => Some(judge.gone(entry.version)),
            Some(successor) => {
                if !same_code(entry, successor)
                    || !entry.profile.support.is_subset(&successor.profile.support)
                {
                    review
                        .changed_tests
                        .push((entry.version, successor.version));
                }
                let (before, after) = (entry.version, successor.version);
                if !same_code(entry, successor)
                    && before.id() == after.id()
                    && entry.profile.support.is_subset(&successor.profile.support)
                    && after.file.only_gained_rows(before.file, after.test)
                {
                    review.grown_tables.push(before.id());
                }
                judge.kept(entry, successor)
            }
        };
        review.breaches.extend(breach.map(|it| Breach {
            test: Some(entry.version.id()),
            ..it
        }));
    }
    review
        .breaches
        .dedup_by(|a, b| (a.kind, &a.path, &a.detail) == (b.kind, &b.path, &b.detail));
    review.new_tests = unclaimed.into_iter().map(|it| new[it].version).collect();
}

struct Judge<'a> {
    /// The tests that are new or rewritten.
    fresh: Vec<Version<'a>>,
    removed: &'a Removed,
    source_changed: bool,
}

fn title(version: Version) -> String {
    version.test.name.join("::")
}

/// The fault that leaves a test with no working assertion, if it has one.
fn hollowness(version: Version) -> Option<String> {
    let faults = version.file.faults(version.test, &Subject::unknown());
    let is_hollow = |kind| {
        use RefusalKind::{ExitsEarly, NoAssertion, SwallowedAssertion, WeakAssertion};
        matches!(
            kind,
            NoAssertion | WeakAssertion | SwallowedAssertion | ExitsEarly
        )
    };
    faults
        .into_iter()
        .find(|it| is_hollow(it.kind))
        .map(|it| it.detail.split("; ").next().unwrap_or_default().to_owned())
}

impl Judge<'_> {
    fn gone(&self, old: Version) -> Breach {
        let name = title(old);
        let breach = |kind, detail| Breach::new(kind, &old.file.path, detail);
        let mut heirs = self.fresh.iter().filter(|new| old.lives_on_in(**new));
        if let Some(new) = heirs.find(|new| hollowness(**new).is_none()) {
            return breach(
                RefusalKind::TestChanged,
                format!("{name} was rewritten as {}", title(*new)),
            )
            .excusable(true);
        }
        if let Some(word) = self.removed.used_by(old, Extent::WithSupport) {
            let detail = format!("{name} was deleted, along with `{word}` in the source");
            return breach(RefusalKind::TestDeleted, detail).excusable(true);
        }
        let was_idle =
            old.file.skipped(old.test) == Skipped::Always || old.file.is_shadowed(old.test);
        breach(RefusalKind::TestDeleted, format!("{name} was deleted"))
            .excusable(was_idle || old.is_pin() && self.source_changed)
    }

    fn kept(&self, old: &Entry, new: &Entry) -> Option<Breach> {
        let (before, after) = (old.version, new.version);
        let name = title(before);
        let breach = |kind, detail| Breach {
            line: Some(*after.test.lines.start()),
            ..Breach::new(kind, &after.file.path, detail)
        };
        if after.file.is_shadowed(after.test) && !before.file.is_shadowed(before.test) {
            return Some(breach(
                RefusalKind::TestDeleted,
                format!("{name} is shadowed by a later definition of the same name"),
            ));
        }
        if old.profile != new.profile {
            let skipped = after.file.skipped(after.test);
            if skipped > before.file.skipped(before.test) {
                let detail = format!("{name} is now skipped, focused or expected to fail");
                return Some(
                    breach(RefusalKind::TestSkipped, detail)
                        .excusable(skipped == Skipped::Sometimes),
                );
            }
            if let Some(fault) = hollowness(after).filter(|_| hollowness(before).is_none()) {
                return Some(breach(
                    RefusalKind::TestWeakened,
                    format!("{name} no longer checks a value: {fault}"),
                ));
            }
            if let Some(loss) = self.loss(before, after) {
                return Some(
                    breach(RefusalKind::TestWeakened, format!("{name} {loss}"))
                        .excusable(self.source_changed),
                );
            }
        }
        let (kind, detail) = if old.profile.substance != new.profile.substance {
            (RefusalKind::TestChanged, format!("{name} was changed"))
        } else if before.id() != after.id() {
            (
                RefusalKind::TestChanged,
                format!("{name} is now {}", after.id()),
            )
        } else if !old.profile.support.is_subset(&new.profile.support) {
            let detail = "a fixture or helper of old tests was changed";
            return Some(
                Breach::new(RefusalKind::FixtureChanged, &after.file.path, detail).excusable(true),
            );
        } else {
            return None;
        };
        Some(breach(kind, detail).excusable(true))
    }

    /// How a test's assertions have shrunk, unless the missing ones have moved to other tests.
    fn loss(&self, before: Version, after: Version) -> Option<&'static str> {
        let (old, new) = (
            before.file.assertions(before.test),
            after.file.assertions(after.test),
        );
        let loss = if new.all.len() < old.all.len() {
            "has fewer assertions"
        } else if new.exact < old.exact {
            "no longer demands an exact value"
        } else {
            return None;
        };
        let elsewhere = self
            .fresh
            .iter()
            .flat_map(|it| it.file.assertions(it.test).all)
            .collect_vec();
        old.all
            .iter()
            .any(|it| !new.all.contains(it) && !elsewhere.contains(it))
            .then_some(loss)
    }
}
