//! Decides whether a run bears an example out, contradicts it, or settles nothing.

use super::find::{Expected, Trust};
use super::script::Script;
use crate::explore::protocol::{End, Outcome, Raised};
use crate::explore::{Expr, Step, read};
use crate::writer::builtin::target::Target;

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// With the check that a test would make.
    Holds(Step),
    Fails(Step),
    Unclear,
}

pub fn judge(target: &Target, script: &Script, outcome: &Outcome) -> Verdict {
    if outcome.reads_clock || matches!(outcome.end, End::Invalid | End::Effect) {
        return Verdict::Unclear;
    }
    let call = script.call.clone().within(&outcome.settle);
    let text = match &script.expected {
        Expected::Value(text) | Expected::Printed(text) => text,
        Expected::Error(class) => {
            let step = |error: &str| Step::Raises {
                call,
                error: error.to_owned(),
                message: None,
            };
            return match &outcome.error {
                Some(error) if error.class == *class && error.line > 0 => {
                    Verdict::Holds(step(class))
                }
                None if outcome.end == End::Returned && script.trust == Trust::Full => {
                    Verdict::Fails(step(class))
                }
                _ => Verdict::Unclear,
            };
        }
    };
    let seen = |view: &str| {
        outcome
            .checks
            .iter()
            .find(|it| it.view == view)
            .map(|it| target.read(&it.value))
    };
    let equal = |view: &str, expected: Expr| Step::Equal {
        actual: call.clone().within(view),
        expected,
    };
    let (expected, actual) = (target.read(text), seen("{0}"));
    let printed = matches!(script.expected, Expected::Printed(_));
    if let Some(actual) = &actual {
        if actual.agrees_with(&expected) {
            return Verdict::Holds(equal("{0}", expected));
        }
        if outcome.echo.as_ref() == Some(text) || (printed && *actual == Expr::text(text)) {
            return Verdict::Holds(equal("{0}", actual.clone()));
        }
    }
    let shown = outcome
        .checks
        .iter()
        .find(|it| it.view.ends_with("({0})") && target.read(&it.value) == Expr::text(text));
    if let Some(check) = shown {
        // The echo agrees, and the object's own text says the same in fewer words.
        if let Some(brief) = outcome
            .checks
            .first()
            .filter(|it| it.view.ends_with("({0})"))
        {
            return Verdict::Holds(equal(&brief.view, target.read(&brief.value)));
        }
        return Verdict::Holds(equal(&check.view, Expr::text(text)));
    }
    // A doc comment may or may not be raw, so an escape in it can be read in two ways.
    let plain = expected.is_literal() && !text.contains("...") && !script.quote.contains('\\');
    // `("a")` is a text, and was likely meant as a tuple.
    let plain = plain && (!text.starts_with('(') || expected.items().is_some());
    let contradicted = match (&actual, &outcome.error) {
        _ if !plain || script.trust == Trust::None => false,
        (Some(actual), _) => {
            let same_kind = std::mem::discriminant(actual) == std::mem::discriminant(&expected)
                || actual.number().and(expected.number()).is_some();
            (same_kind || script.trust == Trust::Full) && !looks_alike(target, actual, &expected)
        }
        (None, Some(error)) => {
            error.line > 0
                && !lacks_a_name(target, script, error)
                && !error.lineage.iter().any(|it| {
                    ["ImportError", "OSError", "NotImplementedError"].contains(&it.as_str())
                })
        }
        (None, None) => matches!(outcome.end, End::Stuck | End::Died),
    };
    if contradicted {
        Verdict::Fails(equal("{0}", expected))
    } else {
        Verdict::Unclear
    }
}

/// Whether the example itself uses a name that the test lacks, as in a callback that needs an import.
fn lacks_a_name(target: &Target, script: &Script, error: &Raised) -> bool {
    let unknown = error.message.strip_suffix(" is not defined");
    let name = unknown.and_then(|it| it.trim_end_matches('\'').rsplit('\'').next());
    let probe = script.probe(target);
    let sources = probe.steps.iter().chain([&probe.call]);
    let mut words = sources.flat_map(|source| source.split(|c| !read::is_word(c)));
    words.any(|word| Some(word) == name)
}

/// Whether two values differ only in how a person might have written them down.
fn looks_alike(target: &Target, actual: &Expr, written: &Expr) -> bool {
    let alike = |a: &Expr, b: &Expr| a.agrees_with(b) || looks_alike(target, a, b);
    match (actual, written) {
        (Expr::Float(actual), Expr::Float(written)) => {
            let decimals = format!("{written:?}").split('.').nth(1).map_or(0, str::len);
            let longer = format!("{actual:?}").len() > format!("{written:?}").len();
            longer && (actual - written).abs() < 10f64.powi(-(decimals as i32))
        }
        (Expr::Text(a) | Expr::Bytes(a), Expr::Text(b) | Expr::Bytes(b)) => a == b,
        (Expr::Text(text), other) | (other, Expr::Text(text)) => target.read(text) == *other,
        (Expr::Bool(flag), Expr::Int(number)) | (Expr::Int(number), Expr::Bool(flag)) => {
            i64::from(*flag) == *number
        }
        (Expr::Code(code), Expr::Null) => code == target.dialect.spelling.omitted,
        // The value has a type of its own, such as a decimal or an enumeration's member.
        (Expr::Code(code), _) => !["undefined", "NaN"].contains(&code.as_str()),
        (Expr::Call(..) | Expr::Form(..), _) => true,
        (Expr::Set(a), b) | (b, Expr::Set(a)) => b
            .items()
            .is_some_and(|b| Expr::Set(a.clone()).agrees_with(&Expr::Set(b.to_vec()))),
        (Expr::Map(a), Expr::Map(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, value)| b.iter().any(|(k, v)| alike(key, k) && alike(value, v)))
        }
        // Parentheses around one value, without the comma that makes a tuple.
        (Expr::Tuple(items), single) if items.len() == 1 && single.items().is_none() => {
            alike(&items[0], single)
        }
        _ => match (actual.items(), written.items()) {
            (Some(a), Some(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| alike(a, b)),
            _ => false,
        },
    }
}
