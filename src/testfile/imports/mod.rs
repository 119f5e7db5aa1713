//! Imports, one bound name at a time: which are used, and which say the same.

mod merge;

use std::collections::BTreeSet;

use itertools::Itertools;
use tree_sitter::Node;

pub(super) use merge::merge;

use super::layout::Splice;
use super::tokens::Kind;
use super::{Item, Role, Span, TestFile};

pub struct ImportSyntax {
    pub read: fn(Node, &str) -> Vec<Import>,
    /// One statement for imports that share a list, wrapped if long, in the habit of the file.
    pub write: fn(&[Import], &TestFile) -> String,
    /// Whether code needs an import, which it may do without naming it.
    pub is_used: fn(&Import, &Usage) -> bool,
    /// Groups come in this order: standard library first, as a rule.
    pub group: fn(&Import) -> u8,
    /// A blank line parts the groups, where the file shows no habit.
    pub parts_groups: bool,
    /// The order of statements within a group.
    pub statement_key: fn(&Import) -> String,
    /// The order of names within a statement.
    pub name_key: fn(&str) -> String,
    /// The longest line.
    pub width: usize,
    /// A clashing name can be imported under another.
    pub aliases: bool,
    /// A wildcard makes it needless to import any other name of its module.
    pub wildcard_covers: bool,
    /// The keyword before the brackets that hold all imports, in a language that has them.
    pub block: Option<&'static str>,
}

#[derive(Debug, Clone, Default)]
pub struct Import {
    pub module: String,
    /// What is taken from the module: a name, `*`, or `None` for the module itself.
    pub name: Option<String>,
    pub alias: Option<String>,
    /// The name that it binds in the file, if one is known.
    pub binds: Option<String>,
    /// The language's word for the kind of statement, such as `static` or `require`.
    pub form: &'static str,
    /// Its place in a list of names that can take more.
    pub entry: Option<Span>,
}

impl Import {
    pub fn is_wildcard(&self) -> bool {
        self.name.as_deref() == Some("*")
    }

    fn is_type_only(&self) -> bool {
        self.form == "type"
    }

    /// As a list of names spells it, with `keyword` before an alias.
    pub fn spelled(&self, keyword: &str) -> String {
        let name = self.name.as_ref().unwrap_or(&self.module);
        self.alias
            .as_ref()
            .map_or_else(|| name.clone(), |alias| format!("{name}{keyword}{alias}"))
    }

    /// The words of the module's path, without what differs between two spellings of it.
    pub fn segments(&self) -> Vec<&str> {
        let module = self.module.strip_prefix("node:").unwrap_or(&self.module);
        let mut words = module
            .split(['.', '/', ':'])
            .filter(|it| !it.is_empty())
            .collect_vec();
        if module.contains('/') {
            words.pop_if(|last| last.len() <= 3 && module.ends_with(&format!(".{last}")));
            words.pop_if(|last| *last == "index");
        }
        words
    }

    pub(super) fn shares_list(&self, other: &Self) -> bool {
        self.entry.is_some()
            && other.entry.is_some()
            && self.is_type_only() == other.is_type_only()
            && self.segments() == other.segments()
            && self.module.starts_with('.') == other.module.starts_with('.')
    }

    /// Whether both bind one name to what is most likely one thing, perhaps through a re-export.
    pub(super) fn agrees_with(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.segments(), other.segments());
        let relative = self.module.starts_with('.') || other.module.starts_with('.');
        let related = ours.starts_with(&theirs)
            || theirs.starts_with(&ours)
            || (relative && (ours.ends_with(&theirs) || theirs.ends_with(&ours)));
        let same_package = self.name.is_none()
            && [&ours, &theirs]
                .iter()
                .all(|it| it.first().copied() == self.binds.as_deref());
        self.binds == other.binds && self.name == other.name && (related || same_package)
    }

    /// Whether a file that has `old` has no need of this one.
    fn is_met_by(&self, old: &Self, syntax: &ImportSyntax) -> bool {
        let same_module = self.segments() == old.segments();
        if old.is_wildcard() && same_module && self.alias.is_none() && syntax.wildcard_covers {
            return true;
        }
        match &self.binds {
            None => same_module && self.name == old.name,
            Some(_) if !syntax.aliases => self.binds == old.binds,
            // `import a.b` binds `a`, and yet is needed beside `import a`.
            Some(bound) if self.name.is_none() && self.module.starts_with(&format!("{bound}.")) => {
                self.agrees_with(old) && old.segments().starts_with(&self.segments())
            }
            Some(_) => self.agrees_with(old) && (self.is_type_only() || !old.is_type_only()),
        }
    }
}

/// The names that some code of a file mentions.
pub struct Usage<'a> {
    file: &'a TestFile,
    pub names: BTreeSet<&'a str>,
    pub members: BTreeSet<&'a str>,
    /// The names that a dot follows.
    pub qualifiers: BTreeSet<&'a str>,
}

impl<'a> Usage<'a> {
    pub(super) fn new(file: &'a TestFile, spans: &[Span]) -> Self {
        let names: BTreeSet<_> = spans
            .iter()
            .flat_map(|span| file.free_names(span))
            .collect();
        let pairs = spans
            .iter()
            .flat_map(|span| file.tokens_in(span).iter().tuple_windows());
        let qualifiers = pairs
            .filter(|(name, dot)| name.kind == Kind::Name && file.slice(&dot.span) == ".")
            .map(|(name, _)| file.slice(&name.span))
            .collect();
        let members = spans
            .iter()
            .flat_map(|span| file.words(span, Kind::Member))
            .collect();
        Self {
            file,
            names,
            members,
            qualifiers,
        }
    }

    /// True also of an import that binds no name.
    pub fn names_it(&self, import: &Import) -> bool {
        import
            .binds
            .as_ref()
            .is_none_or(|name| self.names.contains(name.as_str()))
    }

    /// Whether anything but imports names it, anywhere in the file.
    pub fn file_names_it(&self, import: &Import) -> bool {
        let items = self.file.root.descendants().into_iter();
        items
            .filter(|item| !matches!(item.role, Role::Import | Role::Suite))
            .any(|item| {
                self.file
                    .names(&item.span)
                    .any(|it| Some(it) == import.binds.as_deref())
            })
    }

    pub(super) fn filter(&self, imports: &[Import]) -> Vec<Import> {
        let is_used = self.file.syntax.imports.is_used;
        imports
            .iter()
            .filter(|it| is_used(it, self))
            .cloned()
            .collect()
    }
}

/// Imports gathered into the statements that will hold them.
pub(super) fn statements(imports: &[Import]) -> Vec<Vec<Import>> {
    let mut statements: Vec<Vec<Import>> = Vec::new();
    for import in imports {
        match statements.iter_mut().find(|it| it[0].shares_list(import)) {
            Some(statement) => statement.push(import.clone()),
            None => statements.push(vec![import.clone()]),
        }
    }
    statements
}

impl TestFile {
    /// One level of indentation: the file's, or else the language's.
    pub fn indent(&self) -> &str {
        self.indent_unit().unwrap_or(self.syntax.indent)
    }

    /// Replaces an import statement with one or more for `imports`.
    pub(super) fn import_rewritten(&self, item: &Item, imports: &[Import]) -> Splice {
        let write = self.syntax.imports.write;
        let mut text = statements(imports)
            .iter()
            .map(|it| write(it, self))
            .join("\n");
        if let Some(keyword) = self.syntax.imports.block.filter(|_| !item.grouped) {
            text = format!("{keyword} {text}");
        }
        let newline = format!("\n{}", self.indent_at(item.span.start));
        (item.span.clone(), text.replace('\n', &newline))
    }
}
