//! Regular expressions that are part of the program.

use regex::Regex;

/// Never for text from outside, which may not be a valid pattern.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a compiled-in pattern is valid")
}
