//! What a new text of a file has lost of the old one, as when a model writes "the rest is unchanged".

use itertools::Itertools;
use tree_sitter::Node;

use super::structure::Item;
use super::syntax::is_comment;
use super::{Module, children, words};

impl Module {
    /// The names of definitions and the first lines of statements. A private helper or an import may
    /// go along with its last use.
    pub fn left_out_of<'a>(&'a self, new: &'a Self) -> Vec<&'a str> {
        let (before, after) = (words(&self.text).counts(), words(&new.text).counts());
        let fell_out_of_use = |name| before.get(name) > Some(&1) && !after.contains_key(name);
        let is_lost = |item: &&'a Item| {
            let mut namesakes = new.namesakes(self, item).peekable();
            match namesakes.peek() {
                None => item.public || !fell_out_of_use(item.name.as_str()),
                Some(_) => !self.is_hollow(item) && namesakes.all(|it| new.is_hollow(it)),
            }
        };
        let items = self.structure.items.iter().filter(is_lost);
        let imported = self
            .structure
            .imports
            .iter()
            .filter(|it| it.statement.is_some());
        let reexports = (imported.filter_map(|it| words(it.name.as_ref()?).last()))
            .filter(|name| !after.contains_key(name) && !fell_out_of_use(name));
        (items.map(|item| item.name.as_str()).chain(reexports))
            .chain(self.lost_statements(new))
            .chain(new.ellipses().filter(|line| !self.text.contains(line)))
            .unique()
            .collect()
    }

    fn namesakes<'a>(&'a self, other: &'a Self, item: &'a Item) -> impl Iterator<Item = &'a Item> {
        let holder =
            |module: &'a Self, item: &Item| Some(&module.structure.items[item.parent?].name);
        let items = self.structure.items.iter();
        items.filter(move |it| it.name == item.name && holder(self, it) == holder(other, item))
    }

    fn is_hollow(&self, item: &Item) -> bool {
        let lines = self.slice(item.code.clone()).lines();
        let mut code = lines.filter_map(|line| line.split(self.syntax.line_comment).next());
        code.all(|line| matches!(line.trim(), "" | "..." | "pass"))
    }

    /// Top-level statements that define nothing. One that still opens alike was changed, and not lost.
    fn lost_statements(&self, new: &Self) -> Vec<&str> {
        let opening =
            |module: &Self, node: &Node| words(module.slice(node.byte_range())).take(2).join(" ");
        let statements = children(self.tree.root_node());
        let before = statements.iter().counts_by(|it| opening(self, it));
        let after = children(new.tree.root_node())
            .iter()
            .counts_by(|it| opening(new, it));
        let structure = &self.structure;
        let known = (structure.items.iter().map(|it| &it.decorated))
            .chain(
                structure
                    .imports
                    .iter()
                    .flat_map(|it| it.statement.as_ref().or(Some(&it.bytes))),
            )
            .chain(&structure.docstrings);
        let is_lost = |node: &&Node| {
            let (bytes, opening) = (node.byte_range(), opening(self, node));
            after.get(&opening) < before.get(&opening)
                && !is_comment(node)
                && !new.text.contains(self.slice(bytes.clone()))
                && !known
                    .clone()
                    .any(|it| it.start < bytes.end && bytes.start < it.end)
        };
        let lost = statements.iter().filter(is_lost);
        lost.filter_map(|it| self.slice(it.byte_range()).lines().next())
            .collect()
    }

    /// Comments that stand in for code.
    fn ellipses(&self) -> impl Iterator<Item = &str> {
        self.text.lines().map(str::trim).filter(|line| {
            let comment = (line.strip_prefix(self.syntax.line_comment)).or(line.strip_prefix("/*"));
            comment.is_some_and(|it| it.trim().starts_with("...") || it.trim().starts_with('…'))
        })
    }
}
