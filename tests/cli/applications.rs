//! The built-in writer on small Python applications, with the real frameworks.

use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::Value;

use crate::support::{Ran, Repo, tool};

const MAKE_DATABASE: &str = "import sqlite3; c = sqlite3.connect('stock.db'); \
    c.executescript(\"CREATE TABLE part (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO part VALUES (1, 'bolt')\")";

fn application(name: &str) -> Repo {
    let repo = Repo::empty();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/applications");
    let folder = folder.join(name);
    for entry in ignore::Walk::new(&folder)
        .flatten()
        .filter(|it| it.path().is_file())
    {
        let path = entry.path().strip_prefix(&folder).unwrap();
        repo.write(path.to_str().unwrap(), std::fs::read(entry.path()).unwrap());
    }
    symlink(tool("python-web"), repo.root.join(".venv")).unwrap();
    repo.commit("Start", &[]);
    repo
}

/// With a committed database that holds a row of the user's.
fn with_data(name: &str) -> Repo {
    let repo = application(name);
    repo.python(&["-c", MAKE_DATABASE]).ok();
    repo.commit("Keep the stock", &[]);
    repo
}

fn session(repo: &Repo, targets: &[&str]) -> Value {
    repo.session(&[targets, &["--no-hunt"]].concat())
}

fn kept(session: &Value) -> Vec<&str> {
    let iterations = session["iterations"].as_array().unwrap().iter();
    let kept = iterations.filter(|it| it["outcome"] == "kept");
    let mut names: Vec<_> = kept.map(|it| it["behaviour"].as_str().unwrap()).collect();
    names.sort_unstable();
    names
}

fn reason<'a>(session: &'a Value, function: &str) -> &'a str {
    let mut deferred = session["deferred"].as_array().unwrap().iter();
    let found = deferred.find(|it| it["function"] == function);
    found.unwrap_or_else(|| panic!("{session:#}"))["reason"]
        .as_str()
        .unwrap()
}

/// Runs the new tests as their maintainer would, outside any sandbox.
fn assert_leaves_the_data(repo: &Repo, session: &Value) {
    repo.git(&["checkout", "-q", session["branch"].as_str().unwrap()]);
    let mut pytest = repo.program(tool("python-web/bin/python"));
    pytest.args(["-B", "-m", "pytest", "-p", "no:cacheprovider"]);
    Ran::from(pytest.output().unwrap()).ok();
    assert_eq!(repo.git(&["status", "--porcelain"]).trim(), "");
}

#[test]
fn flask_routes_get_one_class_with_the_projects_set_up_and_a_service_is_deferred() {
    let repo = application("flask");
    let weather = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = weather.local_addr().unwrap();
    let setting = format!("WEATHER_SERVICE = ('127.0.0.1', {})\n", address.port());
    repo.commit("Name the service", &[("notes/services.py", &setting)]);
    let session = session(
        &repo,
        &["notes/routes.py", "--service", &address.to_string()],
    );
    weather.set_nonblocking(true).unwrap();
    assert!(weather.accept().is_err(), "the service was reached");
    let names = kept(&session);
    for name in [
        "add note stores new note",
        "darken sets theme cookie",
        "read note forbids other users note",
        "read note returns note",
    ] {
        assert!(names.contains(&name), "{session:#}");
    }
    let tests = repo.on_branch(&session, "tests.py");
    assert_eq!(tests.matches("class RoutesCase(").count(), 1, "{tests}");
    assert!(
        tests.contains("self.assertEqual(new_note.owner, user)"),
        "{tests}"
    );
    assert!(
        tests.contains("self.assertEqual(response.json, {'title': 'First note'})"),
        "{tests}"
    );
    let parts = [
        "self.assertIn('theme=dark;', response.headers['Set-Cookie'])",
        "client.get(f'/users/{other_user.id}/notes')",
        "{'notes': [{'title': 'Second note'}]}",
    ];
    assert_holds(&tests, &parts);
    // Its second page is empty, as that of a route which lists nothing would be.
    assert!(!tests.contains("'notes': []"), "{tests}");
    assert_eq!(
        reason(&session, "weather"),
        "it uses the network or an outside service"
    );
}

#[test]
fn flask_takes_an_upload_in_a_temporary_folder_and_records_the_mail_of_a_user_with_a_role() {
    let repo = application("flask");
    let session = session(&repo, &["notes/office.py"]);
    let parts = [
        "def test_scan_stores_file(",
        "self.assertTrue(any(Path(folder).rglob('notes.txt')))",
        "User(username='ada', role='admin')",
        "json={'guest': {'email': 'alan@example.com'}}",
        "self.assertEqual(outbox[0].recipients, ['alan@example.com'])",
        "def test_invite_forbids_non_admin_user(",
        ".invoke(args=['office', 'stats'])",
    ];
    assert_holds(&repo.on_branch(&session, "tests.py"), &parts);
}

#[test]
fn fastapi_takes_an_upload_and_a_function_gets_a_real_session_and_its_schema() {
    let repo = application("fastapi");
    let session = session(&repo, &["stock/drawings.py"]);
    let parts = [
        "files={\"drawing\": (\"notes.txt\", b\"Meeting notes\")}",
        "relabel(session, part.id, Label(name=\"New name\"))",
        "assert part.name == \"New name\"",
    ];
    assert_holds(&repo.on_branch(&session, "tests/test_drawings.py"), &parts);
}

#[test]
fn fastapi_with_no_tests_gets_a_database_in_memory() {
    let repo = with_data("fastapi");
    let session = session(&repo, &["stock/api.py"]);
    let expected = [
        "add part stores new part",
        "remove part removes part",
        "remove part returns 404 for unknown part",
        "version returns major",
    ];
    assert_eq!(kept(&session), expected, "{session:#}");
    assert_leaves_the_data(&repo, &session);
}

#[test]
fn what_a_test_covers_of_other_files_counts_at_once() {
    let repo = application("fastapi");
    let ran = repo
        .run(&["stock/api.py", "--no-hunt", "--max-iterations", "1"])
        .ok();
    let said = format!("{}{}", ran.stdout, ran.stderr);
    let (before, _) = said.split_once(" overall").unwrap();
    let overall = before.rsplit(' ').next().unwrap();
    assert!(said.contains(&format!("→ {overall}")), "{said}");
}

#[test]
fn a_client_on_the_users_own_database_gives_way_to_one_on_a_database_in_memory() {
    let repo = with_data("fastapi");
    let fixture = "import pytest\nfrom fastapi.testclient import TestClient\n\nfrom stock.api import app\n\n\n\
                   @pytest.fixture\ndef client():\n    return TestClient(app)\n";
    repo.commit("Add a client", &[("tests/conftest.py", fixture)]);
    let session = session(&repo, &["stock/api.py"]);
    let parts = ["def test_remove_part_removes_part(isolated_client, session):"];
    assert_holds(&repo.on_branch(&session, "tests/test_api.py"), &parts);
    assert_leaves_the_data(&repo, &session);
}

#[test]
fn a_rollback_that_the_application_does_not_share_lets_no_request_commit() {
    let repo = with_data("fastapi");
    let fixtures = "import pytest\nfrom fastapi.testclient import TestClient\nfrom sqlalchemy.orm import Session\n\n\
                    from stock.api import app\nfrom stock.store import engine\n\n\n\
                    @pytest.fixture\ndef session():\n    with engine.connect() as connection:\n        \
                    connection.begin()\n        yield Session(connection)\n\n\n\
                    @pytest.fixture\ndef client(session):\n    return TestClient(app)\n";
    repo.commit("Add a client", &[("tests/conftest.py", fixtures)]);
    let session = session(&repo, &["stock/api.py"]);
    assert!(reason(&session, "add_part").contains("outlasts the test"));
    assert_leaves_the_data(&repo, &session);
}

#[test]
fn a_route_that_opens_the_users_database_itself_is_deferred() {
    let session = session(&with_data("raw-sqlite"), &["counter.py"]);
    assert_eq!(kept(&session), [""; 0]);
    assert!(reason(&session, "clear").contains("not the tests' own"));
}

#[test]
fn djangos_views_and_models_are_tested_in_its_test_database() {
    let repo = application("django");
    let session = session(&repo, &["shelf/views.py", "shelf/models.py"]);
    let names = kept(&session);
    for name in [
        "book namesakes returns 1",
        "book merge into removes book and moves review",
        "rename changes title",
        "scan discard removes file",
    ] {
        assert!(names.contains(&name), "{session:#}");
    }
    let tests = repo.on_branch(&session, "shelf/tests.py");
    assert!(
        tests.contains("Permission.objects.get(codename=\"change_book\")"),
        "{tests}"
    );
    let parts = [
        "{\"id\": book.pk}",
        "self.assertEqual(review.book, other_book)",
        "self.assertEqual(list(Book.objects.all()), [other_book])",
        "self.assertFalse(any(Path(folder).rglob(\"notes.txt\")))",
    ];
    assert_holds(&tests, &parts);
}

#[test]
fn clicks_commands_run_in_a_temporary_folder_and_never_in_the_users_home() {
    let repo = application("click");
    let session = session(&repo, &["lines.py"]);
    assert_eq!(
        kept(&session),
        ["count says 2 lines", "count with words says 7 words"]
    );
    let tests = repo.on_branch(&session, "tests/test_lines.py");
    assert!(
        tests.contains("assert result.output == \"2 lines\\n\""),
        "{tests}"
    );
    assert_eq!(
        reason(&session, "forget"),
        "it changes files outside a temporary folder"
    );
}

#[test]
fn a_command_is_given_what_another_stored_in_a_file_that_a_variable_moves() {
    let repo = application("click");
    let session = session(&repo, &["chores.py", "--min-gain", "0"]);
    let parts = [
        "env = {\"CHORES_FILE\": str(tmp_path / \"data.json\")}",
        "assert \"laundry\" in runner.invoke(cli, [\"list\"], env=env).output",
        "def test_done_takes_laundry_out_of_list(",
        "assert \"Error: No such chore\" in result.output",
    ];
    assert_holds(&repo.on_branch(&session, "tests/test_chores.py"), &parts);
}

fn assert_holds(tests: &str, parts: &[&str]) {
    for part in parts {
        assert!(tests.contains(part), "{part} is not in {tests}");
    }
}

#[test]
fn a_management_command_gets_the_projects_sample_and_its_error_is_expected() {
    let repo = application("django");
    let session = session(&repo, &["shelf/management/commands/import_books.py"]);
    let expected = [
        "import books raises command error with missing file",
        "import books stores new books",
    ];
    assert_eq!(kept(&session), expected, "{session:#}");
    let parts = [
        "Path(__file__).parent / \"samples/books.csv\"",
        "self.assertIn(\"Imported 3 books\", output.getvalue())",
        "self.assertEqual(Book.objects.count(), 3)",
        "self.assertRaisesRegex(CommandError, \"There is no such file\")",
    ];
    assert_holds(&repo.on_branch(&session, "shelf/tests.py"), &parts);
}

#[test]
fn a_command_that_would_delete_files_which_only_the_user_has_gets_no_test() {
    let session = session(
        &application("django"),
        &["shelf/management/commands/tidy.py"],
    );
    assert_eq!(kept(&session), [""; 0]);
    assert!(reason(&session, "Command.handle").contains("outside a temporary folder"));
}

#[test]
fn each_button_of_a_view_is_tested_with_mail_in_the_outbox_and_uploads_in_a_temporary_folder() {
    let repo = application("django");
    let session = session(&repo, &["shelf/desk.py"]);
    let parts = [
        "def test_desk_remind_sends_mail(",
        "self.assertEqual(mail.outbox[0].to, [\"alan@example.com\"])",
        "SimpleUploadedFile(\"notes.txt\"",
        "self.settings(MEDIA_ROOT=Path(folder))",
    ];
    assert_holds(&repo.on_branch(&session, "shelf/tests.py"), &parts);
}

#[test]
fn an_admin_action_is_sent_to_its_page_and_a_column_is_called() {
    let repo = application("django");
    let session = session(&repo, &["shelf/admin.py"]);
    let parts = [
        "def test_capitalise_action_changes_title(",
        "self.assertEqual(BookAdmin(Book, admin.site).initial(book), \"F\")",
    ];
    assert_holds(&repo.on_branch(&session, "shelf/tests.py"), &parts);
}

#[test]
fn a_crash_is_a_finding_unless_a_missing_setting_or_row_may_explain_it() {
    let session = application("django").session(&["shelf/crashes.py"]);
    let findings = session["findings"].as_array().unwrap();
    let accused: Vec<_> = findings.iter().map(|it| &it["function"]).collect();
    assert_eq!(accused, ["shout"], "{session:#}");
    // Its other answers are in no doubt.
    assert!(
        kept(&session).contains(&"shout returns 404 for unknown book"),
        "{session:#}"
    );
    assert!(reason(&session, "opening_hours").contains("OPENING_HOURS"));
    // A visitor has no address, but a user got past that.
    assert!(reason(&session, "greeting").contains("GREETING"));
    assert!(reason(&session, "first_title").contains("NoneType"));
}

#[test]
fn where_tests_patch_already_the_sender_of_mail_gets_a_stand_in() {
    let repo = application("fastapi-accounts");
    let session = session(&repo, &["accounts.py"]);
    let parts = [
        "token = create_access_token(user.email)",
        "with patch(\"accounts.send_welcome\") as mock_send_welcome:",
        "assert mock_send_welcome.call_args.args[0] == \"ada@example.com\"",
        "def test_log_out_invalidates_token(",
    ];
    let tests = repo.on_branch(&session, "tests/test_accounts.py");
    assert_holds(&tests, &parts);
    let (_, log_out) = tests.split_once(parts[3]).unwrap();
    let log_out = log_out.split("def test_").next().unwrap();
    assert_eq!(log_out.matches("\"/logout\"").count(), 2, "{tests}");
    assert!(log_out.contains("== 401"), "{tests}");
}

#[test]
fn each_package_of_routes_gets_its_own_file_and_each_test_shows_what_its_name_says() {
    let repo = application("flask-shop");
    let session = session(
        &repo,
        &["shop/accounts/routes.py", "shop/products/routes.py"],
    );
    let parts = [
        "with patch(\"shop.accounts.routes.send_reminder\") as mock_send_reminder:",
        "def test_forgot_sends_no_reminder_for_unknown_email(",
        "{\"contact\": app.config[\"SUPPORT_ADDRESS\"]}",
        "auth.login()",
        "filter_by(email=\"kim@example.com\")",
        "assert user.city == \"Paris\"",
    ];
    assert_holds(
        &repo.on_branch(&session, "tests/test_accounts_routes.py"),
        &parts,
    );
    let parts = [
        "json={\"title\": \"New product\", \"size\": \"S\"}",
        "def test_catalogue_filters_products_by_current(",
        "Product(name=\"Second product\", discontinued=True)",
        "assert other_product.name not in response.text",
    ];
    assert_holds(
        &repo.on_branch(&session, "tests/test_products_routes.py"),
        &parts,
    );
}

#[test]
fn a_view_set_gets_the_serializer_of_each_action_and_a_row_for_its_filter_to_leave_out() {
    let repo = application("django");
    let session = session(&repo, &["shelf/api.py"]);
    let parts = [
        "def test_review_create_stores_new_review(",
        "self.assertEqual(response.json(), {\"book\": book.pk})",
        "def test_review_list_filters_reviews_by_book(",
        "Review.objects.create(book=other_book)",
        "cache.clear()",
    ];
    assert_holds(&repo.on_branch(&session, "shelf/tests.py"), &parts);
}
