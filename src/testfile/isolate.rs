//! Works out what one test needs of its file, and cuts the rest away.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::layout::{self, Splice};
use super::outline::Chain;
use super::tokens::{Kind, unquoted};
use super::{Item, Role, Span, TestFile, Usage};

/// The code of an item, less the tests in it.
pub fn own_spans(item: &Item) -> Vec<Span> {
    if item.role != Role::Suite {
        return vec![item.span.clone()];
    }
    let support = item.children.iter().filter(|it| it.role != Role::Test);
    std::iter::once(item.head())
        .chain(support.flat_map(own_spans))
        .collect()
}

/// The items beside a test and its suites that it can draw on.
fn within_reach<'a>(file: &TestFile, chain: &Chain<'a>) -> Vec<(&'a Item, bool)> {
    let in_source = file.syntax.inline_tests
        && chain.scopes.len() > 1
        && !(file.syntax.is_test_path)(&file.path);
    let scopes = chain.scopes.iter().enumerate().skip(usize::from(in_source));
    scopes
        .flat_map(|(depth, scope)| scope.children.iter().map(move |item| (item, depth > 0)))
        .filter(|(item, _)| !chain.holds(item))
        .collect()
}

/// The set-up around a test, and the definitions that it and `seeds` lead to, in the file's order.
pub fn support_of<'a>(file: &TestFile, chain: &Chain<'a>, seeds: Vec<Span>) -> Vec<&'a Item> {
    let mut rest = within_reach(file, chain);
    let mut needed = Vec::new();
    let (mut names, mut members) = (BTreeSet::new(), BTreeSet::new());
    // Decorators name fixtures and sources of cases in strings.
    let heads = chain.scopes.iter().skip(1).chain([&chain.test]);
    for item in heads {
        let decorators = item.span.start..item.name_span.start;
        names.extend(
            file.words(&decorators, Kind::String)
                .map(unquoted)
                .collect::<Vec<_>>(),
        );
    }
    let mut fresh = seeds;
    while !fresh.is_empty() {
        for span in std::mem::take(&mut fresh) {
            names.extend(file.free_names(&span));
            members.extend(file.words(&span, Kind::Member).collect::<Vec<_>>());
        }
        let is_needed = |(item, in_suite): &mut (&Item, bool)| match item.role {
            Role::SetUp => true,
            Role::Definition | Role::Variable | Role::Suite => item.defines.iter().any(|name| {
                names.contains(name.as_str()) || (*in_suite && members.contains(name.as_str()))
            }),
            _ => false,
        };
        for (item, _) in rest.extract_if(.., is_needed) {
            fresh.extend(own_spans(item));
            needed.push(item);
        }
    }
    needed.sort_by_key(|item| item.span.start);
    needed
}

/// The file less its tests but `kept`, and less the suites that hold nothing else.
pub fn set_up(file: &TestFile, kept: Option<&Chain>) -> String {
    fn cuts(item: &Item, kept: Option<&Chain>) -> Vec<Span> {
        fn is_all_tests(item: &Item) -> bool {
            item.role == Role::Test
                || item.role == Role::Suite && item.children.iter().all(is_all_tests)
        }
        match is_all_tests(item) && !kept.is_some_and(|chain| chain.holds(item)) {
            true => vec![Span {
                start: item.lead,
                end: item.span.end,
            }],
            false => item.children.iter().flat_map(|it| cuts(it, kept)).collect(),
        }
    }
    let in_source = file.syntax.inline_tests && !(file.syntax.is_test_path)(&file.path);
    let cut = file
        .items()
        .iter()
        .flat_map(|item| match in_source && !item.has_tests() {
            true => vec![Span {
                start: item.lead,
                end: item.span.end,
            }],
            false => cuts(item, kept),
        });
    let (mut text, mut done) = (String::new(), 0);
    for span in cut {
        text += file.slice(&(done..span.start));
        done = span.end;
    }
    text += file.slice(&(done..file.text.len()));
    let lines = text.trim().lines().map(str::trim_end);
    lines
        .dedup_by(|a, b| a.is_empty() && b.is_empty())
        .join("\n")
}

/// The test, and the heads of its suites.
pub fn test_spans(chain: &Chain) -> Vec<Span> {
    let heads = chain.scopes.iter().skip(1).map(|suite| suite.head());
    heads.chain([chain.test.span.clone()]).collect()
}

/// All the code that runs for a test.
pub fn reach(file: &TestFile, chain: &Chain) -> Vec<Span> {
    let support = support_of(file, chain, test_spans(chain));
    let mut spans = test_spans(chain);
    spans.extend(support.into_iter().flat_map(own_spans));
    spans
}

pub fn isolate(file: &TestFile, chain: &Chain) -> String {
    let support = support_of(file, chain, test_spans(chain));
    let usage = Usage::new(file, &reach(file, chain));
    let used = |item: &Item| usage.filter(&item.imports);
    let mut splices: Vec<Splice> = Vec::new();
    for scope in &chain.scopes {
        splices.extend(file.removals(scope, |item| match item.role {
            Role::Header => true,
            Role::Import => !used(item).is_empty(),
            _ => chain.holds(item) || support.iter().any(|it| std::ptr::eq(*it, item)),
        }));
        for item in scope.with_role(Role::Import) {
            let used = used(item);
            if !used.is_empty() && used.len() < item.imports.len() {
                splices.push(file.import_rewritten(item, &used));
            }
        }
    }
    // A base class is needed without its tests, unless they are all that it has.
    for base in support
        .iter()
        .filter(|it| it.children.iter().any(|it| !it.has_tests()))
    {
        splices.extend(file.removals(base, |item| !item.has_tests()));
    }
    let mut text = layout::apply(&file.text, splices);
    if !file.without_closings().is_empty() {
        let cut = file.reparse(&text);
        text = cut.spliced(cut.without_closings());
    }
    format!("{}\n", text.trim())
}

/// A suite that would be left empty goes too.
pub fn without(file: &TestFile, chain: &Chain) -> String {
    let mut doomed = chain.test;
    let mut scopes = chain.scopes.iter().rev().peekable();
    while let Some(&scope) = scopes.next() {
        let is_only = scope.children.iter().all(|it| std::ptr::eq(it, doomed));
        if is_only && scopes.peek().is_some() {
            doomed = scope;
            continue;
        }
        let mut removals = file.removals(scope, |item| !std::ptr::eq(item, doomed));
        removals.extend(file.leaving_group(scope, doomed));
        return layout::apply(&file.text, removals);
    }
    file.text.clone()
}
