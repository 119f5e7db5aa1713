//! Looks for the smallest edit that makes all of a function's examples hold.

mod edits;

use std::collections::BTreeSet;

use itertools::Itertools;

use super::examples::{Example, Verdict, judge};
use super::target::Target;
use crate::error::Result;
use crate::explore::lab::Lab;
use crate::explore::protocol::{End, Outcome, Probe};
use crate::explore::search::{STEPS, Search};
use crate::explore::{Edited, Expr};
use crate::journal;
use crate::source::Function;
use crate::writer::Patch;
use edits::Edit;

const MAX_EDITS: usize = 2500;
const MAX_RIVALS: usize = 40;
/// Inputs on which the edits that pass must agree.
const COMPARED_CASES: usize = 150;

/// `examples` are all those of `function`. Texts in `refused` were tried before.
pub fn patch(
    target: &Target,
    lab: &mut Lab,
    function: &Function,
    examples: &[&Example],
    refused: &[&str],
) -> Result<Option<Patch>> {
    let source = &target.module.text;
    let mut passing = edits::all(target, function, &mentioned_texts(examples));
    passing.truncate(MAX_EDITS);
    // Most edits fall at the first failing example, so each example meets only the survivors.
    for example in examples
        .iter()
        .sorted_by_key(|it| (it.holds, it.outcome.steps))
    {
        let finished = matches!(example.outcome.end, End::Returned | End::Raised);
        let steps = if finished {
            3 * example.outcome.steps + 2000
        } else {
            STEPS
        };
        let outcomes = run(
            target,
            lab,
            function,
            &passing,
            &[example.script.probe(target)],
            steps,
        )?;
        let mut holds = outcomes
            .iter()
            .map(|it| matches!(judge(target, &example.script, &it[0]), Verdict::Holds(_)));
        passing.retain(|_| holds.next() == Some(true));
    }
    passing.truncate(MAX_RIVALS);
    let Some(best) = passing
        .iter()
        .find(|it| !refused.contains(&it.apply(source).as_str()))
    else {
        return Ok(None);
    };
    let failing = examples.iter().filter(|it| !it.holds).count();
    let rivals = passing
        .iter()
        .filter(|it| it.size <= best.size + 1)
        .cloned()
        .collect_vec();
    let certain = failing >= 2
        && refused.is_empty()
        && is_telling(examples)
        && agree(target, lab, function, &rivals)?;
    Ok(Some(Patch {
        edits: vec![journal::Edit {
            path: target.module.path.clone(),
            text: best.apply(source),
        }],
        suggestion_only: !certain,
    }))
}

fn run(
    target: &Target,
    lab: &mut Lab,
    function: &Function,
    edits: &[Edit],
    probes: &[Probe],
    steps: u64,
) -> Result<Vec<Vec<Outcome>>> {
    let job = |edit: &Edit| {
        let text = edit.apply(&target.module.text);
        lab.edited(
            Edited {
                function,
                text: &text,
            },
            probes.to_vec(),
            steps,
        )
    };
    let jobs = edits.iter().map(job).collect_vec();
    lab.run(&jobs)
}

/// Examples that all expect one thing are met by code that always gives it.
fn is_telling(examples: &[&Example]) -> bool {
    !examples.iter().map(|it| it.expected()).all_equal()
}

/// Whether the edits behave alike on inputs that no example has.
fn agree(target: &Target, lab: &mut Lab, function: &Function, edits: &[Edit]) -> Result<bool> {
    if edits.len() == 1 {
        return Ok(true);
    }
    let wanted: BTreeSet<usize> = target
        .callees
        .iter()
        .positions(|it| it.function == Some(function))
        .collect();
    let found = Search::new(target, 1)
        .run(lab, &wanted, &BTreeSet::new(), 1500)?
        .found;
    let sensible = found
        .iter()
        .filter(|it| !it.odd && wanted.contains(&it.callee()));
    let probes = sensible
        .map(|it| it.probe.clone())
        .take(COMPARED_CASES)
        .collect_vec();
    let outcomes = run(target, lab, function, edits, &probes, STEPS)?;
    let results = |at: usize| {
        outcomes
            .iter()
            .map(move |it| &it[at])
            .filter(|it| it.end == End::Returned)
            .map(|it| &it.checks)
    };
    Ok(!probes.is_empty() && (0..probes.len()).all(|at| results(at).all_equal()))
}

fn mentioned_texts(examples: &[&Example]) -> Vec<String> {
    let mut pending = examples
        .iter()
        .flat_map(|it| [Some(&it.script.call), it.expected()])
        .flatten()
        .collect_vec();
    let mut texts = Vec::new();
    while let Some(value) = pending.pop() {
        if let Expr::Text(text) = value {
            texts.extend(
                text.chars()
                    .filter(|c| !c.is_alphanumeric())
                    .map(String::from)
                    .chain([text.clone()]),
            );
        }
        pending.extend(value.children());
    }
    texts.into_iter().unique().collect()
}
