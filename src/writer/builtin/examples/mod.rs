//! Documented examples: finding them, running them, and writing them down as tests.

mod disowned;
mod document;
mod find;
mod judge;
mod reported;
mod script;
mod snippet;

pub use judge::{Verdict, judge};
pub use script::Script;

use std::collections::BTreeSet;

use itertools::Itertools;

use super::Brief;
use super::naming;
use super::target::Target;
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::protocol::{Detail, End, Outcome, Probe};
use crate::explore::{Draft, Expr, Scenario, Step, read};
use crate::journal::Candidate;
use crate::source::Function;
use find::Finder;
use script::Program;

/// An example may do real work. One that runs more lines than this is taken to hang.
const STEPS: u64 = 1_000_000;
const MAX_PER_TEST: usize = 8;

pub struct Example<'a> {
    pub function: &'a Function,
    pub script: Script,
    pub outcome: Outcome,
    pub holds: bool,
    check: Step,
}

/// Every example that can be read and run with certainty, in the order of the documents.
pub fn run<'a>(target: &Target<'a>, lab: &mut Lab) -> Result<Vec<Example<'a>>> {
    let mut examples = Vec::new();
    for document in documents(target) {
        examples.extend(document.run(target, lab)?);
    }
    let mut examples = examples
        .into_iter()
        .unique_by(|it| (it.script.probe(target), it.holds))
        .collect_vec();
    if !examples.is_empty() {
        keep_stable(target, lab, &mut examples)?;
    }
    Ok(examples)
}

struct Document<'a> {
    owner: Option<&'a Function>,
    in_source: bool,
    text: &'a str,
    program: Program,
}

impl<'a> Document<'a> {
    fn run(&self, target: &Target<'a>, lab: &mut Lab) -> Result<Vec<Example<'a>>> {
        let program = &self.program;
        let readings = (program.examples())
            .flat_map(|at| {
                program
                    .readings(target, at)
                    .into_iter()
                    .map(move |it| (at, it))
            })
            .collect_vec();
        let probes = readings.iter().map(|(_, script)| script.probe(target));
        let outcomes = lab.probe(probes.collect(), Detail::Trace, STEPS)?;
        // An example that cannot even run alone does nothing to those after it.
        let runs: BTreeSet<usize> = (readings.iter().zip(&outcomes))
            .filter(|(_, outcome)| matches!(outcome.end, End::Returned | End::Effect))
            .map(|((at, _), _)| *at)
            .collect();
        let mut examples = Vec::new();
        let tried = readings
            .into_iter()
            .zip(outcomes)
            .chunk_by(|((at, _), _)| *at);
        for (at, readings) in &tried {
            let judged = readings
                .map(|((_, script), outcome)| (judge(target, &script, &outcome), script, outcome));
            let (holds, check, script, outcome) = match judged
                .find_or_last(|(verdict, ..)| matches!(verdict, Verdict::Holds(_)))
            {
                Some((Verdict::Holds(check), script, outcome)) => (true, check, script, outcome),
                Some((Verdict::Fails(check), script, outcome)) => (false, check, script, outcome),
                _ => continue,
            };
            let Some(function) = subject(target, self.owner, &script, &outcome) else {
                continue;
            };
            let example = Example {
                function,
                script,
                outcome,
                holds,
                check,
            };
            let whole = || program.whole(target, at, |earlier| runs.contains(&earlier));
            if holds
                || !self.may_mean_another(target, &example)
                    && example.ends_alike(target, lab, whole())?
            {
                examples.push(example);
            }
        }
        Ok(examples)
    }

    /// A manual may mean a namesake in another file. A doc comment that writes both `_.isNaN(x)`
    /// and `isNaN(x)` is setting its function beside the language's own.
    fn may_mean_another(&self, target: &Target, example: &Example) -> bool {
        let qualified = format!(".{}(", example.function.name);
        match self.in_source {
            true => {
                example.function.owner.is_none()
                    && self.text.contains(&qualified)
                    && !example.script.quote.contains(&qualified)
            }
            false => has_namesake(target, example.function),
        }
    }
}

fn documents<'a>(target: &Target<'a>) -> Vec<Document<'a>> {
    let brief = target.brief;
    let module = brief.module;
    let names: BTreeSet<&str> = module
        .functions
        .iter()
        .flat_map(|it| [Some(&it.name), it.owner.as_ref()])
        .flatten()
        .map(String::as_str)
        .collect();
    let of_functions = module
        .functions
        .iter()
        .filter_map(|it| Some((Some(it), true, &it.doc.as_ref()?.text)));
    let of_module = module
        .definitions
        .iter()
        .map(|it| &it.doc)
        .chain([&module.doc])
        .flatten()
        .map(|doc| (None, true, &doc.text));
    let mentions = |text: &str| names.iter().any(|name| text.contains(&format!("{name}(")));
    let elsewhere = brief
        .specs
        .texts
        .iter()
        .filter(|it| mentions(&it.text) && !is_history(it.path.as_str()))
        .map(|it| (None, false, &it.text));
    let documents = of_functions.chain(of_module).chain(elsewhere);
    let document = |(owner, in_source, text): (_, _, &'a String)| {
        let finder = Finder {
            spelling: &target.dialect.spelling,
            knows: &|name| names.contains(name),
            owner,
        };
        Document {
            owner,
            in_source,
            text,
            program: Program::new(target, &finder.statements(text)),
        }
    };
    documents.map(document).collect()
}

/// Such a document shows how things used to be.
fn is_history(path: &str) -> bool {
    let path = path.to_lowercase();
    ["change", "history", "news", "release", "migrat", "upgrad"]
        .iter()
        .any(|it| path.contains(it))
}

/// The function that an example is about: the one whose doc it is in, or the last that it calls.
fn subject<'a>(
    target: &Target<'a>,
    owner: Option<&'a Function>,
    script: &Script,
    outcome: &Outcome,
) -> Option<&'a Function> {
    let ran = |function: &&Function| {
        outcome
            .arcs
            .iter()
            .any(|(_, to)| u32::try_from(*to).is_ok_and(|it| function.body_lines.contains(&it)))
    };
    let source = target.source(&script.call);
    let named_at = |function: &Function| {
        (
            read::end_of_use(&source, &function.name),
            function.name.starts_with("__") && !function.name.contains("init"),
        )
    };
    let called = target
        .callees
        .iter()
        .filter_map(|it| it.function)
        .filter(ran)
        .max_by_key(|it| named_at(it));
    owner
        .filter(|it| ran(it) || outcome.end == End::Died)
        .or(called)
}

/// Whether another source file defines the name, so that a README may mean that one.
fn has_namesake(target: &Target, function: &Function) -> bool {
    let Brief { tree, module, .. } = target.brief;
    let name = function.owner.as_ref().unwrap_or(&function.name);
    let definitions =
        ["def", "class", "function", "const"].map(|keyword| format!("{keyword} {name}"));
    let defines = |text: &str| {
        definitions.iter().any(|it| {
            text.match_indices(it)
                .any(|(at, _)| !text[at + it.len()..].starts_with(read::is_word))
        })
    };
    let others = tree
        .files()
        .iter()
        .filter(|path| **path != module.path && path.extension() == module.path.extension());
    let mut sources = others.filter(|path| !(target.brief.language.tests.is_test_path)(path));
    sources.any(|path| {
        tree.read(path)
            .ok()
            .flatten()
            .is_some_and(|text| defines(&text))
    })
}

/// Drops the examples whose result depends on the hash seed or the time zone.
fn keep_stable(target: &Target, lab: &mut Lab, examples: &mut Vec<Example>) -> Result<()> {
    // Blaming the code takes more evidence.
    let variations = if examples.iter().all(|it| it.holds) {
        2
    } else {
        4
    };
    let ending = examples.iter().filter(|it| !it.hangs());
    let probes = ending.map(|it| it.script.probe(target)).collect_vec();
    let elsewhere = lab.probe_elsewhere(variations, &probes, STEPS)?;
    let mut places = 0..;
    examples.retain(|it| {
        it.hangs()
            || places.next().is_some_and(|at| {
                elsewhere
                    .iter()
                    .all(|outcomes| it.is_repeated_by(&outcomes[at]))
            })
    });
    Ok(())
}

impl Example<'_> {
    /// Whether it ends in the same way a second time, and after all that its document does before
    /// it. If not, its failure may come from earlier calls, or from a line that its test leaves out.
    fn ends_alike(&self, target: &Target, lab: &mut Lab, whole: Probe) -> Result<bool> {
        let alone = self.script.probe(target);
        let whole = Some(whole).filter(|whole| *whole != alone);
        let again = Some(alone).filter(|_| !self.hangs());
        let outcomes = lab.probe(
            again.into_iter().chain(whole).collect(),
            Detail::Result,
            STEPS,
        )?;
        Ok(outcomes.iter().all(|it| self.is_repeated_by(it)))
    }

    fn hangs(&self) -> bool {
        matches!(self.outcome.end, End::Stuck | End::Died)
    }

    fn is_repeated_by(&self, again: &Outcome) -> bool {
        let error = |outcome: &Outcome| outcome.error.as_ref().map(|it| it.class.clone());
        (again.end, &again.checks, error(again))
            == (self.outcome.end, &self.outcome.checks, error(&self.outcome))
    }

    pub fn expected(&self) -> Option<&Expr> {
        match &self.check {
            Step::Equal { expected, .. } => Some(expected),
            _ => None,
        }
    }

    fn scenario(&self) -> Scenario {
        let mut check = self.check.clone();
        if let Step::Equal { actual: call, .. } | Step::Raises { call, .. } = &mut check {
            label(call, self.function);
        }
        self.script.steps.iter().cloned().chain([check]).collect()
    }

    /// Whether the module's test file already has this call, on its own or as a row of a table.
    pub fn is_in(&self, target: &Target, squeezed_tests: &str) -> bool {
        let mut innermost = &self.script.call;
        while let Some(inner) = innermost.children().into_iter().find(|it| {
            target
                .source(it)
                .contains(&format!("{}(", self.function.name))
        }) {
            innermost = inner;
        }
        let arguments = innermost
            .children()
            .into_iter()
            .skip(1)
            .map(|it| target.source(it))
            .join(",");
        let row = match self.expected() {
            Some(expected) => format!("{arguments},{}", target.source(expected)),
            None => format!("({arguments})"),
        };
        let has = |source: &str| squeezed_tests.contains(&squeezed(source));
        has(&target.source(&self.script.call)) || (has(&self.function.name) && has(&row))
    }
}

/// Source without its layout and its choice of quotes.
pub fn squeezed(source: &str) -> String {
    source
        .replace(char::is_whitespace, "")
        .replace('\'', "\"")
        .replace(",)", ")")
        .replace(",]", "]")
}

/// Names the arguments of the calls of `function`, so that they can head columns.
fn label(expr: &mut Expr, function: &Function) {
    if let Expr::Call(callee, arguments) = expr {
        let (Expr::Code(name) | Expr::Form(name, _)) = &mut **callee else {
            return;
        };
        let name = name.clone();
        if let Expr::Form(_, receiver) = &mut **callee
            && name.ends_with(&function.name)
        {
            receiver.iter_mut().for_each(|it| {
                it.label = function.owner.as_deref().unwrap_or_default().to_lowercase()
            });
        }
        let last = name.rsplit(['.', ' ']).next();
        if last == Some(&function.name)
            || (last == function.owner.as_deref()
                && naming::subject(function) == name.trim_start_matches("new "))
        {
            for (argument, parameter) in arguments
                .iter_mut()
                .zip(&function.parameters)
                .filter(|(it, _)| !it.keyword)
            {
                argument.label = parameter
                    .name
                    .trim_matches(|c| !read::is_word(c))
                    .to_owned();
            }
            return;
        }
    }
    expr.children_mut()
        .into_iter()
        .for_each(|child| label(child, function));
}

fn draft(examples: &[&Example]) -> Option<Draft> {
    let first = examples.first()?;
    let mut scenarios: Vec<Scenario> = Vec::new();
    for example in examples {
        let scenario = example.scenario();
        // Reading an attribute changes nothing, so the next example can go on with the same objects.
        let only_reads = |step: &Step| {
            matches!(
                step,
                Step::Equal {
                    actual: Expr::Code(_),
                    ..
                }
            )
        };
        let steps = &example.script.steps;
        match scenarios.last_mut() {
            Some(last)
                if !steps.is_empty()
                    && last.starts_with(steps)
                    && last[steps.len()..].iter().all(only_reads) =>
            {
                last.extend(scenario.last().cloned());
            }
            _ => scenarios.push(scenario),
        }
    }
    let behaviour = match (first.holds, examples.len()) {
        (true, 1) => "matches its documented example",
        (true, _) => "matches its documented examples",
        (false, 1) => "gives the documented result",
        (false, _) => "gives the documented results",
    };
    Some(Draft {
        subject: naming::subject(first.function),
        behaviour: behaviour.to_owned(),
        is_vague: false,
        scenarios,
        frozen: false,
    })
}

/// One test of these examples, which are all of one function.
pub fn candidate(target: &Target, examples: &[&Example]) -> Option<Candidate> {
    let first = examples.first()?;
    Some(Candidate {
        seen_to_pass: first.holds,
        ..target.candidate(first.function, &draft(examples)?, Some(&first.script.quote))
    })
}

/// The examples of each function, those that hold apart from those that fail.
pub fn grouped<'e, 'a>(examples: &'e [Example<'a>]) -> Vec<Vec<&'e Example<'a>>> {
    let key = |it: &&Example| (it.holds, it.function.bytes.start);
    let groups = examples.iter().sorted_by_key(key).chunk_by(key);
    groups
        .into_iter()
        .map(|(_, group)| most_telling(group.collect()))
        .collect()
}

/// The first few examples, and any later one that takes a way of its own through the code.
fn most_telling<'e, 'a>(mut examples: Vec<&'e Example<'a>>) -> Vec<&'e Example<'a>> {
    let mut seen = BTreeSet::new();
    let mut kept = 0;
    examples.retain(|example| {
        let new = example
            .outcome
            .arcs
            .iter()
            .filter(|arc| seen.insert(**arc))
            .count()
            > 0;
        kept += 1;
        new || kept <= MAX_PER_TEST
    });
    examples
}
