//! The module under test as the search sees it: its public ways in, and its project's style.

use std::sync::LazyLock;

use heck::{ToLowerCamelCase, ToSnakeCase};
use regex::Regex;

use super::parameters::{self, Parameter};
use super::promises::{self, Promise};
use crate::explore::protocol::{Api, Entry};
use crate::explore::{Dialect, Expr, read};
use crate::pattern::pattern;
use crate::runner::{Runner, TestHome};
use crate::settings::Settings;
use crate::source::{Function, Module};
use crate::workspace::Worktree;

/// Where projects set their line length, or have their doctests run.
const CONFIGURATION: &[&str] = &[
    "pyproject.toml",
    "ruff.toml",
    ".ruff.toml",
    "setup.cfg",
    "tox.ini",
    ".flake8",
    "pytest.ini",
    ".pytest.ini",
    ".prettierrc",
    ".prettierrc.json",
    "biome.json",
    "package.json",
    ".editorconfig",
];

/// A module, and what it takes to run it.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub tree: &'a Worktree,
    pub runner: &'a dyn Runner,
    pub dialect: &'static Dialect,
    pub module: &'a Module,
    pub home: &'a TestHome,
    pub settings: &'a Settings,
}

pub struct Subject<'a> {
    pub module: &'a Module,
    pub dialect: &'static Dialect,
    pub seed: u64,
    /// Pages that may show it being called.
    pub manuals: Vec<&'a str>,
    /// Code that calls it: the project's other modules, and its tests as they run.
    pub callers: Vec<String>,
    pub api: Api,
    pub callees: Vec<Callee<'a>>,
    /// The text of the module's test file, which may not exist yet.
    pub existing: String,
    pub configuration: String,
    /// The longest line that the project allows.
    pub width: usize,
    /// The dialect's patterns of the same names.
    pub usages: Vec<(Regex, &'static str)>,
    pub keys: Vec<Regex>,
}

/// A function, method, constructor or operator that a test may use.
pub struct Callee<'a> {
    pub entry: Entry,
    /// `None` for one whose code is elsewhere. It is used only to build and prepare objects.
    pub function: Option<&'a Function>,
    pub parameters: Vec<Parameter>,
    pub promises: Vec<Promise>,
}

fn line_length(configuration: &str) -> Option<usize> {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?:line[-_]length|printWidth|lineWidth)"?\s*[=:]\s*(\d+)"#));
    const FLAKE8_DEFAULT: usize = 79;
    let set = SETTING
        .captures(configuration)
        .and_then(|it| it[1].parse().ok());
    set.or(configuration.contains("[flake8]").then_some(FLAKE8_DEFAULT))
}

impl<'a> Subject<'a> {
    pub fn new(place: Place<'a>, manuals: Vec<&'a str>, mut api: Api) -> Self {
        let Place {
            tree,
            dialect,
            module,
            home,
            ..
        } = place;
        // A file that cannot be read says nothing about style.
        let read = |path: &camino::Utf8Path| tree.read(path).ok().flatten();
        let imported = module
            .imported_files(tree.files())
            .into_iter()
            .filter_map(|path| read(&path));
        api.aliases.extend(
            imported
                .chain([module.text.clone()])
                .flat_map(|text| (dialect.aliases)(&text)),
        );
        let folders = module.path.ancestors().skip(1);
        let files =
            folders.flat_map(|folder| CONFIGURATION.iter().map(move |name| folder.join(name)));
        let configuration: String = files.filter_map(|path| read(&path)).collect();
        let mut subject = Self {
            module,
            seed: place.settings.seed,
            manuals,
            callers: vec![api.calls.join("\n")],
            dialect,
            callees: Vec::new(),
            existing: read(&home.path).unwrap_or_default(),
            width: line_length(&configuration)
                .unwrap_or(dialect.width)
                .clamp(60, 120),
            configuration,
            usages: dialect
                .usages
                .iter()
                .map(|(it, kind)| (pattern(it), *kind))
                .collect(),
            keys: dialect.keys.iter().copied().map(pattern).collect(),
            api,
        };
        subject.callees = subject
            .api
            .entries
            .iter()
            .filter_map(|entry| subject.callee(entry))
            .collect();
        subject
    }

    fn callee(&self, entry: &Entry) -> Option<Callee<'a>> {
        // Overloads come before the definition, and a property's setter after its getter.
        let mut namesakes = self
            .module
            .functions
            .iter()
            .filter(|it| it.qualified == entry.function);
        let function = match entry.form.as_deref() {
            Some(form) if !form.contains("{1}") => namesakes.next(),
            _ => namesakes.next_back(),
        };
        // Only running the module shows what it exports under another name, or under none.
        let exported =
            entry.parameters.is_none() && entry.receiver.is_none() && entry.constructs.is_none();
        let function = function.or_else(|| {
            let whole = self.api.names.get(&entry.callee).is_some_and(|it| it.whole);
            let names = entry
                .function
                .rsplit('.')
                .take(1)
                .chain(["default", "exports"].into_iter().filter(|_| whole));
            names
                .filter(|_| exported)
                .find_map(|name| self.module.function(name))
        });
        let usable = match function {
            Some(function) => {
                function.public
                    || entry.inherited
                    || entry.constructs.is_some()
                    // Python's worker lists only members with public names. `__all__` may leave out their class.
                    || (entry.receiver.is_some() && entry.parameters.is_some())
                    || (exported && function.owner.is_none())
            }
            None => entry.constructs.is_some() || entry.prepares,
        };
        usable.then(|| Callee {
            parameters: parameters::of(self, entry, function),
            promises: function
                .and_then(|it| it.doc.as_ref())
                .map(|doc| promises::promised(&doc.text))
                .unwrap_or_default(),
            entry: entry.clone(),
            function,
        })
    }

    pub fn read(&self, source: &str) -> Expr {
        read::expression(source, &self.dialect.spelling)
    }

    pub fn source(&self, expr: &Expr) -> String {
        expr.source(&self.dialect.spelling)
    }

    /// Whether a value has a part that no line of a test could hold with `margin` to spare.
    pub fn is_unwieldy(&self, value: &Expr, margin: usize) -> bool {
        const LONGEST_TEXT: usize = 320;
        let room = self.width - margin;
        value.any(&|part| match part {
            Expr::Text(text) if self.dialect.spelling.joins_texts() && text.len() > room => {
                let mut words = text.split([' ', '\n']);
                text.len() > LONGEST_TEXT || words.any(|it| it.len() > room - 8)
            }
            Expr::Text(text) | Expr::Bytes(text) => text.chars().count() > room,
            _ => false,
        })
    }

    /// A function's code, without its header and its docs.
    pub fn body(&self, function: &Function) -> String {
        let lines = self.module.text.lines().zip(1..);
        let body = lines.filter(|(_, number)| function.body_lines.contains(number));
        body.flat_map(|(line, _)| [line, "\n"]).collect()
    }

    pub fn line(&self, number: u32) -> &str {
        let index = (number as usize).saturating_sub(1);
        self.module.text.lines().nth(index).unwrap_or_default()
    }

    /// A name for a variable that hides nothing that a test imports.
    pub fn variable(&self, words: &str) -> String {
        self.variable_or(words, &format!("my {words}"))
    }

    pub fn variable_or(&self, words: &str, otherwise: &str) -> String {
        const RESERVED: &str = "class set list dict range filter map type object function import in \
                                lambda case switch default new result expected test it input dir \
                                float int str bytes bool id tuple iter format";
        let spell = |words: &str| match self.dialect.spelling.bare_keys {
            true => words.to_lower_camel_case(),
            false => words.to_snake_case(),
        };
        let name = spell(words);
        let reserved = RESERVED.split_whitespace().any(|it| it == name);
        match name.is_empty() || reserved || self.api.names.contains_key(&name) {
            true => spell(otherwise),
            false => name,
        }
    }
}
