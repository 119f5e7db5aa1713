// Loaded first into a runner that hosts the writer: it may connect only to what it listens on itself.
// So neither a set-up file nor an explored call reaches a database or a service, with or without a sandbox.
"use strict";

const { syncBuiltinESMExports } = require("module");
const net = require("net");
const path = require("path");

/** @type {Set<net.Server>} */
const servers = new Set();
const { listen } = net.Server.prototype;
const { connect } = net.Socket.prototype;
const { setImmediate } = globalThis;
const WRITES = /^(writeFile|appendFile|unlink|rm|rmdir|rename|mkdir|copyFile|cp|truncate|createWriteStream)(Sync)?$/;
/** @type {[any, RegExp, string][]} What is refused while the fence is closed. */
const EFFECTS = [
  [require("fs"), WRITES, "writes files"],
  [require("fs").promises, WRITES, "writes files"],
  [require("child_process"), /^(exec|spawn|fork)/, "starts a process"],
];
/** They keep caches, also of what is loaded late. */
const LOADERS = /node_modules\/(@jest\/transform|ts-jest|tsx|ts-node|@babel\/register)\//;
/** These connect from native code, out of this file's sight. */
const NATIVE_CLIENTS = /query_engine|libpq|oracledb|odbc/;

const fence = {
  isClosed: false,
  /** What was refused since it closed, completing "it …". */
  effect: "",
  close() {
    Object.assign(this, { isClosed: true, effect: "" });
    process.on("unhandledRejection", noteRejection);
  },
  async open() {
    // Node tells of a rejection that nothing handles only after a turn of its loop.
    await new Promise(setImmediate);
    const effect = this.isClosed ? this.effect : "";
    this.isClosed = false;
    process.off("unhandledRejection", noteRejection);
    return effect;
  },
};

function noteRejection() {
  fence.effect ||= "leaves a rejected promise unhandled";
}

/** @param {string} effect */
function refusal(effect) {
  fence.effect = effect;
  return new Error(`tw-loop stops explored code that ${effect}`);
}

/** @param {any} to A port, a path or options. */
function isOwn(to, host = to?.host ?? "localhost") {
  const file = typeof to === "string" && !Number(to) ? to : to?.path;
  if (file) return path.resolve(file) === process.env.TW_LOOP_HOST;
  const isServed = [...servers].some((it) => Object(it.address()).port === Number(to?.port ?? to));
  return isServed && ["localhost", "127.0.0.1", "::1"].includes(host);
}

net.Server.prototype.listen = function (/** @type {any[]} */ ...given) {
  servers.add(this.once("close", () => servers.delete(this)));
  return Reflect.apply(listen, this, given);
};

net.Socket.prototype.connect = function (/** @type {any[]} */ ...given) {
  const [to, host] = given.flat();
  if (isOwn(to, typeof host === "string" ? host : undefined)) return Reflect.apply(connect, this, given);
  const error = Object.assign(refusal("uses the network"), { code: "ECONNREFUSED" });
  process.nextTick(() => this.destroy(error));
  // As for a real attempt, what is written waits.
  return Object.assign(this, { connecting: true });
};

for (const [holder, names, effect] of EFFECTS) {
  for (const name of Object.keys(holder).filter((it) => names.test(it))) {
    holder[name] = new Proxy(holder[name], {
      apply(...call) {
        if (fence.isClosed && !LOADERS.test(new Error().stack ?? "")) throw refusal(effect);
        return Reflect.apply(...call);
      },
    });
  }
}
syncBuiltinESMExports();

process.dlopen = new Proxy(process.dlopen, {
  apply(...call) {
    if (NATIVE_CLIENTS.test(call[2][1])) throw refusal("uses a database server");
    return Reflect.apply(...call);
  },
});

// Jest gives its tests their own globals, but Node's own modules as they are.
Object.assign(net, { twFence: fence });
