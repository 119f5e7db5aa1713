//! Guesses from words which lines a test's checks depend on.

use std::collections::HashSet;

use itertools::Itertools;

use crate::source::{Module, Mutant, MutantKind};

/// The lines around a guard that say what it guards: a route's path, and a function's name.
const GUARD_CONTEXT: usize = 2;

fn words(text: &str) -> HashSet<String> {
    let words = text.split(|letter: char| !letter.is_alphanumeric());
    let words = words.filter(|word| !word.is_empty());
    words.map(str::to_lowercase).collect()
}

fn words_near(module: &Module, mutant: &Mutant) -> HashSet<String> {
    if mutant.kind != MutantKind::Guard {
        return words(&mutant.before);
    }
    let first = (mutant.line as usize).saturating_sub(GUARD_CONTEXT + 1);
    let lines = module.text.lines().skip(first);
    words(&lines.take(2 * GUARD_CONTEXT + 1).join("\n"))
}

/// `items` with their scores, the highest first. Each word that a mutant's line shares with `test`
/// counts, and the more, the fewer lines have it.
pub fn by_shared_words<'a, T>(
    items: Vec<T>,
    test: &str,
    mutant_of: impl Fn(&T) -> (&'a Module, &'a Mutant),
) -> Vec<(f64, T)> {
    let wanted = words(test);
    let shared = |item: &T| {
        let (module, mutant) = mutant_of(item);
        (&words_near(module, mutant) & &wanted).into_iter().sorted()
    };
    let lines = items.iter().unique_by(|item| {
        let (module, mutant) = mutant_of(item);
        (&module.path, mutant.line)
    });
    let lines_with = lines.flat_map(shared).counts();
    let weight = |word| lines_with.get(&word).map_or(1.0, |n| 1.0 / *n as f64);
    let scored = items
        .into_iter()
        .map(|item| (shared(&item).map(weight).fold(0.0, |a, b| a + b), item));
    scored.sorted_by(|a, b| b.0.total_cmp(&a.0)).collect()
}
