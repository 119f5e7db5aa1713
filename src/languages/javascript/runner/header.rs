//! How a test file imports its framework and its module, in the manner of the project's others.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;

use super::super::source::resolve;
use super::NodeRunner;
use super::frameworks::Framework;
use super::home::Home;
use super::layout::{compiled_extension, is_script, is_typescript};
use crate::paths::{folder_of, import_path, without_dots};
use crate::pattern::pattern;
use crate::runner::{self, Checks, TestHome};
use crate::source::FileIndex;
use crate::workspace::Worktree;

static RELATIVE_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b(?:from|import|require)\s*\(?\s*["'](\.\.?(?:/[^"']*)?)["']"#));
static ALIASED_IMPORT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\b(?:from|require)\s*\(?\s*["']((?:[@~#]\w*|src)/)([^"']+)["']"#));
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
            Some((without_dots(&folder_of(path).join(written)), written))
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
) -> (runner::Framework, String) {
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
    let (checks, library, imports) = match framework {
        Framework::Vitest if !model.is_empty() && !uses("vitest") => {
            (Checks::Matchers, "", String::new())
        }
        Framework::Vitest => (Checks::Matchers, "", style.import(with_expect, "vitest")),
        Framework::Jest => {
            let lacks_types = is_typescript(&home.path) && has("ts-jest") && !has("@types/jest");
            match uses("@jest/globals") || (lacks_types && model.is_empty()) {
                true => (
                    Checks::Matchers,
                    "",
                    style.import(with_expect, "@jest/globals"),
                ),
                false => (Checks::Matchers, "", String::new()),
            }
        }
        Framework::NodeTest => (
            Checks::Native,
            "",
            style.import(&format!("{{ {test} }}"), "node:test") + &assert(),
        ),
        Framework::Ava => (Checks::Context, "", style.import("test", "ava")),
        Framework::Mocha if SHOULD.is_match(model) && uses("should") => {
            (Checks::Native, " with should", style.import("", "should"))
        }
        Framework::Mocha if CHAI_ASSERT.is_match(model) => (
            Checks::Library,
            " with chai's assert",
            style.import("{ assert }", "chai"),
        ),
        Framework::Mocha
            if uses("chai")
                || (has("chai")
                    && runner.manifest.depends_on("chai")
                    && !model.contains("assert")) =>
        {
            (
                Checks::Chains,
                " with chai's expect",
                style.import("{ expect }", "chai"),
            )
        }
        Framework::Mocha => (Checks::Native, " with node:assert", assert()),
    };
    let is_tdd = framework == Framework::Mocha
        && (runner.plan.flag("--ui -u") == Some("tdd") || model.contains("\nsuite("));
    let interface = if is_tdd { " (suite and test)" } else { "" };
    let row = runner::Framework {
        name: format!("{}{interface}{library}", framework.name()),
        checks,
        groups_tests: framework == Framework::Mocha && !is_tdd,
        timers: match framework {
            Framework::Vitest => Some(("vi", "vitest")),
            Framework::Jest => Some(("jest", "@jest/globals")),
            Framework::Mocha | Framework::Ava | Framework::NodeTest => None,
        },
    };
    (row, imports)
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
    let build = runner.ready.build.as_ref().filter(|it| !it.holds_tests);
    let compiled = build.and_then(|it| it.compiled(&runner.folder(tree), layout.relative(source)));
    let target = compiled.map_or_else(|| source.to_owned(), |file| layout.root.join(file));

    let model = home.model.as_ref();
    let habit = model.and_then(|(path, text)| first_code_import(path, text));
    let habit = habit.or_else(|| first_code_import(source, code));
    let extension = if is_typescript(&target) {
        typescript_extension(runner, tree, &target, habit)
    } else {
        let is_native = runner.plan.framework.is_measured_by_v8() && habit.is_none();
        let is_module = runner.manifest.is_esm() || home.path.extension() == Some("mjs");
        let is_required = esm && (is_module || is_native);
        let is_written = |own: &&str| {
            is_required || habit.is_some_and(is_script) || matches!(*own, "mjs" | "cjs")
        };
        target.extension().filter(is_written)
    };
    let stem = target.with_extension("");
    if let Some(aliased) = model.and_then(|(path, text)| by_alias(tree, path, text, &stem)) {
        return aliased;
    }
    let path = import_path(&home.path, &stem);
    extension.map_or(path.clone(), |extension| format!("{path}.{extension}"))
}

/// `stem` by the alias, such as `@/`, under which the test at `path` imports files around it.
fn by_alias(tree: &Worktree, path: &Utf8Path, text: &str, stem: &Utf8Path) -> Option<String> {
    let index = FileIndex::new(tree.files());
    ALIASED_IMPORT.captures_iter(text).find_map(|found| {
        let (_, [alias, rest]) = found.extract();
        let rest = Utf8Path::new(rest);
        let bare = if is_script(rest) {
            rest.with_extension("")
        } else {
            rest.into()
        };
        let is_meant = |file: &&Utf8Path| file.with_extension("").ends_with(&bare);
        let file = match resolve(&format!("{alias}{rest}"), path, &index) {
            Some(file) => Some(file).filter(is_meant)?,
            // As in `@models/user`, where the alias is named after its folder.
            None => (tree.files().iter().map(|it| it.as_path()).filter(is_meant)).find(|it| {
                it.iter()
                    .any(|part| part == alias.trim_matches(['@', '#', '/']))
            })?,
        };
        let folder = file.ancestors().nth(rest.iter().count())?;
        let extension = rest.extension().filter(|_| is_script(rest));
        let path = format!("{alias}{}", stem.strip_prefix(folder).ok()?);
        Some([path.as_str()].into_iter().chain(extension).join("."))
    })
}

/// The first relative import of a script, which shows how the project spells extensions.
fn first_code_import<'t>(path: &Utf8Path, text: &'t str) -> Option<&'t Utf8Path> {
    let is_code = |written: &&str| {
        ![".json", ".css", ".", "/"]
            .iter()
            .any(|end| written.ends_with(end))
    };
    let mut imports = relative_imports(path, text).map(|(_, written)| written);
    imports.find(is_code).map(Utf8Path::new)
}

/// TypeScript is imported by its own extension, by the compiled one, or by none.
fn typescript_extension<'a>(
    runner: &NodeRunner,
    tree: &Worktree,
    target: &'a Utf8Path,
    habit: Option<&Utf8Path>,
) -> Option<&'a str> {
    let (plan, ready) = (&runner.plan, &runner.ready);
    let node_strips_types = plan.framework == Framework::NodeTest
        && plan.node_flags.iter().all(|it| it.contains("-types"))
        && ready.loader.is_empty()
        && ready.build.is_none();
    let is_required = || {
        let tsconfig = tree.read(&runner.layout.root.join("tsconfig.json"));
        let tsconfig = tsconfig.ok().flatten().unwrap_or_default();
        let node_resolves =
            plan.framework.is_measured_by_v8() || NODE_RESOLUTION.is_match(&tsconfig);
        target.extension() == Some("mts") || (runner.manifest.is_esm() && node_resolves)
    };
    match habit {
        Some(habit) if is_typescript(habit) => target.extension(),
        Some(habit) => is_script(habit).then(|| compiled_extension(target)),
        None if node_strips_types => target.extension(),
        None => is_required().then(|| compiled_extension(target)),
    }
}
