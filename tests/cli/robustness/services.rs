//! A Django service whose tests need a real PostgreSQL.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use super::*;
use crate::support::{Ran, tool};

const SETTINGS: &str = "\
import os

INSTALLED_APPS = ['shop']
DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'
DATABASES = {
    'default': {
        'ENGINE': 'django.db.backends.postgresql',
        'NAME': 'postgres',
        'USER': 'shop',
        'HOST': '127.0.0.1',
        'PORT': os.environ['SHOP_DB_PORT'],
    }
}
";

const MODELS: &str = "\
from django.db import models


class Item(models.Model):
    name = models.TextField()
    stock = models.IntegerField()


def in_stock():
    names = Item.objects.filter(stock__gt=0).values_list('name', flat=True)
    return sorted(names)
";

const CONFTEST: &str = "\
import pytest

from shop.models import Item


@pytest.fixture
def shelf(db):
    for name, stock in [('pen', 1), ('ink', 0), ('cap', 2)]:
        Item.objects.create(name=name, stock=stock)
";

const OLD_TEST: &str = "\
from django.db import connection

from shop.models import Item


def test_items_are_stored(shelf):
    assert (connection.vendor, Item.objects.count()) == ('postgresql', 3)
";

const NEW_TEST: &str = "\
from shop.models import in_stock

def test_in_stock_leaves_out_what_is_sold_out(shelf):
    assert in_stock() == ['cap', 'pen']
";

struct Postgres {
    server: Child,
    port: u16,
}

impl Postgres {
    fn start(repo: &Repo) -> Self {
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let script = format!(
            "initdb --no-sync --auth=trust --username=shop --locale=C --encoding=UTF8 > /dev/null && \
             exec postgres -F -h 127.0.0.1 -p {port} -k ''"
        );
        // PostgreSQL refuses to run as root, and this leaves none of its processes behind.
        let mut command = Command::new("bwrap");
        command.args([
            "--dev-bind",
            "/",
            "/",
            "--unshare-user",
            "--unshare-pid",
            "--die-with-parent",
        ]);
        if rustix::process::geteuid().is_root() {
            command.args(["--uid", "65534"]);
        }
        command
            .args(["sh", "-c", &script])
            .env("PGDATA", repo.temp.path().join("database"));
        command.env(
            "PATH",
            format!(
                "{}:{}",
                tool("postgresql/bin").display(),
                std::env::var("PATH").unwrap()
            ),
        );
        let postgres = Self {
            server: command.stderr(Stdio::null()).spawn().unwrap(),
            port,
        };
        assert!(eventually(
            || TcpStream::connect(("127.0.0.1", port)).is_ok()
        ));
        postgres
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.server.kill().unwrap();
        self.server.wait().unwrap();
    }
}

#[test]
fn new_tests_use_the_database_through_the_projects_fixtures() {
    let repo = Repo::new(&[
        (
            "pytest.ini",
            "[pytest]\nDJANGO_SETTINGS_MODULE = settings\npythonpath = .\n",
        ),
        ("settings.py", SETTINGS),
        ("shop/__init__.py", ""),
        ("shop/models.py", MODELS),
        ("tests/conftest.py", CONFTEST),
        ("tests/test_models.py", OLD_TEST),
    ]);
    let postgres = Postgres::start(&repo);
    let model = Model::by_task(&[("gaps", NEW_TEST)]);
    let run = |flags: &[&str]| {
        let mut command = repo.command(&model.args(flags));
        command
            .env("VIRTUAL_ENV", tool("python-full"))
            .env("SHOP_DB_PORT", postgres.port.to_string());
        Ran::from(command.output().unwrap())
    };
    run(&[]).exits(3).says("--pass-env SHOP_DB_PORT");
    run(&["--pass-env", "SHOP_DB_PORT"])
        .exits(3)
        .says("--service");

    let service = format!("localhost:{}", postgres.port);
    let session = run(&[
        "--pass-env",
        "SHOP_DB_PORT",
        "--service",
        &service,
        "--json",
    ])
    .ok()
    .json();
    assert_eq!(outcomes(&session), ["kept"], "{session:#}");
    assert!(
        repo.on_branch(&session, "tests/test_models.py")
            .contains("sold_out(shelf)")
    );
    assert!(model.prompts()[0].text.contains("def shelf(db)"));
}

#[test]
fn doctor_says_what_to_do_about_a_suite_in_a_container() {
    let repo = project("pass");
    let advice = "run tw-loop inside it";
    assert!(!repo.run(&["doctor"]).ok().stdout.contains(advice));
    repo.commit("Compose", &[("compose.yaml", "services: {}\n")]);
    repo.run(&["doctor"])
        .ok()
        .says(advice)
        .says("--service HOST:PORT");
}
