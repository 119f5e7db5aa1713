//! Renames what a new test brings, wherever it would shadow something in the file.

use std::collections::BTreeSet;

use heck::{ToLowerCamelCase, ToSnakeCase};
use itertools::Itertools;

use super::layout::Splice;
use super::place::{Level, Merge, spans_with_tests};
use super::tokens::Kind;
use super::{Import, Item, Role, encloses};
use crate::journal::{Refusal, RefusalKind};

/// Edits of the new test that settle the clashes of its imports, or else of its helpers.
pub fn clashes(merge: &Merge) -> Result<Vec<Splice>, Refusal> {
    for level in &merge.levels {
        if let Some(splices) = aliased_import(merge, level) {
            return Ok(splices);
        }
        let names = clashing_helpers(merge, level)?;
        if let Some(splices) = earlier_renaming(merge, level, &names) {
            return Ok(splices);
        }
        if !names.is_empty() {
            let renamed = |name: &&str| respelled(merge, level, name, &unused_name(merge, name));
            return Ok(names.iter().flat_map(renamed).collect());
        }
    }
    Ok(Vec::new())
}

/// Whether `name` is `original`, or what a clash has made of it.
pub fn is_variant(name: &str, original: &str) -> bool {
    name.strip_prefix(original).is_some_and(|suffix| {
        suffix.is_empty()
            || suffix
                .trim_matches(['_', ' ', '(', ')'])
                .parse::<u8>()
                .is_ok()
    })
}

/// Tests of one reply share helpers, so the file may hold these already under a numbered name.
fn earlier_renaming(merge: &Merge, level: &Level, names: &BTreeSet<&str>) -> Option<Vec<Splice>> {
    let together = names.iter().copied().collect_vec();
    let groups = std::iter::once(together).chain(names.iter().map(|&name| vec![name]));
    groups.filter(|group| !group.is_empty()).find_map(|group| {
        let numbered = (2..).map(|number| {
            group
                .iter()
                .map(|name| numbered(merge, name, number))
                .collect_vec()
        });
        let is_defined = |name: &String| level.old.children.iter().any(|old| binds(old, name));
        numbered
            .take_while(|names| names.iter().all(is_defined))
            .find_map(|names| {
                let splices = group
                    .iter()
                    .zip(&names)
                    .flat_map(|(from, to)| respelled(merge, level, from, to))
                    .collect_vec();
                let renamed = merge.file.reparse(&merge.new.spliced(splices.clone()));
                let trial = Merge::new(merge.file, &renamed).ok()?;
                let level = trial.levels.iter().find(|it| it.path == level.path)?;
                let clashing = clashing_helpers(&trial, level).ok()?;
                names
                    .iter()
                    .all(|name| !clashing.contains(name.as_str()))
                    .then_some(splices)
            })
    })
}

/// Gives the added suite or test a name of its own, if it needs one.
pub fn of_newcomer(merge: &Merge) -> Option<Splice> {
    let (item, scope) = (merge.newcomer(), merge.innermost().old);
    let is_taken = |name: &str| {
        scope
            .children
            .iter()
            .any(|old| old.name == name || binds(old, name))
    };
    if item.is_loop() || !is_taken(&item.name) {
        return None;
    }
    if item.defines.is_empty() {
        let number = (2..).find(|n| !is_taken(&format!("{} ({n})", item.name)))?;
        let closing_quote = item.name_span.end.checked_sub(1)?;
        return Some((closing_quote..closing_quote, format!(" ({number})")));
    }
    Some((item.name_span.clone(), unused_name(merge, &item.name)))
}

fn binds(item: &Item, name: &str) -> bool {
    item.defines.iter().any(|it| it == name)
        || item
            .imports
            .iter()
            .any(|it| it.binds.as_deref() == Some(name))
}

fn clashing_helpers<'a>(
    merge: &Merge<'a>,
    level: &Level<'a>,
) -> Result<BTreeSet<&'a str>, Refusal> {
    // A name that old tests use and the file does not define comes from elsewhere, and is taken too.
    let old_code = level
        .old
        .children
        .iter()
        .flat_map(spans_with_tests)
        .collect_vec();
    let mut in_use: BTreeSet<&str> = old_code
        .iter()
        .flat_map(|it| merge.file.free_names(it))
        .collect();
    if !level.path.is_empty() {
        in_use.extend(
            old_code
                .iter()
                .flat_map(|it| own_members(merge.file, it))
                .map(|it| merge.file.slice(it)),
        );
    }
    let is_taken =
        |name: &str| in_use.contains(name) || level.old.children.iter().any(|old| binds(old, name));
    let mut names = BTreeSet::new();
    for item in merge.missing(level) {
        let taken = item
            .defines
            .iter()
            .map(String::as_str)
            .filter(|name| is_taken(name))
            .collect_vec();
        if item.role == Role::SetUp {
            if let (Some(name), true) = (taken.first(), level.path.is_empty()) {
                let detail = format!(
                    "{} has its own `{name}`, which the old tests rely on; do this set-up inside the test",
                    merge.file.path
                );
                return Err(Refusal::new(RefusalKind::BreaksSuite, detail));
            }
            // New set-up must not assign the variables of old tests.
            let variables = level
                .new
                .with_role(Role::Variable)
                .flat_map(|it| &it.defines);
            let assigned =
                variables.filter(|name| merge.new.names(&item.span).contains(name.as_str()));
            names.extend(assigned.map(String::as_str).filter(|name| is_taken(name)));
        }
        names.extend(taken);
    }
    Ok(names)
}

/// The members within `span` that are looked up in the suite itself.
fn own_members<'a>(file: &'a super::TestFile, span: &super::Span) -> Vec<&'a super::Span> {
    let triples = file.tokens_in(span).iter().tuple_windows();
    triples
        .filter(|(owner, _, member)| {
            member.kind == Kind::Member
                && matches!(file.slice(&owner.span), "self" | "cls" | "this")
        })
        .map(|(_, _, member)| &member.span)
        .collect()
}

fn aliased_import(merge: &Merge, level: &Level) -> Option<Vec<Splice>> {
    let clashes = |import: &Import| {
        let Some(name) = &import.binds else {
            return false;
        };
        let mut holders = level
            .old
            .children
            .iter()
            .filter(|old| binds(old, name))
            .peekable();
        holders.peek().is_some()
            && !holders.any(|old| old.imports.iter().any(|it| it.agrees_with(import)))
    };
    let statements = level
        .new
        .with_role(Role::Import)
        .filter(|_| merge.file.syntax.imports.aliases);
    let (item, index) = statements
        .filter_map(|it| Some((it, it.imports.iter().position(clashes)?)))
        .next()?;
    let mut imports = item.imports.clone();
    let import = &mut imports[index];
    let name = import.binds.clone()?;
    let origin = import
        .segments()
        .last()
        .map(ToString::to_string)
        .unwrap_or_default();
    let words = match &import.name {
        Some(_) if name.starts_with(char::is_lowercase) => format!("{origin} {name}"),
        None => format!("{name} module"),
        Some(_) => String::new(),
    };
    let telling = match merge.file.syntax.word_separator {
        "" => words.to_lower_camel_case(),
        _ => words.to_snake_case(),
    };
    let alias = if telling.is_empty() || is_known(merge, &telling) {
        unused_name(merge, &name)
    } else {
        telling
    };
    let mut old = level.old.children.iter().flat_map(|it| &it.imports);
    let earlier = old.find(|old| old.module == import.module && old.name == import.name);
    let alias = earlier.and_then(|old| old.binds.clone()).unwrap_or(alias);
    import.alias = Some(alias.clone());
    let mut splices = respelled(merge, level, &name, &alias);
    splices.push(merge.new.import_rewritten(item, &imports));
    Some(splices)
}

fn is_known(merge: &Merge, name: &str) -> bool {
    [merge.file, merge.new]
        .iter()
        .any(|file| file.names(&file.root.span).contains(name))
}

fn unused_name(merge: &Merge, name: &str) -> String {
    let mut names = (2..).map(|number| numbered(merge, name, number));
    names.find(|it| !is_known(merge, it)).unwrap_or_default()
}

fn numbered(merge: &Merge, name: &str, number: u32) -> String {
    let is_camel = name.contains(char::is_uppercase) && name.contains(char::is_lowercase);
    let separator = match (name.contains('_'), is_camel) {
        (true, _) => "_",
        (false, true) => "",
        (false, false) => merge.file.syntax.word_separator,
    };
    format!("{name}{separator}{number}")
}

/// Replaces the name throughout a level's scope, outside imports.
fn respelled(merge: &Merge, level: &Level, from: &str, to: &str) -> Vec<Splice> {
    let (new, scope) = (merge.new, &level.new.body);
    let imports = new
        .root
        .descendants()
        .into_iter()
        .filter(|it| it.role == Role::Import)
        .collect_vec();
    let plain = new
        .tokens_in(scope)
        .iter()
        .filter(|it| matches!(it.kind, Kind::Name | Kind::Local));
    let members = if level.path.is_empty() {
        Vec::new()
    } else {
        own_members(new, scope)
    };
    let decorators = merge.chain.test.span.start..merge.chain.test.name_span.start;
    let strings = new
        .tokens_in(&decorators)
        .iter()
        .filter(|it| it.kind == Kind::String);
    let quoted = strings.map(|it| it.span.start + 1..it.span.end.saturating_sub(1));
    plain
        .map(|token| &token.span)
        .chain(members)
        .cloned()
        .chain(quoted)
        .filter(|span| {
            new.slice(span) == from && !imports.iter().any(|it| encloses(&it.span, span))
        })
        .unique()
        .map(|span| (span, to.to_owned()))
        .collect()
}
