//! A short trial that tells, before any session, what the writer will not reach in a module.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::{Brief, Builtin, application};
use crate::error::Result;
use crate::explore::search::Search;
use crate::journal::RepoPath;

/// Enough for each function to be called a few times.
const PROBES: usize = 600;

#[derive(Debug, Serialize)]
pub struct Unreached {
    pub path: RepoPath,
    /// None for the whole module.
    pub functions: Vec<String>,
    pub reason: String,
}

/// Only what more trying would not change: a module that does not load, and calls that reach outside.
pub fn forecast(brief: &Brief) -> Result<Vec<Unreached>> {
    let mut writer = Builtin::default();
    let Some((target, mut lab)) = writer.open(brief)? else {
        return Ok(Vec::new());
    };
    let hope = match application::applies(&target) {
        true => ". A session also tries it inside the application",
        false => "",
    };
    let unreached = |functions, reason: &str| Unreached {
        path: brief.module.path.clone(),
        functions,
        reason: format!("{reason}{hope}"),
    };
    if let Some(error) = &target.api.error {
        let reason = format!("it cannot be loaded: {error}");
        return Ok(vec![unreached(Vec::new(), &reason)]);
    }
    let wanted = target.callees.iter().positions(|it| it.function.is_some());
    let wanted: BTreeSet<usize> = wanted.collect();
    let harvest = Search::new(&target, 0).run(&mut lab, &wanted, &BTreeSet::new(), PROBES)?;
    let name = |callee: usize| Some(target.callees[callee].function?.qualified.clone());
    let returned = harvest.found.iter().filter(|it| it.outcome.error.is_none());
    let reached: BTreeSet<String> = returned.filter_map(|it| name(it.callee())).collect();
    let stopped = (wanted.iter())
        .filter_map(|at| Some((harvest.effects[*at].as_ref()?, name(*at)?)))
        .filter(|(_, name)| !reached.contains(name));
    let by_effect = stopped.unique().into_group_map().into_iter().sorted();
    Ok(by_effect
        .map(|(effect, functions)| unreached(functions, &format!("it {effect}")))
        .collect())
}
