// The guest's end of the line to tw-host.cjs. It runs inside the project's runner.
"use strict";

const net = require("net");
const path = require("path");
const readline = require("readline");

// Tests that reset the runner's modules load this file again, and must find the same line.
const KEPT = Symbol.for("tw-loop.line");
const { stringify, parse } = JSON;
const { kill, pid } = process;

/** @returns {{ socket: net.Socket, lines: AsyncIterator<string> }} */
function connect() {
  const socket = net.connect(path.relative(process.cwd(), String(process.env.TW_LOOP_HOST)));
  socket.on("close", () => kill(pid, "SIGKILL"));
  return { socket, lines: readline.createInterface({ input: socket })[Symbol.asyncIterator]() };
}

/**
 * Waits for one message, and sends back what `reply` makes of it.
 * @param {(message: any) => Promise<unknown>} reply
 */
async function answer(reply) {
  const holder = /** @type {{ [KEPT]?: ReturnType<typeof connect> }} */ (globalThis);
  const { socket, lines } = holder[KEPT] ?? (holder[KEPT] = connect());
  const { value } = await lines.next();
  socket.write(`${stringify(await reply(parse(value)))}\n`);
}

module.exports = { answer };
