# Settings for tw-loop. A flag of the same name, or a variable such as TW_LOOP_MAX_ITERATIONS, overrides each.
# Those marked "trusted" are ignored in a repository's tw-loop.yaml unless you pass --trust.

# The version of this file's format.
format: 1

## The writer

# builtin, model or agent. By default: agent if agent or agent_command is set, model if model is set, else builtin.
writer: null
# The model's name at an OpenAI-compatible endpoint. The key comes from OPENAI_API_KEY.
model: null
# The endpoint's address; OPENAI_BASE_URL also sets it. Trusted.
base_url: null
# The model's context, in tokens. Prompts are cut to fit it, with room for the reply.
context_tokens: 32000
# The longest reply, in tokens, with its reasoning. By default 25000, or context_tokens if that is less.
reply_tokens: null
# How long a reasoning model thinks: none, minimal, low, medium, high, xhigh or max. Sent only if set.
reasoning_effort: null
# Sent only if set.
temperature: null
# Seconds to wait for one reply.
request_timeout: 600
# How often the model may search, read or run code for one answer. 0 offers it no tools.
max_tool_calls: 8
# Dollars per million tokens. Without both, cost shows as unknown.
prompt_price: null
completion_price: null
# Your coding agent: claude, codex, gemini or aider. Trusted.
agent: null
# In place of that, a shell command that runs one, with the prompt on standard input. Trusted.
agent_command: null
# Seconds that one run of the agent may take.
agent_timeout: 900
# Extra guidance on style, added to each prompt.
instructions: null
# Files that specify behaviour, besides doc comments, the README and docs/.
spec: []

## When to stop

# 0 means no limit, which is the default of a hunt.
max_iterations: 10
# A target ends after `patience` iterations in a row that each gain under `min_gain` points. 0 turns this off.
min_gain: 1.0
patience: 2
# Stop once line+branch coverage in scope reaches this percentage.
goal: null
# Budgets: seconds, tokens and dollars. By default a hunt has 1800 seconds and 1000000 tokens.
max_time: null
max_tokens: null
max_cost: null
# continue or stop, when a behaviour is specified nowhere.
on_question: continue

## What to write

# coverage; mutants, to aim at the mutants that the suite misses; or bugs, which is `tw-loop hunt`.
aim: coverage
# Do not hunt for bugs in a file before writing its tests. Documented examples are still checked.
no_hunt: false
# When source may change for a confirmed bug: confirmed, ask or never.
fix: confirmed
# The most lines that a fix may add and remove.
max_patch_lines: 40
# Globs of files that are never targets.
exclude: []
# Take targets that the nightly bot remembers as proposed, declined, asked about or exhausted.
ignore_memory: false
# The same seed gives the same choices.
seed: 0

## The gate

# How many mutants are tried against one test. A long function gets as many again, on its other lines.
max_mutants: 8
# Reruns of a new test, each with another hash seed, time zone, home and user.
stability_runs: 2
# A linter or type checker that each commit must pass.
check_command: null
# full runs the whole suite for every commit; affected runs the target's tests, and the whole suite at the end.
suite: full
# Tests proven at once. 0 means one for each core, up to four.
jobs: 0
# Go on, without fixes, although over a tenth of the suite fails.
allow_red_baseline: false

## Running the project

# Rust: the packages, targets, features and filters of the suite, such as [--lib, --all-features, --, --skip, slow].
cargo_test_args: []
# A shell command that runs the suite and writes a coverage report, in place of the detected runner.
coverage_command: null
# Where that report is, if not in a usual place.
coverage_report: null
# With coverage_command: a shell command that runs the test file {file}.
test_command: null
# With coverage_command: where the commands write JUnit XML or TAP (a path or glob; - is standard output).
test_results: null
# A shell command that prepares the worktree, once.
setup_command: null
# A shell command to run after a test was killed.
reset_command: null
# Ignored files that the suite needs, such as .env, as globs. Trusted.
copy_files: []
# Files and folders of your home folder that the suite may read, such as ~/datasets. Trusted.
readable: []
# Variables to set for the suite.
env: {}
# Variables to pass on from your environment. Trusted.
pass_env: []
# Local services that tests may reach: host:port, or the path of a socket. Trusted.
services: []
# Seconds that the baseline may take. Later limits derive from how long it took.
suite_timeout: 3600
# Seconds that one new test may take. By default three times the baseline, and at least 10; 30 for a first test.
test_timeout: null
# Never install a missing coverage tool into tw-loop's cache.
no_install: false
# auto, bubblewrap, landlock or none. Trusted.
sandbox: auto
# Megabytes that one run may use. Trusted.
memory_limit: 4096
