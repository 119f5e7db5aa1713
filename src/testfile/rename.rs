//! Renames what a new test brings, wherever it would shadow something in the file.

use std::collections::BTreeSet;

use heck::{ToLowerCamelCase, ToSnakeCase, ToUpperCamelCase};
use itertools::Itertools;

use super::isolate::own_spans;
use super::layout::Splice;
use super::place::{Level, Merge, spans_with_tests};
use super::tokens::Kind;
use super::{Import, Item, Role, encloses, tag};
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
            let renamed = |name: &&str| {
                let tag = helper_tag(merge, level, name);
                respelled(merge, level, name, &unused_name(merge, name, tag))
            };
            return Ok(names.iter().flat_map(renamed).collect());
        }
    }
    Ok(Vec::new())
}

/// What sets a helper apart from its namesake. A variable is told by the set-up that assigns it.
fn helper_tag(merge: &Merge, level: &Level, name: &str) -> Option<String> {
    let is_own = |item: &&Item| binds(item, name);
    let is_variable = level
        .new
        .with_role(Role::Variable)
        .any(|it| binds(it, name));
    let code = |scope: &Item| {
        let items = scope.children.iter();
        let own = items.filter(|it| is_own(it) || is_variable && it.role == Role::SetUp);
        own.flat_map(own_spans).collect_vec()
    };
    let mut own = code(level.new);
    // Parameters and decorators say little.
    let heads = level
        .new
        .children
        .iter()
        .filter(|it| it.role != Role::Suite);
    for item in heads {
        own.iter_mut()
            .filter(|it| **it == item.span)
            .for_each(|it| it.start = item.body.start);
    }
    tag::telling(merge.new, &own, merge.file, &code(level.old))
}

/// Tests of one reply share helpers, so the file may hold these already under a tagged name.
fn earlier_renaming(merge: &Merge, level: &Level, names: &BTreeSet<&str>) -> Option<Vec<Splice>> {
    let together = names.iter().copied().collect_vec();
    let groups = std::iter::once(together).chain(names.iter().map(|&name| vec![name]));
    groups.filter(|group| !group.is_empty()).find_map(|group| {
        let old_names = || level.old.children.iter().flat_map(|old| &old.defines);
        let tags = old_names().filter_map(|old| tag::tag_of(old, group[0]));
        let separator = merge.file.syntax.word_separator;
        let with = |tag: String| {
            let names = group.iter().map(|name| tag::tagged(name, &tag, separator));
            names.collect_vec()
        };
        tags.map(with)
            .filter(|names| names.iter().all(|name| old_names().contains(name)))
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
    let code = |item: &Item| match item.role {
        Role::Suite => own_spans(item).split_off(1),
        _ => vec![item.body.clone()],
    };
    let whole = std::slice::from_ref(&merge.file.root.span);
    let tag = tag::telling(merge.new, &code(item), merge.file, whole);
    if item.defines.is_empty() {
        let mut tags = tag.into_iter().chain((2..).map(|n| format!("({n})")));
        let tag = tags.find(|tag| !is_taken(&format!("{} {tag}", item.name)))?;
        let closing_quote = item.name_span.end.checked_sub(1)?;
        return Some((closing_quote..closing_quote, format!(" {tag}")));
    }
    Some((item.name_span.clone(), unused_name(merge, &item.name, tag)))
}

fn binds(item: &Item, name: &str) -> bool {
    item.defines.iter().any(|it| it == name)
        || item
            .imports
            .iter()
            .any(|it| it.binds.as_deref() == Some(name))
}

/// The names that a scope of the file binds. One that its tests use and it does not define comes
/// from elsewhere, and is taken too.
pub fn taken_names<'a>(merge: &Merge<'a>, level: &Level<'a>) -> BTreeSet<&'a str> {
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
    for old in &level.old.children {
        let imported = old.imports.iter().filter_map(|it| it.binds.as_ref());
        in_use.extend(old.defines.iter().chain(imported).map(String::as_str));
    }
    in_use
}

fn clashing_helpers<'a>(
    merge: &Merge<'a>,
    level: &Level<'a>,
) -> Result<BTreeSet<&'a str>, Refusal> {
    let in_use = taken_names(merge, level);
    let is_taken = |name: &str| in_use.contains(name);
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

/// Whether the file has another use for the name that `import` binds.
pub fn import_clashes(level: &Level, import: &Import) -> bool {
    let Some(name) = &import.binds else {
        return false;
    };
    let items = level.old.children.iter();
    let mut holders = items.filter(|old| binds(old, name)).peekable();
    holders.peek().is_some()
        && !holders.any(|old| old.imports.iter().any(|it| it.agrees_with(import)))
}

/// The other name under which the file imports the same thing.
fn old_alias<'a>(merge: &Merge, level: &Level<'a>, import: &Import) -> Option<&'a String> {
    // `import a.b` binds `a`, which no alias of `a.b` stands for.
    let binds_a_parent = |it: &Import| {
        let parent = it.binds.as_ref().map(|name| format!("{name}."));
        it.name.is_none() && parent.is_some_and(|name| it.module.starts_with(&name))
    };
    let all = level.old.children.iter().flat_map(|it| &it.imports);
    let same = all.filter(|old| {
        (&old.module, &old.name) == (&import.module, &import.name)
            && (old.name.is_some() || old.form == import.form)
            && !(binds_a_parent(old) || binds_a_parent(import))
    });
    let names = same.filter_map(|it| it.binds.as_ref()).collect_vec();
    let is_free =
        |name: &&String| merge.new.uses_of(name).len() <= usize::from(import.alias.is_some());
    let is_there = names.contains(&import.binds.as_ref()?);
    names.into_iter().find(is_free).filter(|_| !is_there)
}

fn aliased_import(merge: &Merge, level: &Level) -> Option<Vec<Splice>> {
    let clashes = |import: &Import| {
        import_clashes(level, import) || old_alias(merge, level, import).is_some()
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
        Some(_) => format!("{origin} {name}"),
        None => format!("{name} module"),
    };
    let telling = match merge.file.syntax.word_separator {
        _ if !name.contains(char::is_lowercase) => words.to_snake_case().to_uppercase(),
        _ if name.starts_with(char::is_uppercase) => words.to_upper_camel_case(),
        "" => words.to_lower_camel_case(),
        _ => words.to_snake_case(),
    };
    let alias = match old_alias(merge, level, import) {
        Some(old) => old.clone(),
        None if is_known(merge, &telling) => unused_name(merge, &name, None),
        None => telling,
    };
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

fn unused_name(merge: &Merge, name: &str, tag: Option<String>) -> String {
    let tags = tag
        .into_iter()
        .chain((2..).map(|number| number.to_string()));
    let mut names = tags.map(|tag| tag::tagged(name, &tag, merge.file.syntax.word_separator));
    names.find(|it| !is_known(merge, it)).unwrap_or_default()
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
