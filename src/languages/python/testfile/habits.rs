//! Makes a new test follow its file: how it imports a module, and whether tests are in classes.

use std::ops::Range;

use itertools::Itertools;

use super::{ancestry, is_plain};
use crate::source::words;
use crate::testfile::{Import, Item, Role, TestFile};

fn imports(file: &TestFile) -> impl Iterator<Item = &Import> {
    file.items().iter().flat_map(|item| &item.imports)
}

fn outside_imports(file: &TestFile, mut spans: Vec<Range<usize>>) -> Vec<Range<usize>> {
    let statements = || file.items().iter().filter(|it| it.role == Role::Import);
    spans.retain(|span| !statements().any(|it| it.span.contains(&span.start)));
    spans
}

/// A writer may import a helper from the very file that its test joins.
pub fn without_own_import(file: &TestFile, new: &TestFile) -> Option<String> {
    let is_own = |import: &Import| {
        let own_path = file.path.with_extension("");
        let defines = |name| file.items().iter().any(|it| it.defines.contains(name));
        own_path.ends_with(import.segments().join("/"))
            && import.alias.is_none()
            && import.name.as_ref().is_some_and(defines)
    };
    let mut statements = new.items().iter().filter(|it| it.role == Role::Import);
    let own = statements.find(|it| it.imports.iter().all(is_own))?;
    Some(new.spliced(vec![(own.span.clone(), String::new())]))
}

/// `import datetime` and `from datetime import datetime` bind one name, so the file's form wins.
pub fn in_files_import_form(file: &TestFile, new: &TestFile) -> Option<String> {
    let is_namesake = |import: &Import| import.binds.as_ref() == Some(&import.module);
    let clashes = |own: &&Import| {
        let is_other_form =
            |old: &Import| old.module == own.module && old.name.is_some() != own.name.is_some();
        is_namesake(own) && imports(file).any(|old| is_namesake(old) && is_other_form(old))
    };
    let mut splices = Vec::new();
    for item in new.items() {
        let Some(own) = item.imports.iter().find(clashes) else {
            continue;
        };
        let module = &own.module;
        let statement = if own.name.is_some() {
            for import in &item.imports {
                let qualified = format!("{module}.{}", import.name.as_ref()?);
                let uses = outside_imports(new, new.uses_of(import.binds.as_ref()?));
                splices.extend(uses.into_iter().map(|it| (it, qualified.clone())));
            }
            format!("import {module}")
        } else {
            let qualifiers = outside_imports(new, new.qualifiers(module));
            let is_also_a_value =
                outside_imports(new, new.uses_of(module)).len() > qualifiers.len();
            if is_also_a_value {
                return None;
            }
            let members = qualifiers.iter();
            let members = members.filter_map(|it| words(&new.text[it.end..]).next());
            let names = members.unique().join(", ");
            splices.extend(qualifiers.into_iter().map(|it| (it, String::new())));
            let others = item.imports.iter().filter(|it| it.module != *module);
            let others = others.map(|it| format!("import {}\n", it.spelled(" as ")));
            format!("{}from {module} import {names}", { others }.join(""))
        };
        splices.push((item.span.clone(), statement));
    }
    Some(new.spliced(splices))
}

/// A loose function becomes a method. unittest would not collect it, so there any `TestCase` will
/// do. Under pytest the class must be named after what the test calls.
pub fn as_method(file: &TestFile, new: &TestFile) -> Option<String> {
    let test = new.items().iter().find(|item| item.role == Role::Test)?;
    let has_loose_tests = file.items().iter().any(|item| item.role == Role::Test);
    let uses_pytest = has_loose_tests || imports(file).any(|it| it.module == "pytest");
    let is_test_case = |class: &Item| {
        let (_, bases) = ancestry(file.slice(&class.head()));
        bases.iter().any(|it| it.contains("Test"))
    };
    let takes_nothing = is_plain(new.slice(&test.head()));
    let can_hold_it = |item: &&Item| {
        item.role == Role::Suite
            && ancestry(file.slice(&item.head())).0.is_empty()
            && match is_test_case(item) {
                true => takes_nothing && !uses_pytest,
                false => item.has_tests() && item.name.starts_with("Test"),
            }
    };
    let mut classes = file.items().iter().filter(can_hold_it).collect_vec();
    if classes.iter().any(|class| class.has_tests()) {
        classes.retain(|class| class.has_tests());
    }
    let (class, is_named) = file.closest_suite(&classes, new, test)?;
    if !is_named && !is_test_case(class) {
        return None;
    }
    let bases = ancestry(file.slice(&class.head())).1.join(", ");
    let opening = format!("def {}(", test.name);
    let comma = if takes_nothing { "" } else { ", " };
    let method = new
        .wrapped(&[test], &format!("class {}({bases}):", class.name), "")
        .replacen(&opening, &format!("{opening}self{comma}"), 1);
    Some(new.spliced(vec![(test.lead..test.span.end, method)]))
}

/// A class that only holds the test is left behind, where the file's tests are all functions.
pub fn as_function(file: &TestFile, new: &TestFile) -> Option<String> {
    let class = new.items().iter().find(|it| it.has_tests())?;
    let code = class.children.iter().filter(|it| it.role != Role::Header);
    let test = code.exactly_one().ok().filter(|it| it.role == Role::Test)?;
    let (decorators, bases) = ancestry(new.slice(&class.head()));
    let is_a_mere_holder =
        decorators.is_empty() && bases.is_empty() && new.uses_of("self").len() == 1;
    let has_functions = !file.tests.is_empty() && file.tests.iter().all(|it| it.name.len() == 1);
    if !is_a_mere_holder || !has_functions {
        return None;
    }
    let function = new.laid_out(&[test], "");
    let (before, after) = function.split_at(function.find(&format!("def {}(", test.name))?);
    let (opening, rest) = after.split_once("self")?;
    let function = format!(
        "{before}{}{}",
        opening.trim_end(),
        rest.trim_start_matches([',', ' '])
    );
    Some(new.spliced(vec![(class.lead..class.span.end, function)]))
}
