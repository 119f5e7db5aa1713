//! `publish` against the documented contracts of GitHub and GitLab, with a real git remote.

use serde_json::{Value, json};
use wiremock::matchers::{header, method, path, query_param};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{Ran, Repo, shop};

const TOKEN: &str = "token-of-the-bot";

struct Scene {
    repo: Repo,
    server: MockServer,
    runtime: tokio::runtime::Runtime,
    forge: &'static str,
}

impl Scene {
    /// After a session that made one commit.
    fn on(forge: &'static str) -> Self {
        let repo = shop(&["apples", "beans"]);
        repo.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
        repo.git(&["remote", "add", "origin", "../remote.git"]);
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let server = runtime.block_on(MockServer::builder().start());
        let scene = Self {
            repo,
            server,
            runtime,
            forge,
        };
        scene.night("tests/night");
        scene
    }

    fn night(&self, branch: &str) {
        self.repo
            .session(&["--max-iterations", "1", "--branch", branch]);
    }

    /// Answers one request that has the token.
    fn once(&self, verb: &str, at: &str, answer: ResponseTemplate) {
        let (at, page) = at
            .split_once("?page=")
            .map_or((at, None), |(at, page)| (at, Some(page)));
        let mut mock = Mock::given(method(verb))
            .and(path(at))
            .and(header("authorization", format!("Bearer {TOKEN}")));
        if let Some(page) = page {
            mock = mock.and(query_param("page", page));
        }
        self.runtime.block_on(
            mock.respond_with(answer)
                .up_to_n_times(1)
                .mount(&self.server),
        );
    }

    fn publish(&self, flags: &[&str]) -> Ran {
        let api = self.server.uri()
            + if self.forge == "github" {
                "/api/v3"
            } else {
                "/api/v4"
            };
        let place = [
            "publish",
            "--forge",
            self.forge,
            "--api-url",
            &api,
            "--repository",
            "acme/shop",
        ];
        let mut command = self.repo.command(&[&place, flags].concat());
        let ran = Ran::from(
            command
                .env(format!("{}_TOKEN", self.forge.to_uppercase()), TOKEN)
                .output()
                .unwrap(),
        );
        assert!(!ran.stderr.contains(TOKEN) && !ran.stdout.contains(TOKEN));
        ran
    }

    fn requests(&self) -> Vec<wiremock::Request> {
        self.runtime
            .block_on(self.server.received_requests())
            .unwrap()
    }

    fn last_sent(&self) -> Value {
        self.requests().last().unwrap().body_json().unwrap()
    }

    fn remote_branches(&self) -> String {
        self.repo
            .git(&["-C", "../remote.git", "branch", "--format=%(refname:short)"])
    }
}

fn answer(status: u16, body: Value) -> ResponseTemplate {
    ResponseTemplate::new(status).set_body_json(body)
}

fn github_pull(number: u64, from_repository: u64) -> Value {
    json!({
        "number": number, "state": "open", "merged_at": null, "body": "Hello\r\n<!-- tw-loop -->",
        "html_url": format!("https://github.example/acme/shop/pull/{number}"),
        "head": {"ref": "tests/night", "repo": {"id": from_repository}},
        "base": {"ref": "main", "repo": {"id": 1}},
    })
}

#[test]
fn a_hunt_with_no_commit_publishes_its_findings() {
    let scene = Scene::on("github");
    let wrong = crate::support::module("wrong", 3);
    scene.repo.commit("Add wrong", &[("shop/wrong.py", &wrong)]);
    scene.repo.session(&["hunt", "shop/wrong.py"]);
    let preview = scene.publish(&["--dry-run"]).ok();
    preview.says("1 finding").says("assert 9 == 6");
}

#[test]
fn github_refuses_then_limits_then_gets_one_pull_request() {
    const PULLS: &str = "/api/v3/repos/acme/shop/pulls";
    let scene = Scene::on("github");
    scene
        .publish(&["--dry-run"])
        .ok()
        .says("would push 1 commit to tests/night")
        .says("1 test added");
    scene
        .publish(&["--verify"])
        .exits(2)
        .says("never run beside a token");
    assert!(scene.requests().is_empty() && scene.remote_branches() == "main");

    let forbidden =
        json!({"message": "GitHub Actions is not permitted to create or approve pull requests."});
    scene.once("GET", PULLS, answer(200, json!([])));
    scene.once("POST", PULLS, answer(403, forbidden));
    let refused = scene.publish(&[]).exits(1);
    refused
        .says("Allow GitHub Actions to create and approve")
        .says("/acme/shop/compare/main...tests/night");
    assert_eq!(scene.remote_branches(), "main\ntests/night");

    let limited = || answer(403, json!({"message": "API rate limit exceeded"}));
    let spent = limited()
        .insert_header("x-ratelimit-remaining", "0")
        .insert_header("x-ratelimit-reset", "99999999999");
    scene.once("GET", PULLS, spent);
    scene.publish(&[]).exits(1).says("rate limit lifts");

    scene.once("GET", PULLS, answer(200, json!([github_pull(6, 99)])));
    scene.once("POST", PULLS, limited().insert_header("retry-after", "0"));
    scene.once("POST", PULLS, answer(201, github_pull(7, 1)));
    assert_eq!(
        scene.publish(&["--json"]).ok().json()["pull_request"],
        github_pull(7, 1)["html_url"]
    );
    let sent = scene.last_sent();
    assert_eq!(
        [&sent["head"], &sent["base"], &sent["title"]],
        ["tests/night", "main", "tw-loop: 1 test added"]
    );

    scene.night("tests/later");
    scene.once(
        "GET",
        &format!("{PULLS}?page=1"),
        answer(200, json!([])).insert_header("link", "<?page=2>; rel=\"next\""),
    );
    scene.once(
        "GET",
        &format!("{PULLS}?page=2"),
        answer(200, json!([github_pull(7, 1)])),
    );
    scene.once(
        "PATCH",
        &format!("{PULLS}/7"),
        answer(200, github_pull(7, 1)),
    );
    scene.publish(&[]).ok().says("updated");
    assert_eq!(scene.last_sent()["title"], "tw-loop: 2 tests added");
    assert_eq!(scene.remote_branches(), "main\ntests/night\ntw-loop-memory");
}

#[test]
fn gitlab_gets_one_merge_request_and_no_unpushed_work() {
    const REQUESTS: &str = "/api/v4/projects/acme%2Fshop/merge_requests";
    let request = json!({
        "id": 900, "iid": 3, "state": "opened", "description": "edited by a person",
        "web_url": "https://gitlab.example/acme/shop/-/merge_requests/3",
        "source_branch": "tests/night", "target_branch": "main",
        "source_project_id": 5, "target_project_id": 5,
    });
    let scene = Scene::on("gitlab");
    scene.once(
        "GET",
        REQUESTS,
        answer(
            401,
            json!({"message": format!("401 Unauthorized: {TOKEN}")}),
        ),
    );
    scene.publish(&[]).exits(1).says("set GITLAB_TOKEN");

    scene.once(
        "GET",
        REQUESTS,
        answer(429, json!({})).insert_header("retry-after", "0"),
    );
    scene.once("GET", REQUESTS, answer(200, json!([])));
    scene.once("POST", REQUESTS, answer(201, request.clone()));
    scene.publish(&[]).ok().says("merge_requests/3");
    let sent = scene.last_sent();
    assert_eq!(
        [&sent["source_branch"], &sent["target_branch"]],
        ["tests/night", "main"]
    );

    scene
        .repo
        .commit("Private work", &[("DIARY", "Not pushed.\n")]);
    scene.night("tests/later");
    scene.once("GET", REQUESTS, answer(200, json!([request])));
    scene.once("PUT", &format!("{REQUESTS}/3"), answer(200, request));
    scene.publish(&[]).ok().says("updated");
    assert!(
        scene.last_sent()["description"]
            .as_str()
            .unwrap()
            .contains("2 tests added")
    );
    assert!(
        !scene
            .repo
            .git(&["-C", "../remote.git", "log", "--all"])
            .contains("Private work")
    );
}

#[test]
fn a_resumed_session_does_not_offer_again_what_people_declined() {
    const PULLS: &str = "/api/v3/repos/acme/shop/pulls";
    let scene = Scene::on("github");
    let open = |number| {
        scene.once("GET", PULLS, answer(200, json!([])));
        scene.once("POST", PULLS, answer(201, github_pull(number, 1)));
        scene.publish(&["--json"]).ok().json()
    };
    open(1);
    scene.repo.session(&["resume", "--max-iterations", "2"]);
    let mut closed = github_pull(1, 1);
    closed["state"] = "closed".into();
    scene.once("GET", &format!("{PULLS}/1"), answer(200, closed));
    open(2);
    let others = [
        "-C",
        "../remote.git",
        "log",
        "--format=%s",
        "--branches=tests/night-*",
        "^main",
    ];
    let offered = scene.repo.git(&others);
    assert!(
        offered.contains("beans") && !offered.contains("apples"),
        "{offered}"
    );
}

#[test]
fn a_base_that_moves_after_verify_needs_another_run_if_it_touches_the_target() {
    const PULLS: &str = "/api/v3/repos/acme/shop/pulls";
    let scene = Scene::on("github");
    let publish_after = |path: &str, text: &str| {
        scene.repo.commit("Move on", &[(path, text)]);
        scene.repo.git(&["push", "-q", "origin", "main"]);
        scene.once("GET", PULLS, answer(200, json!([])));
        scene.publish(&[])
    };
    let verify = || scene.repo.run(&["publish", "--verify"]).ok();
    publish_after("NOTES", "One\n").exits(1);
    verify();
    let changed = scene.repo.read("shop/apples.py").replace("n * 2", "2 * n");
    let refused = publish_after("shop/apples.py", &changed).exits(1);
    refused.says("the suite must run again");
    verify();
    scene.once("POST", PULLS, answer(201, github_pull(1, 1)));
    publish_after("NOTES", "Two\n").ok().says("moved again");
}
