//! Makes the cases of one test alike, so that a reader sees what each is there for.

use std::collections::HashMap;

use itertools::Itertools;

use super::edits::{Change, Edit, Editor};
use super::{Case, Found};
use crate::explore::Expr;

/// For each callee, the case that shows it best.
pub fn leads<'f>(cases: impl Iterator<Item = &'f Found>) -> HashMap<usize, Case> {
    let best_first = cases.sorted_by_key(|it| (!it.is_typical(), it.cost));
    let leads = best_first.unique_by(|it| it.callee());
    leads.map(|it| (it.callee(), it.case.clone())).collect()
}

impl Editor<'_> {
    /// Each with one value as `lead` has it.
    pub fn alignments(&self, lead: &Case) -> Vec<Edit> {
        fn slots(case: &mut Case) -> impl Iterator<Item = &mut Option<Expr>> {
            [&mut case.receiver]
                .into_iter()
                .chain(&mut case.call.values)
        }
        let (mut own, mut lead) = (self.case.clone(), lead.clone());
        let pairs = slots(&mut own).zip(slots(&mut lead)).enumerate();
        let offers = pairs.flat_map(|(at, (value, model))| {
            let both = value.as_ref().zip(model.as_ref());
            let nearer = both.map(|(value, model)| nearer(value, model));
            nearer.into_iter().flatten().map(move |new| (at, new))
        });
        let edit = |(at, new): (usize, Expr)| {
            let (mut case, key) = (self.case.clone(), format!("as the lead, {at} {new:?}"));
            *slots(&mut case).nth(at)? = Some(new);
            self.subject.dialect.scenery.can_set(&case).then(|| Edit {
                case: case.fitted(self.subject),
                change: Change::Aligns,
                key,
            })
        };
        offers.filter_map(edit).collect()
    }
}

/// `model` itself, unless it is larger; and, if both come of one function, `value` with one argument nearer to the model's.
fn nearer(value: &Expr, model: &Expr) -> Vec<Expr> {
    let is_no_larger = value != model && model.parts().len() <= value.parts().len();
    let mut found = Vec::from_iter(is_no_larger.then(|| model.clone()));
    if let Expr::Call(callee, arguments) = value
        && value.callee().is_some()
        && value.callee() == model.callee()
    {
        for (at, it) in arguments.iter().enumerate() {
            let models = model.argument(&it.label).filter(|_| !it.label.is_empty());
            for new in models
                .into_iter()
                .flat_map(|model| nearer(&it.value, model))
            {
                let mut arguments = arguments.clone();
                arguments[at].value = new;
                found.push(Expr::Call(callee.clone(), arguments));
            }
        }
    }
    found
}
