//! What a module takes from the machine is not pinned, and the rest of it is still tested.

use itertools::Itertools;

use super::*;

/// Each function whose name has `pure` in it gets a test. Each of `deferred` gets its reason, and no test.
#[track_caller]
fn check(project: &Project, pure: usize, deferred: &[(&str, &str)]) {
    let proposal = project.propose(1);
    let tested = proposal
        .candidates
        .iter()
        .filter_map(|it| it.function.as_deref());
    let (sound, pinned): (Vec<_>, Vec<_>) = tested.unique().partition(|it| it.contains("pure"));
    assert_eq!((sound.len(), pinned), (pure, vec![]), "{proposal:#?}");
    for (function, source) in deferred {
        let mut reasons = proposal
            .deferrals
            .iter()
            .filter(|it| it.function == *function);
        let wanted = format!("depends on {source}");
        assert!(
            reasons.any(|it| it.reason.contains(&wanted)),
            "{function}: {:#?}",
            proposal.deferrals
        );
    }
}

/// Puts an ignored file into the tree, as `copy_files` does.
fn copy_in(project: &Project, path: &str, text: &str) {
    let fixture = &project.trial.fixture;
    std::fs::write(fixture.repo.root.join(path), text).unwrap();
    fixture.tree.bring(path.into()).unwrap();
}

#[test]
fn python_values_that_are_fixed_at_import_are_not_pinned() {
    let source = r#"
import dataclasses, datetime, json, logging, os, socket, sys
from pathlib import Path
import config
from config import LIMIT, MODE

try:
    import no_such_package as extra
except ImportError:
    extra = ()
try:
    from functools import cache
except ImportError:
    from functools import lru_cache as cache
if sys.hexversion < 0x03000000:
    try:
        from __builtin__ import reduce
    except ImportError:
        from old_tools import reduce
else:
    from functools import reduce

log = logging.getLogger(__name__)
log.setLevel(os.environ.get("LEVEL", "INFO"))
YEAR = datetime.date.today().year
NEXT_YEAR = YEAR + 1
HOST = socket.gethostname()
HERE = Path(__file__).parent
RATES = json.loads((HERE / "rates.json").read_text())
with open(HERE / "local.txt") as file:
    LOCAL = file.read()
PY2 = sys.version_info[0] == 2
if sys.platform == "win32":
    SHELL = "cmd"
else:
    SHELL = "sh"
OPTIONS = {}

def _init():
    OPTIONS["home"] = os.path.expanduser("~")

_init()

@dataclasses.dataclass
class Stamp:
    count: int
    year: int = YEAR

def age(born: int): return NEXT_YEAR - born
def since(born: int, year=YEAR): return year - born
def worker(n: int): return f"{HOST}-{n + 1}"
def folder(name: str): return HERE.name + name
def local(name: str): return LOCAL + name
def agent(app: str): return f"{app} {sys.version_info.minor}"
def command(line: str): return SHELL + line
def formats(n: int): return n + (extra == ())
def data(name: str): return len(OPTIONS["home"] + name)
def mode(name: str): return MODE + name
def helped(name: str): return config.label(name) + "!"
def stamp(n: int): return Stamp(n + 1)

def lazy(name: str):
    from lazy import USER
    return USER + name

def pure_rate(n: int): return reduce(max, [n * RATES["vat"]])
def pure_limit(n: int): return n + LIMIT + config.LIMIT
def pure_shadow(YEAR: int): return YEAR * 2
def pure_old(n: int): return n if PY2 or sys.version_info < (3, 0) else n * 3

def pure_logged(n: int):
    if MODE == "loud":
        log.info("adding on %s", HOST)
    return cache(abs)(n) + 1
"#;
    let config = "import os\nLIMIT = 5\nMODE = os.getenv('MODE', 'dev')\ndef label(name):\n    return MODE + name\n";
    let project = Project::new(&[
        ("shop.py", source),
        ("config.py", config),
        ("lazy.py", "import sys\nUSER = sys.platform\n"),
        ("rates.json", r#"{"vat": 2}"#),
        PYTEST,
    ]);
    copy_in(&project, "local.txt", "mine");
    let deferred = [
        ("age", "the time of its import through `NEXT_YEAR`"),
        ("since", "the time"),
        ("worker", "the machine"),
        ("folder", "where the project lies"),
        ("local", "a file that is not committed"),
        ("agent", "the interpreter's version"),
        ("command", "the machine"),
        ("formats", "which packages are installed"),
        ("data", "the environment"),
        ("mode", "the environment"),
        ("helped", "the environment"),
        ("stamp", "the time"),
        ("lazy", "the machine"),
    ];
    check(&project, 5, &deferred);
}

const FUNCTIONS: &str = r#"
const YEAR = new Date().getFullYear();
const NEXT_YEAR = YEAR + 1;
const HOST = hostname();
const RATES = JSON.parse(fs.readFileSync(`${HERE}/rates.json`, "utf8"));
const LOCAL = fs.readFileSync(`${HERE}/local.txt`, "utf8");
const { MODE = "dev" } = process.env;
let shell = "sh";
if (process.platform === "win32") shell = "cmd";
const options = {};
function init() {
  options.user = process.env.USER;
}
init();

function age(born) { return NEXT_YEAR - born; }
function since(born, year = YEAR) {
  return year - born;
}
function worker(n) { return `${HOST}-${n + 1}`; }
function folder(n) { return HERE.length + n; }
function local(n) { return LOCAL + n; }
function agent(n) { return process.version + n; }
function command(n) { return shell + n; }
function formats(n) { return extra ? n : n + 1; }
function user(n) { return options.user + n; }
function mode(n) { return MODE + n; }
function region(n) { return REGION + n; }
function helped(n) { return config.label(n) + 1; }
class Card {
  static year = YEAR;
  static left(n) { return this.year - n; }
  static pureTwice(n) { return n * 2; }
}
function pureRate(n) { return n * RATES.vat; }
function pureLimit(n) { return n + LIMIT + config.LIMIT; }
const debug = process.env.DEBUG ? console.error : () => {};
function pureShadow(YEAR) { debug(HOST); if (MODE === "loud") console.warn(YEAR); return YEAR * 2; }
function pureChecked(n) { return process.env.NODE_ENV === "production" ? n : n * 3; }
"#;
const EXPORTED: &str = "age, since, worker, folder, local, agent, command, formats, user, mode, \
    region, helped, Card, pureRate, pureLimit, pureShadow, pureChecked";
const CONFIG: &str = "const LIMIT = 5;\nconst REGION = process.env.REGION ?? 'eu';\nfunction label(n) { return REGION + n; }\n";

fn check_javascript(target: (&str, &str), config: (&str, &str)) {
    let files = [target, config, ("rates.json", r#"{"vat": 2}"#), PACKAGE];
    let project = Project::new(&files);
    copy_in(&project, "local.txt", "mine");
    let deferred = [
        ("age", "the time of its import through `NEXT_YEAR`"),
        ("since", "the time"),
        ("worker", "the machine"),
        ("folder", "where the project lies"),
        ("local", "a file that is not committed"),
        ("agent", "Node's version"),
        ("command", "the machine"),
        ("formats", "which packages are installed"),
        ("user", "the environment"),
        ("mode", "the environment"),
        ("region", "the environment"),
        ("helped", "the environment"),
        ("Card.left", "the time"),
    ];
    check(&project, 5, &deferred);
}

#[test]
fn commonjs_values_that_are_fixed_at_import_are_not_pinned() {
    let imports = r#"const fs = require("node:fs");
const { hostname } = require("os");
const config = require("./config");
const { LIMIT, REGION } = require("./config");
const HERE = __dirname;
let extra;
try { extra = require("no-such-package"); } catch {}"#;
    let source = format!("{imports}{FUNCTIONS}module.exports = {{ {EXPORTED} }};\n");
    let config = format!("{CONFIG}module.exports = {{ LIMIT, REGION, label }};\n");
    check_javascript(("shop.js", &source), ("config.js", &config));
}

#[test]
fn es_module_values_that_are_fixed_at_import_are_not_pinned() {
    let imports = r#"import fs from "node:fs";
import { hostname } from "node:os";
import * as config from "./config.mjs";
import { LIMIT, REGION } from "./config.mjs";
const HERE = new URL(".", import.meta.url).pathname;
let extra;
try { extra = await import("no-such-package"); } catch {}"#;
    let source = format!("{imports}{FUNCTIONS}export {{ {EXPORTED} }};\n");
    let config = CONFIG
        .replace("const", "export const")
        .replace("function", "export function");
    check_javascript(("shop.mjs", &source), ("config.mjs", &config));
}

#[test]
fn whether_the_machine_has_summer_time_is_not_pinned() {
    let source = "import datetime, time
def is_summer(day: datetime.date): return time.localtime(time.mktime(day.timetuple())).tm_isdst > 0
def pure_month(day: datetime.date): return day.month + 1
";
    check(&Project::new(&[("zone.py", source), PYTEST]), 1, &[]);
}
