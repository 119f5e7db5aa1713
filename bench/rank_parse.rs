//! The floor for `bench/rank.py`: parses the files named on standard input, and does nothing else.

use std::error::Error;

use rayon::prelude::*;
use tree_sitter::Parser;

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let paths: Vec<_> = std::io::stdin().lines().collect::<Result<_, _>>()?;
    paths.par_iter().try_for_each(|path| {
        let grammar = match path.ends_with(".py") {
            true => tree_sitter_python::LANGUAGE,
            false => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        };
        let mut parser = Parser::new();
        parser.set_language(&grammar.into())?;
        let tree = parser.parse(std::fs::read(path)?, None);
        match tree.is_some_and(|tree| !tree.root_node().has_error()) {
            true => Ok(()),
            false => Err(format!("{path} does not parse").into()),
        }
    })
}
