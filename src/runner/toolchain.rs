//! What the runners of compiled languages share: finding tools, and reading the paths they print.

use std::time::{Duration, Instant};

use camino::{Utf8Path, Utf8PathBuf};

use super::Tool;
use crate::error::{Context, Error, Result};
use crate::journal::RepoPath;
use crate::paths::normalise;
use crate::workspace::{self, Command, Worktree};

/// The longest that fetching a project's dependencies, or a tool, may take.
pub const FETCH_LIMIT: Duration = Duration::from_secs(30 * 60);
/// The longest that a formatter or a question to a tool may take.
pub const QUICK_LIMIT: Duration = Duration::from_secs(120);

/// The first line that a trusted tool prints, or `None` if it is missing or fails.
pub fn first_line(command: Command) -> Option<String> {
    let output = command.timeout(QUICK_LIMIT).run().ok()?;
    let mut lines = output.stdout.lines().chain(output.stderr.lines());
    let line = lines.find(|line| !line.trim().is_empty())?;
    output.success().then(|| line.trim().to_owned())
}

/// A tool that only the user can install.
pub fn required(name: &str, version: Command, install: &str) -> Tool {
    Tool {
        name: name.to_owned(),
        found: first_line(version),
        install: install.to_owned(),
        fetchable: false,
    }
}

/// Runs a trusted tool that must succeed, and returns what it printed. `action` completes "cannot …".
pub fn fetch(command: Command, action: &str, hint: &str) -> Result<String> {
    let output = (command.timeout(FETCH_LIMIT).run()).map_err(|error| error.hint(hint))?;
    if output.success() {
        return Ok(output.stdout);
    }
    Err(Error::unmeasurable(format!("cannot {action}:\n{}", output.excerpt())).hint(hint))
}

/// Where `install` puts the tool called `name`.
pub fn installed_at(name: &str) -> Result<Utf8PathBuf> {
    Ok(workspace::cache_dir()?.join("tools").join(name))
}

/// Fills a folder of the cache once, however many sessions ask at the same time.
pub fn install(name: &str, fill: impl FnOnce(&Utf8Path) -> Result<()>) -> Result<Utf8PathBuf> {
    let folder = installed_at(name)?;
    let parent = folder.parent().unwrap_or(&folder);
    std::fs::create_dir_all(parent).cannot(format_args!("create {parent}"))?;
    let lock = std::fs::File::create(format!("{folder}.lock")).cannot("lock the tool cache")?;
    lock.lock().cannot("lock the tool cache")?;
    if !is_installed(&folder) {
        // Whatever is there is left from an interrupted try.
        remove_folder(&folder)?;
        fill(&folder)?;
        write(&folder.join(".complete"), "")?;
    }
    Ok(folder)
}

pub fn is_installed(folder: &Utf8Path) -> bool {
    folder.join(".complete").is_file()
}

pub fn remove_folder(folder: &Utf8Path) -> Result<()> {
    match std::fs::remove_dir_all(folder) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => Ok(()),
        other => other.cannot(format_args!("remove {folder}")),
    }
}

/// An empty folder, so that no earlier run's results can pass for this one's.
pub fn fresh_folder(folder: Utf8PathBuf) -> Result<Utf8PathBuf> {
    remove_folder(&folder)?;
    std::fs::create_dir_all(&folder).cannot(format_args!("create {folder}"))?;
    Ok(folder)
}

/// Removes what a folder holds, which is quicker than making another.
pub fn empty_folder(folder: &Utf8Path) -> Result<()> {
    entries(folder)
        .iter()
        .try_for_each(crate::workspace::remove_folder)
}

/// Copies the regular files below `from`, if it exists.
pub fn copy_folder(from: &Utf8Path, to: &Utf8Path) -> Result<()> {
    std::fs::create_dir_all(to).cannot(format_args!("create {to}"))?;
    for entry in from.read_dir_utf8().into_iter().flatten().flatten() {
        let (source, copy) = (entry.path(), to.join(entry.file_name()));
        let kind = entry.file_type().cannot(format_args!("read {source}"))?;
        if kind.is_dir() {
            copy_folder(source, &copy)?;
        } else if kind.is_file() {
            std::fs::copy(source, copy).cannot(format_args!("copy {source}"))?;
        }
    }
    Ok(())
}

/// The entries of a folder, sorted; none if it does not exist.
pub fn entries(folder: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = folder.read_dir_utf8().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.into_path()).collect();
    paths.sort();
    paths
}

/// Writes one of tw-loop's own files, outside the tree.
pub fn write(path: &Utf8Path, text: &str) -> Result<()> {
    if let Some(parent) = path.parent() {
        std::fs::create_dir_all(parent).cannot(format_args!("create {parent}"))?;
    }
    std::fs::write(path, text).cannot(format_args!("write {path}"))
}

/// What a tool wrote to a file; empty if it wrote none.
pub fn read_lossy(path: &Utf8Path) -> String {
    String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into_owned()
}

/// The repository path that a tool, run in the folder `base`, means by `printed`.
pub fn locate(tree: &Worktree, base: &Utf8Path, printed: &str) -> Option<RepoPath> {
    let printed = Utf8Path::new(printed);
    if printed.is_relative() {
        return normalise(&base.join(printed));
    }
    // A sandbox may show the worktree at the place of the user's checkout.
    let roots = [tree.root(), &tree.repo().root];
    normalise((roots.iter()).find_map(|root| printed.strip_prefix(root).ok())?)
}

/// `text` after a formatter that reads and writes standard streams; `None` if that fails.
pub fn filtered(formatter: Command, text: &str) -> Result<Option<String>> {
    let output = formatter.stdin(text).timeout(QUICK_LIMIT).run();
    workspace::interrupt::check()?;
    let output = output.ok().filter(|output| output.success());
    Ok(output
        .map(|output| output.stdout)
        .filter(|text| !text.is_empty()))
}

/// One time limit, shared by the several commands of a run.
#[derive(Debug, Clone, Copy)]
pub struct Deadline {
    started: Instant,
    limit: Duration,
}

impl Deadline {
    pub fn after(limit: Duration) -> Self {
        let started = Instant::now();
        Self { started, limit }
    }

    pub fn left(&self) -> Duration {
        (self.limit.saturating_sub(self.elapsed())).max(Duration::from_millis(1))
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }
}
