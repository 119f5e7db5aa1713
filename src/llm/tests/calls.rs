//! Calls of tools, and servers that have none.

use super::*;

static READ: [Tool; 1] = [Tool {
    name: "read",
    description: "Reads.",
    required: &["path"],
    optional: &[],
}];
const WITH_TOOLS: Prompt = Prompt {
    tools: &READ,
    ..PROMPT
};

fn calling() -> ResponseTemplate {
    let call = json!({"type": "function", "function": {"name": "read", "arguments": {"path": "a.py"}}, "extra_content": {"signature": "s1"}});
    finished(
        json!({"content": null, "refusal": null, "tool_calls": [call]}),
        "tool_calls",
    )
}

/// Asks, and then gives `result` for the call that comes back.
pub fn converse(client: &Client, result: &str) -> Reply {
    let Reply::Calls(asked) = client.ask(&WITH_TOOLS).unwrap() else {
        panic!("no call")
    };
    let steps = &[Step {
        asked,
        results: vec![result.into()],
    }];
    client
        .ask(&Prompt {
            steps,
            must_answer: true,
            ..WITH_TOOLS
        })
        .unwrap()
}

fn body(scene: &Scene, nth: usize) -> Value {
    scene.received()[nth].body_json().unwrap()
}

#[test]
fn a_call_goes_back_as_it_came_with_its_result() {
    let scene = Scene::new([calling(), good()]);
    assert_eq!(
        converse(&scene.client().unwrap(), "x = 1"),
        Reply::Text(CODE.into())
    );
    let sent = body(&scene, 1);
    let function = json!({"name": "read", "arguments": "{\"path\":\"a.py\"}"});
    let call = json!({"id": "call_0", "type": "function", "function": function, "extra_content": {"signature": "s1"}});
    assert_eq!(
        sent["messages"][2],
        json!({"role": "assistant", "content": null, "tool_calls": [call]})
    );
    assert_eq!(
        sent["messages"][3],
        json!({"role": "tool", "tool_call_id": "call_0", "content": "x = 1"})
    );
    assert_eq!(
        sent["tools"][0]["function"]["parameters"]["required"],
        json!(["path"])
    );
    assert_eq!(sent["tool_choice"], "none");
    assert_eq!(scene.rows()[0].class, "tool_calls");
}

#[test]
fn a_conversation_is_replayed_although_a_result_differs() {
    let folder = tempfile::tempdir().unwrap();
    let mut scene = Scene::new([calling(), good()]);
    scene.tapes.record = folder.path().to_owned().try_into().ok();
    converse(&scene.client().unwrap(), "took 0.1 s");
    scene.tapes.replay = scene.tapes.record.take();
    assert_eq!(
        converse(&scene.client().unwrap(), "took 0.2 s"),
        Reply::Text(CODE.into())
    );
    assert_eq!(scene.received().len(), 2);
}

#[test]
fn a_server_or_model_without_tools_is_asked_without_them_from_then_on() {
    let imitation =
        json!({"content": "```json\n{\n \"name\": \"read\",\n \"arguments\": {}}\n```"});
    for first in [
        refusal(400, "tiny:latest does not support tools"),
        refusal(500, "tools param requires --jinja flag"),
        refusal(404, "No endpoints found that support tool use."),
        refusal(
            400,
            "\"auto\" tool choice requires --enable-auto-tool-choice",
        ),
        refusal(422, "Extra inputs are not permitted"),
        finished(imitation, "stop"),
    ] {
        let scene = Scene::new([first, good()]);
        let client = scene.client().unwrap();
        for _ in 0..2 {
            assert_eq!(client.ask(&WITH_TOOLS).ok(), text(CODE).ok());
        }
        assert_eq!(
            [0, 1, 2].map(|nth| body(&scene, nth)["tools"].is_array()),
            [true, false, false]
        );
    }
}

#[test]
fn a_model_that_keeps_saying_nothing_has_failed() {
    let scene = Scene::new([finished(json!({"content": ""}), "stop")]);
    let client = scene.client().unwrap();
    assert_eq!(
        [(); 3].map(|()| client.ask(&PROMPT).is_ok()),
        [true, true, false]
    );
}

#[test]
fn an_early_request_serves_although_its_aside_has_changed() {
    let scene = Scene::new([good()]);
    let client = scene.client().unwrap();
    client
        .ask_early(&Prompt {
            user: "import a; test f",
            aside: "import a; ",
            ..PROMPT
        })
        .unwrap();
    client
        .ask(&Prompt {
            user: "import a, b; test f",
            aside: "import a, b; ",
            ..PROMPT
        })
        .unwrap();
    assert_eq!(scene.received().len(), 1);
}
