//! The errors that a function's doc promises, and the inputs that its words make certain.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::explore::Expr;
use crate::explore::protocol::Raised;
use crate::pattern::pattern;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Promise {
    pub class: String,
    /// The line of the doc that makes it.
    pub quote: String,
    /// The sentence goes on past that line.
    continues: bool,
}

pub fn promised(doc: &str) -> Vec<Promise> {
    static CLASS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(?:[A-Z]\w*)?(?:Error|Exception)\b"));
    static VERB: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\b(?:raises?|raised|throws?|thrown)\b"));
    static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(?:\bnot|never|n't|instead of|rather than|no longer|used to|\bmay|might) (?:be )?(?:rais|throw)",
        )
    });
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = doc.lines().collect_vec();
    let mut section = false;
    let mut promises = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let text = line.trim();
        if matches!(text.trim_end_matches(':'), "Raises" | "Throws") {
            section = true;
        } else if text.is_empty() || (text.ends_with(':') && !CLASS.is_match(text)) {
            section = false;
        }
        let listed = |class: &regex::Match| section && class.start() <= 2;
        let stated = VERB.is_match(text) && !DENIAL.is_match(text) && !text.starts_with(['>', '.']);
        if let Some(class) = CLASS.find(text).filter(|class| stated || listed(class)) {
            let runs_on = |next: &&str| {
                indent(next) > indent(line) || next.trim().starts_with(char::is_lowercase)
            };
            promises.push(Promise {
                class: class.as_str().to_owned(),
                quote: text.to_owned(),
                continues: !text.ends_with('.')
                    && lines
                        .get(at + 1)
                        .is_some_and(|next| !next.trim().is_empty() && runs_on(next)),
            });
        }
    }
    promises
}

impl Promise {
    pub fn covers(&self, error: &Raised) -> bool {
        error.lineage.contains(&self.class)
    }

    /// A value like `usual` that the promise plainly says is refused as `parameter`, and a word
    /// for it.
    pub fn forbidden(&self, parameter: &str, usual: &Expr) -> Option<(Expr, &'static str)> {
        let text = self.quote.replace(['`', '*'], "").to_lowercase();
        let text = text.trim_end_matches('.');
        let hedged = [
            " and ", " unless ", " but ", " except ", " only ", " while ",
        ]
        .iter()
        .any(|it| text.contains(it));
        let name = parameter.to_lowercase();
        let says = |states: &[&str], adjective: &str| {
            states
                .iter()
                .any(|state| text.ends_with(&format!(" {name} {state}")))
                || ["for a", "for an", "on a", "on an", "for", "on"]
                    .iter()
                    .any(|it| text.ends_with(&format!(" {it} {adjective} {name}")))
        };
        let number = |whole: i64| match usual {
            Expr::Int(_) => Some(Expr::Int(whole)),
            Expr::Float(_) => Some(Expr::Float(whole as f64)),
            _ => None,
        };
        if hedged || self.continues {
            None
        } else if says(
            &[
                "is negative",
                "< 0",
                "is less than zero",
                "is less than 0",
                "is below zero",
            ],
            "negative",
        ) {
            Some((number(-1)?, "negative"))
        } else if says(
            &[
                "is zero",
                "is 0",
                "== 0",
                "<= 0",
                "is not positive",
                "is zero or negative",
            ],
            "zero",
        ) {
            Some((number(0)?, "zero"))
        } else if says(&["is empty", "are empty"], "empty") {
            match usual {
                Expr::Text(_) => Some((Expr::text(""), "empty")),
                Expr::List(_) => Some((Expr::List(Vec::new()), "empty")),
                _ => None,
            }
        } else {
            None
        }
    }
}
