//! A `package.json`, read leniently: a field of the wrong type counts as absent.

use camino::Utf8Path;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::workspace::Worktree;

#[derive(Debug, Clone, Default)]
pub struct Manifest(Value);

impl Manifest {
    /// The manifest of a folder of the repository; empty if it has none.
    pub fn of(tree: &Worktree, folder: &Utf8Path) -> Result<Self> {
        let path = folder.join("package.json");
        let Some(text) = tree.read(&path)? else {
            return Ok(Self::default());
        };
        Self::parse(&text).map_err(|cause| {
            Error::unmeasurable(format!("{path} is not valid JSON: {cause}"))
                .hint("correct it and commit it")
        })
    }

    /// The manifest of an installed package.
    pub fn installed(folder: &Utf8Path) -> Option<Self> {
        Self::parse(&crate::workspace::text::read(&folder.join("package.json")).ok()?).ok()
    }

    pub fn parse(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(Self)
    }

    pub fn field(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.field(name)?.as_str()
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.field("scripts")?.get(name)?.as_str()
    }

    pub fn script_names(&self) -> impl Iterator<Item = &str> {
        self.keys("scripts")
    }

    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        self.keys("dependencies")
            .chain(self.keys("devDependencies"))
    }

    pub fn depends_on(&self, package: &str) -> bool {
        self.dependencies().any(|name| name == package)
    }

    pub fn is_esm(&self) -> bool {
        self.text("type") == Some("module")
    }

    /// The script behind the command `name`, relative to the package.
    pub fn bin(&self, name: &str) -> Option<&str> {
        let bin = self.field("bin")?;
        bin.get(name).unwrap_or(bin).as_str()
    }

    /// The files that importing the package loads.
    pub fn entry_points(&self) -> Vec<&str> {
        let fields = ["main", "module", "types", "exports"];
        let mut pending: Vec<_> = fields.iter().filter_map(|name| self.field(name)).collect();
        let mut entries = Vec::new();
        while let Some(value) = pending.pop() {
            match value {
                Value::String(path) => entries.push(path.trim_start_matches("./")),
                Value::Object(conditions) => pending.extend(conditions.values()),
                _ => {}
            }
        }
        entries
    }

    fn keys(&self, field: &str) -> impl Iterator<Item = &str> + use<'_> {
        let object = self.field(field).and_then(Value::as_object);
        object
            .into_iter()
            .flat_map(|map| map.keys())
            .map(String::as_str)
    }
}

/// The major and minor numbers of a version such as `v20.11.1`.
pub fn major_minor(version: &str) -> (u32, u32) {
    let mut numbers = version.trim().trim_start_matches('v').split('.');
    let mut next = || numbers.next().and_then(|n| n.parse().ok()).unwrap_or(0);
    (next(), next())
}
