//! The secrets that this process knows of, so that none reaches a prompt, a commit, the journal or the terminal.

use std::borrow::Cow;
use std::sync::{LazyLock, PoisonError, RwLock};

const MASK: &str = "[redacted]";
const NAMES: [&str; 7] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "CREDENTIAL",
    "_KEY",
    "_AUTH",
];

static KNOWN: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    RwLock::new(
        variables
            .filter_map(|(name, value)| secret_in(&name, &value))
            .collect(),
    )
});

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    NAMES.iter().any(|word| name.contains(word))
}

/// Takes note of a value from elsewhere than the environment, if it is a secret or holds one.
pub fn learn(name: &str, value: &str) {
    KNOWN
        .write()
        .unwrap_or_else(PoisonError::into_inner)
        .extend(secret_in(name, value));
}

/// As `learn`, for each `NAME=value` word or line, as in a `.env` file or a command.
pub fn learn_assignments(text: &str) {
    for (name, value) in text
        .split_whitespace()
        .filter_map(|word| word.split_once('='))
    {
        learn(name, value.trim_matches(['"', '\'']));
    }
}

pub fn redact(text: &str) -> Cow<'_, str> {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let found = known.iter().filter(|secret| text.contains(secret.as_str()));
    found.fold(Cow::Borrowed(text), |text, secret| {
        Cow::Owned(text.replace(secret, MASK))
    })
}

/// A password in an address, or the value of a variable that is named like a secret. A plain word
/// such as "postgres" is left, since masking it would garble code that happens to use it.
fn secret_in(name: &str, value: &str) -> Option<String> {
    let value = value.trim();
    let password = url::Url::parse(value)
        .ok()
        .and_then(|url| url.password().map(str::to_owned));
    let secret = password.or_else(|| {
        (is_secret_name(name) && !value.starts_with(['/', '$'])).then(|| value.to_owned())
    })?;
    let is_word =
        secret.chars().all(char::is_alphabetic) || secret.chars().all(|c| c.is_ascii_digit());
    (secret.len() >= if is_word { 16 } else { 8 }).then_some(secret)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_told_by_their_name_or_their_place_in_an_address() {
        for (name, value, expected) in [
            ("STRIPE_API_KEY", "sk-live-12345", Some("sk-live-12345")),
            (
                "DATABASE_URL",
                "postgres://app:hunter2hunter@localhost/app",
                Some("hunter2hunter"),
            ),
            ("POSTGRES_PASSWORD", "postgres", None),
            ("TW_LOOP_MAX_TOKENS", "10000000", None),
            ("SSH_AUTH_SOCK", "/run/user/1/agent.7", None),
            ("EDITOR", "emacs-nox-29", None),
        ] {
            assert_eq!(secret_in(name, value).as_deref(), expected, "{name}");
        }
    }

    #[test]
    fn a_learnt_secret_is_masked() {
        learn_assignments("# keys\nexport SHOP_TOKEN='tok_5f2a9c71'\nSHOP_NAME=corner-shop-1");
        assert_eq!(
            redact("tok_5f2a9c71 at corner-shop-1"),
            "[redacted] at corner-shop-1"
        );
    }
}
