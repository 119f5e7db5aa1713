//! Requests that are sent before their answer is needed.

use super::*;

const OTHER: Prompt = Prompt {
    user: "def g(x): ...",
    ..PROMPT
};

fn classes(scene: &Scene) -> Vec<String> {
    scene.rows().into_iter().map(|row| row.class).collect()
}

#[test]
fn an_early_request_is_the_first_attempt_and_is_sent_once() {
    let scene = Scene::new([refusal(500, "busy"), good()]);
    let client = scene.client().unwrap();
    client.ask_early(&PROMPT).unwrap();
    client.ask_early(&PROMPT).unwrap();
    assert_eq!(client.ask(&PROMPT).unwrap(), Reply::Text(CODE.into()));
    client.abandon_early().unwrap();
    assert_eq!(classes(&scene), ["server_error", "ok"]);
    assert_eq!(scene.received().len(), 2);
}

#[test]
fn an_early_request_answers_no_other_prompt_and_is_counted_if_unused() {
    let scene = Scene::new([good()]);
    let client = scene.client().unwrap();
    client.ask_early(&OTHER).unwrap();
    client.ask(&PROMPT).unwrap();
    let is_prompt =
        |it: &wiremock::Request| String::from_utf8_lossy(&it.body).contains(PROMPT.user);
    assert!(scene.received().iter().any(is_prompt));
    client.abandon_early().unwrap();
    assert_eq!(classes(&scene), ["ok", "unused"]);
    assert!(scene.rows()[1].prompt_tokens > 0);
}

#[test]
fn nothing_is_sent_early_under_a_budget() {
    let mut scene = Scene::new([good()]);
    scene.settings.max_tokens = Some(100_000);
    let client = scene.client().unwrap();
    client.ask_early(&PROMPT).unwrap();
    client.abandon_early().unwrap();
    assert_eq!(classes(&scene), [""; 0]);
}
