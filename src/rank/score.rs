//! A target's score, and the same in words.

use crate::journal::Factors;

/// An untested branch is worth this many untested lines.
const BRANCH_WEIGHT: f64 = 2.0;
const CHURN_WEIGHT: f64 = 0.6;
const DENSITY_WEIGHT: f64 = 2.0;
const BLAST_WEIGHT: f64 = 0.5;
/// What a module that imports through another counts for.
const INDIRECT_WEIGHT: f64 = 0.5;

/// A product, so that each factor alone decides a tie. Roots and logarithms keep one huge number
/// from drowning the others.
pub fn score(factors: &Factors, lines_to_test: u32, indirect_importers: f64) -> f64 {
    let untested = f64::from(lines_to_test) + BRANCH_WEIGHT * f64::from(factors.untested_branches);
    let gap = (1.0 + untested).sqrt() * (1.25 - factors.coverage / 100.0);
    let changes = factors.churn.map_or(0, |(changes, _)| changes);
    let churn = 1.0 + CHURN_WEIGHT * f64::from(changes).ln_1p();
    let density = 1.0 + DENSITY_WEIGHT * factors.density.ln_1p();
    let reach = f64::from(factors.importers) + INDIRECT_WEIGHT * indirect_importers;
    gap * churn * density * (1.0 + BLAST_WEIGHT * reach.ln_1p())
}

/// As in "22% covered, changed in 8 of the last 20 commits, 14 untested branches, imported by 9
/// modules". A factor with nothing to say is left out.
pub fn reason(factors: &Factors, measured: bool) -> String {
    let mut parts = vec![format!("{}% covered", whole_percent(factors.coverage))];
    if !measured {
        parts[0].push_str(" (not in the coverage report)");
    }
    match factors.churn {
        None | Some((0, _) | (_, 1)) => {}
        Some((changes, of)) => parts.push(format!("changed in {changes} of the last {of} commits")),
    }
    match factors.untested_branches {
        0 => {}
        1 => parts.push("1 untested branch".to_owned()),
        count => parts.push(format!("{count} untested branches")),
    }
    match factors.importers {
        0 => {}
        1 => parts.push("imported by 1 module".to_owned()),
        count => parts.push(format!("imported by {count} modules")),
    }
    parts.join(", ")
}

/// Only nothing is 0%, and only everything is 100%.
fn whole_percent(percent: f64) -> f64 {
    match percent > 0.0 && percent < 100.0 {
        true => percent.round().clamp(1.0, 99.0),
        false => percent,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn the_reason_names_each_factor() {
        let factors = Factors {
            coverage: 22.2,
            untested_branches: 14,
            churn: Some((8, 20)),
            density: 0.3,
            importers: 9,
        };
        assert_eq!(
            reason(&factors, true),
            "22% covered, changed in 8 of the last 20 commits, 14 untested branches, imported by 9 modules"
        );
        assert_eq!(
            reason(
                &Factors {
                    coverage: 99.8,
                    ..Factors::default()
                },
                true
            ),
            "99% covered"
        );
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn each_factor_alone_decides_a_tie(
            coverage in 1.0..=100.0,
            (lines, branches, changes, importers) in (0..9_000u32, 0..9_000u32, 0..499u32, 0..9_000u32),
            density in 0.0..3.0,
        ) {
            let tied = Factors { coverage, untested_branches: branches, churn: Some((changes, 500)), density, importers };
            let base = score(&tied, lines, 0.0);
            for ahead in [
                Factors { coverage: coverage - 1.0, ..tied },
                Factors { untested_branches: branches + 1, ..tied },
                Factors { churn: Some((changes + 1, 500)), ..tied },
                Factors { density: density + 0.01, ..tied },
                Factors { importers: importers + 1, ..tied },
            ] {
                prop_assert!(score(&ahead, lines, 0.0) > base, "{ahead:?}");
            }
            prop_assert!(score(&tied, lines + 1, 0.0) > base);
            prop_assert!(score(&tied, lines, 1.0) > base);
        }
    }
}
