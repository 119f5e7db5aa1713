//! Where a bug report may lead: the project's functions, in the order of their likeness to its words.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use camino::Utf8Path;
use heck::ToSnakeCase;
use itertools::Itertools;
use regex::Regex;

use crate::journal::RepoPath;
use crate::pattern::pattern;
use crate::source::{Function, Module};

/// The usual constants of BM25: how soon repeats stop counting, and how much length counts against a text.
const SATURATION: f64 = 1.2;
const LENGTH_PENALTY: f64 = 0.75;
/// A word of a name counts as this many of a body.
const NAME_WEIGHT: usize = 4;
/// What a function gains, as a share of the best score, if the report writes it as code or has a frame in it.
const NAMED: f64 = 1.0;
const FILLER: &str = "the and but for not with that this when then than from have has had are was were its \
    which what one now also into does did get gets should would after before there they them some such";

#[derive(Debug, Clone, PartialEq)]
pub struct Lead {
    pub path: RepoPath,
    pub function: Function,
}

/// Every function of `modules`, the likeliest first. Among equals, their order stays.
pub fn leads(report: &str, modules: &[Module]) -> Vec<Lead> {
    let functions = (modules.iter())
        .flat_map(|module| module.functions.iter().map(move |it| (module, it)))
        .collect_vec();
    let texts = functions.iter().map(|(module, it)| words_of(module, it));
    let scores = likeness(&stems(report).collect(), &texts.collect_vec());
    let best = scores.iter().copied().fold(1.0, f64::max);
    let (code, frames) = (names_in_code(report), frames(report));
    let namesakes = functions.iter().counts_by(|(_, it)| &it.name);
    let scored = functions.iter().zip(scores).map(|(&(module, it), score)| {
        let has_frame = |(file, line): &(&Utf8Path, u32)| {
            (file.ends_with(&module.path) || module.path.ends_with(file)) && it.lines.contains(line)
        };
        let mut hints = f64::from(frames.iter().any(has_frame));
        if code.contains(it.name.as_str()) {
            hints += 1.0 / (namesakes[&it.name] as f64).sqrt();
        }
        let lead = Lead {
            path: module.path.clone(),
            function: it.clone(),
        };
        (score / best + NAMED * hints, lead)
    });
    let sorted = scored.sorted_by(|a, b| b.0.total_cmp(&a.0));
    sorted.map(|(_, lead)| lead).collect()
}

/// Whether `code` has a call of anything with this name.
pub fn calls(code: &str, name: &str) -> bool {
    let (call, is_word) = (format!("{name}("), |c: char| {
        c.is_alphanumeric() || c == '_'
    });
    (code.match_indices(&call)).any(|(at, _)| !code[..at].ends_with(is_word))
}

fn words_of(module: &Module, function: &Function) -> HashMap<String, usize> {
    let stem = module.path.file_stem().unwrap_or_default();
    let name = format!("{stem} {} ", function.qualified).repeat(NAME_WEIGHT);
    let above = (function.doc.as_ref()).filter(|doc| doc.line < *function.lines.start());
    let parts = [
        name.as_str(),
        module.path.as_str(),
        above.map_or("", |doc| &doc.text),
        &module.text[function.bytes.clone()],
    ];
    stems(&parts.join(" ")).counts()
}

/// Beginnings of words, so that "rounded" meets `round_up`.
fn stems(text: &str) -> impl Iterator<Item = String> + use<> {
    static ENDING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(.{3,}?)(?:ing|ed|es|er|e|s)?$"));
    let snake = text.to_snake_case();
    let words = (snake.split('_')).filter(|word| FILLER.split_whitespace().all(|it| it != *word));
    let stems = words.filter_map(|word| Some(ENDING.captures(word)?[1].chars().take(6).collect()));
    stems.collect_vec().into_iter()
}

/// The BM25 score of each text.
fn likeness(wanted: &BTreeSet<String>, texts: &[HashMap<String, usize>]) -> Vec<f64> {
    let length = |text: &HashMap<String, usize>| text.values().sum::<usize>() as f64;
    let mean = texts.iter().map(length).sum::<f64>() / texts.len() as f64;
    let holders = texts.iter().flat_map(HashMap::keys).counts();
    let score = |text: &HashMap<String, usize>| {
        let damping = SATURATION * (1.0 - LENGTH_PENALTY + LENGTH_PENALTY * length(text) / mean);
        let shared = text.iter().filter(|(word, _)| wanted.contains(*word));
        // Sorted, since a sum of floats depends on its order.
        let weights = shared.sorted().map(|(word, count)| {
            let rarity = ((texts.len() as f64 + 1.0) / (holders[word] as f64 + 0.5)).ln();
            rarity * *count as f64 / (*count as f64 + damping)
        });
        weights.sum()
    };
    texts.iter().map(score).collect()
}

/// The names that are called, in backticks, or spelt as no word of prose is.
fn names_in_code(report: &str) -> BTreeSet<&str> {
    static NAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(\w+)[(`]|\b(\w+_\w+|[a-zA-Z]*[a-z][A-Z]\w*)\b"));
    let found = NAME.captures_iter(report);
    found.map(|it| it.extract::<1>().1[0]).collect()
}

/// The file and line of each frame of a stack trace.
fn frames(report: &str) -> Vec<(&Utf8Path, u32)> {
    static FRAME: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"([\w./-]+\.\w+)(?::|", line )(\d+)"#));
    let found = FRAME.captures_iter(report).map(|it| it.extract().1);
    (found.filter_map(|[file, line]| Some((file.into(), line.parse().ok()?)))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn likeliest(report: &str) -> String {
        let modules = [
            (
                "shop/cart.py",
                "def add(cart, item):\n    cart.append(item)\n\n\ndef total(cart):\n    return sum(cart)\n",
            ),
            (
                "shop/post.py",
                "def fee(weight):\n    \"\"\"What shipping a parcel costs.\"\"\"\n    return weight * 2\n\n\ndef total(fees):\n    return sum(fees)\n",
            ),
        ];
        let python = crate::languages::of("a.py".into()).unwrap().source;
        let modules = modules.map(|(path, text)| Module::parse(python, path.into(), text.into()));
        let found = leads(report, &modules.map(Result::unwrap));
        assert_eq!(found.len(), 4);
        format!("{} {}", found[0].path, found[0].function.name)
    }

    #[test]
    fn prose_code_and_stack_traces_each_lead_to_a_function() {
        for (report, expected) in [
            ("Heavy parcels cost too much.", "shop/post.py fee"),
            ("The cart's totals are off.", "shop/cart.py total"),
            (
                "Shipping parcels costs nothing after add(x, 1).",
                "shop/cart.py add",
            ),
            (
                "File \"/site/shop/post.py\", line 7\nTypeError",
                "shop/post.py total",
            ),
            ("    at shop/cart.py:6:3", "shop/cart.py total"),
            ("Ça ne marche pas.", "shop/cart.py add"),
        ] {
            assert_eq!(likeliest(report), expected, "{report}");
        }
        assert_eq!(leads("Anything", &[]), []);
    }
}
