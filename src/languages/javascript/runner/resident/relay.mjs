// A node:test reporter that passes each event on to resident.cjs, in the same process.
import { Transform } from "node:stream";

export default new Transform({
  writableObjectMode: true,
  transform(event, _encoding, done) {
    /** @type {import("node:events").EventEmitter} */ (process).emit("tw-loop:event", event);
    done();
  },
});
