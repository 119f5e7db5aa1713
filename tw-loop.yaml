# The unit tests of `scripts/test --quick`, which are also the suite when tw-loop is run on itself.
# Those left out start sandboxes and runners of their own, and take minutes.
cargo_test_args: [--lib, --, --skip, "::runner::tests", --skip, "builtin::tests", --skip, "workspace::", --skip, chromium]
