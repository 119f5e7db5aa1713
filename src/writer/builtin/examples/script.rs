//! Makes each example of a document stand alone, with the statements that it depends on.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::find::{Expected, Statement, Trust};
use crate::explore::protocol::Probe;
use crate::explore::{Expr, Step, read};
use crate::pattern::pattern;
use crate::writer::builtin::target::Target;

const MAX_STEPS: usize = 8;
const MAX_INLINED: usize = 60;

#[derive(Debug, Clone)]
pub struct Script {
    pub steps: Vec<Step>,
    pub call: Expr,
    pub expected: Expected,
    pub quote: String,
    pub trust: Trust,
}

impl Script {
    /// Without the variables that are used only once, as long as the call stays short.
    fn inlined(mut self, target: &Target) -> Self {
        while let Some(Step::Bind(name, value)) = self.steps.last() {
            let (call, value_source) = (target.source(&self.call), target.source(value));
            let uses = read::names(&call)
                .into_iter()
                .filter(|it| it == name)
                .exactly_one()
                .ok();
            let short = call.len() + value_source.len() <= MAX_INLINED
                && !value.is_compound()
                && !matches!(value, Expr::Int(_) | Expr::Map(_));
            let Some(start) = uses
                .filter(|_| short)
                .map(|it| it.as_ptr().addr() - call.as_ptr().addr())
            else {
                break;
            };
            self.call =
                target.read(&[&call[..start], &value_source, &call[start + name.len()..]].concat());
            self.steps.pop();
        }
        self
    }

    pub fn probe(&self, target: &Target) -> Probe {
        Probe {
            steps: self
                .steps
                .iter()
                .map(|it| it.source(&target.dialect.spelling))
                .collect(),
            call: target.source(&self.call),
            ..Probe::default()
        }
    }
}

/// For each example, the ways to read it: without the earlier examples that use its objects, and
/// with them, in case they changed something.
pub fn scripts(target: &Target, statements: &[Statement]) -> Vec<Vec<Script>> {
    let mut renames = BTreeMap::new();
    let mut earlier: Vec<(Step, bool)> = Vec::new();
    let mut all = Vec::new();
    let mut reconfigured = false;
    for statement in statements {
        if note_import(target, &statement.code, &mut renames) {
            continue;
        }
        let code = localized(target, &statement.code, &renames);
        let step = step(target, &code);
        let is_block =
            read::top_level(&code).any(|(_, c)| c == ':' || c == ';') && !code.contains('?');
        if let (Some(expected), Step::Do(call), false) = (&statement.expected, &step, is_block) {
            let script = |steps| Script {
                steps,
                call: call.clone(),
                expected: match expected {
                    Expected::Value(text) => Expected::Value(localized(target, text, &renames)),
                    other => other.clone(),
                },
                quote: statement.quote.clone(),
                trust: statement.trust,
            };
            let readings =
                [false, true].map(|with_examples| needed(target, &earlier, &code, with_examples));
            let complete = readings[1].is_some() && !reconfigured;
            let scripts = readings
                .into_iter()
                .flatten()
                .dedup()
                .map(script)
                .map(|it| it.inlined(target));
            all.push(
                scripts
                    .map(|it| Script {
                        trust: if complete { it.trust } else { Trust::None },
                        ..it
                    })
                    .collect(),
            );
        }
        reconfigured |= may_reconfigure(target, &earlier, &step, statement);
        earlier.push((step, statement.expected.is_some()));
    }
    all
}

/// Whether a statement may set something up for all that follow, as choosing a locale does. Such
/// a one shows no value, and works on no object of the document's own.
fn may_reconfigure(
    target: &Target,
    earlier: &[(Step, bool)],
    step: &Step,
    statement: &Statement,
) -> bool {
    let call = match (step, &statement.expected) {
        (Step::Bind(name, call), _) if name.starts_with('_') => call,
        (Step::Do(call), None) => call,
        (Step::Do(call), Some(Expected::Value(shown))) if shown.starts_with('<') => call,
        _ => return false,
    };
    let source = target.source(call);
    let names = read::names(&source);
    let is_local = earlier
        .iter()
        .any(|(step, _)| matches!(step, Step::Bind(it, _) if names.first() == Some(&it.as_str())));
    let shows_nothing = statement.quote.starts_with(">>>")
        && target
            .brief
            .module
            .function(names.first().unwrap_or(&""))
            .is_some_and(|it| target.body(it).contains("return "));
    !is_local
        && !shows_nothing
        && !["print", "console", "assert"]
            .iter()
            .any(|it| source.starts_with(it))
}

fn step(target: &Target, code: &str) -> Step {
    static BINDING: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:const |let |var )?([\w$]+) *= *([^=>].*)$"));
    match BINDING.captures(code) {
        Some(found) => Step::Bind(found[1].to_owned(), target.read(&found[2])),
        None if read::split(code, ',').len() > 1 => Step::Do(target.read(&format!("({code})"))),
        None => Step::Do(target.read(code)),
    }
}

fn needed(
    target: &Target,
    earlier: &[(Step, bool)],
    code: &str,
    with_examples: bool,
) -> Option<Vec<Step>> {
    let bound = |name: &&str| {
        earlier
            .iter()
            .any(|(step, _)| matches!(step, Step::Bind(it, _) if it == name))
    };
    let variables = |source: &str| {
        read::names(source)
            .into_iter()
            .filter(bound)
            .map(str::to_owned)
            .collect_vec()
    };
    let mut wanted: BTreeSet<String> = variables(code).into_iter().collect();
    let mut steps = Vec::new();
    for (step, is_example) in earlier.iter().rev() {
        let source = match step {
            _ if wanted.is_empty() => break,
            Step::Bind(name, value) if wanted.remove(name) => target.source(value),
            Step::Do(call) if with_examples || !is_example => target.source(call),
            _ => continue,
        };
        let used = variables(&source);
        if matches!(step, Step::Bind(..)) || used.iter().any(|it| wanted.contains(it)) {
            wanted.extend(used);
            steps.insert(0, step.clone());
        }
    }
    (steps.len() <= MAX_STEPS).then_some(steps)
}

/// Notes what an import statement makes its names stand for. False for any other statement.
fn note_import(target: &Target, code: &str, renames: &mut BTreeMap<String, String>) -> bool {
    static WHOLE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:import (?:\* as )?([\w$]+) from|(?:const|let|var) ([\w$]+) = require\()")
    });
    let words = code
        .split([' ', ','])
        .filter(|it| !it.is_empty())
        .collect_vec();
    let is_module = |name: &str| {
        target
            .api
            .names
            .get(name)
            .is_some_and(|it| it.whole && it.module.is_some())
    };
    if let Some(name) = WHOLE
        .captures(code)
        .and_then(|it| it.get(1).or(it.get(2)))
        .map(|it| it.as_str())
    {
        renames.extend(
            (!target.api.names.contains_key(name)).then(|| (name.to_owned(), String::new())),
        );
        return true;
    }
    match words.as_slice() {
        ["import", module, "as", alias] => {
            let meaning = if is_module(module) { module } else { "" };
            renames.insert(alias.to_string(), meaning.to_owned());
        }
        ["from", module, "import", names @ ..] if is_module(module) => {
            renames.extend(
                names
                    .iter()
                    .map(|name| (name.to_string(), format!("{module}.{name}"))),
            );
        }
        ["import" | "from", ..] => {}
        _ => return code.contains("= require("),
    }
    true
}

/// `code` in the names that a test imports: `pkg.f(x)` becomes `f(x)`.
fn localized(target: &Target, code: &str, renames: &BTreeMap<String, String>) -> String {
    let is_package = |name: &str| {
        target.brief.home.module.split(['.', '/']).contains(&name)
            || renames.get(name).is_some_and(String::is_empty)
    };
    let is_own = |name: &str| {
        target
            .api
            .names
            .get(name)
            .is_some_and(|it| it.module.is_none())
    };
    let mut out = String::new();
    let mut copied = 0;
    for name in read::names(code) {
        let start = name.as_ptr().addr() - code.as_ptr().addr();
        let path = code[start..]
            .split(|c| !read::is_word(c) && c != '.')
            .next()
            .unwrap_or_default();
        let segments = path.split('.').collect_vec();
        let own = (1..segments.len())
            .rfind(|at| segments[..*at].iter().all(|it| is_package(it)) && is_own(segments[*at]));
        let (length, replacement) = match (own, renames.get(name)) {
            (Some(at), _) => (segments[..at].join(".").len() + 1, ""),
            (None, Some(meaning)) if !meaning.is_empty() => (name.len(), meaning.as_str()),
            _ => continue,
        };
        out.extend([&code[copied..start], replacement]);
        copied = start + length;
    }
    out + &code[copied..]
}
