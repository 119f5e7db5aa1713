//! What every language's source syntax must do, and each language's own rules.

mod conformance;
mod merging;
mod mutants;
mod reading;

use camino::Utf8Path;

use crate::source::Module;

fn parse(path: &str, text: &str) -> Module {
    let path = Utf8Path::new(path);
    Module::parse(super::of(path).unwrap().source, path, text.to_owned()).unwrap()
}
