// The dashboard on a journal that goes wrong in the way that its argument names.
import { setTimeout as sleep } from "node:timers/promises";
import { showDashboard } from "../../dashboard/terminal/show.tsx";
import { story } from "./story.ts";

const fault = process.argv[2];
const told = story();
told.agent("1", "lead");
told.add("warning", { message: "Mind the gap" });
let isBroken = false;
let follows = 0;

const view = {
  isSupervised: () => true,
  liveOutput: async () => ({ agents: {}, tails: {} }),
  read({ after = 0, agent } = {}) {
    if (isBroken) throw new Error("no such page");
    return told.events.slice(after).filter((event) => !agent || event.agent === agent);
  },
  async *follow({ after = 0, signal }) {
    if (++follows > 1) {
      told.call("1", "bash", { command: "after-the-fault" });
      return yield told.events;
    }
    await sleep(300);
    if (fault === "exit") process.exit(7);
    if (fault === "journal") throw new Error("no such page");
    // The selection moves on to the second agent, whose detail cannot be read.
    isBroken = true;
    told.agent("2");
    told.end("1");
    yield told.events.slice(after);
    await new Promise((resolve) => signal.addEventListener("abort", resolve));
  },
};
await showDashboard(view, { out: process.stderr, mode: "run", onInterrupt() {} });
