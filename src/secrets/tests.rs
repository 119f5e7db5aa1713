//! What counts as a secret, and how much of one is masked.

use proptest::prelude::*;

use super::*;

#[test]
fn a_variable_is_secret_by_its_name_or_by_a_place_in_an_address() {
    for (name, value, expected) in [
        ("STRIPE_API_KEY", "sk-live-12345", &["sk-live-12345"][..]),
        ("DB_PASS", "hunter2", &["hunter2"]),
        ("DB_URL", "postgres://app:hunter2@db/app", &["hunter2"]),
        ("HOOK", "https://h/x?token=ab12cd34&page=2", &["ab12cd34"]),
        ("POSTGRES_PASSWORD", "postgres", &[]),
        ("TW_LOOP_MAX_TOKENS", "10000000", &[]),
        ("SSH_AUTH_SOCK", "/run/user/1/agent.7", &[]),
        ("GIT_AUTHOR_EMAIL", "ada@example.com", &[]),
        ("EDITOR", "emacs-nox-29", &[]),
    ] {
        assert_eq!(recognise::in_variable(name, value), expected, "{name}");
    }
}

#[test]
fn what_was_typed_loses_its_keys_however_short() {
    for masked in [
        "agent --api-key <abc> -p",
        "agent --token='<two words>'",
        "cd x && PGPASSWORD=<postgres> make test",
        "agent -k <sk-ant-9f8e7d6c5b4a> --model claude-sonnet-4-5-20250929",
        "curl -H 'Authorization: Bearer <abc123>' -H 'X-Api-Key: <abc>'",
        "https://h/v1?api-version=2024-02-01&code=<abc>&api-key=<d>",
        "pip install -i https://me:<p@ss>@h/simple https://<abc>@h/r.git",
        r#"{"apiKey": "<abc>", "key": "customer_account_id"}"#,
        "agent --max-tokens 100000 --auth none --api-key $KEY --key-file /etc/k",
        "pytest -k token tests/test_2024_01_15_keys.py --db postgres://app@db",
    ] {
        let expected = crate::pattern::pattern("<[^>]*>").replace_all(masked, MASK);
        assert_eq!(redact_typed(&masked.replace(['<', '>'], "")), expected);
    }
}

#[test]
fn pieces_are_masked_unless_they_are_words_or_a_commit() {
    const COMMIT: &str = "5f2a9c71e04b8d3a6f1c2e9b7d4a0c8e3f6b1d25";
    learn_from("export SHOP_TOKEN='Zq7f3a9c21e5xKp4'\nSHOP_NAME=corner-shop-1\nDB_PASS=tiger7");
    learn("PASSWORD", "correct-horse-battery");
    learn("CACHE_KEY", &format!("linux-{COMMIT}"));
    for (text, expected) in [
        ("Zq7f3a9c21e5xKp4 at corner-shop-1", "# at corner-shop-1"),
        ("'Bearer Zq7f...5xKp4'", "'Bearer #...#'"),
        ("- 3a9c21e5x", "- #"),
        ("corre…battery", "#…#"),
        (
            "horse-battery, tiger7, tiger77",
            "horse-battery, #, tiger77",
        ),
        (COMMIT, COMMIT),
    ] {
        assert_eq!(redact(text), expected.replace('#', MASK));
    }
}

#[test]
fn another_value_keeps_the_form() {
    for (name, value, expected) in [
        ("API_KEY", "sk_l09afzx==", Some("sk_l18beyx==")),
        ("DB", "pg://app:tiger@db", Some("pg://app:tjhfr@db")),
        ("AUTH_MODE", "basic", None),
        ("TOKEN_LIFETIME", "3600", None),
    ] {
        assert_eq!(other_value(name, value).as_deref(), expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(0), ..Default::default() })]

    #[test]
    fn a_secret_is_masked_in_any_text(secret in "[a-cé1-3]{8,20}", around in "[a-cé1-3.… =:]{0,30}") {
        let text = format!("{around}{secret}{around}");
        prop_assert!(!masked(&text, pieces::of(&secret, &text)).contains(&secret));
        redact_typed(&format!("--token{text}"));
    }
}
