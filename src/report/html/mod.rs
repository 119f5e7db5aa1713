//! The report as one offline page, with no script. The template escapes every value.

mod curve;
mod listing;

use camino::Utf8Path;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::{text, wording};
use crate::error::{Context, Result};
use crate::journal::{Commit, Finding, FindingKind, Iteration, RankedTarget, Summary};
use crate::workspace::Repo;

const MOST_RANKED: usize = 50;
const MOST_REJECTED: usize = 500;

/// `dir` is searched for the final `lcov.info`.
pub fn html(summary: &Summary, repo: &Repo, dir: &Utf8Path) -> Result<String> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.add_filter("line", |words: &str| text::line(words));
    templates.add_filter("excerpt", |words: &str| text::excerpt(words));
    templates.add_filter("short", |sha: &str| wording::short(sha).to_owned());
    let sources = [
        ("report.html", include_str!("report.html")),
        ("parts.html", include_str!("parts.html")),
        ("style.css", include_str!("style.css")),
    ];
    let mut render = || {
        for (name, source) in sources {
            templates.add_template(name, source)?;
        }
        let page = templates.get_template("report.html")?;
        page.render(Serde(&view(summary, repo, dir)))
    };
    render().cannot("draw report.html")
}

fn view(summary: &Summary, repo: &Repo, dir: &Utf8Path) -> Value {
    let (fixes, tests): (Vec<_>, Vec<_>) = summary.commits().partition(wording::is_fix);
    let (reason, detail) = wording::stop(summary);
    let (before, after) = (summary.before(), summary.after());
    let ranked = &summary.ranking.targets;
    let best = ranked
        .iter()
        .map(|it| it.score)
        .fold(f64::EPSILON, f64::max);
    let rejected = summary.rejections.iter().take(MOST_REJECTED).map(|it| {
        json!({"behaviour": it.behaviour, "kind": it.refusal.kind, "detail": it.refusal.detail, "code": it.code})
    });
    json!({
        "start": summary.start,
        "branch": summary.branch(),
        "headline": wording::headline(summary),
        "stop": {"reason": reason, "detail": detail},
        "iterations": wording::count(summary.iterations.len(), "iteration"),
        "measured": !summary.baseline.files.is_empty(),
        "lines": wording::line_change(before, after),
        "branches": wording::branch_change(before, after),
        "test_count": wording::test_count(summary),
        "oracles": wording::by_oracle(summary),
        "curve": curve::curve(summary),
        "fixes": Value::from_iter(fixes.into_iter().map(commit)),
        "bugs": Value::from_iter(wording::findings(summary, FindingKind::Bug).map(finding)),
        "questions": Value::from_iter(wording::findings(summary, FindingKind::Question).map(finding)),
        "not_hunted": wording::not_hunted(summary),
        "deferred": summary.deferred,
        "tests": Value::from_iter(tests.into_iter().map(commit)),
        "listings": listing::listings(summary, repo, dir),
        "ranked": Value::from_iter(ranked.iter().take(MOST_RANKED).map(|it| rank(it, best))),
        "ranked_count": ranked.len(),
        "skipped": summary.ranking.skipped,
        "rejected": Value::from_iter(rejected),
        "rejected_count": summary.rejections.len(),
        "warnings": summary.warnings,
        "failing": summary.baseline.failing,
        "protections": summary.baseline.protections,
        "spent": wording::usage(&summary.usage),
    })
}

fn commit((iteration, commit): (&Iteration, &Commit)) -> Value {
    json!({
        "behaviour": iteration.behaviour,
        "oracle": iteration.oracle,
        "meaning": iteration.oracle.map(wording::oracle_meaning),
        "gain": wording::gain(iteration, commit),
        "tests": commit.tests,
        "sha": commit.sha,
        "red": commit.red,
        "diff": commit.diff,
    })
}

fn finding(finding: &Finding) -> Value {
    let mut view = json!(finding);
    view["claim"] = wording::claim(finding).into();
    view["facts"] = json!(wording::facts(finding));
    view
}

fn rank(target: &RankedTarget, best: f64) -> Value {
    let factors = &target.factors;
    json!({
        "path": target.path,
        "score": format!("{:.2}", target.score),
        "share": (100.0 * target.score / best).round(),
        "coverage": format!("{:.0}%", factors.coverage),
        "untested_branches": factors.untested_branches,
        "churn": factors.churn.map(|(changed, of)| format!("{changed} of {of}")),
        "density": format!("{:.2}", factors.density),
        "importers": factors.importers,
    })
}
