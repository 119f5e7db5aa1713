//! Matches the paths of reports that name a file by its package, and not by its folder.

use std::io::Read;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::{Match, Tree, below, join, prefixes, tails};
use crate::coverage::report::Name;
use crate::coverage::stream;
use crate::pattern::pattern;

static PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?m)^\s*package\s+([\w.`]+)\s*(?:;|//|$)"));
static MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?m)^\s*module\s+"?([^\s"]+)"#));

/// JaCoCo's `com/acme/Invoice.java`, which any module and any folder may hold.
pub fn resolve_declared<'a>(tree: &Tree<'a>, names: &[&Name]) -> Vec<Match<'a>> {
    let candidates: Vec<Vec<&str>> = names.iter().map(|name| in_package(tree, name)).collect();
    // The files that only one source folder holds show which folder a module's report is about.
    let certain = names.iter().zip(&candidates).filter_map(|(name, files)| {
        let only = files.iter().exactly_one().ok()?;
        Some((name.module.as_str(), only.strip_suffix(&name.path)?))
    });
    let votes = certain.counts();
    let is_aggregate = !names.iter().map(|name| &name.module).all_equal();
    let choose = |(name, files): (&&Name, &Vec<&'a str>)| {
        let best = files.iter().copied().max_set_by_key(|file| {
            let folder = file.strip_suffix(&name.path).unwrap_or(file);
            let has = |wanted: &str| {
                folder
                    .split('/')
                    .any(|part| part.eq_ignore_ascii_case(wanted))
            };
            (
                is_aggregate && has(&name.module),
                std::cmp::Reverse(tree.distance(file)),
                has(&name.module) && !name.module.is_empty(),
                votes.get(&(name.module.as_str(), folder)),
                has("main"),
                tree.anchors
                    .iter()
                    .any(|anchor| folder.starts_with(&join(anchor, "src"))),
            )
        });
        match best[..] {
            [] => Match::None,
            [only] => Match::One(only),
            _ => Match::Several(best),
        }
    };
    names.iter().zip(&candidates).map(choose).collect()
}

/// A file's own `package` line decides. Failing one, its folders do, with dots read as slashes.
fn in_package<'a>(tree: &Tree<'a>, name: &Name) -> Vec<&'a str> {
    let (package, file_name) = name.path.rsplit_once('/').unwrap_or(("", &name.path));
    let package = package.replace('.', "/");
    let belongs = |file: &&str| {
        let folder = file.rsplit_once('/').map_or("", |(folder, _)| folder);
        let by_folder = tails(&folder.replace('.', "/")).contains(&package.as_str());
        match declaration(tree, file, &PACKAGE) {
            Some(declared) => declared.replace('.', "/").replace('`', "") == package,
            None => by_folder || package.is_empty(),
        }
    };
    tree.ending_in(file_name)
        .iter()
        .copied()
        .filter(belongs)
        .collect()
}

/// Go's `example.com/shop/cart/total.go`, which starts with the name in some `go.mod`.
pub fn resolve_imported<'a>(tree: &Tree<'a>, names: &[&Name]) -> Vec<Match<'a>> {
    let modules: Vec<(String, &str)> = tree
        .ending_in("go.mod")
        .iter()
        .filter_map(|file| {
            Some((
                declaration(tree, file, &MODULE)?,
                file.strip_suffix("go.mod")?,
            ))
        })
        .sorted_by_key(|(module, folder)| (std::cmp::Reverse(module.len()), tree.distance(folder)))
        .collect();
    let by_module = names.iter().map(|name| {
        let mut places = modules
            .iter()
            .filter_map(|(module, folder)| Some(join(folder, below(&name.path, module)?)));
        places
            .find_map(|place| tree.file(&place))
            .map_or(Match::None, Match::One)
    });
    let matches: Vec<_> = by_module.collect();
    if matches.iter().all(|found| *found == Match::None) {
        return prefixes::resolve(tree, names, &[]);
    }
    matches
}

fn declaration(tree: &Tree, file: &str, pattern: &Regex) -> Option<String> {
    let mut head = Vec::new();
    let text = stream::open(&tree.root.join(file)).ok()?;
    text.take(1 << 15).read_to_end(&mut head).ok()?;
    Some(pattern.captures(&String::from_utf8_lossy(&head))?[1].to_owned())
}
