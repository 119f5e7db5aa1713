//! The floor file: line+branch percentages that coverage may not fall below.

use std::collections::BTreeMap;

use camino::Utf8Path;
use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
use crate::journal::{RepoPath, Totals};
use crate::workspace::text;

pub const FILE: &str = "tw-loop-floor.json";
const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Floor {
    format: u32,
    total: f64,
    /// Files and folders.
    #[serde(default)]
    paths: BTreeMap<RepoPath, f64>,
}

/// One floor against today's coverage.
#[derive(Debug, PartialEq, Serialize)]
pub struct Level {
    /// `None` for the whole repository.
    pub path: Option<RepoPath>,
    pub floor: f64,
    /// `None` where no measured file is left.
    pub coverage: Option<f64>,
    pub ok: bool,
}

impl Floor {
    pub fn zero() -> Self {
        Self {
            format: FORMAT,
            total: 0.0,
            paths: BTreeMap::new(),
        }
    }

    pub fn read(path: &Utf8Path) -> Result<Self> {
        Self::parse(&text::read(path)?, path)
    }

    pub fn parse(text: &str, path: &Utf8Path) -> Result<Self> {
        let refuse = |why: String| {
            Error::usage(format!("{path} is not a floor file: {why}"))
                .hint("correct it, or delete it and run `tw-loop ratchet --update`")
        };
        let document: serde_json::Value =
            serde_json::from_str(text).map_err(|cause| refuse(cause.to_string()))?;
        if let Some(format) = document["format"]
            .as_u64()
            .filter(|&format| format > FORMAT.into())
        {
            return Err(Error::usage(format!(
                "{path} has format {format}, and this tw-loop reads up to {FORMAT}"
            ))
            .hint("upgrade tw-loop"));
        }
        let floor: Self =
            serde_json::from_value(document).map_err(|cause| refuse(cause.to_string()))?;
        let mut values = floor.paths.values().copied().chain([floor.total]);
        match values.find(|it| !(0.0..=100.0).contains(it)) {
            Some(value) => Err(refuse(format!("{value} is not a percentage"))),
            None => Ok(floor),
        }
    }

    pub fn write(&self, path: &Utf8Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self).cannot("encode the floor")?;
        std::fs::write(path, text + "\n").cannot(format!("write {path}"))
    }

    /// Starts to watch `path`, from nothing.
    pub fn watch(&mut self, path: RepoPath) {
        self.paths.entry(path).or_default();
    }

    /// Each floor of `earlier` that is lower here, or gone, in words.
    pub fn lowered_from(&self, earlier: &Self) -> Vec<String> {
        let paths = earlier.paths.iter();
        let paths = paths.map(|(path, was)| (path.as_str(), *was, self.paths.get(path)));
        let floors = [("total", earlier.total, Some(&self.total))]
            .into_iter()
            .chain(paths);
        let lowered = floors.filter_map(|(name, was, now)| match now {
            None => Some(format!("{name} from {was:.2}% to none")),
            Some(&now) => (now < was).then(|| format!("{name} from {was:.2}% to {now:.2}%")),
        });
        lowered.collect()
    }

    pub fn check(&self, files: &BTreeMap<RepoPath, Totals>) -> Vec<Level> {
        let level = |path: Option<&RepoPath>, floor: f64| {
            let coverage = percent_under(files, path);
            Level {
                path: path.cloned(),
                floor,
                coverage,
                ok: coverage.is_some_and(|now| now >= floor),
            }
        };
        let paths = self
            .paths
            .iter()
            .map(|(path, floor)| level(Some(path), *floor));
        [level(None, self.total)].into_iter().chain(paths).collect()
    }

    pub fn raise(&mut self, files: &BTreeMap<RepoPath, Totals>) {
        let paths = self
            .paths
            .iter_mut()
            .map(|(path, floor)| (Some(path), floor));
        for (path, floor) in paths.chain([(None, &mut self.total)]) {
            *floor = floor.max(percent_under(files, path).unwrap_or_default());
        }
    }
}

/// Rounded down to hundredths, so that the coverage that set a floor always meets it.
fn percent_under(files: &BTreeMap<RepoPath, Totals>, path: Option<&RepoPath>) -> Option<f64> {
    let under = files
        .iter()
        .filter(|(file, _)| path.is_none_or(|path| file.starts_with(path)));
    let (hit, total) = under.map(|(_, totals)| *totals).sum::<Totals>().combined();
    Some((hit * 10_000).checked_div(total)? as f64 / 100.0)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_stored_floor_admits_its_own_coverage_and_no_less(hit in 1_u64..5000, missed in 0_u64..5000) {
            let files = |now| BTreeMap::from([("a/b.py".into(), Totals { lines: (now, hit + missed), branches: None })]);
            let mut floor = Floor::zero();
            floor.watch("a".into());
            floor.raise(&files(hit));
            floor.raise(&files(0));
            let stored: Floor = serde_json::from_str(&serde_json::to_string(&floor).unwrap()).unwrap();
            prop_assert!(stored.check(&files(hit)).iter().all(|level| level.ok));
            prop_assert!(stored.check(&files(hit - 1)).iter().all(|level| !level.ok));
        }
    }
}
