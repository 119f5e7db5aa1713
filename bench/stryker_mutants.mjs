// node stryker_mutants.mjs FOLDER FILE
// Prints FILE as StrykerJS instruments it, and its mutants' ids. FOLDER has @stryker-mutator/instrumenter installed.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { argv, stdout } from "node:process";

const [folder, name] = argv.slice(2);
const { Instrumenter } = await import(createRequire(join(folder, "package.json")).resolve("@stryker-mutator/instrumenter"));
const silent = { debug() {}, info() {}, isDebugEnabled: () => false };
const { files, mutants } = await new Instrumenter(silent).instrument(
  [{ name, content: readFileSync(name, "utf8"), mutate: true }],
  { plugins: null, excludedMutations: [], ignorers: [] },
);
stdout.write(JSON.stringify({ text: files[0].content, ids: mutants.map((mutant) => mutant.id) }));
