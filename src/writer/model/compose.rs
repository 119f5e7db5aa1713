//! Chooses what each prompt holds, within the room that the model's context leaves.

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::context::{self, fit};
use super::excerpt::{calls, excerpt, gaps_in, is_constructor};
use super::related;
use super::reproduce::quoted;
use super::tools::View;
use crate::error::Result;
use crate::journal::{Candidate, Oracle, Refusal};
use crate::llm::estimate_tokens;
use crate::settings::Aim;
use crate::source::{Detail, Function};
use crate::testfile::TestFile;
use crate::writer::prompts::Prompts;
use crate::writer::{Brief, Claim, Patch, Sight};

/// A file up to this long is shown whole.
const SHORT_FILE_TOKENS: usize = 2000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Hunt,
    Reproduce,
    Spec,
    Gaps,
    Mutants,
    Revise,
    Audit,
    Witness,
    Witnesses,
    Fix,
}

impl Purpose {
    /// That of its template, and in the journal.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hunt => "hunt",
            Self::Reproduce => "reproduce",
            Self::Spec => "spec",
            Self::Gaps => "gaps",
            Self::Mutants => "mutants",
            Self::Revise => "revise",
            Self::Audit => "audit",
            Self::Witness => "witness",
            Self::Witnesses => "witnesses",
            Self::Fix => "fix",
        }
    }
}

pub struct Request {
    pub purpose: Purpose,
    pub system: String,
    pub user: String,
    /// The best oracle that an answer can have: `Observed` once a body or a value was shown.
    pub oracle: Oracle,
    /// As `Prompt::aside`.
    pub aside: String,
    /// What the tools show, how often they may be called, and the tokens that the conversation may take.
    pub view: View,
    pub most_calls: usize,
    pub room: usize,
    /// The test that a fix must pass.
    pub frozen: Option<String>,
}

impl Request {
    pub fn tokens(&self) -> usize {
        estimate_tokens(&self.system) + estimate_tokens(&self.user)
    }
}

pub struct Composer<'a> {
    pub brief: &'a Brief<'a>,
    pub prompts: &'a Prompts,
    /// Tokens for the whole prompt. The target gets half.
    pub room: usize,
}

impl<'a> Composer<'a> {
    /// The request of one round, or `None` when nothing is left to ask. `problems` are those of its last try.
    pub fn round(&self, round: u32, problems: &[Refusal]) -> Result<Option<Request>> {
        let problems: Vec<&str> = problems
            .iter()
            .map(|refusal| refusal.detail.as_str())
            .collect();
        let common =
            json!({"problems": problems, "round": round + 1, "most_tests": self.most_tests()});
        match self.spec_parts().get(round as usize) {
            Some(part) => self.spec(part, common).map(Some),
            None if self.brief.settings.aim == Aim::Mutants => self.mutants(common),
            None => self.gaps(common),
        }
    }

    /// No more than the session could commit, with some to spare, and a few for each function.
    fn most_tests(&self) -> usize {
        let functions = self
            .brief
            .module
            .functions
            .iter()
            .filter(|function| self.is_open(function) && !function.trivial);
        let committable = match self.brief.settings.max_iterations as usize {
            0 => 40,
            iterations => iterations.saturating_mul(2).min(40),
        };
        committable.min(functions.count() * 5 / 2).max(6)
    }

    /// It has no tools, since an audit compares what each sight leads to.
    pub fn audit(&self, sight: Sight) -> Result<Request> {
        Ok(Request {
            most_calls: 0,
            ..self.of_sight(sight)?
        })
    }

    fn of_sight(&self, sight: Sight) -> Result<Request> {
        let module = self.brief.module;
        let open = module
            .functions
            .iter()
            .filter(|function| self.is_open(function))
            .collect_vec();
        let common = json!({"problems": [], "most_tests": self.most_tests()});
        let source = match sight {
            Sight::Spec => {
                return self.spec(
                    &open
                        .into_iter()
                        .filter(|function| function.public)
                        .collect_vec(),
                    common,
                );
            }
            Sight::Body => excerpt(self.brief, &open, self.room / 2),
            Sight::Both => self.whole_source(&open),
        };
        let functions = open
            .iter()
            .map(|function| format!("`{}`", function.qualified))
            .join(", ");
        self.request(
            Purpose::Audit,
            Oracle::Observed,
            [
                common,
                json!({"source": source.trim(), "functions": functions}),
            ],
        )
    }

    /// The file as it is or, where it is long, `functions` and their callees under its outline.
    pub fn whole_source(&self, functions: &[&Function]) -> String {
        let module = self.brief.module;
        if estimate_tokens(&module.text) <= (self.room / 2).min(SHORT_FILE_TOKENS) {
            return module.text.clone();
        }
        let callees = module
            .functions
            .iter()
            .filter(|other| functions.iter().any(|function| calls(function, other)));
        let bodies = functions
            .iter()
            .copied()
            .chain(callees)
            .unique_by(|function| function.bytes.start)
            .map(|function| related::with_owner(module, function))
            .join("\n\n");
        let outline = module.surroundings(&bodies);
        format!(
            "{}\n\n{}",
            fit(&outline, self.room / 4),
            fit(&bodies, self.room / 2)
        )
    }

    /// Whether the round is for a part of the spec that needs no more tests, or has nothing to cite.
    pub fn is_idle_round(&self, round: u32) -> bool {
        let parts = self.spec_parts();
        let needs_tests = |function: &&Function| {
            self.is_open(function) && (parts.len() == 1 || gaps_in(self.brief, function) > 0)
        };
        parts
            .get(round as usize)
            .is_some_and(|part| !part.iter().any(needs_tests) || !self.has_words_on(part))
    }

    fn has_words_on(&self, functions: &[&Function]) -> bool {
        let module = self.brief.module;
        let comment = module.syntax.line_comment;
        let declarations = module.declarations(|_| true, Detail::Docs);
        module.doc.is_some()
            || functions.iter().any(|it| it.doc.is_some())
            || module.definitions.iter().any(|it| it.doc.is_some())
            || declarations
                .lines()
                .any(|line| line.trim_start().starts_with(comment))
            || !self.brief.specs.passages(&names_of(functions)).is_empty()
    }

    /// The public functions, in as few parts as fit. They do not depend on coverage, so a round
    /// always means the same part.
    fn spec_parts(&self) -> Vec<Vec<&'a Function>> {
        let functions = &self.brief.module.functions;
        let any_public = functions.iter().any(|function| function.public);
        let mut parts: Vec<Vec<&Function>> = vec![];
        let mut used = 0;
        for function in functions
            .iter()
            .filter(|function| function.public || !any_public)
        {
            let doc = function.doc.as_ref().map_or("", |doc| &doc.text);
            let tokens = estimate_tokens(&function.signature) + estimate_tokens(doc);
            used += tokens;
            match parts.last_mut() {
                Some(part) if used <= self.room * 2 / 5 => part.push(function),
                _ => {
                    parts.push(vec![function]);
                    used = tokens;
                }
            }
        }
        parts
    }

    fn spec(&self, part: &[&Function], common: Value) -> Result<Request> {
        let open: Vec<&Function> = part
            .iter()
            .copied()
            .filter(|function| self.is_open(function))
            .collect();
        let with_gaps = open.iter().filter(|function| {
            open.len() > 2 && !function.trivial && gaps_in(self.brief, function) > 0
        });
        let by_need =
            with_gaps.sorted_by_key(|function| std::cmp::Reverse(gaps_in(self.brief, function)));
        let variables = json!({
            "untested": by_need.take(12).map(|function| &function.qualified).join(", "),
            "examples_tested": open.len() > 2 && self.brief.language.dialect.is_some(),
            "tested": fit(&context::test_names(self.brief)?, self.room / 40),
            "callers": fit(&context::callers(self.brief, &open)?, self.room / 40),
        });
        self.request(
            Purpose::Spec,
            Oracle::Spec,
            [common, self.spec_of(&open), variables],
        )
    }

    fn gaps(&self, common: Value) -> Result<Option<Request>> {
        let functions = self.brief.module.functions.iter();
        let with_gaps = functions
            .filter(|function| self.is_open(function) && gaps_in(self.brief, function) > 0);
        let by_need = with_gaps
            .sorted_by_key(|function| std::cmp::Reverse(gaps_in(self.brief, function)))
            .collect_vec();
        if by_need.is_empty() {
            return Ok(None);
        }
        let variables = json!({"excerpt": excerpt(self.brief, &by_need, self.room / 2)});
        self.request(Purpose::Gaps, Oracle::Observed, [common, variables])
            .map(Some)
    }

    fn mutants(&self, common: Value) -> Result<Option<Request>> {
        let open = self
            .brief
            .survivors
            .iter()
            .filter(|mutant| !self.brief.left_alone.contains(&mutant.function))
            .collect_vec();
        if open.is_empty() {
            return Ok(None);
        }
        let functions = open
            .iter()
            .map(|mutant| &mutant.function)
            .unique()
            .filter_map(|name| self.brief.module.function(name));
        let mutants = open
            .iter()
            .map(|m| json!({"function": m.function, "before": m.before, "after": m.after}))
            .collect_vec();
        let variables = json!({"excerpt": excerpt(self.brief, &functions.collect_vec(), self.room / 2), "mutants": mutants});
        self.request(Purpose::Mutants, Oracle::Observed, [common, variables])
            .map(Some)
    }

    pub fn revise(&self, rejected: &[&(Candidate, Refusal)], oracle: Oracle) -> Result<Request> {
        let module = self.brief.module;
        let is_tested = |function: &&Function| {
            rejected.iter().any(|(candidate, _)| {
                candidate.function.as_ref() == Some(&function.qualified)
                    || candidate.code.contains(&format!("{}(", function.name))
            })
        };
        let functions = module.functions.iter().filter(is_tested).collect_vec();
        let reason = |refusal: &Refusal| {
            let trace = fit(&refusal.trace, self.room / 60);
            format!("{}\n{trace}", refusal.detail).trim_end().to_owned()
        };
        let mut used = 0;
        let fitting = rejected
            .iter()
            .take_while_inclusive(|(candidate, refusal)| {
                used += estimate_tokens(&candidate.code) + estimate_tokens(&refusal.detail);
                used < self.room / 4
            });
        let mut shown = HashSet::new();
        let tests = fitting.map(|(candidate, refusal)| json!({"code": self.less_repeats(&candidate.code, &mut shown), "reason": reason(refusal)})).collect_vec();
        let errors = rejected
            .iter()
            .map(|(_, refusal)| reason(refusal))
            .join("\n");
        let (shown, frames) = match oracle {
            Oracle::Observed => (
                excerpt(self.brief, &functions, self.room / 3),
                related::frames(self.brief, &errors)?,
            ),
            _ => (String::new(), vec![]),
        };
        let frames = related::within(&frames, self.room / 12);
        self.request(
            Purpose::Revise,
            oracle,
            [
                self.spec_of(&functions),
                json!({"excerpt": shown, "rejected": tests, "errors": errors, "frames": frames}),
            ],
        )
    }

    /// A test's file without the imports and helpers that were `shown` with an earlier test.
    fn less_repeats(&self, code: &str, shown: &mut HashSet<String>) -> String {
        let file = TestFile::parse(self.brief.language.tests, &self.brief.home.path, code);
        let (mut items, mut rest) = (file.items().iter().collect_vec(), code.to_owned());
        while let Some(item) = items.pop() {
            let text = file.slice(&item.span);
            if item.has_tests() {
                items.extend(&item.children);
            } else if !shown.insert(text.to_owned()) {
                rest = rest.replacen(&format!("{text}\n"), "", 1);
            }
        }
        rest.trim()
            .lines()
            .dedup_by(|a, b| a.trim().is_empty() && b.trim().is_empty())
            .join("\n")
    }

    pub fn fix(
        &self,
        claim: &Claim,
        (own, others): &related::Ran,
        refused: &[(Patch, Refusal)],
    ) -> Result<Request> {
        let module = self.brief.module;
        let ran = module
            .functions
            .iter()
            .filter(|it| own.contains(&it.qualified));
        let source = self.whole_source(&std::iter::once(claim.function).chain(ran).collect_vec());
        let mut tries = vec![];
        for (patch, refusal) in refused {
            let diff = fit(&self.brief.tree.diff(&patch.edits)?, self.room / 20);
            tries.push(json!({"reason": refusal.detail, "diff": diff}));
        }
        let report = self.brief.specs.report.as_ref();
        let variables = json!({
            "source": source.trim(),
            "others": related::within(others, self.room / 5),
            "function": claim.function.qualified,
            "quote": claim.quote(),
            "report": report.map(|it| quoted(&it.text, self.room / 10)),
            "test": claim.candidate.code.trim(),
            "failure": fit(claim.failure, self.room / 20),
            "refused": tries,
        });
        let frozen = Some(claim.candidate.code.clone());
        Ok(Request {
            frozen,
            ..self.request(Purpose::Fix, Oracle::Observed, [variables])?
        })
    }

    /// What people wrote about `functions`, and nothing of their bodies.
    pub fn spec_of(&self, functions: &[&Function]) -> Value {
        let builds_one = |other: &Function| {
            is_constructor(other)
                && functions
                    .iter()
                    .any(|function| function.owner == other.owner)
        };
        let outline = self
            .brief
            .module
            .outline(|function| functions.contains(&function) || builds_one(function));
        json!({"passages": self.passages(functions, self.room / 8), "outline": fit(outline.trim(), self.room / 2)})
    }

    /// What the README, the docs and a given spec say of `functions`.
    pub fn passages(&self, functions: &[&Function], mut left: usize) -> Vec<Value> {
        let passages = self.brief.specs.passages(&names_of(functions));
        let passages = passages.iter().filter_map(|(path, text)| {
            // What the user pointed at matters more than what was merely found.
            let share = if self.brief.specs.was_given(path) {
                left
            } else {
                left.min(self.room / 30)
            };
            let text = fit(text, share);
            left = if self.brief.specs.was_given(path) {
                left.saturating_sub(estimate_tokens(&text))
            } else {
                left - share
            };
            (share > 0).then(|| json!({"path": path, "text": text.trim()}))
        });
        passages.collect()
    }

    pub fn is_open(&self, function: &Function) -> bool {
        !self.brief.left_alone.contains(&function.qualified)
    }

    pub fn request(
        &self,
        purpose: Purpose,
        oracle: Oracle,
        parts: impl IntoIterator<Item = Value>,
    ) -> Result<Request> {
        let view = match (purpose, oracle) {
            (Purpose::Witness | Purpose::Witnesses, _) => View::WithoutBodiesOrTests,
            (_, Oracle::Observed) => View::Whole,
            _ => View::WithoutBodies,
        };
        let mut variables = context::project_variables(self.brief, view, self.room)?;
        for part in parts {
            if let (Value::Object(all), Value::Object(part)) = (&mut variables, part) {
                all.extend(part);
            }
        }
        variables["definitions"] = self.definitions(&variables)?.into();
        let system = self.prompts.render("system", &variables)?;
        Ok(Request {
            purpose,
            system,
            user: self.prompts.render(purpose.name(), &variables)?,
            oracle,
            aside: self.prompts.render("_test_file", &variables)?,
            view,
            most_calls: self.brief.settings.max_tool_calls,
            room: self.room,
            frozen: None,
        })
    }

    /// What other files declare of the names in a prompt's errors or, if it has none, in its code.
    fn definitions(&self, variables: &Value) -> Result<Vec<Value>> {
        let module = self.brief.module;
        let text = |name: &str| variables[name].as_str().unwrap_or_default();
        let mut code = match text("errors") {
            "" => module.less_imports(&["excerpt", "source"].map(text).join("\n")),
            errors => errors.to_owned(),
        };
        if text("excerpt").is_empty() && text("source").is_empty() {
            let shown = module
                .functions
                .iter()
                .filter(|it| text("outline").contains(&it.signature));
            let interface = shown.map(|it| &it.signature).join("\n");
            code += &format!("{interface}\n{}", module.declarations_for(&interface));
        }
        let found = related::declarations(self.brief, &[module], &code)?;
        Ok(related::within(&found, self.room / 8))
    }
}

/// Their own, and those of their types.
fn names_of<'f>(functions: &[&'f Function]) -> Vec<&'f str> {
    let names = functions
        .iter()
        .flat_map(|it| it.owner.iter().chain([&it.name]));
    names.map(String::as_str).unique().collect()
}
