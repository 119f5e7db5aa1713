//! Recording and replaying.

use super::*;

#[test]
fn tapes_replay_each_answer_in_turn_with_no_request() {
    let dir = tempfile::tempdir().unwrap();
    let tape = Utf8PathBuf::from_path_buf(dir.path().join("tape")).ok();
    let mut scene = Scene::new([good(), finished(json!({"content": "again"}), "stop")]);
    let tapes = |session, record, replay| Tapes {
        session,
        record,
        replay,
    };
    for tapes in [
        tapes(None, tape.clone(), None),
        tapes(tape.clone(), None, None),
        tapes(None, None, tape),
    ] {
        scene.tapes = tapes;
        let client = scene.client().unwrap();
        assert_eq!(client.ask(&PROMPT).ok(), text(CODE).ok());
        assert_eq!(client.ask(&PROMPT).ok(), text("again").ok());
    }
    assert_eq!(scene.received().len(), 2);
    assert_eq!(scene.rows().len(), 4);
    let unknown = scene.client().unwrap().ask(&Prompt {
        user: "new",
        ..PROMPT
    });
    assert!(unknown.unwrap_err().message.contains("holds no reply"));
}
