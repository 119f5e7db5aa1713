// Starts the project's own runner on a test file of tw-loop's, and talks to that file: the guest.
// So the runner's aliases, transforms, environment and set-up files hold for whatever the guest loads.
"use strict";

const { spawn } = require("child_process");
const { randomUUID } = require("crypto");
const fs = require("fs");
const net = require("net");
const path = require("path");
const readline = require("readline");

/** @typedef {{ framework: string, folder: string, arguments: string[], results: string, settings: string, surrounds: boolean }} Runner */
/**
 * @typedef {object} Visit
 * @property {string} home A test file, which need not exist. The guest lies beside it, and is named like it.
 * @property {string} script Its `serve` is called in each of the guest's tests.
 * @property {number} tests
 * @property {boolean} isModule Whether test files there use `import`.
 * @property {string} [prelude] Code that comes first, such as mocks and hooks. The guest's tests follow it, or take its `SEAT`.
 * @property {string[]} [locals] The prelude's variables that `serve` is given.
 * @property {Record<string, string>} [env]
 */

const SEAT = "/* tw-loop's tests */";
const DAY = 86_400_000;
const MAX_PRINTED = 20_000;
/**
 * For each runner: what a test file imports from it, and how it declares a test with no time limit.
 * @type {Record<string, { from?: string, names?: string, test: string }>}
 */
const RUNNERS = {
  jest: { test: `test(twTitle, () => twServe(), ${DAY})` },
  vitest: {
    from: "vitest",
    names: "{ test as twTest, vi as twMocks }",
    test: `twTest(twTitle, () => twServe(), ${DAY})`,
  },
  mocha: { test: "(globalThis.it || globalThis.test)(twTitle, () => twServe()).timeout(0)" },
  "node:test": { from: "node:test", names: "{ test as twTest }", test: "twTest(twTitle, () => twServe())" },
  ava: {
    from: "ava",
    names: "twTest",
    test: `twTest.serial(twTitle, (t) => (t.timeout(${DAY}), t.pass(), twServe()))`,
  },
};

/**
 * @param {Runner} runner
 * @param {Visit} visit
 * @param {string} file
 */
function guestText({ framework }, { home, script, tests, prelude = "", locals = [], isModule }, file) {
  const { from, names, test } = RUNNERS[framework];
  const text = fs.existsSync(home) ? fs.readFileSync(home, "utf8") : "";
  // Runners read these from a file's first comment.
  const settings = (prelude + text).match(/@(jest|vitest)-environment.*?(?=\*\/|$)/gm) ?? [];
  const imports = isModule
    ? `import ${names} from "${from}";`
    : `const ${names?.replaceAll(" as", ":")} = require("${from}");`;
  const mocks = { jest: `typeof jest === "undefined" ? undefined : jest`, vitest: "twMocks" }[framework];
  const load =
    framework === "vitest" ? "import(name)" : `typeof require === "function" ? twRequire(name) : import(name)`;
  const declared = `
// Another worker's runner may come across this file.
for (let twAt = 0; process.env.TW_LOOP_GUEST === ${JSON.stringify(file)} && twAt < ${tests}; twAt++) {
  const twTitle = "guest " + twAt;
  const twServe = () => twServeWith({ ${locals} });
  ${test};
}
`;
  return `/**\n${settings.map((it) => ` * ${it}\n`).join("")} */
// @ts-nocheck
${from ? imports : ""}
${prelude.includes(SEAT) ? prelude.replace(SEAT, () => declared) : prelude + declared}
function twRequire(name) {
  try {
    return require(name);
  } catch (error) {
    if (/^ERR_REQUIRE_(ESM|ASYNC)/.test(error.code)) return import(name);
    throw error;
  }
}
async function twServeWith(locals) {
  const here = ${JSON.stringify(file)};
  const own = typeof require === "function" ? require : (await import("module")).createRequire(here);
  await own(${JSON.stringify(script)}).serve({ load: async (name) => (${load}), mocks: ${mocks}, locals });
}
`;
}

class Guest {
  printed = "";
  /** @type {Promise<{ socket: net.Socket, lines: AsyncIterator<string> } | undefined>} */
  line;

  /**
   * @param {Runner} runner
   * @param {Visit} visit
   */
  constructor(runner, visit) {
    const id = randomUUID().slice(0, 8);
    const name = path.basename(visit.home).replace(/^(test[-_.])?/, `$1tw-loop-${id}-`);
    const file = path.join(path.dirname(visit.home), name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, guestText(runner, visit, file));
    // A socket's path has little room, so each end opens it from the folder that it works in.
    const address = path.join(runner.folder, `.tw-loop-${id}`);
    const server = net.createServer().listen(path.relative(process.cwd(), address));
    const words = runner.arguments.map((it) => it.replace("TW_LOOP_GUEST", () => path.relative(runner.folder, file)));
    this.child = spawn(process.execPath, words, {
      cwd: runner.folder,
      stdio: ["ignore", "pipe", "pipe"],
      env: {
        ...process.env,
        ...visit.env,
        NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ""} --require ${JSON.stringify(path.join(__dirname, "tw-fence.cjs"))}`,
        TS_NODE_TRANSPILE_ONLY: "1",
        TW_LOOP_RESULTS: runner.results,
        TW_LOOP_GUEST: file,
        TW_LOOP_HOST: address,
      },
    });
    for (const stream of [this.child.stdout, this.child.stderr])
      stream.on("data", (text) => (this.printed = (this.printed + text).slice(0, MAX_PRINTED)));
    this.ended = new Promise((resolve) => this.child.on("close", () => resolve(undefined)));
    const arrived = new Promise((resolve) =>
      server.once("connection", (socket) => {
        socket.on("error", () => socket.destroy());
        resolve({ socket, lines: readline.createInterface({ input: socket })[Symbol.asyncIterator]() });
      }),
    );
    this.line = Promise.race([arrived, this.ended]).finally(() => {
      server.close();
      fs.rmSync(file, { force: true });
    });
  }

  /**
   * @param {unknown} message
   * @returns {Promise<any>} Nothing if the runner has ended.
   */
  async ask(message) {
    const line = await this.line;
    line?.socket.write(`${JSON.stringify(message)}\n`);
    const reply = await line?.lines.next().catch(() => undefined);
    return reply?.value && JSON.parse(reply.value);
  }

  /** Why the runner ended before its guest could answer. */
  async failure() {
    await this.stop();
    const lines = this.printed.split("\n").map((it) => it.trim());
    const cause = lines.find((it) => /Error\b|\berror\b|Cannot find|process\.exit/.test(it));
    return cause ?? "the test runner ended without a word";
  }

  async stop() {
    this.child.kill("SIGKILL");
    for (const stream of [this.child.stdout, this.child.stderr]) stream.destroy();
    // A guest in a process of its own ends that when the line is cut.
    (await this.line)?.socket.destroy();
    await this.ended;
  }
}

module.exports = { Guest, SEAT };
