//! Merges one test, with what it needs, into a test file.

use itertools::Itertools;

use super::isolate::{self, own_spans};
use super::layout::{self, Splice};
use super::outline::Chain;
use super::reshape::subject;
use super::{Item, Join, Joining, Placed, Placement, Role, TestFile, Usage, imports, rename, tag};
use crate::journal::{OBSERVED_COMMENT, Refusal, RefusalKind};

/// Renaming one helper can make another differ from its namesake, and so on.
const RENAMING_ROUNDS: usize = 12;

/// Whether an old suite takes the tests of a new one.
type Joins = fn(&Merge, old: &Item, new: &Item) -> bool;

/// A scope of the file, and the scope of the new test that is merged into it.
pub struct Level<'a> {
    pub old: &'a Item,
    pub new: &'a Item,
    /// The name of `old` in the file.
    pub path: Vec<String>,
}

pub struct Merge<'a> {
    pub file: &'a TestFile,
    pub new: &'a TestFile,
    pub chain: Chain<'a>,
    /// From the top level down to the last suite that the two share.
    pub levels: Vec<Level<'a>>,
}

/// The one test of `isolated`, in the shape that `file` calls for.
pub fn adapted(file: &TestFile, isolated: &str) -> Result<TestFile, Refusal> {
    let offered = file.reparse(isolated);
    let new = file.reparse(&isolate::isolate(&offered, &first_test(&offered)?));
    if new.has_syntax_errors() {
        return Err(Refusal::new(RefusalKind::Syntax, "the test does not parse"));
    }
    Ok(file.syntax.adapt.iter().fold(new, |new, step| {
        let changed = step(file, &new).filter(|text| *text != new.text);
        changed.map_or(new, |text| file.reparse(&text))
    }))
}

pub fn place(file: &TestFile, isolated: &str, placement: &Placement) -> Result<Placed, Refusal> {
    let mut new = adapted(file, isolated)?;
    let started;
    let file = if file.text.trim().is_empty() {
        started = file.reparse(&new.preamble());
        &started
    } else {
        file
    };
    for _ in 0..RENAMING_ROUNDS {
        match rename::clashes(&Merge::new(file, &new)?)? {
            splices if splices.is_empty() => break,
            splices => new = file.reparse(&layout::apply(&new.text, splices)),
        }
    }
    let merge = Merge::new(file, &new)?;
    merge.refuse_duplicate()?;
    if let Some(splice) = rename::of_newcomer(&merge) {
        new = file.reparse(&layout::apply(&new.text, vec![splice]));
    }
    if placement.comment.is_some() {
        let merge = Merge::new(file, &new)?;
        let comment = (placement.comment).filter(|_| merge.last_pin(placement).is_none());
        new = file.reparse(&new.with_comment(merge.chain.test, comment));
    }
    Merge::new(file, &new)?.apply(placement)
}

fn first_test(file: &TestFile) -> Result<Chain<'_>, Refusal> {
    file.root
        .chains()
        .into_iter()
        .next()
        .ok_or_else(|| match file.has_syntax_errors() {
            true => Refusal::new(RefusalKind::Syntax, "the test does not parse"),
            false => Refusal::new(
                RefusalKind::NoTest,
                "the code holds no test that the runner would collect",
            ),
        })
}

/// Classes count as namesakes if they are named after one thing.
fn is_namesake(old: &Item, new: &Item) -> bool {
    let topic = subject(&new.name);
    let are_classes = !new.defines.is_empty() && old.has_tests();
    old.name == new.name || are_classes && !topic.is_empty() && subject(&old.name) == topic
}

impl<'a> Merge<'a> {
    pub fn new(file: &'a TestFile, new: &'a TestFile) -> Result<Self, Refusal> {
        Self::joining(file, new, |merge, old, new| merge.joins(old, new))
    }

    /// Suites are paired by their names alone, whatever their set-up.
    pub fn by_name(file: &'a TestFile, new: &'a TestFile) -> Result<Self, Refusal> {
        Self::joining(file, new, |_, old, new| is_namesake(old, new))
    }

    fn joining(file: &'a TestFile, new: &'a TestFile, joins: Joins) -> Result<Self, Refusal> {
        let top = Level {
            old: &file.root,
            new: &new.root,
            path: Vec::new(),
        };
        let mut merge = Self {
            file,
            new,
            chain: first_test(new)?,
            levels: vec![top],
        };
        while let Some(level) = merge.next_level(joins) {
            merge.levels.push(level);
        }
        Ok(merge)
    }

    pub fn innermost(&self) -> &Level<'a> {
        &self.levels[self.levels.len() - 1]
    }

    /// The suite or the test that is added whole.
    pub fn newcomer(&self) -> &'a Item {
        self.chain
            .scopes
            .get(self.levels.len())
            .unwrap_or(&self.chain.test)
    }

    /// The namesake of the next suite: in the same scope, or for a title, one suite further down.
    fn next_level(&self, joins: Joins) -> Option<Level<'a>> {
        let new = *self.chain.scopes.get(self.levels.len())?;
        let outer = self.innermost();
        let beside = outer
            .old
            .with_role(Role::Suite)
            .rev()
            .sorted_by_key(|old| old.name != new.name)
            .map(|old| (None, old));
        let below = outer
            .old
            .with_role(Role::Suite)
            .filter(|_| new.defines.is_empty());
        let below =
            below.flat_map(|via| via.with_role(Role::Suite).map(move |old| (Some(via), old)));
        let (via, old) = beside
            .chain(below)
            .filter(|(via, old)| !old.is_loop() && !via.is_some_and(Item::is_loop))
            .find(|(_, old)| joins(self, old, new))?;
        let names = via.into_iter().chain([old]).map(|suite| suite.name.clone());
        Some(Level {
            old,
            new,
            path: outer.path.iter().cloned().chain(names).collect(),
        })
    }

    fn joins(&self, old: &Item, new: &Item) -> bool {
        // A suite that was set apart for its set-up takes the tests that need that.
        let was_set_apart = tag::tag_of(&old.name, &new.name)
            .is_some_and(|it| tag::is_number(&it) || new.with_role(Role::SetUp).next().is_some());
        if !is_namesake(old, new) && !was_set_apart {
            return false;
        }
        let joining = Joining {
            old_head: self.file.slice(&old.head()),
            new_head: self.new.slice(&new.head()),
            test_head: self.new.slice(&self.chain.test.head()),
            outermost: self.levels.len() == 1,
        };
        let has_room =
            self.file.slice(&old.body).starts_with('{') || self.file.starts_line(old.body.start);
        match (self.file.syntax.join)(&joining) {
            Join::Always => true,
            Join::IfSetUpAgrees => {
                has_room && new.with_role(Role::SetUp).all(|it| self.has(old, it))
            }
            Join::Never => false,
        }
    }

    /// Whether a scope of the file holds the same code as an item of the new test.
    pub fn has(&self, scope: &Item, item: &Item) -> bool {
        let code = |file: &TestFile, item| {
            own_spans(item)
                .iter()
                .map(|it| file.fingerprint(it))
                .collect_vec()
        };
        let wanted = code(self.new, item);
        let mut alike = scope
            .children
            .iter()
            .filter(|old| old.role == item.role && old.name == item.name);
        alike.any(|old| code(self.file, old) == wanted)
    }

    /// The helpers and set-up of one level that the file lacks.
    pub fn missing(&self, level: &Level<'a>) -> Vec<&'a Item> {
        let support = level.new.children.iter().filter(|item| {
            matches!(
                item.role,
                Role::SetUp | Role::Definition | Role::Variable | Role::Suite
            )
        });
        support
            .filter(|item| !self.chain.holds(item) && !self.has(level.old, item))
            .collect()
    }

    fn refuse_duplicate(&self) -> Result<(), Refusal> {
        let wanted = self.new.substance(self.chain.test);
        let around = self.chain.scopes.iter().flat_map(|scope| &scope.children);
        let support = around
            .filter(|it| matches!(it.role, Role::SetUp | Role::Definition | Role::Variable))
            .collect_vec();
        let same = self.file.root.chains().into_iter().find(|old| {
            self.file.substance(old.test) == wanted
                && support
                    .iter()
                    .all(|item| old.scopes.iter().any(|scope| self.has(scope, item)))
        });
        same.map_or(Ok(()), |old| {
            let detail = format!(
                "`{}` does the same already; test something else",
                old.name().join("::")
            );
            Err(Refusal::new(RefusalKind::Duplicate, detail))
        })
    }

    fn apply(&self, placement: &Placement) -> Result<Placed, Refusal> {
        let mut added = vec![self.newcomer()];
        let mut splices = Vec::new();
        for (depth, level) in self.levels.iter().enumerate() {
            let missing = self.missing(level);
            let limit = match self.levels.get(depth + 1) {
                Some(inner) => level
                    .old
                    .children
                    .partition_point(|it| it.span.end < inner.old.span.start),
                None => self.position(placement),
            };
            let mut places = missing
                .iter()
                .map(|&it| (self.support_position(level, it, &missing).min(limit), it))
                .collect_vec();
            match self.last_pin(placement) {
                _ if depth + 1 < self.levels.len() => {}
                Some(last) => splices.push(self.after_pin(last)),
                None => places.push((limit, self.newcomer())),
            }
            splices.extend(self.insertions(level.old, places));
            added.extend(missing);
        }
        let usage = Usage::new(
            self.new,
            &added
                .iter()
                .flat_map(|it| spans_with_tests(it))
                .collect_vec(),
        );
        let mut merged = self.file.reparse(&layout::apply(&self.file.text, splices));
        for level in &self.levels {
            let offered = level
                .new
                .with_role(Role::Import)
                .flat_map(|it| usage.filter(&it.imports));
            merged = imports::merge(merged, &level.path, &offered.collect_vec());
        }
        let inner = self.chain.name().into_iter().skip(self.levels.len() - 1);
        let name = self
            .innermost()
            .path
            .iter()
            .cloned()
            .chain(inner)
            .collect_vec();
        if merged.test(&name).is_none() || merged.errors.len() > self.file.errors.len() {
            let detail = format!(
                "the test cannot be merged into {} as valid code",
                self.file.path
            );
            return Err(Refusal::new(RefusalKind::Syntax, detail));
        }
        Ok(Placed {
            text: merged.text,
            name,
        })
    }

    /// The index of the pin that the newcomer follows, if it is one too and can share the comment.
    fn last_pin(&self, placement: &Placement) -> Option<usize> {
        let level = self.innermost();
        let last = *self.file.pin_groups(level.old).last()?.end();
        let shares = placement.comment == Some(OBSERVED_COMMENT)
            && placement.before.is_none()
            && self.newcomer().role == Role::Test
            && self.file.ends_line(level.old.children[last].span.end)
            && self.earliest() <= last + 1;
        shares.then_some(last)
    }

    fn after_pin(&self, last: usize) -> Splice {
        let (scope, unit) = (self.innermost().old, self.file.indent());
        let indent = self.file.inner_indent(scope, unit);
        let lines = (self.new).reindented(&self.new.extent(self.newcomer()), &indent, unit);
        (self.file).added_to_group(&scope.children[last], &lines, self.file.gap(scope))
    }

    /// After the last test and whatever later code the newcomer names, and before any tail.
    fn position(&self, placement: &Placement) -> usize {
        if let Some(last) = self.last_pin(placement) {
            // Its helpers go above the last pin, so that they are above the newcomer too.
            return last;
        }
        let level = self.innermost();
        let items = &level.old.children;
        let before = placement
            .before
            .and_then(|name| name.strip_prefix(level.path.as_slice())?.first());
        let asked = before.and_then(|name| {
            items
                .iter()
                .position(|it| it.has_tests() && it.name == *name)
        });
        let end = items
            .iter()
            .rposition(|it| it.role != Role::Tail)
            .map_or(0, |last| last + 1);
        let after_tests = items
            .iter()
            .rposition(Item::has_tests)
            .map_or(end, |last| last + 1);
        let index = asked.unwrap_or(after_tests);
        let groups = self.file.pin_groups(level.old);
        let group = |index| {
            groups
                .iter()
                .find(|it| (it.start() + 1..=*it.end()).contains(&index))
        };
        let index = group(index).map_or(index, |it| *it.start());
        let index = index.max(self.earliest());
        group(index).map_or(index, |it| it.end() + 1)
    }

    fn earliest(&self) -> usize {
        let level = self.innermost();
        // Inside a suite, helpers run only once all of it is defined.
        if !level.path.is_empty() {
            return 0;
        }
        let mut early = vec![self.newcomer()];
        early.extend(self.missing(level));
        self.after_named(level, &early)
    }

    /// The index just past the last old definition that any of `items` names.
    fn after_named(&self, level: &Level, items: &[&Item]) -> usize {
        let names = items
            .iter()
            .flat_map(|it| self.new.free_names(&it.span))
            .collect_vec();
        let is_named = |old: &Item| old.defines.iter().any(|it| names.contains(&it.as_str()));
        level
            .old
            .children
            .iter()
            .rposition(is_named)
            .map_or(0, |last| last + 1)
    }

    /// With the file's own helpers, above its first test.
    fn support_position(&self, level: &Level, item: &Item, missing: &[&Item]) -> usize {
        let items = &level.old.children;
        let opening = items.iter().take_while(|it| !it.has_tests()).count();
        let variables = items[..opening]
            .iter()
            .rposition(|it| it.role == Role::Variable);
        let only_variables_before = missing
            .iter()
            .take_while(|it| it.span.start <= item.span.start)
            .all(|it| it.role == Role::Variable);
        match variables.filter(|_| only_variables_before) {
            Some(last) => (last + 1).max(self.after_named(level, &[item])),
            None => opening.max(self.after_named(level, missing)),
        }
    }

    fn insertions(&self, scope: &Item, places: Vec<(usize, &Item)>) -> Vec<Splice> {
        let unit = self.file.indent_unit().unwrap_or(self.new.indent());
        let indent = self.file.inner_indent(scope, unit);
        let gap = self.file.gap(scope);
        let by_place = places
            .into_iter()
            .into_group_map()
            .into_iter()
            .sorted_by_key(|(index, _)| *index);
        let splices = by_place.map(|(index, items)| {
            let mut lines = String::new();
            let mut above: Option<&Item> = None;
            for item in items {
                if let Some(above) = above {
                    // Constants that stood together stay together.
                    let between = self.new.slice(&(above.span.end..item.lead));
                    let together = between == format!("\n{}", self.new.indent_at(item.lead))
                        && !item.has_tests();
                    lines += &"\n".repeat(if together { 1 } else { gap + 1 });
                }
                lines += &self.new.reindented(&self.new.extent(item), &indent, unit);
                above = Some(item);
            }
            self.file.insertion(scope, index, &lines, gap)
        });
        splices.collect()
    }
}

/// The code of an item, in parts whose variables are their own, and without its imports.
pub fn spans_with_tests(item: &Item) -> Vec<super::Span> {
    match item.role {
        Role::Import => Vec::new(),
        Role::Suite => std::iter::once(item.head())
            .chain(item.children.iter().flat_map(spans_with_tests))
            .collect(),
        _ => vec![item.span.clone()],
    }
}
