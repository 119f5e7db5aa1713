//! Writes a draft as a pytest or unittest file.

use std::collections::{BTreeMap, BTreeSet};

use heck::{ToSnakeCase, ToUpperCamelCase};
use itertools::Itertools;

use super::DIALECT;
use super::scenery::{self, FOLDER, OUTPUT, SCENERY};
use crate::explore::layout::{Doc, Page};
use crate::explore::{Draft, ENTER, Expr, LEAVE, Step, Style, Table, read};
use crate::runner::Checks;

/// The worker stops the clock at the same moment.
const FROZEN_AT: &str = "2024-03-15 10:30:00";
const STANDARD_MODULES: &str = include_str!("../testfile/standard-library.txt");
/// pytest keeps `request` for itself, and the others are called in assertions.
const RESERVED: &[&str] = &[
    "request", "self", "pytest", "list", "str", "len", "dict", "repr", "item",
];

pub fn file(draft: &Draft, style: &Style) -> String {
    let used: BTreeSet<String> = draft.names(&DIALECT.spelling);
    let is_patched = draft.frozen && !style.clock.patches.is_empty();
    // A table's dates are made before the patch, and so are not of the class that the module sees.
    let holds_date = |table: &Table| {
        let mut cells = table.rows.iter().flatten();
        cells.any(|it| it.source(&DIALECT.spelling).contains("datetime.date"))
    };
    let table = (draft.table(&|name| RESERVED.contains(&name) || used.contains(name)))
        .filter(|it| !(is_patched && holds_date(it)));
    let mut writer = Writer {
        page: Page::new(style.width, 4),
        style,
        table: table.as_ref(),
        pytest: style.home.framework.checks == Checks::Native,
    };
    writer.test(draft, &used);
    let classes = style.clock.classes.iter().filter(|_| is_patched);
    let body = classes.chain([&writer.page.finish()]).join("\n\n");
    let imports = imports(&used, &body, style);
    format!("{imports}\n\n{body}")
}

fn imports(used: &BTreeSet<String>, body: &str, style: &Style) -> String {
    let mut wanted: BTreeMap<(u8, bool, &str), Vec<&str>> = BTreeMap::new();
    for (name, origin) in used
        .iter()
        .filter_map(|name| style.names.get_key_value(name))
    {
        let module = origin.module.as_deref().unwrap_or(&style.home.module);
        let is_under = |it: &str| module.split('.').next() == it.split('.').next();
        let section = match () {
            () if is_under(&style.home.module) => 2,
            () if STANDARD_MODULES.split_whitespace().any(is_under) => 0,
            () if origin.whole => 1,
            () => 2,
        };
        wanted
            .entry((section, !origin.whole, module))
            .or_default()
            .push(name);
    }
    let written = read::names(body);
    let own = [
        (0, "unittest"),
        (0, "datetime"),
        (0, "io"),
        (0, "os"),
        (0, "shutil"),
        (0, "sys"),
        (0, "tempfile"),
        (1, "pytest"),
    ];
    for (section, module) in own {
        if written.contains(&module) && body.contains(&format!("{module}.")) {
            wanted.entry((section, false, module)).or_default();
        }
    }
    for (module, name, sign) in [
        ("pathlib", "Path", "Path(tempfile"),
        ("unittest.mock", "patch", "@patch"),
    ] {
        if body.contains(sign) {
            wanted.entry((0, true, module)).or_default().push(name);
        }
    }
    if body.contains("@freeze_time") {
        wanted.insert((1, true, "freezegun"), vec!["freeze_time"]);
    }
    if is_django(style) && body.contains("(TestCase):") {
        wanted.insert((1, true, "django.test"), vec!["TestCase"]);
    }
    // Where the project's tests extend `sys.path`, that has to come before the module's import.
    let header = &style.home.header;
    let mut path_setting = header
        .find("import sys\n")
        .and_then(|start| header.get(start..header.rfind("from ")?));
    let mut text = String::new();
    let mut previous = None;
    for ((section, from, module), names) in wanted {
        if previous.replace(section).is_some_and(|it| it != section) {
            text.push('\n');
        }
        text += path_setting.take_if(|_| section == 2).unwrap_or_default();
        text += &match (from, names.first().filter(|it| **it != module)) {
            (true, _) => format!(
                "from {module} import {}\n",
                names.iter().unique().join(", ")
            ),
            (false, Some(alias)) => format!("import {module} as {alias}\n"),
            (false, None) => format!("import {module}\n"),
        };
    }
    text
}

fn is_django(style: &Style) -> bool {
    style.home.header.contains("django.test")
}

fn is_entered(call: &Expr) -> bool {
    matches!(call, Expr::Form(form, _) if form == ENTER)
}

/// Linters take an operator or a property on a line of its own for a mistake.
fn looks_useless(statement: &Expr) -> bool {
    let Expr::Form(form, _) = statement else {
        return false;
    };
    let compares = [" <= ", " >= ", " == ", " != "]
        .iter()
        .any(|it| form.contains(it));
    compares || !(form.ends_with(')') || form.contains("= {") || form.starts_with("del "))
}

/// In parentheses, if it would otherwise chain with a comparison.
fn operand(value: Expr) -> Expr {
    const LOOSE: &[&str] = &["==", "!=", "<", "<=", ">", ">=", "in", "not", "and", "or"];
    let is_loose = |form: &str| read::split(form, ' ').iter().any(|it| LOOSE.contains(it));
    match &value {
        Expr::Form(form, _) if is_loose(form) => value.within("({0})"),
        _ => value,
    }
}

struct Writer<'a> {
    page: Page,
    style: &'a Style<'a>,
    table: Option<&'a Table>,
    pytest: bool,
}

impl Writer<'_> {
    fn doc(&self, expr: &Expr) -> Doc {
        expr.doc(&DIALECT.spelling, self.style.quote)
    }

    fn test(&mut self, draft: &Draft, used: &BTreeSet<String>) {
        let depth = usize::from(!self.pytest);
        let mut parameters = match self.table {
            _ if !self.pytest => vec!["self".to_owned()],
            Some(table) => table.columns.clone(),
            None => Vec::new(),
        };
        if !self.pytest {
            let module = self
                .style
                .home
                .module
                .rsplit('.')
                .next()
                .unwrap_or_default();
            let class = module.to_upper_camel_case();
            let base = if is_django(self.style) {
                "TestCase"
            } else {
                "unittest.TestCase"
            };
            self.page.line(0, format!("class Test{class}({base}):"));
        }
        if draft.frozen {
            self.stop_clock(depth);
        }
        if self.pytest {
            let fixtures = SCENERY.fixtures.iter().filter(|it| used.contains(**it));
            parameters.extend(fixtures.map(|it| it.to_string()));
        } else {
            parameters.extend(self.patches(draft));
        }
        if let Some(table) = self.table.filter(|_| self.pytest) {
            self.parametrize(table);
        }
        let room = self
            .style
            .width
            .saturating_sub("    def test_(self):".len());
        let name = match draft.is_vague {
            true => draft.subject.to_snake_case(),
            false => draft.title(room, |title| title.replace('\'', "").to_snake_case()),
        };
        let header = Doc::call(
            format!("def test_{name}"),
            parameters.into_iter().map(Doc::from).collect(),
        );
        self.page.line(depth, Doc::Row(vec![header, ":".into()]));
        if !self.pytest && used.contains(FOLDER) {
            (self.page).line(2, format!("{FOLDER} = Path(tempfile.mkdtemp())"));
            (self.page).line(2, format!("self.addCleanup(shutil.rmtree, {FOLDER})"));
        }
        match self.table {
            Some(table) if self.pytest => self.steps(1, &table.steps),
            Some(table) => self.subtests(table),
            None => {
                for (at, scenario) in draft.scenarios.iter().enumerate() {
                    if at > 0 && scenario.len().max(draft.scenarios[at - 1].len()) > 1 {
                        self.page.blank();
                    }
                    self.steps(depth + 1, scenario);
                }
            }
        }
    }

    fn stop_clock(&mut self, depth: usize) {
        let patches = &self.style.clock.patches;
        if patches.is_empty() {
            let moment = vec![self.doc(&Expr::text(FROZEN_AT))];
            self.page.line(depth, Doc::call("@freeze_time", moment));
        }
        for (name, value) in patches {
            let arguments = vec![self.doc(&Expr::text(name)), value.as_str().into()];
            self.page.line(depth, Doc::call("@patch", arguments));
        }
    }

    /// The decorators that do for unittest what fixtures do for pytest. Returns the parameter that they add.
    fn patches(&mut self, draft: &Draft) -> Option<String> {
        let steps = draft.scenarios.iter().flatten();
        let source = steps.map(|it| it.source(&DIALECT.spelling)).join("\n");
        let quote = self.style.quote;
        if source.contains("monkeypatch.setenv") || source.contains("monkeypatch.delenv") {
            self.page.line(1, "@patch.dict(os.environ)");
        }
        for arguments in draft
            .scenarios
            .iter()
            .flatten()
            .filter_map(scenery::replacement)
        {
            let arguments = arguments.iter().map(|it| self.doc(&it.value)).collect();
            self.page.line(1, Doc::call("@patch", arguments));
        }
        let mut streams = ["out", "err"].into_iter();
        let stream = streams.find(|it| source.contains(&format!("{OUTPUT}.readouterr().{it}")))?;
        let patch = format!("@patch({quote}sys.std{stream}{quote}, new_callable=io.StringIO)");
        self.page.line(1, patch);
        Some("output".to_owned())
    }

    fn rows(&mut self, depth: usize, table: &Table) {
        for row in &table.rows {
            let cells = row.iter().zip(&table.columns).map(|(cell, column)| {
                let approximate = column.starts_with("expected") && self.pytest;
                if approximate {
                    approximately(cell)
                } else {
                    cell.clone()
                }
            });
            let row = match cells.collect_vec() {
                mut cells if cells.len() == 1 => cells.remove(0),
                cells => Expr::Tuple(cells),
            };
            self.page
                .line(depth, Doc::Row(vec![self.doc(&row), ",".into()]));
        }
    }

    fn parametrize(&mut self, table: &Table) {
        let squeezed: String = self.style.existing.split_whitespace().collect();
        let is_long = table.columns.join(", ").len() + 8 > self.style.width;
        let names = match (is_long || squeezed.contains("parametrize((")) && table.columns.len() > 1
        {
            true => Expr::Tuple(table.columns.iter().map(Expr::text).collect()),
            false => Expr::text(table.columns.join(", ")),
        };
        self.page.line(0, "@pytest.mark.parametrize(");
        self.page
            .line(1, Doc::Row(vec![self.doc(&names), ",".into()]));
        self.page.line(1, "[");
        self.rows(2, table);
        self.page.line(1, "],");
        self.page.line(0, ")");
    }

    fn subtests(&mut self, table: &Table) {
        self.page.line(2, "cases = [");
        self.rows(3, table);
        self.page.line(2, "]");
        self.page
            .line(2, format!("for {} in cases:", table.columns.join(", ")));
        let inputs = table
            .columns
            .iter()
            .filter(|name| !name.starts_with("expected") && *name != "message");
        let labels = inputs.map(|name| format!("{name}={name}").into()).collect();
        self.page.line(
            3,
            Doc::Row(vec![Doc::call("with self.subTest", labels), ":".into()]),
        );
        self.steps(4, &table.steps);
    }

    fn steps(&mut self, mut depth: usize, steps: &[Step]) {
        for (at, step) in steps.iter().enumerate() {
            let line = match step {
                Step::Bind(_, call) | Step::Do(call) if is_entered(call) => {
                    let name = match step {
                        Step::Bind(name, _) => format!(" as {name}:"),
                        _ => ":".to_owned(),
                    };
                    for it in self.in_dialect(call) {
                        let opening = vec![self.doc(&it), name.as_str().into()];
                        self.page.line(depth, Doc::Row(opening));
                    }
                    depth += 1;
                    if steps.get(at + 1) == Some(&Step::Do(Expr::code(LEAVE))) {
                        self.page.line(depth, "pass");
                    }
                    continue;
                }
                Step::Do(Expr::Code(mark)) if mark == LEAVE => {
                    depth -= 1;
                    continue;
                }
                _ if !self.pytest && scenery::replacement(step).is_some() => continue,
                Step::Do(call) => {
                    for it in self.in_dialect(call) {
                        self.page.line(depth, self.doc(&it));
                    }
                    continue;
                }
                Step::Bind(name, value) => {
                    Doc::Row(vec![format!("{name} = ").into(), self.doc(value)])
                }
                Step::Equal { actual, expected } if self.pytest => {
                    self.assert_in_width(depth, actual, expected);
                    continue;
                }
                Step::Equal { actual, expected } => self.assert_method(actual, expected),
                Step::Raises {
                    call,
                    error,
                    message,
                } => {
                    let context = self.raises(error, message.as_ref());
                    let opening = |context| Doc::Row(vec!["with ".into(), context, ":".into()]);
                    self.page.line(depth, opening(context));
                    if let Some(manager) = call.children().pop().filter(|_| is_entered(call)) {
                        self.page.line(depth + 1, opening(self.doc(manager)));
                        self.page.line(depth + 2, "pass");
                        continue;
                    }
                    let discard = if looks_useless(call) { "_ = " } else { "" };
                    self.page
                        .line(depth + 1, Doc::Row(vec![discard.into(), self.doc(call)]));
                    continue;
                }
            };
            self.page.line(depth, line);
        }
    }

    fn in_dialect(&self, step: &Expr) -> Vec<Expr> {
        match self.pytest {
            true => vec![step.clone()],
            false => scenery::for_unittest(step),
        }
    }

    fn raises(&self, error: &str, message: Option<&Expr>) -> Doc {
        let (callee, label) = match (self.pytest, message) {
            (true, _) => ("pytest.raises", "match="),
            (false, Some(_)) => ("self.assertRaisesRegex", ""),
            (false, None) => ("self.assertRaises", ""),
        };
        let message = message.map(|text| Doc::Row(vec![label.into(), self.doc(text)]));
        Doc::call(
            callee,
            std::iter::once(error.into()).chain(message).collect(),
        )
    }

    fn values<'e>(&'e self, expected: &'e Expr) -> Vec<&'e Expr> {
        self.table
            .map_or(vec![expected], |table| table.values(expected))
    }

    /// A call that would have to be broken up gets a line of its own.
    fn assert_in_width(&mut self, depth: usize, actual: &Expr, expected: &Expr) {
        let whole = self.assert(actual, expected);
        let opening = Doc::Row(vec!["assert ".into(), self.doc(actual), " == [".into()]);
        let is_divisible = !expected.children().is_empty() || expected.size() > Some(48);
        let breaks_well = is_divisible && self.page.fits(depth, &opening);
        if self.page.fits(depth, &whole) || breaks_well {
            return self.page.line(depth, whole);
        }
        let mut subject = actual.clone();
        if self.doc(actual).flat().contains('(') {
            self.page
                .line(depth, Doc::Row(vec!["actual = ".into(), self.doc(actual)]));
            subject = Expr::code("actual");
        }
        let check = self.assert(&subject, expected);
        if self.page.fits(depth, &check) || !matches!(expected, Expr::Text(_)) {
            return self.page.line(depth, check);
        }
        let opening = Doc::Row(vec!["assert ".into(), self.doc(&subject), " == ".into()]);
        self.page
            .line(depth, Doc::call(opening, vec![self.doc(expected)]));
    }

    fn assert(&self, actual: &Expr, expected: &Expr) -> Doc {
        let values = self.values(expected);
        let singleton = values
            .iter()
            .all(|value| matches!(value, Expr::Bool(_) | Expr::Null));
        let parts = match expected {
            Expr::Bool(true)
                if actual.is_compound()
                    || matches!(actual, Expr::Form(form, _) if form.starts_with("isinstance(")) =>
            {
                vec![self.doc(actual)]
            }
            Expr::Bool(false) if actual.is_compound() => {
                vec![self.doc(&actual.clone().within("not {0}"))]
            }
            _ if singleton => vec![
                self.doc(&actual.clone().within("{0} is ")),
                self.doc(expected),
            ],
            _ => vec![
                self.doc(&operand(actual.clone())),
                " == ".into(),
                self.doc(&operand(approximately(expected))),
            ],
        };
        Doc::Row(vec!["assert ".into(), Doc::Row(parts)])
    }

    fn assert_method(&self, actual: &Expr, expected: &Expr) -> Doc {
        let printed = Expr::code("output.getvalue()");
        let is_printed = actual.children() == [&Expr::code(OUTPUT)];
        let actual = if is_printed { &printed } else { actual };
        let values = self.values(expected);
        let inexact = values.iter().any(|value| value.is_inexact());
        let method = match expected {
            Expr::Null => return Doc::call("self.assertIsNone", vec![self.doc(actual)]),
            _ if values.iter().all(|value| matches!(value, Expr::Bool(_))) => "self.assertIs",
            _ if inexact && values.iter().all(|value| value.number().is_some()) => {
                "self.assertAlmostEqual"
            }
            _ => "self.assertEqual",
        };
        Doc::call(method, vec![self.doc(actual), self.doc(expected)])
    }
}

/// The value with `pytest.approx` around each inexact number, or around a flat run of them.
fn approximately(value: &Expr) -> Expr {
    fn rounded(value: &Expr) -> Expr {
        let mut value = value.clone();
        match &mut value {
            Expr::Float(number) => *number = format!("{number:.7e}").parse().unwrap_or(*number),
            other => other
                .children_mut()
                .into_iter()
                .for_each(|it| *it = rounded(it)),
        }
        value
    }
    let flat = match value {
        Expr::List(items) | Expr::Tuple(items) => {
            items.iter().all(|item| item.number().is_some()) && items.iter().any(Expr::is_inexact)
        }
        _ => value.is_inexact(),
    };
    let mut value = value.clone();
    match &mut value {
        _ if flat => return rounded(&value).within("pytest.approx({0})"),
        Expr::List(items) | Expr::Tuple(items) => {
            items.iter_mut().for_each(|it| *it = approximately(it))
        }
        Expr::Map(pairs) => pairs.iter_mut().for_each(|(_, it)| *it = approximately(it)),
        _ => {}
    }
    value
}
