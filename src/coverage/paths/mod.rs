//! Gives each path in a report exactly one repository file, or none.

mod packages;
mod prefixes;

use std::collections::HashMap;
use std::collections::btree_map::Entry;

use camino::Utf8Path;
use itertools::Itertools;

use super::report::{Name, Naming, Report};
use super::{Coverage, Origin};
use crate::error::Error;

#[derive(Debug, Clone, PartialEq, Eq)]
enum Match<'a> {
    One(&'a str),
    Several(Vec<&'a str>),
    None,
}

/// Why no path of a report could be matched.
pub enum Unmatched {
    Foreign { example: String },
    Ambiguous { path: String, files: Vec<String> },
}

impl Unmatched {
    pub fn into_error(self, report: &Utf8Path) -> Error {
        match self {
            Self::Foreign { example } => Error::unmeasurable(format!(
                "the coverage report {report} matches no file in the repository: \
                 its paths look like {example:?}"
            ))
            .hint("check that it is this project's report, and that the source is committed"),
            Self::Ambiguous { path, files } => Error::unmeasurable(format!(
                "the coverage report {report} is ambiguous: {path:?} could be {}",
                files.iter().take(4).join(" or ")
            ))
            .hint("start tw-loop in the package that was measured, or keep the report there"),
        }
    }
}

pub fn resolve(report: Report, place: &Utf8Path, origin: &Origin) -> Result<Coverage, Unmatched> {
    let tree = Tree::new(place, origin);
    let names: Vec<&Name> = report.files.keys().collect();
    let matches = match report.naming {
        Naming::Paths => prefixes::resolve(&tree, &names, &report.sources),
        Naming::Packages => packages::resolve_declared(&tree, &names),
        Naming::Imports => packages::resolve_imported(&tree, &names),
    };
    let mut coverage = Coverage::default();
    let mut ambiguous = Vec::new();
    for ((name, mut file), found) in report.files.into_iter().zip(matches) {
        if report.has_branches {
            file.branches.get_or_insert_default();
        }
        match found {
            Match::One(path) => match coverage.files.entry(path.into()) {
                Entry::Occupied(mut known) => known.get_mut().merge(&file),
                Entry::Vacant(place) => drop(place.insert(file)),
            },
            Match::Several(files) => ambiguous.push((name.path, files)),
            Match::None => {}
        }
    }
    let left_out = ambiguous.len();
    match (ambiguous.into_iter().next(), coverage.files.is_empty()) {
        (None, true) => Err(Unmatched::Foreign {
            example: report.example.unwrap_or_default(),
        }),
        (Some((path, files)), true) => Err(Unmatched::Ambiguous {
            path,
            files: files.into_iter().map(String::from).collect(),
        }),
        (Some((path, _)), false) => {
            tracing::warn!("{place}: left out {left_out} paths that fit several files: {path}");
            Ok(coverage)
        }
        (None, false) => Ok(coverage),
    }
}

/// The repository's files, and the folders that a report most likely speaks from.
struct Tree<'a> {
    root: &'a Utf8Path,
    /// The root as given, and with its links resolved.
    root_spellings: Vec<String>,
    /// Each file under each of its tails: `a/b.c` is found by `a/b.c` and by `b.c`.
    by_tail: HashMap<&'a str, Vec<&'a str>>,
    /// Likeliest first: the folders that hold the report, the package, and the root.
    anchors: Vec<String>,
}

impl<'a> Tree<'a> {
    fn new(report: &Utf8Path, origin: &Origin<'a>) -> Self {
        let mut by_tail: HashMap<_, Vec<_>> = HashMap::new();
        for file in origin.files.iter().map(|file| file.as_str()) {
            tails(file).for_each(|tail| by_tail.entry(tail).or_default().push(file));
        }
        // A file that is the whole of a tail comes first, for `file` to find.
        for files in by_tail.values_mut() {
            files.sort_by_key(|file| file.len());
        }
        let real = |path: &Utf8Path| path.canonicalize_utf8().unwrap_or_else(|_| path.into());
        let (root, report) = (real(origin.root), real(report));
        let inside = report.strip_prefix(&root).ok();
        let holders = inside.into_iter().flat_map(|path| path.ancestors().skip(1));
        let anchors = holders
            .chain(origin.package.ancestors())
            .map(|folder| normalise(folder.as_str()))
            .filter(|folder| !folder.is_empty())
            .chain([String::new()]);
        Self {
            root: origin.root,
            root_spellings: vec![normalise(origin.root.as_str()), normalise(root.as_str())],
            by_tail,
            anchors: anchors.unique().collect(),
        }
    }

    fn ending_in(&self, tail: &str) -> &[&'a str] {
        self.by_tail.get(tail).map_or(&[], Vec::as_slice)
    }

    fn file(&self, path: &str) -> Option<&'a str> {
        self.ending_in(path)
            .first()
            .copied()
            .filter(|file| *file == path)
    }

    /// The rank of the likeliest anchor that holds `path`; lower is likelier.
    fn distance(&self, path: &str) -> usize {
        let holds = |anchor: &String| below(path, anchor).is_some();
        self.anchors.iter().position(holds).unwrap_or(usize::MAX)
    }
}

/// `a/b/c`, `b/c`, `c`.
fn tails(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |rest| Some(rest.split_once('/')?.1))
}

/// The rest of `path` within `folder`, by whole components.
fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

fn join(folder: &str, path: &str) -> String {
    match folder {
        "" => normalise(path),
        _ => normalise(&format!("{folder}/{path}")),
    }
}

/// One spelling for any system's path: forward slashes, no `.`, and `..` only at the start.
/// An absolute path starts with a slash, also before a drive letter.
pub fn normalise(path: &str) -> String {
    let from_url = path.starts_with("file:").then(|| {
        let local = url::Url::parse(path).ok()?.to_file_path().ok()?;
        local.into_os_string().into_string().ok()
    });
    let from_url = from_url.flatten();
    let path = from_url.as_deref().unwrap_or(path);
    let absolute = matches!(
        path.as_bytes(),
        [b'/' | b'\\', ..] | [_, b':', b'/' | b'\\', ..]
    );
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("{}{}", if absolute { "/" } else { "" }, parts.join("/"))
}
