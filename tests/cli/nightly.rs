//! The bot against a real Gitea, from a fresh checkout each night.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Gitea, Ran, Repo, module, shop};

struct Night<'a> {
    gitea: &'a Gitea,
    repo: Repo,
    session: Value,
}

impl<'a> Night<'a> {
    fn of(gitea: &'a Gitea, flags: &[&str]) -> Self {
        let repo = gitea.checkout("main");
        let session = repo.session(&[&["--max-iterations", "1"], flags].concat());
        Self {
            gitea,
            repo,
            session,
        }
    }

    fn publish(&self) -> Ran {
        self.repo
            .command(&["publish"])
            .env("GITEA_TOKEN", &self.gitea.token)
            .output()
            .unwrap()
            .into()
    }

    /// The function of the one iteration.
    fn function(&self) -> &str {
        self.session["iterations"][0]["function"].as_str().unwrap()
    }
}

/// The one open pull request's number, a checkout of it, and its description.
fn only_pull(gitea: &Gitea) -> (u64, Repo, String) {
    let open = gitea.get("pulls?state=open");
    let [pull] = &open.as_array().unwrap()[..] else {
        panic!("{open}")
    };
    let checkout = gitea.checkout(pull["head"]["ref"].as_str().unwrap());
    (
        pull["number"].as_u64().unwrap(),
        checkout,
        pull["body"].as_str().unwrap().to_owned(),
    )
}

fn has_test_of(repo: &Repo, night: &Night) -> bool {
    repo.root
        .join(format!("tests/test_{}.py", night.function()))
        .exists()
}

#[test]
fn five_nights() {
    let gitea = Gitea::serving(&shop(&["apples", "beans", "corn", "dates"]));

    // A pull request opens, once.
    let first = Night::of(&gitea, &[]);
    first.publish().ok().says("opened");
    first.publish().ok().says("is up to date");
    let (number, pull, _) = only_pull(&gitea);
    let branch = pull.git(&["branch", "--show-current"]);

    // A reviewer commits to it, and the base moves. It is updated, and loses nothing.
    let review = gitea.push(&branch, &[("tests/README", "Reviewed.\n")]);
    let moved = gitea.push("main", &[("NEWS", "Moved.\n")]);
    let second = Night::of(&gitea, &[]);
    assert_ne!(second.function(), first.function());
    second.publish().ok().says("updated");
    let (same, pull, body) = only_pull(&gitea);
    assert_eq!(same, number);
    for commit in [&review, &moved] {
        pull.git(&["merge-base", "--is-ancestor", commit, "HEAD"]);
    }
    assert!(has_test_of(&pull, &first) && has_test_of(&pull, &second));
    assert!(
        body.contains("2 tests added") && body.contains(first.function()),
        "{body}"
    );

    // It is merged. Then the base moves between the session and publishing.
    gitea.call(
        Method::POST,
        &format!("pulls/{number}/merge"),
        json!({"Do": "squash"}),
    );
    let third = Night::of(&gitea, &[]);
    let moved = gitea.push("main", &[("NEWS", "Moved again.\n")]);
    third.publish().exits(1).says("publish --verify");
    assert_eq!(gitea.get("pulls?state=open"), json!([]));
    third
        .repo
        .run(&["publish", "--verify"])
        .ok()
        .says("running the suite");
    third.publish().ok().says("opened");
    let (number, pull, _) = only_pull(&gitea);
    assert_eq!(pull.git(&["rev-parse", "HEAD^"]), moved);

    // That one is closed. The next holds none of it.
    gitea.call(
        Method::PATCH,
        &format!("pulls/{number}"),
        json!({"state": "closed"}),
    );
    let fourth = Night::of(&gitea, &[]);
    fourth.publish().ok().says("was declined").says("opened");
    let (_, pull, _) = only_pull(&gitea);
    assert!(has_test_of(&pull, &fourth) && !has_test_of(&pull, &third));

    // The base breaks the proposed test, and what was declined is not offered again.
    let name = fourth.function();
    gitea.push("main", &[(&format!("shop/{name}.py"), &module(name, 3))]);
    let fifth = Night::of(&gitea, &[]);
    assert_eq!(fifth.session["branch"], Value::Null);
    fifth.publish().ok().says("none of it applies");
    assert_eq!(gitea.get("pulls?state=open"), json!([]));

    // The changed function now contradicts its docs: one issue says so, until it is corrected.
    let sixth = Night::of(&gitea, &["--fix", "never"]);
    sixth.publish().ok().says("for the findings");
    sixth.publish().ok();
    let issues = gitea.get("issues?state=open&type=issues");
    assert!(
        matches!(&issues.as_array().unwrap()[..], [only] if only["body"].as_str().unwrap().contains(name))
    );
    gitea.push("main", &[(&format!("shop/{name}.py"), &module(name, 2))]);
    Night::of(&gitea, &[])
        .publish()
        .ok()
        .says("no finding is left");
}
