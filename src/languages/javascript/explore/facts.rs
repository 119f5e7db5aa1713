//! Works out which of a module's names and lines depend on something other than the commit.
//!
//! A statement that asks the machine, or uses a name that does, passes that on to all that it changes.

use std::collections::HashMap;
use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use regex::Regex;
use tree_sitter::Node;

use super::super::source::{SYNTAX, resolve};
use super::outline::{Import, Outline, is_function};
use crate::explore::Loaded;
use crate::explore::protocol::Guards;
use crate::paths::normalise;
use crate::pattern::pattern;
use crate::source::{FileIndex, ancestors, children};

const PLACE: &str = "where the project lies";
const INSTALLED: &str = "which packages are installed";
const UNCOMMITTED: &str = "a file that is not committed";
/// Not a source: it shows that a path led to a committed file, wherever the project lies.
const COMMITTED: &str = "a committed file";
/// The name under which a module keeps what it exports.
const EXPORTS: &str = "exports";

/// What is read with no call that a guard could see, the first match deciding.
static SOURCES: LazyLock<[(Regex, Option<&str>); 5]> = LazyLock::new(|| {
    [
        // Runners set it, and libraries' checks for developers hang on it.
        (r"process\.env\.NODE_ENV", None),
        (r"process\.(env|argv)", Some("the environment")),
        (r"process\.(versions?|release)", Some("Node's version")),
        (
            r"process\.(platform|arch|pid|execPath)|navigator|(node:)?os\.([a-z]\w*|EOL)",
            Some("the machine"),
        ),
        (r"__dirname|__filename|import\.meta", Some(PLACE)),
    ]
    .map(|(names, source)| (pattern(&format!(r"^(node:)?({names})(\.|$)")), source))
});

#[derive(Debug, Clone, Copy)]
struct Fact<'a> {
    source: &'a str,
    /// It is a function, or holds one, that asks only when it is called.
    latent: bool,
}

/// By name, with any members after it, as in `exports.limit`.
type Names<'a> = HashMap<String, Fact<'a>>;

struct Study<'a> {
    loaded: &'a Loaded<'a>,
    index: FileIndex<'a>,
    /// The names of each file that was read.
    files: HashMap<Utf8PathBuf, Names<'a>>,
    guards: Guards,
}

pub fn guards(loaded: &Loaded) -> Guards {
    let mut study = Study {
        loaded,
        index: FileIndex::new(loaded.files),
        files: HashMap::new(),
        guards: Guards::default(),
    };
    study.read(&loaded.module.path, &loaded.module.text);
    study.guards
}

/// The fact of a name, of what it is a member of, or of one of its members.
fn fact_of<'a>(names: &Names<'a>, name: &str) -> Option<Fact<'a>> {
    let is_within = |inner: &str, outer: &str| {
        (inner.strip_prefix(outer)).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let related = (names.iter()).filter(|(it, _)| is_within(name, it) || is_within(it, name));
    let facts = related.map(|(_, fact)| *fact);
    facts.min_by_key(|fact| (fact.latent, fact.source))
}

fn strongest<'a>(facts: impl IntoIterator<Item = Fact<'a>>) -> Option<Fact<'a>> {
    let mut facts = facts.into_iter().collect_vec();
    if facts.iter().any(|fact| fact.source == COMMITTED) {
        facts.retain(|fact| ![PLACE, COMMITTED].contains(&fact.source));
    }
    (facts.into_iter()).min_by_key(|fact| (fact.latent, fact.source == PLACE))
}

fn fixed(source: &str) -> Fact<'_> {
    let latent = false;
    Fact { source, latent }
}

impl<'a> Study<'a> {
    fn read(&mut self, path: &Utf8Path, text: &str) -> Option<()> {
        // A file that imports itself in the end finds nothing.
        self.files.insert(path.to_owned(), Names::new());
        let tree = SYNTAX.tree(path, text).ok()?;
        let mut file = File {
            path,
            outline: Outline { text },
            names: Names::new(),
            aliases: HashMap::new(),
        };
        for import in file.outline.imports(tree.root_node()) {
            self.import(&mut file, &import);
        }
        // Twice, since a function may use what is declared after it.
        for _ in 0..2 {
            for statement in children(tree.root_node()) {
                self.follow(&mut file, statement, None);
            }
        }
        if path == self.loaded.module.path {
            self.guards = file.guards(tree.root_node());
        }
        self.files.insert(path.to_owned(), file.names);
        Some(())
    }

    fn import(&mut self, file: &mut File<'a, '_>, import: &Import) {
        let Import {
            name,
            specifier,
            member,
        } = import;
        let Some(path) = resolve(specifier, file.path, &self.index) else {
            let beside = file.path.parent().unwrap_or(file.path).join(specifier);
            let is_copy = |path: Utf8PathBuf| {
                let mut set_up = self.loaded.set_up.iter();
                set_up.any(|it| *it == path || it.with_extension("") == path)
            };
            if specifier.starts_with('.') && normalise(&beside).is_some_and(is_copy) {
                file.names.insert(name.clone(), fixed(UNCOMMITTED));
            }
            let member = member.as_deref().filter(|it| *it != "default");
            let full = [Some(*specifier), member].into_iter().flatten().join(".");
            file.aliases.insert(name.clone(), full);
            return;
        };
        if !self.files.contains_key(path)
            && let Some(text) = (self.loaded.read)(path)
        {
            self.read(path, &text);
        }
        // What CommonJS exports as a whole is also its default.
        let members = member.iter().map(|member| format!("{EXPORTS}.{member}"));
        let whole = (member.as_deref()).is_none_or(|it| it == "default");
        for taken in members.chain(whole.then(|| EXPORTS.to_owned())) {
            for (theirs, fact) in self.files.get(path).into_iter().flatten() {
                let rest = theirs.strip_prefix(&taken);
                let rest = rest.filter(|it| it.is_empty() || it.starts_with('.'));
                if let Some(rest) = rest.or((theirs == EXPORTS).then_some("")) {
                    // Its lines have no guards, so a call of it must not start.
                    file.names
                        .insert(format!("{name}{rest}"), fixed(fact.source));
                }
            }
        }
    }

    /// Goes through a statement that runs only as `around` decides, and returns what it depends on.
    fn follow(
        &self,
        file: &mut File<'a, '_>,
        node: Node,
        around: Option<Fact<'a>>,
    ) -> Option<Fact<'a>> {
        let field = |name| node.child_by_field_name(name);
        let each = |file: &mut File<'a, '_>, parts: Vec<Node>, around| {
            let facts = parts.into_iter().map(|it| self.follow(file, it, around));
            strongest(facts.flatten().filter(|it| !it.latent).collect_vec()).or(around)
        };
        match node.kind() {
            "if_statement" => {
                let around = self.fact(file, field("condition")?, around);
                let branches = [field("consequence"), field("alternative")];
                each(file, branches.into_iter().flatten().collect(), around)
            }
            "try_statement" => {
                let optional = self.is_optional(file, node).then(|| fixed(INSTALLED));
                let around = self.follow(file, field("body")?, around.or(optional));
                each(file, children(node).split_off(1), around)
            }
            "statement_block"
            | "else_clause"
            | "catch_clause"
            | "finally_clause"
            | "lexical_declaration"
            | "variable_declaration" => each(file, children(node), around),
            _ => {
                let parts = file.outline.assignments(node).into_iter();
                let facts = parts.filter_map(|(names, value)| {
                    if around.is_none() && file.copy_members(&names, value) {
                        return None;
                    }
                    let fact = self.fact(file, value, around)?;
                    let changed = (!fact.latent).then(|| file.outline.changed_by_calls(value));
                    for name in names.into_iter().chain(changed.unwrap_or_default()) {
                        if !file.aliases.contains_key(&name) || fact.source == INSTALLED {
                            let known = file.names.entry(name).or_insert(fact);
                            *known = if known.latent { fact } else { *known };
                        }
                    }
                    Some(fact)
                });
                strongest(facts.collect_vec())
            }
        }
    }

    fn fact(&self, file: &File<'a, '_>, node: Node, around: Option<Fact<'a>>) -> Option<Fact<'a>> {
        let lines = node.start_position().row + 1..=node.end_position().row + 1;
        let touches = (self.loaded.touches.iter())
            .filter(|it| it.path == file.path && lines.contains(&(it.line as usize)));
        let touched = touches.map(|touch| match &touch.file {
            Some(path) if self.index.get(path).is_some() => COMMITTED,
            Some(_) => UNCOMMITTED,
            None => &touch.source,
        });
        let read = file
            .outline
            .reads(node)
            .into_iter()
            .filter_map(|(name, at)| {
                let fact = file.fact_of(&name)?;
                let outer = ancestors(at).take_while(|it| Some(*it) != node.parent());
                let outer = outer.collect_vec();
                let is_call =
                    |it: &Node| ["call_expression", "new_expression"].contains(&it.kind());
                let waits = |it: &Node| is_function(it) && !ancestors(*it).any(|it| is_call(&it));
                let latent = outer.iter().any(waits) || fact.latent && !outer.iter().any(is_call);
                Some(Fact { latent, ..fact })
            });
        let calls = file.outline.has_call(node);
        strongest((around.into_iter().chain(read)).chain(touched.filter(|_| calls).map(fixed)))
    }

    /// Whether a `try` gets over a package that is missing.
    fn is_optional(&self, file: &File, node: Node) -> bool {
        let mut wanted = file.outline.optional_imports(node).into_iter();
        wanted.any(|(specifier, _)| resolve(specifier, file.path, &self.index).is_none())
    }
}

struct File<'a, 'text> {
    path: &'text Utf8Path,
    outline: Outline<'text>,
    names: Names<'a>,
    /// What each name that comes from a package stands for.
    aliases: HashMap<String, String>,
}

impl<'a> File<'a, '_> {
    fn fact_of(&self, name: &str) -> Option<Fact<'a>> {
        let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
        let full = format!("{}{rest}", self.aliases.get(first).map_or(first, |it| it));
        let direct = SOURCES.iter().find(|(names, _)| names.is_match(&full));
        fact_of(&self.names, name).or_else(|| direct?.1.map(fixed))
    }

    /// Where `value` only names an object, gives `names` the facts of its members one by one.
    fn copy_members(&mut self, names: &[String], value: Node) -> bool {
        let of_pair = (value.kind() == "pair").then(|| value.child_by_field_name("value"));
        let value = of_pair.flatten().unwrap_or(value);
        let Some(object) = self.outline.dotted(value) else {
            return false;
        };
        let members = self.names.iter().filter_map(|(name, fact)| {
            let member = name.strip_prefix(&object)?.strip_prefix('.')?;
            Some((member.to_owned(), *fact))
        });
        let members = members.collect_vec();
        for (name, (member, fact)) in names.iter().cartesian_product(&members) {
            self.names.insert(format!("{name}.{member}"), *fact);
        }
        !members.is_empty() && self.names.get(&object).is_none_or(|whole| whole.latent)
    }

    fn guards(&self, root: Node) -> Guards {
        let effect = |name: &str, source| format!("depends on {source} through `{name}`");
        let reads = self
            .outline
            .reads(root)
            .into_iter()
            .filter_map(|(name, at)| {
                let fact = self.fact_of(&name).filter(|fact| !fact.latent)?;
                Some((at, effect(&name, fact.source)))
            });
        let optional = self.outline.optional_imports(root).into_iter();
        let optional = (optional.filter(|(specifier, _)| !specifier.starts_with('.')))
            .map(|(specifier, at)| (at, effect(specifier, INSTALLED)));
        let names = self.names.iter().filter_map(|(name, fact)| {
            let name = name.strip_prefix(EXPORTS)?.rsplit_once('.')?.1;
            (!fact.latent).then(|| (name.to_owned(), effect(name, fact.source)))
        });
        Guards {
            lines: (reads.chain(optional))
                .filter_map(|(at, effect)| Some((super::instrument::reported_line(at)?, effect)))
                .collect(),
            names: names.collect(),
        }
    }
}
