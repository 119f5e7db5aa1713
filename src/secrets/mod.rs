//! The secrets that this process knows of, so that none reaches a prompt, a commit, the journal or the terminal.

mod pieces;
mod recognise;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use parking_lot::RwLock;
use serde_json::Value;

pub use recognise::{is_distinctive, is_secret_name, other_value};

pub const MASK: &str = "[redacted]";

static KNOWN: LazyLock<RwLock<BTreeSet<String>>> = LazyLock::new(|| {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let secrets = variables.flat_map(|(name, value)| recognise::in_variable(&name, &value));
    RwLock::new(secrets.collect())
});

fn change(how: impl FnOnce(&mut BTreeSet<String>)) {
    how(&mut KNOWN.write());
}

/// Takes note of a value from elsewhere than the environment, if it is a secret or holds one.
pub fn learn(name: &str, value: &str) {
    change(|known| known.extend(recognise::in_variable(name, value)));
}

/// Takes note of the secrets in a command, an address, or a file of settings such as `.env`.
pub fn learn_from(text: &str) {
    let found = recognise::in_text(text).into_iter().map(|at| &text[at]);
    let found = found.filter(|secret| recognise::is_distinctive(secret));
    change(|known| known.extend(found.map(str::to_owned)));
}

/// A password that is also the project's name is no secret, and masking it would break every path.
pub fn forget(is_public: impl Fn(&str) -> bool) {
    change(|known| known.retain(|secret| !is_public(secret)));
}

fn places(text: &str) -> Vec<Range<usize>> {
    let known = KNOWN.read();
    let places = known.iter().flat_map(|secret| pieces::of(secret, text));
    places.collect()
}

/// The known secrets in `text`, and the telling pieces of them.
pub fn found_in(text: &str) -> impl Iterator<Item = &str> {
    places(text).into_iter().map(|at| &text[at])
}

pub fn redact(text: &str) -> Cow<'_, str> {
    masked(text, places(text))
}

/// As `redact`, for something that the user typed: also what stands in a secret's place, however short.
pub fn redact_typed(text: &str) -> Cow<'_, str> {
    masked(text, [places(text), recognise::in_text(text)].concat())
}

/// Applies `redact` or `redact_typed` to each string of a document.
pub fn redact_strings(document: &mut Value, redact: fn(&str) -> Cow<str>) {
    match document {
        Value::String(text) => *text = redact(text).into_owned(),
        Value::Array(items) => (items.iter_mut()).for_each(|it| redact_strings(it, redact)),
        Value::Object(fields) => (fields.values_mut()).for_each(|it| redact_strings(it, redact)),
        _ => {}
    }
}

fn masked(text: &str, mut places: Vec<Range<usize>>) -> Cow<'_, str> {
    if places.is_empty() {
        return Cow::Borrowed(text);
    }
    places.sort_by_key(|at| at.start);
    let (mut masked, mut copied) = (String::new(), 0);
    for at in places {
        if at.start > copied || masked.is_empty() {
            masked.extend([&text[copied..at.start], MASK]);
        }
        copied = copied.max(at.end);
    }
    Cow::Owned(masked + &text[copied..])
}
