import { Duplex } from "node:stream";
import { setImmediate as tick } from "node:timers/promises";
import { dispatch, Peer } from "../../../system/rpc.ts";
import { Supervisor } from "../../../worker/supervisor.ts";
import { work } from "../../../worker/work.ts";

/** Runs the real worker in this process, behind a channel that can be cut. `onMessage` comes before each delivery. */
export function inMemoryRuntime(onMessage) {
  const workers = new Set();
  return {
    workers,
    start({ assignment, supervision, fail }) {
      const [near, far] = channel(onMessage);
      const cut = () => [near, far].map((end) => end.destroy());
      const worker = {
        kill() {
          cut();
          fail({ cause: "crash", message: "Killed" });
        },
        /** It is given up for frozen, and wakes before it has been ended. */
        freeze: () => fail({ cause: "frozen", message: "Silent" }),
      };
      workers.add(worker);
      const peer = new Peer(near, (method, params) => dispatch(supervision, method, params));
      const supervisor = new Supervisor(new Peer(far, (_, spans) => supervisor.interrupt(spans)), () => {});
      work(structuredClone(assignment), supervisor).catch((error) => fail({ cause: "crash", message: error.message }));
      return {
        pid: 0,
        interrupt: (spans) => peer.notify("interrupt", spans),
        async dismiss() {
          for (let turn = 0; turn < 4; turn++) await tick();
          cut();
          workers.delete(worker);
        },
      };
    },
  };
}

function channel(onMessage) {
  const ends = [1, 0].map(
    (other) =>
      new Duplex({
        read() {},
        write(line, _encoding, done) {
          setImmediate(() => {
            onMessage();
            if (!ends[other].destroyed) ends[other].push(line);
          });
          done();
        },
      }),
  );
  return ends;
}
