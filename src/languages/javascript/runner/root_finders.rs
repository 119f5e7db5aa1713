//! Packages such as module-alias and app-root-path, which find the project by where they lie.
//!
//! Behind a link they would find the user's checkout, so the worktree gets a copy.

use std::sync::LazyLock;
use std::{fs, io};

use camino::Utf8Path;
use regex::Regex;

use super::manifest::Manifest;
use crate::pattern::pattern;
use crate::workspace::text;

/// Such packages are tiny.
const MOST_ENTRIES: usize = 40;

static OWN_PLACE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(__dirname|__filename|import\.meta\.(url|dirname))\b"));
static WAY_OUT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"['"/]\.\.(/|['"],\s*['"])\.\./?['"]|['"/]node_modules/?['"]"#));

/// Copies the package at `from` to `to` if it is one, and says whether it was.
pub fn copy(from: &Utf8Path, to: &Utf8Path) -> io::Result<bool> {
    // A copy would not find the dependencies that pnpm keeps beside the original.
    let stands_alone = |manifest: Manifest| {
        let needs = manifest.field("dependencies").and_then(|it| it.as_object());
        needs.is_none_or(|needs| needs.is_empty())
    };
    if !Manifest::installed(from).is_some_and(stands_alone) {
        return Ok(false);
    }
    let mut walk = ignore::WalkBuilder::new(from);
    let entries = walk.standard_filters(false).build().flatten();
    let entries: Vec<_> = entries.take(MOST_ENTRIES + 1).collect();
    let files = (entries.iter())
        .filter_map(|entry| Utf8Path::from_path(entry.path()))
        .filter(|path| path.is_file());
    if entries.len() > MOST_ENTRIES || !climbs_out(files.clone()) {
        return Ok(false);
    }
    for file in files {
        let copy = to.join(file.strip_prefix(from).unwrap_or(file));
        copy.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::copy(file, copy)?;
    }
    Ok(true)
}

fn climbs_out<'a>(files: impl Iterator<Item = &'a Utf8Path>) -> bool {
    let scripts = files.filter(|file| matches!(file.extension(), Some("js" | "cjs" | "mjs")));
    let code: String = scripts.filter_map(|file| text::read(file).ok()).collect();
    OWN_PLACE.is_match(&code) && WAY_OUT.is_match(&code)
}
