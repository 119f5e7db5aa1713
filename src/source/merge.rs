//! Turns a reply that holds some definitions, or a whole file, into the smallest change to a file.

use std::ops::Range;

use itertools::Itertools;

use super::structure::{Item, ItemKind};
use super::{Function, Module, lines, merge_imports};

/// The class that a bare method is put in so that it parses.
const STAND_IN: &str = "TwLoopStandIn";

impl Module {
    /// The text with `code` merged in: a function or definition replaces its namesake (a method may
    /// come bare or in its class), and new imports and definitions go where they belong. Docs that
    /// are there stay as they are, since they are the spec. `None` if `code` defines nothing.
    pub fn with_definitions(&self, code: &str) -> Option<String> {
        let reply = self.parse_reply(code)?;
        let mut merge = Merge {
            old: self,
            reply: &reply,
            edits: merge_imports::additions(self, &reply),
            taken: Vec::new(),
        };
        merge.members(None, None);
        let merged = lines::edited(&self.text, merge.edits);
        Some(merge_imports::without_orphans(self, merged))
    }

    fn parse_reply(&self, code: &str) -> Option<Module> {
        let mut code = code.replace("\r\n", "\n");
        if code.trim_start_matches('\n').starts_with([' ', '\t']) {
            code = textwrap::dedent(&code);
        }
        let wrapped = format!("class {STAND_IN} {{\n{code}\n}}");
        let parse = |text| {
            let reply = Module::parse(self.syntax, &self.path, text).ok()?;
            // Syntax that is newer than the grammar may be in the file and the reply alike.
            (reply.syntax_error.is_none() || self.syntax_error.is_some()).then_some(reply)
        };
        parse(code)
            .filter(|reply| reply.has_imports() || !reply.structure.items.is_empty())
            .or_else(|| parse(wrapped).filter(|reply| !reply.functions.is_empty()))
    }

    pub(super) fn function_of(&self, item: &Item) -> Option<&Function> {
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
        self.slice(item.bare.start..end)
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
        node.is_some_and(|node| node.kind().contains("string"))
            && !self
                .structure
                .docstrings
                .iter()
                .any(|doc| doc.contains(&byte))
    }
}

struct Merge<'a> {
    old: &'a Module,
    reply: &'a Module,
    edits: Vec<(Range<usize>, String)>,
    /// The old items that have found their namesake; a second of that name is an overload.
    taken: Vec<usize>,
}

impl Merge<'_> {
    /// Merges the members of a class of the reply, or its top level, into those of the old file.
    fn members(&mut self, theirs: Option<usize>, ours: Option<usize>) {
        let mut members = Vec::new();
        for (index, item) in self.reply.members(theirs) {
            let namesake = self.namesake(item, ours);
            self.taken.extend(namesake);
            members.push((index, item, namesake));
        }
        for (position, &(index, item, namesake)) in members.iter().enumerate() {
            match namesake {
                _ if item.name == STAND_IN => self.members(Some(index), None),
                Some(old) if self.is_merged_by_member(item, old) => {
                    self.members(Some(index), Some(old))
                }
                Some(old) => self.replace(&self.old.structure.items[old], item),
                None => {
                    let known = |(_, _, namesake): &(usize, &Item, Option<usize>)| *namesake;
                    let previous = members[..position].iter().rev().find_map(known);
                    let next = members[position..].iter().find_map(known);
                    let mut group = members
                        .iter()
                        .filter(|(_, other, _)| other.group == item.group);
                    match &item.group {
                        Some(whole) if group.clone().all(|member| known(member).is_none()) => {
                            if group.next().is_some_and(|(first, ..)| *first == index) {
                                self.insert(
                                    item,
                                    whole.clone(),
                                    self.place(item, ours, previous, next),
                                );
                            }
                        }
                        Some(_) => self.insert(
                            item,
                            item.documented.clone(),
                            previous.map(Place::Below).or(next.map(Place::Above)),
                        ),
                        None => self.insert(
                            item,
                            item.documented.clone(),
                            self.place(item, ours, previous, next),
                        ),
                    }
                }
            }
        }
    }

    /// A reply may leave out a class's other methods, but gives a record or an enum whole.
    fn is_merged_by_member(&self, item: &Item, old: usize) -> bool {
        matches!(item.kind, ItemKind::Class | ItemKind::Scope)
            && self
                .old
                .members(Some(old))
                .any(|(_, member)| member.listed || member.kind != ItemKind::Value)
    }

    /// The old item that one of the reply stands for.
    fn namesake(&self, item: &Item, parent: Option<usize>) -> Option<usize> {
        let (old, items) = (self.old, &self.old.structure.items);
        let function = self.reply.function_of(item);
        let header = self.reply.header(item);
        let named = items.iter().enumerate().filter(|(index, candidate)| {
            let is_scope = item.kind == ItemKind::Scope;
            candidate.name == item.name
                && (candidate.kind == ItemKind::Scope) == is_scope
                && (!is_scope || old.header(candidate) == header)
                && (is_scope || !self.taken.contains(index))
        });
        let (beside, elsewhere): (Vec<_>, Vec<_>) = named.partition(|(_, candidate)| {
            let same_scope = |theirs: usize| {
                parent.is_some_and(|ours| {
                    items[theirs].name == items[ours].name
                        && old.header(&items[theirs]) == old.header(&items[ours])
                })
            };
            let owners = function
                .zip(old.function_of(candidate))
                .map(|(new, old)| new.owner == old.owner);
            (candidate.parent == parent || candidate.parent.is_some_and(same_scope))
                && owners.unwrap_or(true)
        });
        let is_bare = parent.is_none()
            && function
                .is_some_and(|new| new.owner.as_deref().is_none_or(|owner| owner == STAND_IN));
        let elsewhere = elsewhere
            .into_iter()
            .filter(|(_, candidate)| is_bare && old.function_of(candidate).is_some());
        let candidates = if beside.is_empty() {
            elsewhere.collect()
        } else {
            beside
        };
        let text = self.reply.slice(item.decorated.clone());
        let likeness = |candidate: &Item| {
            let known = old.slice(candidate.decorated.clone());
            let shared_lines = known
                .lines()
                .filter(|line| text.contains(line.trim()))
                .count();
            let shared_members = old
                .structure
                .items
                .iter()
                .filter(|member| {
                    candidate.kind == ItemKind::Scope
                        && candidate.bare.contains(&member.bare.start)
                        && text.contains(&member.name)
                })
                .count();
            let parameters = old.function_of(candidate).map(|found| &found.parameters);
            (
                known == text,
                old.header(candidate) == header,
                parameters == function.map(|new| &new.parameters),
                shared_members,
                shared_lines,
            )
        };
        let best = candidates
            .into_iter()
            .rev()
            .max_by_key(|(_, candidate)| likeness(candidate));
        best.map(|(index, _)| index)
    }

    fn replace(&mut self, old: &Item, new: &Item) {
        let code = self.reply.slice(new.code.clone());
        let echoes_outline =
            code == "..." || (code.is_empty() && self.reply.function_of(new).is_some());
        if echoes_outline
            || self.old.slice(old.decorated.clone()) == self.reply.slice(new.decorated.clone())
        {
            return;
        }
        let (target, source) = if old.group.is_some() || new.group.is_some() {
            (old.core.clone(), new.core.clone())
        } else if new.decorated.start < new.bare.start {
            (old.decorated.clone(), new.decorated.clone())
        } else {
            (old.bare.clone(), new.bare.clone())
        };
        let indent = lines::indentation(&self.old.text, target.start);
        let text = match &old.docstring {
            Some(docstring) if !new.code.is_empty() => {
                let header_end = new.docstring.as_ref().unwrap_or(&new.code).start;
                let header = self.moved(source.start..header_end, indent);
                let inner = lines::indentation(&self.old.text, docstring.start);
                let doc = match old.code.is_empty() {
                    true => format!("{}\n{inner}", self.old.slice(docstring.clone())),
                    false => self.old.slice(docstring.start..old.code.start).to_owned(),
                };
                let code = self.moved(new.code.start..source.end, inner);
                format!("{}\n{inner}{doc}{code}", header.trim_end())
            }
            _ => self.moved(source, indent),
        };
        // Callers elsewhere rely on a visibility that a reply often leaves out.
        let visibility = self.old.slice(target.clone()).split_inclusive(' ').next();
        let dropped = visibility.filter(|word| {
            is_visibility(word)
                && !self
                    .reply
                    .slice(new.decorated.start..new.code.start)
                    .split_inclusive(' ')
                    .any(is_visibility)
        });
        self.edits
            .push((target, format!("{}{text}", dropped.unwrap_or_default())));
    }

    /// A new function goes beside its neighbours in the reply. Anything else goes above the
    /// functions, but below whatever it mentions.
    fn place(
        &self,
        item: &Item,
        parent: Option<usize>,
        previous: Option<usize>,
        next: Option<usize>,
    ) -> Option<Place> {
        let items = &self.old.structure.items;
        let function = self.reply.function_of(item);
        let is_method = function
            .is_some_and(|function| item.parent.is_some() || (self.old.syntax.is_method)(function));
        let level = |index: usize| match items[index].parent {
            Some(holder) if parent.is_none() && !is_method => holder,
            _ => index,
        };
        let (previous, next) = (previous.map(level), next.map(level));
        let last = match is_method && parent.is_none() {
            true => items
                .iter()
                .rposition(|old| old.parent.is_some() && self.old.function_of(old).is_some()),
            false => None,
        };
        let last = last.or(self.old.members(parent).last().map(|(index, _)| index));
        if function.is_some() || item.listed || item.kind == ItemKind::Scope {
            return previous
                .map(Place::Below)
                .or(next.map(Place::Above))
                .or(last.map(Place::Below));
        }
        let words: Vec<_> = super::words(self.reply.slice(item.decorated.clone())).collect();
        let mentioned = self
            .old
            .members(parent)
            .filter(|(_, old)| words.contains(&old.name.as_str()))
            .last();
        let first_with_body = self
            .old
            .members(parent)
            .find(|(_, old)| old.kind != ItemKind::Value);
        match (mentioned, first_with_body) {
            (Some((mentioned, _)), Some((first, _))) if mentioned >= first => {
                Some(Place::Below(mentioned))
            }
            (_, Some((first, _))) => Some(Place::Above(first)),
            _ => last.map(Place::Below),
        }
    }

    fn insert(&mut self, item: &Item, source: Range<usize>, place: Option<Place>) {
        let old = self.old;
        let Some(place @ (Place::Above(index) | Place::Below(index))) = place else {
            let end = old.text.trim_end().len();
            let gap = if end == 0 {
                0
            } else {
                old.syntax.blank_lines + 1
            };
            return self
                .edits
                .push((end..end, "\n".repeat(gap) + &self.moved(source, "")));
        };
        let neighbour = &old.structure.items[index];
        let joins_group = item.group.is_some() && source == item.documented;
        let beside = neighbour
            .group
            .as_ref()
            .filter(|_| !joins_group)
            .unwrap_or(&neighbour.documented);
        let indent = lines::indentation(&old.text, beside.start);
        let is_inline = lines::before(&old.text, beside.start) != indent;
        let gap = match (neighbour.listed, neighbour.parent) {
            (true, _) if is_inline => ", ".to_owned(),
            (true, _) => format!(",\n{indent}"),
            _ if joins_group => format!("\n{indent}"),
            (_, Some(_)) => format!("\n\n{indent}"),
            (_, None) => "\n".repeat(old.syntax.blank_lines + 1) + indent,
        };
        let text = self.moved(source, indent);
        let end = beside.end
            + if neighbour.listed {
                0
            } else {
                lines::after(&old.text, beside.end).len()
            };
        self.edits.push(match place {
            Place::Above(_) => (beside.start..beside.start, text + &gap),
            Place::Below(_) => (end..end, gap + &text),
        });
    }

    /// Text of the reply, moved from the indentation of its first line to `indent`, in the file's
    /// own unit of indentation.
    fn moved(&self, bytes: Range<usize>, indent: &str) -> String {
        let margin = lines::indentation(&self.reply.text, bytes.start);
        let (theirs, ours) = self
            .reply
            .indent_unit()
            .zip(self.old.indent_unit())
            .unwrap_or((" ", " "));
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
            let code = rest.trim_start_matches(theirs);
            format!(
                "{indent}{}{code}",
                ours.repeat((rest.len() - code.len()) / theirs.len())
            )
        });
        moved.join("\n")
    }
}

fn is_visibility(word: &str) -> bool {
    let word = word.rsplit('\n').next().unwrap_or(word);
    matches!(
        word,
        "pub " | "pub(crate) " | "pub(super) " | "public " | "protected " | "private "
    )
}

/// Where a new item goes, by the index of an old one.
#[derive(Clone, Copy)]
enum Place {
    Above(usize),
    Below(usize),
}
