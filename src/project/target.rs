//! One source file that tests are being written for.

use camino::Utf8Path;

use super::Project;
use crate::coverage::{Coverage, FileCoverage};
use crate::error::{Error, Result};
use crate::languages::{self, Language};
use crate::runner::TestHome;
use crate::source::{Function, Module, Mutant};

pub struct Target {
    /// Its index among the project's units.
    pub unit: usize,
    pub language: &'static Language,
    pub module: Module,
    pub mutants: Vec<Mutant>,
    pub home: TestHome,
    /// What the suite covers of it now.
    pub coverage: FileCoverage,
}

impl Target {
    pub fn path(&self) -> &Utf8Path {
        &self.module.path
    }

    /// Whether the two differ in nothing that a trial depends on.
    pub fn has_code_of(&self, other: &Self) -> bool {
        self.module.functions == other.module.functions && self.mutants == other.mutants
    }

    /// The functions that a test names, public ones first.
    pub fn functions_among<'a>(&'a self, mentions: &[String]) -> Vec<&'a Function> {
        let named = |function: &&Function| mentions.contains(&function.name);
        let mut functions: Vec<_> = self.module.functions.iter().filter(named).collect();
        let foreign_method = |function: &Function| {
            function
                .owner
                .as_ref()
                .is_some_and(|owner| !mentions.contains(owner))
        };
        functions.sort_by_key(|function| (foreign_method(function), !function.public));
        functions
    }
}

impl Project {
    /// Reads `path` as the worktree's commit has it.
    pub fn target(&self, path: &Utf8Path, coverage: &Coverage) -> Result<Target> {
        self.load(&[])?;
        let unusable = |why: &str| Error::unmeasurable(format!("{path} {why}"));
        let language = languages::of(path)
            .ok_or_else(|| unusable("is in a language that tw-loop has no grammar for"))?;
        let unit = self
            .unit_of(path)
            .ok_or_else(|| unusable("belongs to no package with a working runner"))?;
        let text = self
            .tree
            .read(path)?
            .ok_or_else(|| unusable("is not in the commit"))?;
        let module = Module::parse(language.source, path, text)?;
        Ok(Target {
            unit,
            language,
            mutants: module.mutants(),
            module,
            home: self.units[unit]
                .runner()
                .test_home(&self.tree, path, None)?,
            coverage: coverage.files.get(path).cloned().unwrap_or_default(),
        })
    }
}
