# For running tw-loop on itself. The tests left out start sandboxes and runners of their own, and take minutes.
cargo_test_args: [--lib, --, --skip, "::runner::tests", --skip, "builtin::tests", --skip, "workspace::", --skip, chromium]
