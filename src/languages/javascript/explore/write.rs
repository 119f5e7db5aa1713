//! Writes a draft as a test file for vitest, jest, node:test, mocha or AVA.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::{DIALECT, is_typescript};
use crate::explore::layout::{Doc, Page};
use crate::explore::{Draft, Expr, Step, Style, Table};
use crate::runner::Checks;

/// The worker stops the clock at the same moment.
const FROZEN_AT: &str = "2024-03-15T10:30:00Z";
/// Up to this many assertions read better than a loop.
const MAX_PLAIN: usize = 8;

pub fn file(draft: &Draft, style: &Style) -> String {
    let used = draft.names(&DIALECT.spelling);
    // A table would widen the types of its cells.
    let long = draft.scenarios.iter().map(Vec::len).sum::<usize>() > MAX_PLAIN
        && !is_typescript(&style.home.path);
    let table = draft
        .table(&|name| used.contains(name) || name == "cases")
        .filter(|_| long);
    let indents = [style.existing, &style.module.text].map(|text| {
        text.lines()
            .map(|it| it.len() - it.trim_start_matches(' ').len())
            .find(|it| *it > 1)
    });
    let mut writer = Writer {
        page: Page::new(
            style.width,
            indents
                .into_iter()
                .flatten()
                .next()
                .filter(|it| *it == 4)
                .unwrap_or(2),
        ),
        style,
        table: table.as_ref(),
        library: style.home.framework.checks,
        end: if style.home.header.trim_end().ends_with(';') {
            ";"
        } else {
            ""
        },
        declared: BTreeSet::new(),
        draft,
    };
    writer.test();
    format!("{}\n{}", writer.imports(&used), writer.page.finish())
}

struct Writer<'a> {
    page: Page,
    style: &'a Style<'a>,
    draft: &'a Draft,
    table: Option<&'a Table>,
    library: Checks,
    /// What ends a statement.
    end: &'static str,
    declared: BTreeSet<String>,
}

/// The promise that an expression awaits, if it does.
fn awaited(expr: &Expr) -> Option<&Expr> {
    match expr {
        Expr::Form(form, operands) if form == "await {0}" => operands.first().map(|it| &it.value),
        _ => None,
    }
}

impl Writer<'_> {
    fn doc(&self, expr: &Expr) -> Doc {
        expr.doc(&DIALECT.spelling, self.style.quote)
    }

    fn import(&self, names: &str, module: &str) -> String {
        let module = self.doc(&Expr::text(module)).flat();
        match self.style.home.header.contains("require(") {
            true => format!("const {names} = require({module}){}\n", self.end),
            false => format!("import {names} from {module}{}\n", self.end),
        }
    }

    fn imports(&self, used: &BTreeSet<String>) -> String {
        let home = self.style.home;
        let (framework, own): (Vec<_>, Vec<_>) = home
            .header
            .split_inclusive('\n')
            .partition(|line| !line.contains("NAME"));
        let mut text = framework.concat();
        if self.library == Checks::Native && !text.contains("assert") {
            text += &self.import("assert", "node:assert");
        }
        // Jest's object is a global, unless the file imports its globals.
        if let Some((name, module)) = home.framework.timers.filter(|_| self.draft.frozen)
            && (name != "jest" || text.contains(module))
        {
            text += &self.import(&format!("{{ {name} }}"), module);
        }
        let names = used
            .iter()
            .filter_map(|name| self.style.names.get_key_value(name));
        let (whole, named): (Vec<_>, Vec<_>) = names.partition(|(_, origin)| origin.whole);
        for (name, _) in whole {
            let is_default = home.header.contains("require(")
                && self.style.module.text.contains("export default");
            text += &match own.first().filter(|line| !line.contains("{ NAME }")) {
                Some(line) => line.replacen("NAME", name, 1),
                None if is_default => self.import(&format!("{{ default: {name} }}"), &home.module),
                None => self.import(name, &home.module),
            };
        }
        if !named.is_empty() {
            text += &self.import(
                &format!("{{ {} }}", named.iter().map(|(name, _)| name).join(", ")),
                &home.module,
            );
        }
        text
    }

    fn statement(&mut self, depth: usize, doc: impl Into<Doc>) {
        self.page
            .line(depth, Doc::Row(vec![doc.into(), self.end.into()]));
    }

    fn test(&mut self) {
        let (draft, home) = (self.draft, self.style.home);
        let follows_the_file =
            !home.header.contains("test }") && self.style.existing.contains(" it(");
        let uses_it =
            home.framework.groups_tests || home.header.contains(" it }") || follows_the_file;
        let is_async = draft
            .scenarios
            .iter()
            .flatten()
            .any(|step| step.source(&DIALECT.spelling).contains("await "));
        let context = if self.library == Checks::Context {
            "t"
        } else {
            ""
        };
        let arrow = format!("{}({context}) => {{", if is_async { "async " } else { "" });
        let depth = usize::from(uses_it);
        let room = self.style.width.saturating_sub(r#"test("", () => {"#.len());
        let title = match uses_it {
            true => {
                self.page.line(
                    0,
                    format!(
                        "describe({}, () => {{",
                        self.doc(&Expr::text(&draft.subject)).flat()
                    ),
                );
                draft.title(room, |title| title[draft.subject.len()..].trim().to_owned())
            }
            false => draft.title(room, str::to_owned),
        };
        let title = self.doc(&Expr::Text(title)).flat();
        self.page.line(
            depth,
            format!("{}({title}, {arrow}", if uses_it { "it" } else { "test" }),
        );
        if let Some((timers, _)) = home.framework.timers.filter(|_| draft.frozen) {
            let now = self.doc(&Expr::text(FROZEN_AT)).flat();
            self.statement(
                depth + 1,
                format!("{timers}.useFakeTimers().setSystemTime(new Date({now}))"),
            );
            self.page.line(depth + 1, "try {");
            self.body(depth + 2);
            self.page.line(depth + 1, "} finally {");
            self.statement(depth + 2, format!("{timers}.useRealTimers()"));
            self.page.line(depth + 1, "}");
        } else {
            self.body(depth + 1);
        }
        (0..=depth)
            .rev()
            .for_each(|depth| self.statement(depth, "})"));
    }

    fn body(&mut self, depth: usize) {
        let Some(table) = self.table else {
            let scenarios = &self.draft.scenarios;
            for (at, scenario) in scenarios.iter().enumerate() {
                if at > 0 && scenario.len().max(scenarios[at - 1].len()) > 1 {
                    self.page.blank();
                }
                self.steps(depth, scenario);
            }
            return;
        };
        self.page.line(depth, "const cases = [");
        for row in &table.rows {
            self.page.line(
                depth + 1,
                Doc::Row(vec![self.doc(&Expr::List(row.clone())), ",".into()]),
            );
        }
        self.statement(depth, "]");
        self.page.line(
            depth,
            format!("for (const [{}] of cases) {{", table.columns.join(", ")),
        );
        self.steps(depth + 1, &table.steps);
        self.page.line(depth, "}");
    }

    fn steps(&mut self, depth: usize, steps: &[Step]) {
        for step in steps {
            let doc = match step {
                Step::Bind(name, value) => {
                    let binds = |it: &&Step| matches!(it, Step::Bind(other, _) if other == name);
                    let keyword = match self.draft.scenarios.iter().flatten().filter(binds).count()
                    {
                        _ if !self.declared.insert(name.clone()) => "",
                        2.. if self.table.is_none() => "let ",
                        _ => "const ",
                    };
                    Doc::Row(vec![format!("{keyword}{name} = ").into(), self.doc(value)])
                }
                Step::Do(call) => self.doc(call),
                Step::Equal { actual, expected } => self.equal(actual, expected),
                Step::Raises {
                    call,
                    error,
                    message,
                } => self.raises(call, error, message.as_ref()),
            };
            self.statement(depth, doc);
        }
    }

    fn expect(&self, subject: Doc, matcher: &str, arguments: Vec<Doc>) -> Doc {
        Doc::Row(vec![
            Doc::call("expect", vec![subject]),
            Doc::call(format!(".{matcher}"), arguments),
        ])
    }

    fn equal(&self, actual: &Expr, expected: &Expr) -> Doc {
        let values = self
            .table
            .map_or(vec![expected], |table| table.values(expected));
        let close = values.iter().all(|it| it.number().is_some())
            && values.iter().any(|it| it.is_inexact());
        let deep = values.iter().any(|it| {
            !it.children().is_empty()
                || it.size().is_some() && !matches!(it, Expr::Text(_))
                || matches!(it, Expr::Code(code) if code.starts_with('/') || self.declared.contains(code))
        });
        let (actual, expected) = (self.doc(actual), self.doc(expected));
        match (self.library, close, deep) {
            (Checks::Matchers, true, _) => {
                self.expect(actual, "toBeCloseTo", vec![expected, "8".into()])
            }
            (Checks::Matchers, _, true) => self.expect(actual, "toEqual", vec![expected]),
            (Checks::Matchers, ..) => self.expect(actual, "toBe", vec![expected]),
            (Checks::Chains, true, _) => {
                self.expect(actual, "to.be.closeTo", vec![expected, "1e-8".into()])
            }
            (Checks::Chains, _, true) => self.expect(actual, "to.deep.equal", vec![expected]),
            (Checks::Chains, ..) => self.expect(actual, "to.equal", vec![expected]),
            (Checks::Library, true, _) => {
                Doc::call("assert.closeTo", vec![actual, expected, "1e-8".into()])
            }
            (Checks::Native | Checks::Context, true, _) => {
                let distance = Doc::call(
                    "Math.abs",
                    vec![Doc::Row(vec![actual, " - ".into(), expected])],
                );
                Doc::call(
                    if self.library == Checks::Native {
                        "assert.ok"
                    } else {
                        "t.true"
                    },
                    vec![Doc::Row(vec![distance, " < 1e-8".into()])],
                )
            }
            (Checks::Context, _, true) => Doc::call("t.deepEqual", vec![actual, expected]),
            (Checks::Context, ..) => Doc::call("t.is", vec![actual, expected]),
            (.., true) => Doc::call("assert.deepStrictEqual", vec![actual, expected]),
            _ => Doc::call("assert.strictEqual", vec![actual, expected]),
        }
    }

    fn raises(&self, call: &Expr, error: &str, message: Option<&Expr>) -> Doc {
        // Every error is an `Error`, so there the message says more.
        let wanted = match message.filter(|_| error == "Error") {
            Some(Expr::Text(text)) => format!("/{text}/").into(),
            Some(column) => Doc::call("new RegExp", vec![self.doc(column)]),
            None => Doc::from(error),
        };
        let thunk = |call| Doc::Row(vec!["() => ".into(), self.doc(call)]);
        let awaiting = |doc| Doc::Row(vec!["await ".into(), doc]);
        let expectation = |wanted| {
            let is_message = message.is_some() && error == "Error";
            let key = if is_message {
                "{ message: "
            } else {
                "{ instanceOf: "
            };
            Doc::Row(vec![key.into(), wanted, " }".into()])
        };
        match (self.library, awaited(call)) {
            (Checks::Context, Some(promise)) => awaiting(Doc::call(
                "t.throwsAsync",
                vec![self.doc(promise), expectation(wanted)],
            )),
            (Checks::Context, None) => {
                Doc::call("t.throws", vec![thunk(call), expectation(wanted)])
            }
            (Checks::Matchers, Some(promise)) => {
                awaiting(self.expect(self.doc(promise), "rejects.toThrow", vec![wanted]))
            }
            (Checks::Matchers, None) => self.expect(thunk(call), "toThrow", vec![wanted]),
            (Checks::Native, Some(promise)) => {
                awaiting(Doc::call("assert.rejects", vec![self.doc(promise), wanted]))
            }
            (Checks::Chains, None) => self.expect(thunk(call), "to.throw", vec![wanted]),
            (_, None) => Doc::call("assert.throws", vec![thunk(call), wanted]),
            // Chai checks no rejections without a plugin.
            (library, Some(promise)) => {
                let caught = Doc::Row(vec![
                    "await ".into(),
                    self.doc(promise),
                    ".catch((error) => error)".into(),
                ]);
                match library {
                    Checks::Chains => self.expect(caught, "to.be.instanceOf", vec![error.into()]),
                    _ => Doc::call("assert.instanceOf", vec![caught, error.into()]),
                }
            }
        }
    }
}
