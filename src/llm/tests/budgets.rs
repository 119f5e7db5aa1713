//! Limits of tokens, cost, time and context.

use super::*;

#[test]
fn the_token_budget_holds_without_usage_and_across_threads() {
    let long = json!({"choices": [{"message": {"content": format!("{CODE}{}", "x".repeat(550))}}]});
    let mut scene = Scene::new([status(200, long)]);
    scene.settings.max_tokens = Some(1000);
    let client = scene.client().unwrap();
    let spend = || std::iter::repeat_with(|| client.ask(&PROMPT)).find_map(Result::err);
    std::thread::scope(|threads| {
        for thread in [(); 4].map(|()| threads.spawn(spend)) {
            assert_eq!(thread.join().unwrap().unwrap().kind, ErrorKind::Budget);
        }
    });
    let usage = scene.journal.read(|summary| summary.usage.clone());
    assert!((750..=1000).contains(&usage.tokens()), "{usage:?}");
    assert_eq!(
        (usage.cost, usage.classes["missing_usage"]),
        (None, usage.requests)
    );
    assert!(scene.last_body()["max_tokens"].as_u64().unwrap() < 500);
}

#[test]
fn retries_count_against_the_cost_budget() {
    let mut scene = Scene::new([ResponseTemplate::new(200).set_body_string("{")]);
    (scene.settings.prompt_price, scene.settings.completion_price) = (Some(1e6), Some(0.0));
    scene.settings.max_cost = Some(20.0);
    assert_eq!(scene.ask().unwrap_err().kind, ErrorKind::Budget);
    assert_eq!(scene.journal.read(|summary| summary.usage.cost), Some(18.0));
}

#[test]
fn the_time_budget_and_an_interrupt_end_a_wait() {
    let mut scene = Scene::new([good().set_delay(Duration::from_secs(600))]);
    scene.settings.max_time = Some(1);
    assert_eq!(scene.ask().unwrap_err().kind, ErrorKind::Budget);
    (scene.settings.max_time, scene.cancel) = (None, || Err(Error::interrupted()));
    assert_eq!(scene.ask().unwrap_err().kind, ErrorKind::Interrupted);
}

#[test]
fn a_silently_truncated_prompt_is_warned_of_once() {
    let scene = Scene::new([good()]);
    let (client, user) = (scene.client().unwrap(), "word ".repeat(2000));
    for _ in 0..2 {
        client
            .ask(&Prompt {
                user: &user,
                ..PROMPT
            })
            .unwrap();
    }
    let warnings = scene.journal.read(|summary| summary.warnings.clone());
    assert!(matches!(&warnings[..], [only] if only.contains("counted 100 tokens")));
}

#[test]
fn a_reply_to_a_prompt_that_filled_the_context_is_not_used() {
    for (counted, is_used) in [(2048, false), (2600, true)] {
        let choice = json!({"message": {"content": CODE}, "finish_reason": "stop"});
        let usage = json!({"prompt_tokens": counted, "completion_tokens": 9});
        let body = json!({"choices": [choice], "usage": usage});
        let scene = Scene::new([ResponseTemplate::new(200).set_body_json(body)]);
        let user = &"word ".repeat(2000);
        let reply = scene.client().unwrap().ask(&Prompt { user, ..PROMPT });
        assert_eq!(reply.unwrap() != Reply::ContextFull, is_used);
    }
}
