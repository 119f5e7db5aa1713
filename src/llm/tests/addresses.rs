//! Addresses, keys and settings.

use super::*;

#[test]
fn addresses_are_forgiven_or_explained() {
    for (path, expected, class) in [
        ("/v1/", text(CODE), "ok"),
        ("/v1/chat/completions", text(CODE), "ok"),
        ("/", Err("most servers need /v1"), "not_found"),
    ] {
        let mut scene = Scene::new([good()]);
        scene.settings.base_url = Some(scene.server.uri() + path);
        scene.check(expected, &[class]);
    }
}

#[test]
fn a_local_server_gets_no_key_and_no_other_secret() {
    let mut scene = Scene::new([good()]);
    scene.variables = vec![
        ("OPENAI_ADMIN_KEY", KEY),
        ("OPENAI_ORG_ID", KEY),
        ("AZURE_OPENAI_API_KEY", KEY),
    ];
    scene.check(text(CODE), &["ok"]);
    let headers = &scene.received()[0].headers;
    assert!(!headers.contains_key("authorization") && !format!("{headers:?}").contains(KEY));
}

#[test]
fn azure_gets_its_own_header_and_version() {
    let mut scene = Scene::new([good()]);
    scene
        .variables
        .push(("AZURE_OPENAI_API_KEY", "azure-key\n"));
    scene.settings.base_url =
        Some(scene.server.uri() + "/openai/deployments/d?api-version=2024-10-21");
    scene.check(text(CODE), &["ok"]);
    let request = &scene.received()[0];
    assert_eq!(request.headers["api-key"], "azure-key");
    assert_eq!(request.url.query(), Some("api-version=2024-10-21"));
    assert!(!request.headers.contains_key("authorization"));
}

#[test]
fn bad_settings_are_refused_before_any_request() {
    let check = |change: fn(&mut Scene), words: &str| {
        let mut scene = Scene::new([]);
        change(&mut scene);
        let error = scene.client().err().unwrap();
        assert!(
            error.message.contains(words) && error.hint.is_some(),
            "{error}"
        );
    };
    check(
        |it| it.settings.base_url = Some("localhost:11434".into()),
        "not an http",
    );
    check(|it| it.settings.model = None, "needs a model");
    check(|it| it.settings.max_cost = Some(1.0), "price is unknown");
    check(
        |it| it.variables = vec![("OPENAI_API_KEY", "a\nb")],
        "line break",
    );
}
