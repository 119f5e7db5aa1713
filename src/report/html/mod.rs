//! The report as one offline page, with no script. The template escapes every value.

mod curve;
mod listing;

use camino::Utf8Path;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::grouping::{self, Group, MOST_UNFOLDED};
use super::{text, wording};
use crate::error::{Context, Result};
use crate::journal::{Commit, Finding, FindingKind, Iteration, RankedTarget, Summary};
use crate::workspace::Repo;

const MOST_RANKED: usize = 50;
/// Of each kind.
const MOST_REJECTED: usize = 100;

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
    let fixes = summary.commits().filter(wording::is_fix);
    let (reason, detail) = wording::stop(summary);
    let (before, after) = (summary.before(), summary.after());
    let ranked = &summary.ranking.targets;
    let best = ranked
        .iter()
        .map(|it| it.score)
        .fold(f64::EPSILON, f64::max);
    let rejected = grouping::rejections(summary)
        .into_iter()
        .map(|(kind, groups)| {
            let all = || groups.iter().flat_map(Group::all);
            let tests = all().take(MOST_REJECTED).map(|it| {
            json!({"behaviour": it.behaviour, "detail": it.refusal.detail, "code": it.code})
        });
            json!({"kind": kind, "count": all().count(), "tests": Value::from_iter(tests)})
        });
    let tests = grouping::tests(summary).into_iter().map(|(path, tests)| {
        json!({"path": path, "tests": Value::from_iter(tests.into_iter().map(commit))})
    });
    let deferred = grouping::deferrals(summary).into_iter();
    let is_about_coverage = wording::is_about_coverage(summary);
    json!({
        "start": summary.start,
        "branch": summary.branch(),
        "headline": wording::headline(summary),
        "stop": {"reason": reason, "detail": detail},
        "measured": is_about_coverage && !summary.baseline.files.is_empty(),
        "lines": wording::line_change(before, after),
        "branches": wording::branch_change(before, after),
        "test_count": wording::test_count(summary),
        "oracles": wording::by_oracle(summary),
        "curve": is_about_coverage.then(|| curve::curve(summary)),
        "fixes": Value::from_iter(fixes.map(commit)),
        "bugs": findings(summary, FindingKind::Bug),
        "questions": findings(summary, FindingKind::Question),
        "finding_count": summary.findings.len(),
        "hunted": summary.start.is_hunt().then(|| wording::hunted(summary)),
        "dropped": Value::from_iter(summary.dropped.iter().map(wording::dropped)),
        "not_hunted": wording::not_hunted(summary),
        "deferred": Value::from_iter(deferred.map(|group| json!(Vec::from_iter(group.all())))),
        "deferred_count": wording::count(summary.deferred.len(), "function"),
        "tests": Value::from_iter(tests),
        "legend": wording::legend(summary),
        "listings": listing::listings(summary, repo, dir),
        "ranked": Value::from_iter(ranked.iter().take(MOST_RANKED).map(|it| rank(it, best))),
        "ranked_count": ranked.len(),
        "skipped": summary.ranking.skipped,
        "rejected": Value::from_iter(rejected),
        "rejected_count": wording::count(summary.rejections.len(), "attempt"),
        "unreproduced": summary.is_unreproduced(),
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
        "diff": wording::test_diff(commit),
    })
}

fn findings(summary: &Summary, kind: FindingKind) -> Value {
    let groups = grouping::findings(&summary.findings, kind);
    let status = grouping::shared_status(&groups);
    let finding = |finding: &Finding| {
        let mut view = json!(finding);
        view["gist"] = wording::gist(finding).into();
        view["facts"] = json!(wording::facts(finding, status.is_none()));
        view["is_short"] = finding
            .test
            .as_deref()
            .is_some_and(wording::is_short)
            .into();
        view
    };
    let groups = groups
        .iter()
        .map(|it| Value::from_iter(it.all().map(finding)));
    json!({"groups": Value::from_iter(groups), "status": status, "unfolded": MOST_UNFOLDED})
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
