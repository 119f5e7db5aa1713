//! Turns a reply that holds some definitions, or a whole file, into the smallest change to a file.

use std::ops::Range;

use itertools::Itertools;

use super::structure::{Item, ItemKind};
use super::{Function, Import, Module, lines};

/// The class that a bare method is put in so that it parses.
const STAND_IN: &str = "TwLoopStandIn";

impl Module {
    /// The text with `code` merged in: a function or definition replaces its namesake (a method may
    /// come bare or in its class), and new imports and definitions go where they belong. Docs that
    /// are there stay as they are, since they are the spec. `None` if `code` defines nothing.
    pub fn with_definitions(&self, code: &str) -> Option<String> {
        let reply = self.parse_reply(code)?;
        if reply.structure.items.is_empty() && !reply.has_imports() {
            return None;
        }
        let mut merge = Merge {
            old: self,
            reply: &reply,
            edits: Vec::new(),
        };
        merge.imports();
        merge.members(None, None);
        Some(lines::edited(&self.text, merge.edits))
    }

    fn parse_reply(&self, code: &str) -> Option<Module> {
        let code = textwrap::dedent(&code.replace("\r\n", "\n"));
        let (open, close) = self.syntax.around_method;
        let wrapped = format!("{}\n{code}\n{close}", open.replace("{}", STAND_IN));
        [code, wrapped]
            .into_iter()
            .filter_map(|text| Module::parse(self.syntax, &self.path, text).ok())
            .find(|reply| {
                !reply.has_syntax_errors
                    && (!reply.structure.items.is_empty() || reply.has_imports())
            })
    }

    fn function_of(&self, item: &Item) -> Option<&Function> {
        match item.kind {
            ItemKind::Function(index) => self.functions.get(index),
            _ => None,
        }
    }

    fn members(&self, parent: Option<usize>) -> impl Iterator<Item = (usize, &Item)> {
        self.structure
            .items
            .iter()
            .enumerate()
            .filter(move |(_, item)| item.parent == parent)
    }

    /// What precedes an item's body, without white space.
    fn header(&self, item: &Item) -> String {
        let end = item.docstring.as_ref().unwrap_or(&item.code).start;
        self.slice(item.decorated.start..end)
            .split_whitespace()
            .collect()
    }

    /// One level of indentation, as the file's functions have it.
    fn indent_unit(&self) -> Option<&str> {
        let mut functions = self
            .structure
            .items
            .iter()
            .filter(|item| self.function_of(item).is_some());
        functions.find_map(|item| {
            let outer = lines::indentation(&self.text, item.bare.start);
            let unit = lines::indentation(&self.text, item.code.start).strip_prefix(outer)?;
            (!unit.is_empty()).then_some(unit)
        })
    }

    fn is_in_string(&self, byte: usize) -> bool {
        let node = self
            .tree
            .root_node()
            .descendant_for_byte_range(byte.saturating_sub(1), byte + 1);
        let is_docstring = self
            .structure
            .docstrings
            .iter()
            .any(|doc| doc.contains(&byte));
        !is_docstring && node.is_some_and(|node| node.kind().contains("string"))
    }
}

struct Merge<'a> {
    old: &'a Module,
    reply: &'a Module,
    edits: Vec<(Range<usize>, String)>,
}

impl<'a> Merge<'a> {
    /// Merges the members of a class of the reply, or its top level, into those of the old file.
    fn members(&mut self, theirs: Option<usize>, ours: Option<usize>) {
        let members: Vec<_> = (self.reply.members(theirs))
            .map(|(index, item)| (index, item, self.namesake(item, ours)))
            .collect();
        for (position, &(index, item, namesake)) in members.iter().enumerate() {
            match namesake {
                _ if item.name == STAND_IN => self.members(Some(index), None),
                Some(old) if self.has_members(item, old) => self.members(Some(index), Some(old)),
                Some(old) => self.replace(&self.old.structure.items[old], item),
                None => {
                    let known = |(_, _, namesake): &(usize, &Item, Option<usize>)| *namesake;
                    let next = members[position..].iter().find_map(known);
                    let previous = members[..position].iter().rev().find_map(known);
                    self.insert(item, ours, previous, next);
                }
            }
        }
    }

    fn has_members(&self, item: &Item, old: usize) -> bool {
        matches!(item.kind, ItemKind::Class | ItemKind::Scope)
            && self
                .old
                .members(Some(old))
                .any(|(_, member)| self.old.function_of(member).is_some())
    }

    /// The old item that one of the reply stands for.
    fn namesake(&self, item: &Item, parent: Option<usize>) -> Option<usize> {
        let (old, items) = (self.old, &self.old.structure.items);
        let function = self.reply.function_of(item);
        let holder = |parent: Option<usize>| parent.map(|parent| &items[parent].name);
        let named = items.iter().enumerate().filter(|(_, candidate)| {
            candidate.name == item.name
                && (candidate.kind == ItemKind::Scope) == (item.kind == ItemKind::Scope)
        });
        let (beside, elsewhere): (Vec<_>, Vec<_>) =
            named.partition(
                |(_, candidate)| match (function, old.function_of(candidate)) {
                    (Some(new), Some(old)) => new.owner == old.owner,
                    _ => holder(candidate.parent) == holder(parent),
                },
            );
        let is_bare =
            function.is_some_and(|new| new.owner.as_deref().is_none_or(|owner| owner == STAND_IN));
        let candidates = if beside.is_empty() && is_bare {
            elsewhere
        } else {
            beside
        };
        let header = self.reply.header(item);
        let likeness = |candidate: &Item| {
            let texts = (
                old.slice(candidate.bare.clone()),
                self.reply.slice(item.bare.clone()),
            );
            let shared_lines = texts
                .0
                .lines()
                .filter(|line| texts.1.contains(line.trim()))
                .count();
            let same_parameters = old.function_of(candidate).map(|f| &f.parameters)
                == function.map(|f| &f.parameters);
            (
                old.header(candidate) == header,
                same_parameters,
                shared_lines,
            )
        };
        let (index, best) = candidates
            .into_iter()
            .rev()
            .max_by_key(|(_, candidate)| likeness(candidate))?;
        (item.kind != ItemKind::Scope || old.header(best) == header).then_some(index)
    }

    fn replace(&mut self, old: &Item, new: &Item) {
        let code = self.reply.slice(new.code.clone());
        if code == "..." || (code.is_empty() && self.reply.function_of(new).is_some()) {
            return; // The reply only echoes the outline.
        }
        let (target, source) = match new.decorated.start < new.bare.start {
            true => (old.decorated.clone(), new.decorated.clone()),
            false => (old.bare.clone(), new.bare.clone()),
        };
        let indent = lines::indentation(&self.old.text, target.start);
        let text = match &old.docstring {
            Some(docstring) if !new.code.is_empty() && !old.code.is_empty() => {
                let header_end = new.docstring.as_ref().unwrap_or(&new.code).start;
                let header = self.moved(source.start..header_end, source.start, indent);
                let inner = lines::indentation(&self.old.text, docstring.start);
                let doc = self.old.slice(docstring.start..old.code.start);
                let code = self.moved(new.code.start..source.end, new.code.start, inner);
                format!("{}\n{inner}{doc}{code}", header.trim_end())
            }
            _ => self.moved(source.clone(), source.start, indent),
        };
        self.edits.push((target, text));
    }

    /// Puts a new item beside its neighbours in the reply, and below whatever it mentions.
    fn insert(
        &mut self,
        item: &Item,
        parent: Option<usize>,
        previous: Option<usize>,
        next: Option<usize>,
    ) {
        let items = &self.old.structure.items;
        let text = self.reply.slice(item.decorated.clone());
        let is_function = self.reply.function_of(item).is_some();
        let level = |index: usize| match items[index].parent {
            Some(holder)
                if parent.is_none() && item.parent.is_none() && !self.stays_in_class(item) =>
            {
                holder
            }
            _ => index,
        };
        let mentioned = self.old.members(parent).filter(|(_, old)| {
            !is_function
                && text
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .contains(&old.name.as_str())
        });
        let mentioned = mentioned.last().map(|(index, _)| index);
        let first_with_body = self
            .old
            .members(parent)
            .find(|(_, old)| old.kind != ItemKind::Value)
            .map(|(index, _)| index);
        let last = self.old.members(parent).last().map(|(index, _)| index);
        let above = match is_function || item.kind == ItemKind::Scope {
            true => next.map(level).filter(|_| previous.is_none()),
            false => first_with_body.or(next.map(level)),
        };
        let above = above.filter(|&above| mentioned.is_none_or(|mentioned| mentioned < above));
        let below = mentioned
            .filter(|_| item.kind != ItemKind::Scope)
            .or(previous.map(level))
            .or(last);
        let Some(neighbour) = above.or(below).map(|index| &items[index]) else {
            let end = self.old.text.trim_end().len();
            let gap = if end == 0 {
                0
            } else {
                self.old.syntax.blank_lines + 1
            };
            let text = self.moved(item.documented.clone(), item.documented.start, "");
            return self.edits.push((end..end, "\n".repeat(gap) + &text));
        };
        let indent = lines::indentation(&self.old.text, neighbour.documented.start);
        let text = self.moved(item.documented.clone(), item.documented.start, indent);
        let blank_lines = if neighbour.parent.is_some() {
            1
        } else {
            self.old.syntax.blank_lines
        };
        let gap = "\n".repeat(blank_lines + 1) + indent;
        let end =
            neighbour.decorated.end + lines::after(&self.old.text, neighbour.decorated.end).len();
        self.edits.push(match above {
            Some(_) => (
                neighbour.documented.start..neighbour.documented.start,
                text + &gap,
            ),
            None => (end..end, gap + &text),
        });
    }

    /// Whether a new function at the reply's top level is a method that came without its class.
    fn stays_in_class(&self, item: &Item) -> bool {
        self.reply.function_of(item).is_some_and(|function| {
            let signature = function.signature.replace(['&', ' '], "");
            signature.contains("(self")
                || signature.contains("(mutself")
                || self.old.syntax.only_methods
        })
    }

    /// Text of the reply, moved from the indentation at `origin` to `indent`, in the file's own unit.
    fn moved(&self, bytes: Range<usize>, origin: usize, indent: &str) -> String {
        let margin = lines::indentation(&self.reply.text, origin);
        let units = self.reply.indent_unit().zip(self.old.indent_unit());
        let mut at = bytes.start;
        let mut moved = self.reply.slice(bytes.clone()).split('\n').map(|line| {
            let start = at;
            at += line.len() + 1;
            let rest = line
                .strip_prefix(margin)
                .filter(|rest| !rest.trim().is_empty());
            let Some(rest) =
                rest.filter(|_| start > bytes.start && !self.reply.is_in_string(start))
            else {
                return line.to_owned();
            };
            let (theirs, ours) = units.unwrap_or((" ", " "));
            let code = rest.trim_start_matches(theirs);
            format!(
                "{indent}{}{code}",
                ours.repeat((rest.len() - code.len()) / theirs.len())
            )
        });
        moved.join("\n")
    }

    fn imports(&mut self) {
        let (old, reply) = (top_level_imports(self.old), top_level_imports(self.reply));
        let bare = |text: &str| text.replace(['"', '\'', ' '], "");
        let same_module = |a: &Import, b: &Import| bare(&a.module) == bare(&b.module);
        let is_new = |new: &Import| {
            !old.iter().any(|(known, _)| {
                same_module(known, new) && (new.name.is_none() || known.name == new.name)
            })
        };
        let mut statements = Vec::new();
        for group in reply.chunk_by(|a, b| a.1 == b.1) {
            let is_known_module = |new: &Import| {
                old.iter()
                    .any(|(known, _)| known.name.is_some() && same_module(known, new))
            };
            if group
                .iter()
                .all(|(new, _)| is_new(new) && !is_known_module(new))
            {
                statements.push(self.reply.slice(group[0].1.clone()).to_owned());
                continue;
            }
            for (new, _) in group.iter().filter(|(new, _)| is_new(new)) {
                let list = old
                    .iter()
                    .rfind(|(known, _)| known.name.is_some() && same_module(known, new));
                match list.zip(new.name.as_ref()) {
                    Some(((last, _), name)) => self
                        .edits
                        .push((last.bytes.end..last.bytes.end, format!(", {name}"))),
                    None => statements.push((self.old.syntax.import_statement)(new)),
                }
            }
        }
        if statements.is_empty() {
            return;
        }
        let text = statements.join("\n");
        let first_item = self
            .old
            .structure
            .items
            .iter()
            .find(|item| item.kind != ItemKind::Value);
        let opening = old.iter().map(|(_, statement)| statement.end);
        let last = opening
            .filter(|&end| first_item.is_none_or(|item| end <= item.documented.start))
            .max();
        let line_end = |at: usize| at + lines::after(&self.old.text, at).len();
        let (at, text) = match (last, self.old.structure.preamble_end) {
            (Some(end), _) => (line_end(end), format!("\n{text}")),
            (None, 0) => (
                self.old.code_start(),
                text + &"\n".repeat(self.old.syntax.blank_lines + 1),
            ),
            (None, end) => (line_end(end), format!("\n\n{text}")),
        };
        self.edits.insert(0, (at..at, text));
    }
}

impl Module {
    /// Where the code starts, below any opening comments that belong to the file.
    fn code_start(&self) -> usize {
        let nodes = super::syntax::children(self.tree.root_node());
        let first = nodes
            .iter()
            .find(|node| !super::syntax::is_comment(node) && node.kind() != "hash_bang_line");
        let item = self
            .structure
            .items
            .first()
            .map_or(usize::MAX, |item| item.documented.start);
        first
            .map_or(self.text.len(), |node| node.start_byte())
            .min(item)
    }
}

fn top_level_imports(module: &Module) -> Vec<(&Import, Range<usize>)> {
    (module.structure.imports.iter())
        .filter_map(|import| Some((import, import.statement.clone()?)))
        .filter(|(_, statement)| lines::before(&module.text, statement.start).is_empty())
        .sorted_by_key(|(import, _)| import.bytes.start)
        .collect()
}
