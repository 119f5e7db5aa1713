//! How a test file imports its framework and its module, in the manner of the project's others.

use std::sync::LazyLock;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use regex::Regex;

use super::NodeRunner;
use super::frameworks::Framework;
use super::home::Home;
use super::layout::{compiled_extension, is_script, is_typescript};
use crate::runner::TestHome;
use crate::workspace::Worktree;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static RELATIVE_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b(?:from|import|require)\s*\(?\s*["'](\.\.?(?:/[^"']*)?)["']"#));
static ESM: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^(?:import\s+[\w{*"']|export\s)"#));
static NAMED_EXPORT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)^export\s+(?:async|function|class|abstract|const|let|var|enum|[{*])",
        r"|\bexports(?:\.\w+|\[.*\])\s*=|\bmodule\.exports\s*=\s*(?:\{|Object\b)",
    ))
});
static SOLE_EXPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^export\s+(?:default\b|=)|\bmodule\.exports\s*="));
static NODE_RESOLUTION: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?i)"module(?:Resolution)?"\s*:\s*"node(?:next|\d\d)""#));
static SHOULD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\.should\.\w"));
static CHAI_ASSERT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\bassert\b.*chai|chai.*\bassert\b"));

/// The files that `text` at `path` imports by a relative path, each with that path as written.
pub fn relative_imports<'t>(
    path: &Utf8Path,
    text: &'t str,
) -> impl Iterator<Item = (Utf8PathBuf, &'t str)> {
    RELATIVE_IMPORT
        .captures_iter(text)
        .filter_map(move |found| {
            let written = found.get(1)?.as_str();
            let mut target = path.parent()?.to_owned();
            for part in Utf8Path::new(written).components() {
                match part {
                    Utf8Component::ParentDir => drop(target.pop()),
                    Utf8Component::Normal(name) => target.push(name),
                    _ => {}
                }
            }
            Some((target, written))
        })
}

struct Style {
    esm: bool,
    quote: char,
    end: &'static str,
}

impl Style {
    fn of(sample: &str, esm: bool) -> Self {
        let is_code = |line: &&str| {
            line.contains("require(")
                || line.starts_with("import ")
                || line.trim_start().starts_with("return ")
        };
        let lines = || sample.lines().filter(is_code);
        let count = |mark: char| lines().filter(|line| line.contains(mark)).count();
        Self {
            esm,
            quote: if count('"') > count('\'') { '"' } else { '\'' },
            end: if count(';') == 0 && lines().count() > 0 {
                ""
            } else {
                ";"
            },
        }
    }

    fn import(&self, names: &str, module: &str) -> String {
        let Self { quote, end, .. } = self;
        let module = module
            .replace('\\', r"\\")
            .replace(*quote, &format!("\\{quote}"));
        match (self.esm, names) {
            (true, "") => format!("import {quote}{module}{quote}{end}\n"),
            (true, _) => format!("import {names} from {quote}{module}{quote}{end}\n"),
            (false, "") => format!("require({quote}{module}{quote}){end}\n"),
            (false, _) => format!("const {names} = require({quote}{module}{quote}){end}\n"),
        }
    }
}

pub fn describe(runner: &NodeRunner, tree: &Worktree, source: &Utf8Path, home: Home) -> TestHome {
    let code = tree.read(source).ok().flatten().unwrap_or_default();
    let model = home.model.as_ref().map(|(_, text)| text.as_str());
    let esm = match home.path.extension() {
        Some("mjs" | "mts") => true,
        Some("cjs") => false,
        _ if runner.plan.framework == Framework::Vitest || runner.manifest.is_esm() => true,
        _ => match model.filter(|text| ESM.is_match(text) || text.contains("require(")) {
            Some(model) => ESM.is_match(model),
            None => is_typescript(&home.path) || ESM.is_match(&code),
        },
    };
    let style = Style::of(model.unwrap_or(&code), esm);
    let module = specifier(runner, tree, source, &home, &code, esm);
    let (framework, mut header) = framework_imports(runner, tree, &style, &home);
    let is_sole = SOLE_EXPORT.is_match(&code) && !NAMED_EXPORT.is_match(&code);
    let needs_default = is_sole && !esm && ESM.is_match(&code);
    let names = match (is_sole, needs_default) {
        (_, true) => "{ default: NAME }",
        (true, _) => "NAME",
        _ => "{ NAME }",
    };
    header += &style.import(names, &module);
    TestHome {
        path: home.path,
        framework,
        module,
        header,
        companions: vec![],
    }
}

fn framework_imports(
    runner: &NodeRunner,
    tree: &Worktree,
    style: &Style,
    home: &Home,
) -> (String, String) {
    let model = home.model.as_ref().map_or("", |(_, text)| text.as_str());
    let framework = runner.plan.framework;
    let has = |package| runner.installed(tree, package).is_some();
    let uses = |package: &str| {
        model.contains(&format!("'{package}'")) || model.contains(&format!("\"{package}\""))
    };
    let test = if model.contains(" it(") || model.contains("\tit(") {
        "describe, it"
    } else {
        "test"
    };
    let assert = || {
        let usual = ["node:assert", "assert", "assert/strict"]
            .into_iter()
            .find(|it| uses(it));
        let starred = is_typescript(&home.path) && model.contains("* as assert");
        style.import(
            if starred { "* as assert" } else { "assert" },
            usual.unwrap_or("node:assert/strict"),
        )
    };
    let with_expect = if test == "test" {
        "{ expect, test }"
    } else {
        "{ describe, expect, it }"
    };
    let (library, imports) = match framework {
        Framework::Vitest if !model.is_empty() && !uses("vitest") => ("", String::new()),
        Framework::Vitest => ("", style.import(with_expect, "vitest")),
        Framework::Jest => {
            let lacks_types = is_typescript(&home.path) && has("ts-jest") && !has("@types/jest");
            match uses("@jest/globals") || (lacks_types && model.is_empty()) {
                true => ("", style.import(with_expect, "@jest/globals")),
                false => ("", String::new()),
            }
        }
        Framework::NodeTest => (
            "",
            style.import(&format!("{{ {test} }}"), "node:test") + &assert(),
        ),
        Framework::Mocha if SHOULD.is_match(model) && uses("should") => {
            (" with should", style.import("", "should"))
        }
        Framework::Mocha if CHAI_ASSERT.is_match(model) => {
            (" with chai's assert", style.import("{ assert }", "chai"))
        }
        Framework::Mocha
            if uses("chai")
                || (has("chai")
                    && runner.manifest.depends_on("chai")
                    && !model.contains("assert")) =>
        {
            (" with chai's expect", style.import("{ expect }", "chai"))
        }
        Framework::Mocha => (" with node:assert", assert()),
    };
    let is_tdd = framework == Framework::Mocha
        && (runner.plan.flag("--ui -u") == Some("tdd") || model.contains("\nsuite("));
    let interface = if is_tdd { " (suite and test)" } else { "" };
    (format!("{}{interface}{library}", framework.name()), imports)
}

/// The path by which the test file imports `source`.
fn specifier(
    runner: &NodeRunner,
    tree: &Worktree,
    source: &Utf8Path,
    home: &Home,
    code: &str,
    esm: bool,
) -> String {
    let layout = &runner.layout;
    let build = runner
        .ready
        .build
        .as_ref()
        .filter(|build| !build.holds_tests);
    let compiled = build.and_then(|it| it.compiled(&runner.folder(tree), layout.relative(source)));
    let target = compiled.map_or_else(|| source.to_owned(), |file| layout.root.join(file));

    let samples = home
        .model
        .iter()
        .map(|(path, text)| (path.as_path(), text.as_str()));
    let imports: Vec<_> = samples
        .chain([(source, code)])
        .flat_map(|(path, text)| relative_imports(path, text).collect::<Vec<_>>())
        .collect();
    let is_data = |written: &str| {
        [".json", ".css", ".", "/"]
            .iter()
            .any(|end| written.ends_with(end))
    };
    let habit = imports
        .iter()
        .map(|(_, written)| Utf8Path::new(written))
        .find(|it| !is_data(it.as_str()));
    let tsconfig = tree
        .read(&layout.root.join("tsconfig.json"))
        .ok()
        .flatten()
        .unwrap_or_default();
    let is_native = runner.plan.framework.is_measured_by_v8();
    let strips_types = is_native
        && runner
            .plan
            .node_flags
            .iter()
            .all(|it| it.contains("-types"))
        && runner.ready.loader.is_empty()
        && runner.plan.framework == Framework::NodeTest
        && runner.ready.build.is_none();
    let extension = match (target.extension(), habit) {
        (own @ Some("mjs" | "cjs"), _) => own,
        (own, _) if !is_typescript(&target) => {
            let is_required = esm
                && (runner.manifest.is_esm()
                    || home.path.extension() == Some("mjs")
                    || (is_native && habit.is_none()));
            own.filter(|_| is_required || habit.is_some_and(is_script))
        }
        (own, Some(habit)) if is_typescript(habit) => own,
        (_, Some(habit)) => is_script(habit).then(|| compiled_extension(&target)),
        (own, None) if strips_types => own,
        (own, None) => {
            let is_required = own == Some("mts")
                || (runner.manifest.is_esm() && (is_native || NODE_RESOLUTION.is_match(&tsconfig)));
            is_required.then(|| compiled_extension(&target))
        }
    };

    let folder = home.path.parent().unwrap_or(Utf8Path::new(""));
    let shared = folder
        .iter()
        .zip(target.iter())
        .take_while(|(a, b)| a == b)
        .count();
    let up = match folder.iter().count() - shared {
        0 => "./".to_owned(),
        levels => "../".repeat(levels),
    };
    let down: Utf8PathBuf = target.with_extension("").iter().skip(shared).collect();
    format!(
        "{up}{down}{}",
        extension.map(|it| format!(".{it}")).unwrap_or_default()
    )
}
