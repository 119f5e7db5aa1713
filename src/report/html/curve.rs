//! Coverage over the iterations, placed in percentages of the plot so that it fits any width.

use serde::Serialize;

use crate::journal::Summary;
use crate::report::{text, wording};

#[derive(Serialize)]
pub struct Curve {
    points: Vec<Point>,
    levels: Vec<Level>,
}

#[derive(Serialize)]
struct Point {
    x: f64,
    y: f64,
    outcome: &'static str,
    /// Its number, if there is room for it on the axis.
    tick: Option<usize>,
    title: String,
}

#[derive(Serialize)]
struct Level {
    y: f64,
    label: String,
}

pub fn curve(summary: &Summary) -> Option<Curve> {
    // A commit's own total lacks the files that no test had loaded by then.
    let mut total = summary.before().combined();
    let whole = total.1;
    let of_whole = |(hit, total): (u64, u64)| (hit, total.max(whole));
    let mut steps = vec![(total, "baseline", "baseline")];
    for iteration in &summary.iterations {
        total = iteration
            .commit
            .as_ref()
            .map_or(total, |it| of_whole(it.total_after.combined()));
        steps.push((
            total,
            wording::outcome(iteration.outcome),
            &iteration.behaviour,
        ));
    }
    let last = Some(steps.len() - 1).filter(|&last| last > 0)?;
    let values = || steps.iter().map(|(total, ..)| share(*total));
    let (least, most) = (values().fold(100.0, f64::min), values().fold(0.0, f64::max));
    let mut strides = [0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 20.0].into_iter();
    let stride = strides
        .find(|stride| (most - least) / stride <= 4.0)
        .unwrap_or(25.0);
    let bottom = ((least / stride).floor() * stride).min(100.0 - stride);
    let bands = ((most - bottom) / stride).ceil().max(1.0);
    let rounded = |value: f64| (value * 100.0).round() / 100.0;
    let y = |percent: f64| rounded(100.0 - 100.0 * (percent - bottom) / (bands * stride));

    let points = steps
        .iter()
        .enumerate()
        .map(|(index, (total, outcome, behaviour))| Point {
            x: rounded(100.0 * index as f64 / last as f64),
            y: y(share(*total)),
            outcome,
            tick: index.is_multiple_of(last.div_ceil(10)).then_some(index),
            title: format!("{}: {}", wording::percent(*total), text::line(behaviour)),
        });
    let levels = (0..=bands as u32).map(|band| {
        let percent = bottom + f64::from(band) * stride;
        Level {
            y: y(percent),
            label: format!("{}%", rounded(percent)),
        }
    });
    Some(Curve {
        points: points.collect(),
        levels: levels.collect(),
    })
}

fn share((hit, total): (u64, u64)) -> f64 {
    100.0 * hit as f64 / total.max(1) as f64
}
