//! Adds imports to a file in its own habit: into a list, in order, in the right group.

use itertools::Itertools;

use super::{Import, statements};
use crate::testfile::layout::{self, Splice};
use crate::testfile::{Item, Role, TestFile};

/// Adds what is missing of `imports` to the suite at `path`, or to the top level.
pub fn merge(mut file: TestFile, path: &[String], imports: &[Import]) -> TestFile {
    let syntax = &file.syntax.imports;
    for mut statement in statements(imports) {
        let scopes = scopes(&file, path);
        let Some(&scope) = scopes.last() else { break };
        let known = scope
            .with_role(Role::Import)
            .flat_map(|it| &it.imports)
            .collect_vec();
        statement.retain(|new| !known.iter().any(|old| new.is_met_by(old, syntax)));
        statement.sort_by_key(|it| (syntax.name_key)(it.name.as_deref().unwrap_or_default()));
        statement.dedup_by(|a, b| a.binds == b.binds && a.name == b.name);
        let Some(first) = statement.first() else {
            continue;
        };
        if list_for(&file, scope, first).is_some() {
            for import in &statement {
                file = edited(file, path, |file, scope| extend_list(file, scope, import));
            }
        } else {
            file = edited(file, path, open_block);
            file = edited(file, path, |file, scope| {
                Some(add_statement(file, scope, &statement))
            });
        }
    }
    file
}

fn scopes<'a>(file: &'a TestFile, path: &[String]) -> Vec<&'a Item> {
    let mut scopes = vec![&file.root];
    for name in path {
        let inner = scopes
            .last()
            .and_then(|it| it.with_role(Role::Suite).rfind(|it| it.name == *name));
        scopes.extend(inner);
    }
    scopes
}

fn edited(
    file: TestFile,
    path: &[String],
    edit: impl Fn(&TestFile, &Item) -> Option<Splice>,
) -> TestFile {
    match scopes(&file, path)
        .last()
        .and_then(|scope| edit(&file, scope))
    {
        Some(splice) => file.reparse(&layout::apply(&file.text, vec![splice])),
        None => file,
    }
}

/// The import statements before the first test, which are in force for all that is added.
fn opening_imports(scope: &Item) -> Vec<&Item> {
    let opening = scope.children.iter().take_while(|item| !item.has_tests());
    opening.filter(|item| !item.imports.is_empty()).collect()
}

fn list_for<'a>(file: &TestFile, scope: &'a Item, new: &Import) -> Option<&'a Item> {
    // A list with one name for each statement is a habit too.
    let lists = opening_imports(scope).into_iter();
    let lists = lists
        .filter(|item| item.imports.iter().any(|old| old.shares_list(new)))
        .collect_vec();
    let one_each = lists.len() > 1 && lists.iter().all(|item| item.imports.len() == 1);
    lists
        .into_iter()
        .find(|item| !one_each && file.ends_line(item.span.end))
}

fn extend_list(file: &TestFile, scope: &Item, new: &Import) -> Option<Splice> {
    let syntax = &file.syntax.imports;
    let item = list_for(file, scope, new)?;
    let old = item
        .imports
        .iter()
        .filter(|old| old.shares_list(new))
        .collect_vec();
    let name = |import: &Import| import.name.clone().unwrap_or_default();
    let keys: [&dyn Fn(&Import) -> String; 3] = [
        &|it| (syntax.name_key)(&name(it)),
        &|it| name(it).to_lowercase(),
        &name,
    ];
    let index = sorted_index(&old, new, &keys).unwrap_or(old.len());
    let (statement, entry) = (file.slice(&item.span), spelling(file, new)?);
    let neighbour = old.get(index).or(old.last())?.entry.clone()?;
    let width = file.indent_at(item.span.start).len() + statement.len() + entry.len() + 2;
    let has_brackets = statement.contains('{') || !statement.ends_with(';');
    if !statement.contains('\n') && (width > syntax.width || !has_brackets) {
        let mut all = item.imports.clone();
        all.insert(all.len() - old.len() + index, new.clone());
        return Some(file.import_rewritten(item, &all));
    }
    let own_line = file.starts_line(neighbour.start)
        && old
            .iter()
            .filter_map(|it| it.entry.as_ref())
            .all(|it| file.starts_line(it.start))
        && !statement.contains('\\');
    let space = match own_line {
        true => format!("\n{}", file.indent_at(neighbour.start)),
        false => " ".to_owned(),
    };
    let after = file.slice(&(neighbour.end..file.line_end(neighbour.end)));
    let (at, text) = if index < old.len() {
        (file.lead(neighbour.start), format!("{entry},{space}"))
    } else if own_line && after.starts_with(',') && file.ends_line(neighbour.end + 1) {
        (neighbour.end + after.len(), format!("{space}{entry},"))
    } else {
        (neighbour.end, format!(",{space}{entry}"))
    };
    Some((at..at, text))
}

/// How a list spells `import`, as read back from a statement that holds nothing else.
fn spelling(file: &TestFile, import: &Import) -> Option<String> {
    let alone = file.reparse(&(file.syntax.imports.write)(
        std::slice::from_ref(import),
        file,
    ));
    let entry = alone.items().first()?.imports.first()?.entry.clone()?;
    Some(alone.slice(&entry).to_owned())
}

/// Where `new` belongs, by the first of `keys` that `old` is sorted by.
fn sorted_index(
    old: &[&Import],
    new: &Import,
    keys: &[&dyn Fn(&Import) -> String],
) -> Option<usize> {
    let key = keys.iter().find(|key| old.is_sorted_by_key(|it| key(it)))?;
    Some(old.partition_point(|it| key(it) <= key(new)))
}

/// Turns a lone import into the bracketed block that can take more.
fn open_block(file: &TestFile, scope: &Item) -> Option<Splice> {
    let keyword = file.syntax.imports.block?;
    let imports = opening_imports(scope);
    let last = imports
        .last()
        .filter(|_| imports.iter().all(|item| !item.grouped))?;
    let entry = file.slice(&last.span).strip_prefix(keyword)?.trim();
    Some((
        last.span.clone(),
        format!("{keyword} (\n{}{entry}\n)", file.indent()),
    ))
}

fn add_statement(file: &TestFile, scope: &Item, imports: &[Import]) -> Splice {
    let syntax = &file.syntax.imports;
    let text = (syntax.write)(imports, file);
    let indented = |indent: &str| {
        text.lines()
            .map(|line| format!("{indent}{line}"))
            .join("\n")
    };
    let mut old = opening_imports(scope);
    old.retain(|item| item.grouped || syntax.block.is_none());
    let Some((neighbour, is_above, parted)) = neighbour(file, &old, &imports[0]) else {
        let index = scope
            .children
            .iter()
            .take_while(|it| it.role == Role::Header)
            .count();
        let keyword = syntax
            .block
            .map(|keyword| format!("{keyword} "))
            .unwrap_or_default();
        let lines = keyword + &indented(&file.inner_indent(scope, file.indent()));
        let gap = if index == 0 {
            file.gap(scope).max(1)
        } else {
            1
        };
        return file.insertion(scope, index, &lines, gap);
    };
    let lines = indented(file.indent_at(neighbour.span.start));
    let space = if parted { "\n\n" } else { "\n" };
    if is_above {
        let at = file.extent(neighbour).end;
        return (at..at, format!("{space}{lines}"));
    }
    // A comment above the first import speaks of the file, or of them all.
    let is_first = old
        .first()
        .is_some_and(|first| std::ptr::eq(*first, neighbour));
    let start = if is_first {
        neighbour.span.start
    } else {
        neighbour.lead
    };
    let at = if file.starts_line(start) {
        file.line_start(start)
    } else {
        start
    };
    (at..at, format!("{lines}{space}"))
}

/// The statement to stand next to, whether it is above the new one, and whether a blank line parts them.
fn neighbour<'a>(
    file: &TestFile,
    old: &[&'a Item],
    new: &Import,
) -> Option<(&'a Item, bool, bool)> {
    let syntax = &file.syntax.imports;
    let group = |item: &Item| (syntax.group)(&item.imports[0]);
    let own = (syntax.group)(new);
    let adjacent = |above: &&Item, below: &&Item| {
        file.slice(&(above.span.end..below.lead))
            .matches('\n')
            .count()
            <= 1
    };
    let blocks = old.chunk_by(adjacent).collect_vec();
    let likeness = |item: &&Item| {
        let shared = item.imports[0].segments().into_iter().zip(new.segments());
        (group(item) == own).then(|| shared.take_while(|(a, b)| a == b).count())
    };
    let best = |block: &&&[&Item]| block.iter().filter_map(likeness).max();
    let Some(block) = blocks
        .iter()
        .filter(|it| best(it).is_some())
        .max_by_key(best)
    else {
        let mixed = blocks
            .iter()
            .any(|block| !block.iter().map(|it| group(it)).all_equal());
        let parted = blocks.len() > 1 || (syntax.parts_groups && !mixed);
        return match old.iter().rfind(|item| group(item) < own) {
            Some(above) => Some((above, true, parted)),
            None => Some((old.first()?, false, parted)),
        };
    };
    let keys: [&dyn Fn(&Import) -> String; 2] =
        [&syntax.statement_key, &|it| it.module.to_lowercase()];
    let peers = block
        .iter()
        .copied()
        .filter(|item| group(item) == own)
        .collect_vec();
    let firsts = peers.iter().map(|item| &item.imports[0]).collect_vec();
    match sorted_index(&firsts, new, &keys)
        .unwrap_or(peers.len())
        .checked_sub(1)
    {
        Some(above) => Some((peers.get(above)?, true, false)),
        None => Some((peers.first()?, false, false)),
    }
}
