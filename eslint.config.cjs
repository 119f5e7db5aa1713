// The scripts that tw-loop runs inside Node. scripts/lint supplies the two packages.
const { configs } = require("@eslint/js");
const { node } = require("globals");

module.exports = [
  { ignores: ["target/", "tests/fixtures/", "examples/"] },
  configs.recommended,
  { languageOptions: { globals: node } },
];
