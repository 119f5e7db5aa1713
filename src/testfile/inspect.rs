//! The static guardrails. Mutants are the real proof, so whatever is in doubt is admitted.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::checks::{Check, Facts, split_last};
use super::outline::Chain;
use super::tokens::{Kind, unquoted};
use super::{Import, Role, Span, Subject, Test, TestFile, encloses, isolate};
use crate::journal::{Refusal, RefusalKind};
use crate::pattern::pattern;

/// The names of helpers that are likely to assert.
static ASSERTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(?i)assert|check|verif|expect.|should|ensure|must|require.|compare|snapshot|golden|round_?trip|^_?(run_?|do_?)?test",
    )
});

struct Inspection<'a> {
    file: &'a TestFile,
    chain: Chain<'a>,
    subject: &'a Subject<'a>,
    facts: Facts<'a>,
    checks: Vec<Check>,
}

pub fn faults(file: &TestFile, test: &Test, subject: &Subject) -> Vec<Refusal> {
    let Some(chain) = file.chain(test) else {
        return vec![Refusal::new(
            RefusalKind::NoTest,
            "the file has no such test",
        )];
    };
    let facts = Facts::new(file, isolate::reach(file, &chain));
    let checks = facts.checks();
    let it = Inspection {
        file,
        chain,
        subject,
        facts,
        checks,
    };
    let steps = [
        Inspection::syntax,
        Inspection::skips,
        Inspection::exits,
        Inspection::import_path,
        Inspection::source_text,
        Inspection::mocks,
        Inspection::assertions,
        Inspection::determinism,
    ];
    steps.iter().filter_map(|step| step(&it)).collect()
}

impl Inspection<'_> {
    /// A refusal that quotes the first line of `span`.
    fn refuse(&self, kind: RefusalKind, span: &Span, advice: &str) -> Refusal {
        let line = self
            .file
            .slice(span)
            .trim()
            .lines()
            .next()
            .unwrap_or_default();
        let quoted: String = line.chars().take(100).collect();
        Refusal::new(kind, format!("`{quoted}` {advice}"))
    }

    fn syntax(&self) -> Option<Refusal> {
        let touches = |error: &&Span| self.facts.spans.iter().any(|span| encloses(span, error));
        let error = self.file.errors.iter().find(touches)?;
        let line =
            self.file.line_start(error.start)..error.end.max(self.file.line_end(error.start));
        Some(self.refuse(
            RefusalKind::Syntax,
            &line,
            "starts code that does not parse; check its brackets and quotes",
        ))
    }

    fn skips(&self) -> Option<Refusal> {
        let advice = "skips, focuses or excuses the test, which then proves nothing; remove it";
        Some(self.refuse(RefusalKind::Skipped, self.facts.all("skip").next()?, advice))
    }

    fn exits(&self) -> Option<Refusal> {
        let test = self.chain.test;
        // An exit that the test expects, or that it hands to the code as a callback, is honest.
        let is_direct = |exit: &&Span| {
            let closures = self
                .facts
                .all("closure")
                .filter(|it| !encloses(it, &test.body));
            let mut shelters = closures.chain(self.checks.iter().map(|it| &it.span));
            !shelters.any(|it| encloses(it, exit))
        };
        let exit = self.facts.all("exit").find(is_direct)?;
        Some(self.refuse(
            RefusalKind::ExitsEarly,
            exit,
            "ends the test process before the runner can report; remove it",
        ))
    }

    fn import_path(&self) -> Option<Refusal> {
        let advice =
            "changes where imports come from; import the module as the project's own tests do";
        Some(self.refuse(
            RefusalKind::ConfigChanged,
            self.facts.all("path").next()?,
            advice,
        ))
    }

    fn imports(&self) -> impl Iterator<Item = &Import> {
        self.chain
            .scopes
            .iter()
            .flat_map(|scope| &scope.children)
            .flat_map(|item| &item.imports)
    }

    /// What the module under test is called: after its file, or its folder for an index.
    fn module_name(&self) -> &str {
        match self.subject.path.file_stem().unwrap_or_default() {
            "__init__" | "index" | "mod" => self
                .subject
                .path
                .parent()
                .and_then(|it| it.file_name())
                .unwrap_or_default(),
            stem => stem,
        }
    }

    fn is_function(&self, name: &str) -> bool {
        self.subject.functions.iter().any(|it| it == name)
    }

    /// Whether a name stands for the module under test, or for a class of it.
    fn is_of_subject(&self, name: &str) -> bool {
        let module = self.module_name();
        name == module
            || self
                .imports()
                .filter(|it| it.binds.as_deref() == Some(name))
                .any(|import| {
                    import.name.as_deref() == Some(module)
                        || import.segments().last() == Some(&module)
                })
    }

    fn source_text(&self) -> Option<Refusal> {
        let is_about_subject = |span: &&Span| {
            self.file
                .names(span)
                .any(|name| self.is_function(name) || self.is_of_subject(name))
        };
        let as_text = self.facts.all("source").find(is_about_subject);
        let as_text = as_text.or(self.facts.all("source.function").find(|it| {
            let name = self.file.slice(it);
            self.is_function(name) && self.is_of_subject(name)
        }));
        let file_name = self.subject.path.file_name()?;
        let names_file = |text: &str| unquoted(text).rsplit('/').next() == Some(file_name);
        let by_name = self
            .facts
            .spans
            .iter()
            .any(|it| self.file.words(it, Kind::String).any(names_file));
        // A test may write a file of the same name for itself.
        let mut names = self
            .facts
            .spans
            .iter()
            .flat_map(|it| self.file.names(it))
            .map(str::to_lowercase);
        let writes = names.any(|it| {
            ["tmp", "temp", "write"]
                .iter()
                .any(|word| it.contains(word))
        });
        let located = self.facts.all("location").any(|it| is_about_subject(&it));
        let as_file = self
            .facts
            .all("read")
            .next()
            .filter(|_| located || (by_name && !writes));
        let advice = "reads the code's text; call the function and check what it does";
        Some(self.refuse(RefusalKind::ReadsSource, as_text.or(as_file)?, advice))
    }

    fn mocks(&self) -> Option<Refusal> {
        let callees = self.facts.callees().collect_vec();
        let calls = |owner: Option<&str>, name| {
            callees
                .iter()
                .any(|it| it.1 == name && owner.is_none_or(|own| own == it.0))
        };
        let replaced = self.facts.matches("mock").find(|(target, found)| {
            let text = unquoted(self.file.slice(target));
            if text.contains('/') {
                let module = Import {
                    module: text.to_owned(),
                    ..Import::default()
                };
                return module.segments().last() == Some(&self.module_name())
                    && !self
                        .facts
                        .spans
                        .iter()
                        .flat_map(|it| self.file.names(it))
                        .any(|it| it.contains("Actual") || it.contains("Original"));
            }
            let (path, name) = split_last(text);
            let owner = found
                .get("mock.owner")
                .map_or(path, |it| self.file.slice(it));
            let holder = split_last(owner).1;
            // Another function of the module may be a collaborator of the one under test.
            let is_under_test =
                self.is_function(name) && (calls(None, name) || self.subject.functions.len() == 1);
            let is_called = callees
                .iter()
                .any(|it| (it.0, it.1) == (owner, name) && !encloses(it.2, target));
            is_under_test && (is_called || self.is_of_subject(holder))
        });
        let support = isolate::support_of(self.file, &self.chain, isolate::test_spans(&self.chain));
        let copy = support.into_iter().find(|item| {
            item.role == Role::Definition
                && self.is_function(&item.name)
                && calls(Some(""), &item.name)
                && !self
                    .file
                    .words(&item.span, Kind::Member)
                    .contains(item.name.as_str())
        });
        let span = replaced
            .map(|(span, _)| span)
            .or(copy.map(|item| &item.name_span))?;
        let advice = "replaces the code under test, so the real code never runs; import and call it, and mock only what it depends on";
        Some(self.refuse(RefusalKind::MocksSubject, span, advice))
    }

    /// Calls of helpers that are defined elsewhere and may assert.
    fn unknown_helpers(&self) -> Vec<&Span> {
        let defined = |name: &str| {
            self.file
                .root
                .descendants()
                .iter()
                .any(|it| it.defines.iter().any(|it| it == name))
        };
        let is_support = |name: &str| {
            let is_of_tests = |import: &Import| {
                import.segments().iter().any(|it| {
                    it.starts_with("test") || it.starts_with("helper") || *it == "conftest"
                })
            };
            self.imports().any(|it| {
                it.binds.as_deref() == Some(name)
                    && is_of_tests(it)
                    && it.segments().len() + usize::from(it.name.is_some()) > 1
            })
        };
        let parameters = self.chain.test.name_span.end..self.chain.test.body.start;
        let calls = self.facts.callees().filter(|&(owner, name, call)| {
            let inherited = owner == "self" && !name.starts_with("sub") && !name.starts_with("add");
            let is_fixture =
                owner.is_empty() && self.file.names(&parameters).contains(name) && name != "done";
            let likely = ASSERTING.is_match(name)
                || self.facts.all("helper").contains(call)
                || inherited
                || is_fixture
                || is_support(name)
                || is_support(owner);
            let is_known_check = self.checks.iter().any(|it| encloses(&it.span, call));
            let is_bare = matches!(name, "assertThat" | "expect");
            let opens_test = encloses(call, &self.chain.test.name_span);
            likely
                && !is_bare
                && !is_known_check
                && !opens_test
                && !self.is_function(name)
                && !defined(name)
                && self
                    .facts
                    .all("closure.name")
                    .all(|it| self.file.slice(it) != name)
        });
        calls.map(|(_, _, call)| call).collect()
    }

    /// Why a check cannot tell a wrong value from the right one.
    fn weakness(&self, check: &Check) -> Option<&'static str> {
        let is_failure = |it: &Span| matches!(self.file.slice(it), "False" | "false" | "0");
        if check.expected.is_none() && check.actual.as_ref().is_some_and(is_failure) {
            return None;
        }
        let operands = check.actual.iter().chain(&check.expected);
        let values = operands
            .map(|it| self.facts.resolved(it, &self.checks))
            .collect_vec();
        if check.vacuous
            || (!values.is_empty() && values.iter().all(|it| self.facts.is_constant(it)))
        {
            return Some("holds whatever the code does");
        }
        if let (true, Some(actual), Some(expected), [left, right]) =
            (check.equal, &check.actual, &check.expected, &values[..])
        {
            let same = |a, b| self.file.fingerprint(a) == self.file.fingerprint(b);
            // Two equal constructions are a fair test of equality itself.
            let calls_subject = self
                .file
                .names(left)
                .any(|name| self.is_function(name) && !name.starts_with("new"));
            let is_plain = !self.file.slice(actual).contains('(');
            if (same(actual, expected) && is_plain) || (same(left, right) && calls_subject) {
                return Some("compares a value with itself");
            }
        }
        check
            .weak
            .then_some("checks only a type, or that there is a result")
    }

    fn assertions(&self) -> Option<Refusal> {
        let body = &self.chain.test.body;
        let statements = self.facts.statements(body);
        let returned = self
            .facts
            .all("return")
            .filter(|it| statements.iter().any(|own| own.start == it.start))
            .min_by_key(|it| it.start);
        let fault = |span: &Span| {
            if let Some(early) = returned.filter(|it| it.end <= span.start && encloses(body, span))
            {
                Some(self.refuse(
                    RefusalKind::ExitsEarly,
                    early,
                    "ends the test before its assertion; remove it",
                ))
            } else if self.facts.is_unreachable(span, body) {
                Some(self.refuse(
                    RefusalKind::SwallowedAssertion,
                    span,
                    "is never reached; assert in the test's own body",
                ))
            } else if self.facts.is_swallowed(span, &self.checks) {
                Some(self.refuse(
                    RefusalKind::SwallowedAssertion,
                    span,
                    "cannot fail the test, because its failure is caught; remove the handler",
                ))
            } else {
                None
            }
        };
        // A bare failure is as good as the condition that leads to it.
        let is_consequence = |check: &&Check| {
            check.actual.is_none()
                && self.checks.iter().any(|outer| {
                    outer.span != check.span
                        && outer.actual.is_some()
                        && encloses(&outer.span, &check.span)
                })
        };
        let of_checks = self
            .checks
            .iter()
            .filter(|it| !is_consequence(it))
            .map(|check| {
                fault(&check.span).or_else(|| {
                    let advice = format!(
                        "{}; compare the result with the exact value that it should have",
                        self.weakness(check)?
                    );
                    Some(self.refuse(RefusalKind::WeakAssertion, &check.span, &advice))
                })
            });
        let faults: Vec<Refusal> = of_checks
            .chain(self.unknown_helpers().into_iter().map(fault))
            .collect::<Option<_>>()?;
        let worst = faults
            .into_iter()
            .min_by_key(|it| it.kind == RefusalKind::WeakAssertion);
        let detail = "the test asserts nothing; compare the result with the exact value that it should have, or expect the error";
        worst.or_else(|| Some(Refusal::new(RefusalKind::NoAssertion, detail)))
    }

    fn determinism(&self) -> Option<Refusal> {
        let sources = [
            (
                "clock",
                "frozen",
                "reads the real clock; pass a fixed time, or freeze the clock",
            ),
            (
                "random",
                "seeded",
                "differs on every run; use fixed values, or a fixed seed",
            ),
        ];
        sources.into_iter().find_map(|(source, pin, advice)| {
            let is_own = |span: &&Span| {
                !self
                    .file
                    .names(span)
                    .take(1)
                    .any(|it| self.is_function(it) || self.is_of_subject(it))
            };
            let span = self
                .facts
                .all(source)
                .find(is_own)
                .filter(|_| !self.facts.has(pin))?;
            Some(self.refuse(RefusalKind::Nondeterministic, span, advice))
        })
    }
}
