//! Says what is wrong with a setting, and what would be right.

use serde_json::Value;

use super::{Layer, Settings, WriterKind};
use crate::error::{Error, Result};

const FORMAT: u32 = 1;

/// Keeps sums of durations and sizes far from overflowing.
const LARGEST_LIMIT: u64 = 1_000_000_000;

/// Checks one key and value on top of the defaults.
pub fn entry(defaults: &Layer, key: &str, value: &Value) -> Result<()> {
    let Some(default) = defaults.get(key) else {
        return Err(unknown_key(defaults, key));
    };
    let wrong = |cause: &dyn std::fmt::Display| {
        let hint = match default {
            Value::Null => format!("correct `{key}`, or leave it unset"),
            _ => format!("correct `{key}`; its default is {default}"),
        };
        Error::usage(format!("`{key}` cannot be {value}: {cause}")).hint(hint)
    };
    let mut layer = defaults.clone();
    layer.insert(key.into(), value.clone());
    let settings: Settings =
        serde_json::from_value(Value::Object(layer)).map_err(|cause| wrong(&cause))?;
    if settings.format > FORMAT {
        return Err(Error::usage(format!(
            "these settings have format {}, and this tw-loop reads up to format {FORMAT}",
            settings.format
        ))
        .hint("upgrade tw-loop"));
    }
    out_of_range(&settings).map_or(Ok(()), |cause| Err(wrong(&cause)))
}

fn unknown_key(defaults: &Layer, key: &str) -> Error {
    let likeness = |known: &&String| strsim::jaro_winkler(known, &key.to_lowercase());
    let nearest = defaults
        .keys()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let hint = match nearest.filter(|known| likeness(known) > 0.8) {
        Some(known) => format!("did you mean `{known}`?"),
        None => "`tw-loop init` writes a file that lists every setting".into(),
    };
    Error::usage(format!("there is no setting `{key}`")).hint(hint)
}

fn out_of_range(settings: &Settings) -> Option<String> {
    let Settings {
        min_gain,
        goal,
        max_cost,
        prompt_price,
        completion_price,
        ..
    } = *settings;
    let percentages = [Some(min_gain), goal];
    let amounts = [max_cost, prompt_price, completion_price];
    let limits = [
        settings.patience.into(),
        settings.max_mutants as u64,
        settings.stability_runs.into(),
        settings.context_tokens.into(),
        settings.reply_limit().into(),
        settings.request_timeout,
        settings.agent_timeout,
        settings.suite_timeout,
        settings.test_timeout.unwrap_or(1),
        settings.memory_limit,
    ];
    if percentages
        .iter()
        .flatten()
        .any(|share| !(0.0..=100.0).contains(share))
    {
        Some("it must be between 0 and 100".into())
    } else if amounts.iter().flatten().any(|amount| *amount < 0.0) {
        Some("it must not be negative".into())
    } else if limits
        .iter()
        .any(|limit| !(1..=LARGEST_LIMIT).contains(limit))
    {
        Some(format!("it must be between 1 and {LARGEST_LIMIT}"))
    } else {
        let mut globs = settings.exclude.iter().chain(&settings.copy_files);
        globs
            .find_map(|glob| globset::Glob::new(glob).err())
            .map(|cause| cause.to_string())
    }
}

/// Checks the settings that depend on each other.
pub fn together(settings: &Settings) -> Result<()> {
    match settings.writer_kind() {
        WriterKind::Model if settings.model.is_none() => {
            Err(Error::usage("the writer is `model`, but no model is named")
                .hint("add --model NAME"))
        }
        WriterKind::Agent if settings.agent_line().is_none() => {
            Err(Error::usage("the writer is `agent`, but no agent is set")
                .hint("add --agent NAME or --agent-command CMD"))
        }
        _ => Ok(()),
    }
}
