//! Draws what `mutants` found: on the terminal, as JSON, as a page, and as patches.

use std::time::Duration;

use camino::Utf8Path;
use console::style;
use itertools::Itertools;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use crate::error::{Context, Result};
use crate::gate::mutation::{Fate, Findings, Planted};
use crate::report::STYLE;
use crate::report::text::line;
use crate::report::wording::{count, duration};
use crate::secrets;
use crate::workspace::text::unified_diff;

#[derive(Default)]
pub struct Outcome<'a>(Findings<'a>);

impl<'a> Outcome<'a> {
    pub fn add(&mut self, findings: Findings<'a>) {
        self.0.fates.extend(findings.fates);
        self.0.weak_tests.extend(findings.weak_tests);
        self.0.reused += findings.reused;
    }

    fn count(&self, is_counted: impl Fn(&Fate) -> bool) -> usize {
        self.0.fates.iter().filter(|(_, it)| is_counted(it)).count()
    }

    fn caught(&self) -> usize {
        self.count(|it| it.catcher().is_some())
    }

    /// Each with whether a test runs its line.
    fn missed(&self) -> impl Iterator<Item = (Planted<'a>, bool)> {
        self.0
            .fates
            .iter()
            .filter_map(|(planted, fate)| match fate {
                Fate::Missed { is_reached } => Some((*planted, *is_reached)),
                _ => None,
            })
    }

    fn headline(&self) -> String {
        let (caught, missed) = (self.caught(), self.missed().count());
        let weak = count(self.0.weak_tests.len(), "weak test");
        match caught + missed {
            0 => format!("No mutant to try; {weak}"),
            all => format!(
                "The suite catches {caught} of {} and misses {missed}; {weak}",
                count(all, "mutant")
            ),
        }
    }

    pub fn json(&self) -> Value {
        let missed = self
            .missed()
            .map(|(Planted { module, mutant }, is_reached)| {
                json!({
                    "path": module.path,
                    "line": mutant.line,
                    "function": mutant.function,
                    "from": mutant.before,
                    "to": mutant.after,
                    "reached": is_reached,
                })
            });
        let weak = (self.0.weak_tests.iter())
            .map(|it| json!({"id": it.id.to_string(), "reason": it.reason}));
        json!({
            "caught": self.caught(),
            "missed": missed.collect_vec(),
            "weak_tests": weak.collect_vec(),
            "hung": self.count(|it| matches!(it, Fate::Hung(_))),
            "unbuilt": self.count(|it| *it == Fate::Unbuilt),
            "inert": self.count(|it| *it == Fate::Inert),
            "reused": self.0.reused,
        })
    }

    /// What matters most comes last, where a terminal still shows it.
    pub fn text(&self, page: &Utf8Path, elapsed: Duration) -> String {
        let missed = |reached| {
            let rows = self.missed().filter(|(_, it)| *it == reached);
            let row = |(Planted { module, mutant }, _)| {
                let (from, to) = (
                    style(line(&mutant.before)).red(),
                    style(line(&mutant.after)).green(),
                );
                format!("{}:{}: {from}  →  {to}", module.path, mutant.line)
            };
            rows.map(row).collect_vec()
        };
        let weak = (self.0.weak_tests.iter())
            .map(|it| format!("{}: {}", line(&it.id.to_string()), it.reason));
        let sections = [
            ("Missed, on lines that no test runs", missed(false)),
            ("Missed, although tests run the line", missed(true)),
            ("Weak tests", weak.collect()),
        ];
        let mut text = String::new();
        for (title, rows) in sections.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            text += &format!("{}\n  {}\n\n", style(title).bold(), rows.join("\n  "));
        }
        text += &style(self.headline()).bold().to_string();
        let notes = [
            (
                "hung",
                self.count(|it| matches!(it, Fate::Hung(_))),
                "counted as caught",
            ),
            (
                "unbuilt",
                self.count(|it| *it == Fate::Unbuilt),
                "not counted",
            ),
            (
                "inert",
                self.count(|it| *it == Fate::Inert),
                "not counted: no value that they met can be altered",
            ),
            (
                "reused",
                self.0.reused,
                "with the same code and tests as in an earlier run",
            ),
        ];
        for (label, number, words) in notes.into_iter().filter(|(_, number, _)| *number > 0) {
            text += &format!("\n  {label:<8} {}, {words}", count(number, "mutant"));
        }
        format!(
            "{text}\n  took     {}\n  report   {page}",
            duration(elapsed.as_secs_f64())
        )
    }

    pub fn html(&self) -> Result<String> {
        let mut view = self.json();
        view["headline"] = self.headline().into();
        secrets::redact_strings(&mut view, secrets::redact);
        view["style"] = STYLE.into();
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        let page =
            templates.render_named_str("mutants.html", include_str!("mutants.html"), Serde(&view));
        page.cannot("draw the report")
    }

    /// For each mutant that counts, a file's name and its text.
    pub fn patches(&self) -> impl Iterator<Item = (String, String)> {
        let numbered = self.0.fates.iter().zip(1..);
        numbered.filter_map(|((Planted { module, mutant }, fate), number)| {
            let folder = match fate {
                Fate::Caught(_) | Fate::Hung(_) => "caught",
                Fate::Missed { .. } => "missed",
                Fate::Unbuilt | Fate::Inert => return None,
            };
            let file = module.path.as_str().replace('/', "-");
            let patch = unified_diff(&module.path, &module.text, &module.mutated(mutant));
            Some((
                format!("{folder}/{file}-{}-{number}.diff", mutant.line),
                patch,
            ))
        })
    }
}
