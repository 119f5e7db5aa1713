//! Takes an earlier change of tests back out of a file that has gained other tests since.

use itertools::Itertools;

use super::layout::{self, Splice};
use super::{Import, Item, Placement, Role, TestFile, Usage, isolate};

/// One scope as it was before the change and after it, where it existed.
#[derive(Clone, Copy)]
struct Versions<'a> {
    before: Option<&'a Item>,
    after: Option<&'a Item>,
}

struct Undoing<'a> {
    file: &'a TestFile,
    before: &'a TestFile,
    after: &'a TestFile,
    /// The tests that came since, with their suites, helpers and set-up.
    needed: Vec<&'a Item>,
    /// What those name; `None` if there are none.
    usage: Option<Usage<'a>>,
}

impl TestFile {
    /// This file less what `after` added to `before`, and with the tests back that it took out.
    /// An import, helper, suite or table stays if a later test or row needs it.
    pub fn undoing(&self, before: &Self, after: &Self) -> String {
        let file = self.reparse(&self.undoing_rows(before, after));
        let text = file.undoing_tests(before, after);
        // The pinned rows that a fix took out.
        let shrunk = (before.tests.iter()).filter(|it| {
            after.test(&it.name).is_some_and(|new| new.text != it.text)
                && before.lost_only_pinned_rows(after, it)
        });
        shrunk.fold(text, |text, test| {
            (self.reparse(&text).with_rows_of(after, before, test)).unwrap_or(text)
        })
    }

    fn undoing_tests(&self, before: &Self, after: &Self) -> String {
        let is_later = |name: &[String]| {
            before.test(name).is_none()
                && (after.test(name).is_none() || !self.rows_not_in(after, name).is_empty())
        };
        let (mut needed, mut spans) = (vec![], vec![]);
        for chain in self.root.chains().iter().filter(|it| is_later(&it.name())) {
            needed.extend(chain.scopes.iter().chain([&chain.test]));
            needed.extend(isolate::support_of(self, chain, isolate::test_spans(chain)));
            spans.extend(isolate::reach(self, chain));
        }
        let undoing = Undoing {
            file: self,
            before,
            after,
            needed,
            usage: (!spans.is_empty()).then(|| Usage::new(self, &spans)),
        };
        let roots = Versions {
            before: Some(&before.root),
            after: Some(&after.root),
        };
        let text = layout::apply(&self.text, undoing.cuts(&self.root, roots));
        let taken_out = (before.tests.iter()).filter(|it| after.test(&it.name).is_none());
        taken_out.fold(text, |text, test| {
            let placement = Placement {
                comment: test.comments.first().map(|it| it.trim()),
                before: None,
            };
            // It is refused where a later test does the same.
            let placed = self.reparse(&text).place(&before.isolate(test), &placement);
            placed.map_or(text, |placed| placed.text)
        })
    }

    /// What tells an item from its neighbours, in any version of the file.
    fn identity(&self, item: &Item) -> (Role, String) {
        let is_named = item.role != Role::SetUp && !item.name.is_empty();
        let words = match item.role {
            _ if is_named => item.name.clone(),
            Role::Suite => self.fingerprint(&item.head()),
            _ => self.fingerprint(&item.span),
        };
        (item.role, words)
    }
}

impl<'a> Undoing<'a> {
    fn cuts(&self, scope: &Item, was: Versions<'a>) -> Vec<Splice> {
        let stays = |item: &Item| match item.role {
            Role::Import if !item.imports.is_empty() => !self.imports_left(item, was).is_empty(),
            Role::Header | Role::Tail => true,
            _ => {
                let Versions { before, after } = self.versions(item, was);
                let is_needed = self.needed.iter().any(|it| std::ptr::eq(*it, item));
                before.is_some() || after.is_none() || is_needed
            }
        };
        let mut splices = self.file.removals(scope, stays);
        for item in scope.children.iter().filter(|it| stays(it)) {
            let imports = self.imports_left(item, was);
            if imports.len() < item.imports.len() {
                splices.push(self.file.import_rewritten(item, &imports));
            } else if item.role == Role::Suite {
                splices.extend(self.cuts(item, self.versions(item, was)));
            }
        }
        splices
    }

    fn versions(&self, item: &Item, scope: Versions<'a>) -> Versions<'a> {
        let identity = self.file.identity(item);
        let find = |file: &TestFile, scope: Option<&'a Item>| {
            (scope?.children.iter()).rfind(|it| file.identity(it) == identity)
        };
        Versions {
            before: find(self.before, scope.before),
            after: find(self.after, scope.after),
        }
    }

    fn imports_left(&self, item: &Item, was: Versions) -> Vec<Import> {
        let has = |scope: Option<&Item>, new: &Import| {
            let items = scope.into_iter().flat_map(|it| &it.children);
            (items.flat_map(|it| &it.imports)).any(|old| {
                (&old.module, &old.name, &old.alias) == (&new.module, &new.name, &new.alias)
            })
        };
        let is_used = |import| {
            (self.usage.iter()).any(|usage| (self.file.syntax.imports.is_used)(import, usage))
        };
        let imports = item.imports.iter();
        let left = imports.filter(|it| has(was.before, it) || !has(was.after, it) || is_used(*it));
        left.cloned().collect_vec()
    }
}
