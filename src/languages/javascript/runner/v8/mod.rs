//! Statement and branch coverage from the counters that Node writes under `NODE_V8_COVERAGE`.
//!
//! V8 counts ranges of text, and lists a range only once the code around it has run. c8 passes
//! that on: it counts braces and comments as lines, and its branches come and go between runs.
//! Here the syntax tree says which statements and branches exist, as in Istanbul, and V8 only
//! says which of them ran. Totals and branch ids are then the same in every run.

mod counters;
mod points;
mod source_map;

use std::collections::HashMap;

use camino::Utf8Path;
use serde::Deserialize;

use self::counters::{Counters, Function};
use self::points::Points;
use self::source_map::CachedMap;
use super::layout::{Layout, is_source};
use super::outcome::local_path;
use crate::coverage::Coverage;
use crate::error::Result;
use crate::journal::RepoPath;
use crate::workspace::{Worktree, interrupt};

/// What one process wrote as it ended.
#[derive(Deserialize)]
struct Dump {
    result: Vec<Script>,
    #[serde(default, rename = "source-map-cache")]
    source_maps: HashMap<String, Option<CachedMap>>,
}

#[derive(Deserialize)]
struct Script {
    url: String,
    functions: Vec<Function>,
}

/// Adds to `from_checkout` the scripts that ran in the user's checkout.
pub fn read(
    folder: &Utf8Path,
    tree: &Worktree,
    layout: &Layout,
    from_checkout: &mut Vec<RepoPath>,
) -> Result<Coverage> {
    let mut reader = Reader {
        tree,
        layout,
        points: HashMap::new(),
        coverage: Coverage::default(),
    };
    for entry in folder.read_dir_utf8().into_iter().flatten().flatten() {
        interrupt::check()?;
        // A child process that a test killed leaves its file cut off.
        let bytes = std::fs::read(entry.path()).unwrap_or_default();
        if let Ok(dump) = serde_json::from_slice::<Dump>(&bytes) {
            for script in &dump.result {
                let loaded = local_path(&script.url);
                let stray = loaded.strip_prefix(&tree.repo().root).ok();
                from_checkout.extend(stray.filter(|it| is_source(it)).map(RepoPath::from));
                reader.add(
                    script,
                    dump.source_maps.get(&script.url).and_then(Option::as_ref),
                );
            }
        }
    }
    Ok(reader.coverage)
}

struct Reader<'a> {
    tree: &'a Worktree,
    layout: &'a Layout,
    points: HashMap<RepoPath, Option<Points>>,
    coverage: Coverage,
}

impl Reader<'_> {
    fn add(&mut self, script: &Script, map: Option<&CachedMap>) {
        let loaded = local_path(&script.url);
        if !loaded.starts_with(self.tree.root()) || loaded.iter().any(|it| it == "node_modules") {
            return;
        }
        let counters = Counters::new(&script.functions);
        let originals = map.map(CachedMap::originals).unwrap_or_default();
        let originals: Vec<_> = originals
            .iter()
            .filter_map(|original| Some((self.source_at(&loaded, original.source)?, original)))
            .collect();
        if originals.is_empty()
            && let Some(path) = self.source_at(&loaded, loaded.as_str())
        {
            self.count(path, |points, span| {
                counters.at(points.offset(span, counters.length()))
            });
        }
        for (path, original) in originals {
            self.count(path, |_, span| {
                let offsets = original.generated_offsets(span.start, span.end);
                offsets.map(|offset| counters.at(offset)).max().unwrap_or(0)
            });
        }
    }

    /// The package's source file that `address` names, from the script `loaded`.
    fn source_at(&self, loaded: &Utf8Path, address: &str) -> Option<RepoPath> {
        let path = loaded
            .parent()?
            .join(local_path(address))
            .canonicalize_utf8()
            .ok()?;
        let path = path.strip_prefix(self.tree.root()).ok()?.to_owned();
        let is_tracked = self.tree.files().binary_search(&path).is_ok();
        (is_tracked && self.layout.owns(&path) && is_source(&path)).then_some(path)
    }

    fn count(&mut self, path: RepoPath, runs: impl Fn(&Points, &points::Span) -> u64) {
        let points = self.points.entry(path.clone());
        if let Some(points) = points.or_insert_with(|| Points::of(self.tree, &path)) {
            let counted = points.coverage(|span| runs(points, span));
            self.coverage.files.entry(path).or_default().merge(&counted);
        }
    }
}

/// Adds the source files that no test loaded, with nothing covered.
pub fn add_unloaded(coverage: &mut Coverage, tree: &Worktree, layout: &Layout) {
    for path in layout.sources(tree) {
        if !coverage.files.contains_key(path)
            && let Some(points) = Points::of(tree, path)
        {
            coverage.files.insert(path.clone(), points.coverage(|_| 0));
        }
    }
}

/// For a report in c8's manner: keeps the lines that start a statement, and drops the branches.
pub fn keep_statements(coverage: &mut Coverage, tree: &Worktree) {
    for (path, file) in &mut coverage.files {
        file.branches = None;
        if let Some(points) = Points::of(tree, path) {
            let statements = points.coverage(|_| 0).lines;
            file.lines.retain(|line, _| statements.contains_key(line));
        }
    }
}
