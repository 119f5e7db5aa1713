//! What a test amounts to, for comparing one version of a file with another.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::checks::Facts;
use super::isolate::{self, own_spans};
use super::tokens::{Kind, unquoted};
use super::{Role, Span, Test, TestFile, encloses};

/// Code in a form that layout and comments do not change.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// The test's cases and body, without its name.
    pub substance: String,
    /// Each helper and piece of set-up that it uses.
    pub support: BTreeSet<String>,
    /// What stands around the names of the test and its suites, such as decorators and options.
    pub marks: String,
}

/// The assertions of a test and its helpers.
#[derive(Debug, Default)]
pub struct Assertions {
    pub all: Vec<String>,
    /// How many demand one exact value.
    pub exact: usize,
    /// One of them compares two results, which a break of the code may change alike.
    pub relates_results: bool,
    /// The test passes when one of them fails.
    pub inverted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skipped {
    Never,
    /// Under a condition, such as the platform.
    Sometimes,
    Always,
}

/// What a test is for, where its framework says so.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Genre {
    Plain,
    /// It is fed inputs that nobody chose, and fails on a crash.
    Fuzz,
    /// It times the code.
    Benchmark,
}

impl TestFile {
    /// One for each of `tests`.
    pub fn profiles(&self) -> Vec<Profile> {
        let profiles = self.root.chains().into_iter().map(|chain| {
            let support = isolate::support_of(self, &chain, isolate::test_spans(&chain));
            let named = chain.scopes.iter().skip(1).chain([&chain.test]);
            Profile {
                substance: self.substance(chain.test),
                support: support
                    .into_iter()
                    .flat_map(own_spans)
                    .map(|it| self.fingerprint(&it))
                    .collect(),
                marks: named
                    .flat_map(|it| {
                        [
                            it.span.start..it.name_span.start,
                            it.name_span.end..it.body.start,
                        ]
                    })
                    .map(|span| self.fingerprint(&span))
                    .collect(),
            }
        });
        profiles.collect()
    }

    fn facts_of(&self, test: &Test) -> Facts<'_> {
        let reach = self.chain(test).map(|chain| isolate::reach(self, &chain));
        Facts::new(self, reach.unwrap_or_default())
    }

    pub fn assertions(&self, test: &Test) -> Assertions {
        let facts = self.facts_of(test);
        let checks = facts.checks();
        let calls = |operand: &Span| -> BTreeSet<&str> {
            let value = facts.resolved(operand, &checks);
            let inside = facts.callees().filter(|(.., call)| encloses(value, call));
            inside.map(|(_, name, _)| name).collect()
        };
        let strong = checks
            .iter()
            .filter(|it| !it.weak && !it.vacuous)
            .collect_vec();
        Assertions {
            all: strong.iter().map(|it| self.fingerprint(&it.span)).collect(),
            exact: strong.iter().filter(|it| it.equal).count(),
            relates_results: (strong.iter())
                .filter_map(|it| it.actual.as_ref().zip(it.expected.as_ref()))
                .any(|(actual, expected)| !calls(actual).is_disjoint(&calls(expected))),
            inverted: facts.has("inverted"),
        }
    }

    pub fn genre(&self, test: &Test) -> Genre {
        match self.facts_of(test) {
            facts if facts.has("fuzz") => Genre::Fuzz,
            facts if facts.has("benchmark") => Genre::Benchmark,
            _ => Genre::Plain,
        }
    }

    pub fn skipped(&self, test: &Test) -> Skipped {
        let facts = self.facts_of(test);
        let how = facts.all("skip").map(|skip| {
            match facts.all("conditional").any(|it| encloses(it, skip)) {
                true => Skipped::Sometimes,
                false => Skipped::Always,
            }
        });
        how.max().unwrap_or(Skipped::Never)
    }

    /// The names and literals of a test, less its own name.
    pub fn vocabulary(&self, test: &Test) -> BTreeSet<&str> {
        let Some(chain) = self.chain(test) else {
            return BTreeSet::new();
        };
        let tokens = self.tokens_in(&chain.test.span).iter();
        let words = tokens.filter(|it| it.kind != Kind::Comment && it.span != chain.test.name_span);
        words
            .map(|it| unquoted(self.slice(&it.span)))
            .filter(|it| it.contains(char::is_alphanumeric))
            .collect()
    }

    /// A test's names and punctuation, in order, with none of its strings, patterns or numbers.
    pub fn shape(&self, test: &Test) -> Vec<&str> {
        let chain = self.chain(test);
        let tokens = chain.iter().flat_map(|it| self.tokens_in(&it.test.span));
        let texts = tokens.map(|it| (it, self.slice(&it.span)));
        let is_punctuation = |text: &str| text.chars().all(|it| "()[]{}<>=!+-*%&|,.".contains(it));
        let kept = texts.filter(|(token, text)| token.is_name() || is_punctuation(text));
        kept.map(|(_, text)| text).collect()
    }

    /// Whether a later definition of the same name hides the test or one of its suites.
    pub fn is_shadowed(&self, test: &Test) -> bool {
        let Some(chain) = self.chain(test) else {
            return false;
        };
        let inner = chain.scopes.iter().skip(1).chain([&chain.test]);
        self.syntax.later_names_shadow
            && chain.scopes.iter().zip(inner).any(|(scope, item)| {
                let mut later = scope
                    .children
                    .iter()
                    .filter(|it| it.span.start > item.span.start);
                later.any(|it| it.defines.contains(&item.name))
            })
    }

    /// The code of a source file, without comments and without the suites of its inline tests.
    pub fn source_code(&self) -> String {
        let mut code = String::new();
        let mut from = 0;
        for tests in self.inline_tests() {
            code += &self.fingerprint(&(from..tests.start));
            from = tests.end;
        }
        code + &self.fingerprint(&(from..self.text.len()))
    }

    fn inline_tests(&self) -> impl Iterator<Item = &Span> {
        let items = self.items().iter().filter(|_| self.syntax.inline_tests);
        // A suite whose tests a macro makes shows none.
        let is_test_code = |item: &&super::Item| {
            item.has_tests()
                || (item.role == Role::Suite && self.names(&item.head()).contains("test"))
        };
        items.filter(is_test_code).map(|item| &item.span)
    }

    /// A source file with the inline tests of `other` in place of its own; `None` if they are the same.
    pub fn with_tests_of(&self, other: &Self) -> Option<String> {
        let tests = |file: &Self| file.inline_tests().map(|it| file.slice(it)).join("\n");
        let theirs = tests(other);
        let removals = self.inline_tests().map(|it| (it.clone(), String::new()));
        (theirs != tests(self)).then(|| format!("{}\n{theirs}\n", self.spliced(removals.collect())))
    }

    /// The same code, with a second space after `return` and after each operator that has one on both sides.
    pub fn respaced(&self) -> String {
        let mut string_end = 0;
        let widened = self.tokens.iter().filter(|token| {
            let (text, span) = (self.slice(&token.span), &token.span);
            if token.kind == Kind::String {
                string_end = string_end.max(span.end);
            }
            let is_operator = text.chars().all(|it| "+-*/%<>=!&|".contains(it))
                && self.slice(&(0..span.start)).ends_with(' ');
            token.kind == Kind::Other
                && span.start >= string_end
                && (is_operator || text == "return")
                && self.slice(&(span.end..span.end + 1)) == " "
        });
        self.spliced(
            widened
                .map(|it| (it.span.end..it.span.end, " ".to_owned()))
                .collect(),
        )
    }

    /// The code of each top-level item other than imports.
    pub fn parts(&self) -> BTreeSet<String> {
        let items = self.items().iter().filter(|item| item.role != Role::Import);
        items.map(|item| self.fingerprint(&item.span)).collect()
    }

    /// Every identifier and string of the file.
    pub fn all_words(&self) -> BTreeSet<&str> {
        let strings = self.words(&self.root.span, Kind::String).map(unquoted);
        self.names(&self.root.span).chain(strings).collect()
    }
}
