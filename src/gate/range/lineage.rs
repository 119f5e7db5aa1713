//! Follows each test and row that the runner lists at the base to the head.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;

use crate::guardrails::{Diff, Kind, Review, Version, kind_of};
use crate::journal::TestId;
use crate::languages;
use crate::runner::{DOC_EXAMPLE, Run, Status, TestResult};

/// A test, or one row of it.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Case {
    pub test: TestId,
    pub row: Option<String>,
}

impl Case {
    pub fn of(result: &TestResult) -> Self {
        Self {
            test: result.id.clone(),
            row: result.case.clone(),
        }
    }

    pub fn whole(test: TestId) -> Self {
        Self { test, row: None }
    }

    pub fn title(&self) -> String {
        let row = self
            .row
            .as_ref()
            .map(|row| format!("[{}]", row.trim_matches(['[', ']'])));
        self.test.name.join("::") + &row.unwrap_or_default()
    }

    /// As if the row were a test of its own.
    pub fn as_test(&self) -> TestId {
        let mut id = self.test.clone();
        id.name.extend(self.row.clone());
        id
    }

    /// Examples belong to the docs, and come and go with them.
    pub fn is_example(&self) -> bool {
        let TestId { file, name } = &self.test;
        let holds_tests = languages::of(file).is_some_and(|it| it.tests.inline_tests);
        name.first().is_some_and(|it| it == DOC_EXAMPLE)
            || (kind_of(file) != Kind::Test && !holds_tests)
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.test.file, self.title())
    }
}

/// `run`, with each row as a test of its own, under the name that `rename` gives it.
pub fn by_rows(run: &Run, rename: impl Fn(Case) -> Case) -> Run {
    let mut run = run.clone();
    for result in &mut run.results {
        result.id = rename(Case::of(result)).as_test();
    }
    run
}

pub struct Lineage<'a> {
    pub diff: &'a Diff,
    pub review: &'a Review<'a>,
    pub base: Run,
    pub head: Run,
    at_head: BTreeSet<Case>,
    /// Those at the head whose names the base does not list.
    newcomers: Vec<Case>,
}

impl<'a> Lineage<'a> {
    pub fn new(diff: &'a Diff, review: &'a Review<'a>, base: Run, head: Run) -> Self {
        let at_base: BTreeSet<_> = base.results.iter().map(Case::of).collect();
        let at_head = head.results.iter().map(Case::of);
        let newcomers = at_head.clone().filter(|it| !at_base.contains(it));
        Self {
            newcomers: newcomers.unique().collect(),
            at_head: at_head.collect(),
            diff,
            review,
            base,
            head,
        }
    }

    /// The name that a case of the base has at the head, or would have.
    pub fn follow(&self, old: Case) -> Case {
        if self.at_head.contains(&old) {
            return old;
        }
        let test = self.follow_test(&old.test);
        let new = Case { test, ..old };
        let is_namesake = |it: &&Case| match new.row {
            Some(_) => it.row == new.row && it.test.file == new.test.file,
            None => it.row.is_none() && it.test.name.last() == new.test.name.last(),
        };
        let is_known = self.at_head.contains(&new)
            || self.review.old_tests.contains_key(&old.test) && new.row.is_none();
        let namesake = self
            .newcomers
            .iter()
            .filter(|_| !is_known)
            .find(is_namesake);
        namesake.cloned().unwrap_or(new)
    }

    fn follow_test(&self, old: &TestId) -> TestId {
        let mut id = old.clone();
        let mut changes = self.diff.changes.iter();
        if let Some(moved) = changes.find(|it| it.moved_from.as_ref() == Some(&old.file)) {
            id.file.clone_from(&moved.path);
        }
        match self.old_text(old) {
            Some((before, Some(after))) if before.id() == *old => after.id(),
            Some((_, Some(after))) => {
                id.name.pop();
                id.name.extend(after.test.name.last().cloned());
                id
            }
            _ => id,
        }
    }

    /// A test's text before and after, if its file changed. An inherited test has its parent's.
    pub fn old_text(&self, id: &TestId) -> Option<(Version<'a>, Option<Version<'a>>)> {
        let tests = &self.review.old_tests;
        let mut parents = tests
            .iter()
            .filter(|(parent, _)| inherits(id, parent, &self.base));
        let found = tests.get(id).or_else(|| Some(parents.next()?.1));
        found.copied()
    }

    /// Whether a case is a row of a table that has lost pins, and is otherwise as it was.
    pub fn was_pinned_row(&self, case: &Case) -> bool {
        matches!(self.old_text(&case.test), Some((old, Some(new)))
            if old.file.lost_only_pinned_rows(new.file, old.test))
    }

    /// The text of a test that the range adds.
    pub fn new_text(&self, id: &TestId) -> Option<Version<'a>> {
        let mut tests = self.review.new_tests.iter().copied();
        let own = tests.clone().find(|it| it.id() == *id);
        let is_new = self.newcomers.iter().any(|it| it.test == *id);
        own.or_else(|| tests.find(|it| is_new && inherits(id, &it.id(), &self.head)))
    }

    pub fn is_listed(&self, case: &Case) -> bool {
        self.at_head.contains(case)
    }

    pub fn cases_of(&self, test: &TestId) -> impl Iterator<Item = &Case> {
        let first = Case::whole(test.clone());
        let from = self.at_head.range(first..);
        from.take_while(move |it| it.test == *test)
    }

    /// What the head lists that does not come from the base, in the runner's order.
    pub fn fresh(&self) -> Vec<Case> {
        let results = self.base.results.iter();
        let old: BTreeSet<_> = results.map(|it| self.follow(Case::of(it))).collect();
        // A file that did not load at the base holds old tests too.
        let is_comparable = |case: &Case| {
            let file = &case.test.file;
            let mut changes = self.diff.changes.iter();
            old.iter().any(|it| it.test.file == *file)
                || changes.any(|it| it.path == *file && it.old.is_none())
        };
        let fresh = self.newcomers.iter().filter(|it| {
            self.new_text(&it.test).is_some()
                || (!old.contains(it) && is_comparable(it) && !it.is_example())
        });
        fresh.cloned().collect()
    }

    /// By test: all that is fresh, and the new tests that the runner does not list.
    pub fn new_cases(&self) -> Vec<Vec<Case>> {
        let listed = self.fresh();
        let texts = listed.iter().filter_map(|it| self.new_text(&it.test));
        let texts: BTreeSet<_> = texts.map(|it| it.id()).collect();
        let written = self.review.new_tests.iter().map(Version::id).collect_vec();
        let unlisted = written.iter().filter(|id| !texts.contains(id));
        let cases = unlisted.cloned().map(Case::whole).chain(listed);
        let by_test = cases.into_group_map_by(|it| it.test.clone()).into_iter();
        let place = |id: &TestId| (written.iter().position(|it| it == id), id.clone());
        let in_order = by_test.sorted_by_cached_key(|(id, _)| place(id));
        in_order.map(|(_, cases)| cases).collect()
    }

    /// What passed at the base, and is not listed at the head.
    pub fn gone(&self) -> Vec<Case> {
        let passed = (self.base.results.iter()).filter(|it| it.status == Status::Passed);
        let cases = passed.map(Case::of).unique();
        (cases.filter(|it| !self.is_listed(&self.follow(it.clone())))).collect()
    }
}

/// Whether `id` may be the test `parent`, which never runs under its own name, in a subclass.
fn inherits(id: &TestId, parent: &TestId, run: &Run) -> bool {
    parent.name.len() > 1
        && id.name.last() == parent.name.last()
        && run.results.iter().all(|it| it.id != *parent)
}
