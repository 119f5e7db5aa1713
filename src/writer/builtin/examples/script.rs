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

/// A document's statements, in the names that a test imports.
pub struct Program {
    lines: Vec<Line>,
}

struct Line {
    code: String,
    step: Step,
    shows_result: bool,
    /// The example that it is, without its steps.
    example: Option<Script>,
    /// The lines that bound the variables which it uses.
    uses: BTreeSet<usize>,
}

impl Program {
    pub fn new(target: &Target, statements: &[Statement]) -> Self {
        let (mut renames, mut bound) = (BTreeMap::new(), BTreeMap::new());
        let mut lines = Vec::new();
        for statement in statements {
            if note_import(target, &statement.code, &mut renames) {
                continue;
            }
            let code = localized(target, &statement.code, &renames);
            let step = step(target, &code);
            let source = match &step {
                Step::Bind(_, value) => target.source(value),
                // `names` would take the `a` of `a=1` for a keyword.
                _ => code.replacen('=', " =", usize::from(!code.contains('('))),
            };
            let names = read::names(&source).into_iter();
            let uses = names.filter_map(|name| bound.get(name).copied()).collect();
            let is_block =
                read::top_level(&code).any(|(_, c)| c == ':' || c == ';') && !code.contains('?');
            let example = match (&statement.expected, &step) {
                (Some(expected), Step::Do(call)) if !is_block => Some(Script {
                    steps: Vec::new(),
                    call: call.clone(),
                    expected: match expected {
                        Expected::Value(text) => Expected::Value(localized(target, text, &renames)),
                        other => other.clone(),
                    },
                    quote: statement.quote.clone(),
                    trust: statement.trust,
                }),
                _ => None,
            };
            if let Step::Bind(name, _) = &step {
                bound.insert(name.clone(), lines.len());
            }
            lines.push(Line {
                shows_result: statement.expected.is_some(),
                example: example.filter(|it| it.trust != Trust::Disowned),
                code,
                step,
                uses,
            });
        }
        Self { lines }
    }

    /// The places of the examples.
    pub fn examples(&self) -> impl Iterator<Item = usize> {
        self.lines.iter().positions(|line| line.example.is_some())
    }

    /// The ways to make an example stand alone, shortest first: with the statements that make and
    /// change its variables, then with the examples that use them too, then with all that shares
    /// an object with them.
    pub fn readings(&self, target: &Target, at: usize) -> Vec<Script> {
        let choices = [
            self.needed(at, |line| !line.shows_result),
            self.needed(at, |_| true),
            self.related(at),
        ];
        let is_writable = |places: &BTreeSet<usize>| {
            let is_one_line = |place: &usize| !self.lines[*place].code.contains('\n');
            places.len() <= MAX_STEPS && places.iter().all(is_one_line)
        };
        let script = |places: BTreeSet<usize>| {
            let lines = places.iter().map(|place| &self.lines[*place]);
            // Showing a variable does nothing to it.
            let acting = lines.filter(|line| !line.code.chars().all(read::is_word));
            let steps = acting.map(|line| line.step.clone());
            Some(Script {
                steps: steps.collect(),
                ..self.lines[at].example.clone()?
            })
        };
        let scripts = choices.into_iter().dedup().filter(is_writable);
        let scripts = scripts.filter_map(script);
        scripts.map(|it| it.inlined(target)).collect()
    }

    /// An example after all that its document runs before it. Two things are left out, neither of
    /// which can bear on it: an unrelated variable that calls nothing, and an example with no
    /// variables that is not `worth_running`.
    pub fn whole(
        &self,
        target: &Target,
        at: usize,
        worth_running: impl Fn(usize) -> bool,
    ) -> Probe {
        let related = self.related(at);
        let used: BTreeSet<_> = self.lines[..at].iter().flat_map(|it| &it.uses).collect();
        let matters = |(place, line): &(usize, &Line)| match &line.step {
            _ if related.contains(place) || used.contains(place) || !line.uses.is_empty() => true,
            Step::Bind(..) => line.code.contains('('),
            _ => !line.shows_result || worth_running(*place),
        };
        let statement = |(_, line): (usize, &Line)| {
            // One document may declare a name in each of its blocks.
            let declared = ["const ", "let "].iter();
            let rest = declared.filter_map(|it| line.code.strip_prefix(it)).next();
            rest.map_or(line.code.clone(), |rest| format!("var {rest}"))
        };
        let earlier = self.lines[..at].iter().enumerate();
        Probe {
            steps: earlier.filter(matters).map(statement).collect(),
            call: self.lines[at].step.source(&target.dialect.spelling),
            ..Probe::default()
        }
    }

    /// The lines that bind the variables of line `at`, and those that use them and `may_change` them.
    fn needed(&self, at: usize, may_change: impl Fn(&Line) -> bool) -> BTreeSet<usize> {
        let mut needed = self.lines[at].uses.clone();
        for (place, line) in self.lines[..at].iter().enumerate().rev() {
            if needed.first().is_none_or(|first| place < *first) {
                break;
            }
            let acts = matches!(line.step, Step::Do(_)) && may_change(line);
            if needed.contains(&place) || acts && !line.uses.is_disjoint(&needed) {
                needed.insert(place);
                needed.extend(&line.uses);
            }
        }
        needed
    }

    /// The earlier lines that any chain of shared variables joins to line `at`: a view of a list
    /// sees what is appended to the list later.
    fn related(&self, at: usize) -> BTreeSet<usize> {
        let mut related = self.lines[at].uses.clone();
        while let Some(&first) = related.first() {
            let known = related.len();
            for (place, line) in self.lines[..at].iter().enumerate().skip(first) {
                if related.contains(&place) || !line.uses.is_disjoint(&related) {
                    related.insert(place);
                    related.extend(&line.uses);
                }
            }
            if related.len() == known {
                break;
            }
        }
        related
    }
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
    let is_foreign = |module: &str| {
        let top = module.split('.').next().unwrap_or_default();
        !top.is_empty() && !target.module.path.as_str().contains(top)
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
        ["import", module, "as", _] if is_foreign(module) && !is_module(module) => {}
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
        // A name from another package is neither the function under test nor the built-in one.
        ["from", module, "import", names @ ..] if is_foreign(module) => {
            let origin = |name: &str| target.api.names.get(name)?.module.as_deref();
            let unknown = names.iter().filter(|name| origin(name) != Some(module));
            renames.extend(unknown.map(|name| (name.to_string(), format!("{module}.{name}"))));
        }
        // An import that binds nothing is there for what it does.
        ["import", path] if path.starts_with(['"', '\'']) => return false,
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
    let mut out = String::new();
    let mut copied = 0;
    for name in read::names(code) {
        let start = name.as_ptr().addr() - code.as_ptr().addr();
        let path = code[start..]
            .split(|c| !read::is_word(c) && c != '.')
            .next()
            .unwrap_or_default();
        let segments = path.split('.').collect_vec();
        let own = (1..segments.len()).rfind(|at| {
            segments[..*at].iter().all(|it| is_package(it)) && is_own(target, segments[*at])
        });
        let (length, replacement) = match (own, renames.get(name)) {
            // `pkg.LIMIT = 3` sets the module's own, which no variable of a test can stand for.
            (Some(at), _)
                if at + 1 == segments.len() && is_assigned(&code[start + path.len()..]) =>
            {
                continue;
            }
            (Some(at), _) => (segments[..at].join(".").len() + 1, ""),
            (None, Some(meaning)) if !meaning.is_empty() => (name.len(), meaning.as_str()),
            _ => continue,
        };
        out.extend([&code[copied..start], replacement]);
        copied = start + length;
    }
    out + &code[copied..]
}

fn is_assigned(after: &str) -> bool {
    static OPERATOR: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^ *(?:[-+*/%|&^?]{0,2}=[^=]|\+\+|--)"));
    OPERATOR.is_match(after)
}

fn is_own(target: &Target, name: &str) -> bool {
    (target.api.names.get(name)).is_some_and(|it| it.module.is_none())
}
