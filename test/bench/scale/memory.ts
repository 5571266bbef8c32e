import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { pssOf } from "../workloads.ts";
import { JournalWriter } from "./journal-writer.ts";
import { range, withMachine } from "./machine.ts";

const RESULT = "".padEnd(40_000, "A line of a long file.\n");

export const resume = {
  title: "turns of 40 kB, then a resume",
  sizes: [200, 2000],
  limits: { "supervisor's peak, MB": 250 },
  measure(size) {
    const [asked, measured] = [Promise.withResolvers(), Promise.withResolvers()];
    function reply({ turn }) {
      asked.resolve();
      return measured.promise.then(() => `${turn} turns`);
    }
    return withMachine(
      { reply, settings: { limits: { turns: 2 * size } }, contextWindow: 100_000_000 },
      async (machine) => {
        const journal = new JournalWriter(machine);
        for (const _ of range(size)) {
          journal.ask(journal.lead);
          journal.read(journal.lead, RESULT);
        }
        await journal.writer.close();
        const brood = machine.start(["resume"]);
        await brood.reaches(asked.promise);
        const workerMb = Math.max(...machine.workers().map(peakOf));
        measured.resolve();
        const { stdout, ms, peakMb } = await brood.ended();
        assert.equal(stdout, `${size} turns\n`);
        return { "time, ms": ms, "supervisor's peak, MB": peakMb, "worker's peak, MB": workerMb };
      },
    );
  },
};

export const concurrency = {
  title: "tasks that wait for the model at once",
  sizes: [100, 300],
  limits: { "all processes, GB": [2.2, 6.1] },
  measure(size) {
    const [allWait, measured] = [Promise.withResolvers(), Promise.withResolvers()];
    let waiting = 0;
    function reply() {
      if (++waiting === size) allWait.resolve();
      return measured.promise;
    }
    return withMachine({ reply }, async (machine) => {
      machine.write(
        "tasks",
        range(size)
          .map((index) => `Task ${index}`)
          .join("\n"),
      );
      const brood = machine.start(["batch", "tasks", "--concurrency", `${size}`]);
      await brood.reaches(allWait.promise);
      const { ms } = brood.soFar();
      await sleep(4000);
      const mb = machine.processes().reduce((sum, each) => sum + pssOf(each), 0);
      measured.resolve("Done");
      assert.equal((await brood.ended()).stdout.match(/"Done"/g).length, size);
      return { "all have begun, s": ms / 1000, "all processes, GB": mb / 1024 };
    });
  },
};

const peakOf = ({ pid }) => /VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1] / 1024;
