//! Runs Prettier or Biome on a test file, where the project has set one up and installed it.

use std::time::Duration;

use camino::Utf8Path;

use super::NodeRunner;
use super::manifest::Manifest;
use crate::error::Result;
use crate::workspace::Worktree;

const TIME_LIMIT: Duration = Duration::from_secs(60);

struct Formatter {
    package: &'static str,
    program: &'static str,
    /// How the names of its configuration files start.
    configs: &'static [&'static str],
    /// The file's path follows these.
    arguments: &'static [&'static str],
}

const FORMATTERS: [Formatter; 2] = [
    Formatter {
        package: "prettier",
        program: "prettier",
        configs: &[".prettierrc", "prettier.config."],
        arguments: &["--stdin-filepath"],
    },
    Formatter {
        package: "@biomejs/biome",
        program: "biome",
        configs: &["biome.json"],
        arguments: &["format", "--stdin-file-path"],
    },
];

impl Formatter {
    /// The nearest folder above `path` that configures this formatter.
    fn home<'p>(&self, tree: &Worktree, path: &'p Utf8Path) -> Option<&'p Utf8Path> {
        let is_config = |name: &str| self.configs.iter().any(|start| name.starts_with(start));
        path.ancestors().skip(1).find(|&folder| {
            let mut files = tree
                .files()
                .iter()
                .filter(|file| file.parent() == Some(folder));
            let manifest = || Manifest::of(tree, folder).unwrap_or_default();
            files.any(|file| file.file_name().is_some_and(is_config))
                || manifest().field(self.program).is_some()
        })
    }
}

pub fn format(
    runner: &NodeRunner,
    tree: &Worktree,
    path: &Utf8Path,
    text: &str,
) -> Result<Option<String>> {
    let usable = FORMATTERS.iter().find_map(|formatter| {
        let home = formatter.home(tree, path)?;
        let script = runner
            .installed(tree, formatter.package)?
            .bin(formatter.program)?;
        Some((formatter, home, script))
    });
    let Some((formatter, home, script)) = usable else {
        return Ok(None);
    };
    let output = runner
        .command(tree, "node")
        .cwd(tree.root().join(home))
        .arg(script)
        .args(formatter.arguments)
        .arg(tree.root().join(path))
        .stdin(text)
        .timeout(TIME_LIMIT)
        .run()?;
    let is_formatted = output.success() && !output.stdout.trim().is_empty();
    Ok(is_formatted.then(|| output.stdout.replace("\r\n", "\n")))
}
