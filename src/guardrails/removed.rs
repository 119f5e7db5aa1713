//! The features that a diff takes out of the source, whose tests may go with them.

use std::collections::BTreeSet;

use super::{Parsed, Version};
use crate::languages;
use crate::source::Module;
use crate::testfile::{Extent, TestFile};

/// Names that the source declared and no longer holds. A local variable is no feature, and neither
/// is what has only been renamed.
#[derive(Default)]
pub struct Removed {
    names: BTreeSet<String>,
    /// The source warns of fewer deprecations, so it may have done what it had announced.
    deprecated_code: bool,
}

impl Removed {
    pub fn from(sources: &[&Parsed]) -> Self {
        let kept: BTreeSet<&str> = sources.iter().flat_map(|it| it.new.all_words()).collect();
        let names = sources.iter().flat_map(|file| {
            let mut names = declared(&file.old);
            names.retain(|name| !kept.contains(name.as_str()) && !is_renamed(file, name));
            let stem = file.old.path.file_stem().map(String::from);
            names.extend(stem.filter(|_| file.new.text.is_empty()));
            names
        });
        let lost = |it: &&Parsed| deprecations(&it.new.text) < deprecations(&it.old.text);
        Self {
            // Short names are shared by chance.
            names: names.filter(|name| name.len() > 2).collect(),
            deprecated_code: sources.iter().any(lost),
        }
    }

    pub fn used_by(&self, Version { file, test }: Version, extent: Extent) -> Option<&str> {
        let words = file.words_used(test, extent);
        let found = self.names.iter().find(|name| words.contains(*name));
        let is_deprecated = self.deprecated_code && deprecations(&test.text) > 0;
        (found.map(String::as_str)).or(is_deprecated.then_some("deprecated code"))
    }

    /// For tests that no text declares.
    pub fn used_in(&self, file: &TestFile) -> Option<&str> {
        let words = file.all_words();
        let found = self.names.iter().find(|name| words.contains(name.as_str()));
        found.map(String::as_str)
    }
}

fn deprecations(text: &str) -> usize {
    text.to_lowercase().matches("deprecat").count()
}

fn declared(file: &TestFile) -> BTreeSet<String> {
    let module = languages::of(&file.path)
        .and_then(|it| Module::parse(it.source, &file.path, file.text.clone()).ok());
    let names = module.iter().flat_map(Module::declared_names);
    names.map(String::from).collect()
}

/// Whether a line that held `name` is still there, with a new word in its place.
fn is_renamed(file: &Parsed, name: &str) -> bool {
    let old_words = file.old.all_words();
    let mut halves = file.old.text.lines().filter_map(|it| it.split_once(name));
    halves.any(|(before, after)| {
        let lines = file.new.text.lines();
        let mut middles = lines.filter_map(|it| it.strip_prefix(before)?.strip_suffix(after));
        middles.any(|word| {
            !word.is_empty() && !word.contains([' ', '(', ',']) && !old_words.contains(word)
        })
    })
}
