import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { call } from "../../../library/scripted-model.ts";
import { listRunFolders } from "../../../orchestrator/store/folders.ts";
import { MAX_TASK_BYTES } from "../../../protocol/plan.ts";
import { parseLines } from "../../support/journal.ts";
import { never, range, withMachine } from "./machine.ts";

const SUSPENDED_BY_SIGINT = 130;
const linesOf = (count) => range(count).map((line) => `This is line ${line} of the notes, and no other line is.\n`);
const tasksOf = (count) => range(count).map((index) => `Read the notes, and say what they mean for item ${index}`);
const journalKb = ({ store }) => statSync(join(listRunFolders(store)[0].folder, "journal.db")).size / 1024;
const costOf = ({ ms, cpuMs, peakMb }) => ({
  "time, s": ms / 1000,
  "supervisor's CPU, s": cpuMs / 1000,
  "supervisor's peak, MB": peakMb,
});

export const batch = {
  title: "tasks that each read a file",
  sizes: [1000, 10_000],
  limits: { "supervisor's peak, MB": 200, "with the dashboard, MB": 200 },
  measure(size) {
    const reply = ({ task, turn, messages }) =>
      turn === 0 ? call("read", { path: "notes" }) : `${task}: ${messages.at(-1).text.includes("line 79 ")}`;
    return withMachine({ reply }, async (machine) => {
      machine.write("notes", linesOf(80).join(""));
      machine.write("tasks", tasksOf(size).join("\n"));
      const exit = await machine.run(["batch", "tasks"]);
      assert.deepEqual(
        parseLines(exit.stdout).map(({ result }) => result),
        tasksOf(size).map((task) => `${task}: true`),
      );
      const shown = await machine.run(["batch", "tasks"], { terminal: true });
      assert.equal(shown.stdout.match(/: true"[,}]/g).length, size);
      return { ...costOf(exit), "with the dashboard, s": shown.ms / 1000, "with the dashboard, MB": shown.peakMb };
    });
  },
};

export const turns = {
  title: "of one agent, a call in each",
  sizes: [200, 2000],
  // Its time is left out: every request carries the whole conversation, as the models' APIs demand.
  measure(size) {
    const reply = ({ turn, messages }) =>
      turn < size
        ? call("read", { path: "notes", offset: turn + 1, limit: 1 })
        : `${messages.filter(({ text }) => text.includes("of the notes")).length} lines`;
    return withMachine({ reply, settings: { limits: { turns: 2 * size } } }, async (machine) => {
      machine.write("notes", linesOf(size).join(""));
      const { stdout, rpcBytes, cpuMs, peakMb } = await machine.run(["run", "Read line by line"]);
      assert.equal(stdout, `${size} lines\n`);
      return {
        "journal, kB": journalKb(machine),
        "RPC, kB": rpcBytes / 1024,
        "supervisor's CPU, s": cpuMs / 1000,
        "supervisor's peak, MB": peakMb,
      };
    });
  },
};

export const queue = {
  title: "a batch begun, stopped, resumed",
  sizes: [10_000, 100_000],
  measure(size) {
    const answers = 200;
    let [left, begun, enough] = [];
    const reply = ({ task }) => {
      begun.resolve();
      if (left-- > 0) return task;
      enough.resolve();
      return never();
    };
    return withMachine({ reply }, async (machine) => {
      async function stint(...args) {
        [left, begun, enough] = [answers, Promise.withResolvers(), Promise.withResolvers()];
        const brood = machine.start(args);
        await brood.reaches(begun.promise);
        const ready = brood.soFar();
        await brood.reaches(enough.promise);
        const working = brood.soFar();
        const liveMb = await brood.liveMb();
        brood.kill("SIGINT");
        const exit = await brood.ended(SUSPENDED_BY_SIGINT);
        return {
          [`${args[0]}: first request, s`]: ready.ms / 1000,
          [`${args[0]}: CPU until then, s`]: ready.cpuMs / 1000,
          [`${args[0]}: CPU a task, ms`]: (working.cpuMs - ready.cpuMs) / answers,
          [`${args[0]}: live heap, MB`]: liveMb,
          [`${args[0]}: peak, MB`]: exit.peakMb,
        };
      }
      machine.write("tasks", tasksOf(size).join("\n"));
      const figures = { ...(await stint("batch", "tasks")), ...(await stint("resume")) };
      const status = await machine.run(["status", "--json"]);
      const done = JSON.parse(status.stdout).agents.filter(({ state }) => state === "succeeded");
      assert.ok(done.length > answers && done.length <= 2 * answers, `${done.length} tasks are done`);
      return { ...figures, "status: CPU, s": status.cpuMs / 1000 };
    });
  },
};

export const children = {
  title: "of one parent, in one reply",
  sizes: [20, 200],
  measure(size) {
    function reply({ task, turn, messages }) {
      if (task !== "Lead") return `Done: ${task}`;
      if (turn === 0) return tasksOf(size).map((task) => call("delegate", { task }));
      return `${messages.filter(({ text }) => text.includes("Done: ")).length} answers`;
    }
    return withMachine({ reply }, async (machine) => {
      const exit = await machine.run(["run", "Lead"]);
      assert.equal(exit.stdout, `${size} answers\n`);
      return costOf(exit);
    });
  },
};

export const task = {
  title: "bytes in one task",
  sizes: [Math.floor(MAX_TASK_BYTES / 10), MAX_TASK_BYTES],
  measure(size) {
    const input = "".padEnd(size, "Many words.\nMore words,");
    return withMachine({ reply: ({ task }) => `${task.trim() === input.trim()}` }, async (machine) => {
      const exit = await machine.run(["run"], { input });
      assert.equal(exit.stdout, "true\n");
      return { ...costOf(exit), "journal, kB": journalKb(machine) };
    });
  },
};
