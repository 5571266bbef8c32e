import assert from "node:assert/strict";
import { cpSync, statSync } from "node:fs";
import { join } from "node:path";
import { listen } from "../../../library/scripted-model/server.ts";
import { call } from "../../../library/scripted-model.ts";
import { createRunFolder, listRunFolders } from "../../../orchestrator/store/folders.ts";
import { JournalWriter } from "./journal-writer.ts";
import { range, withMachine } from "./machine.ts";

/** With the events around them, this many turns make 500. */
const TURNS_A_CHILD = 123;

export const events = {
  title: "in a run whose supervisor died",
  sizes: [10_000, 100_000],
  limits: { "status, ms": 2000, "watch, first frame, ms": 2000, "resume, first request, ms": 2000, "spans lost": 1 },
  measure(size) {
    const asked = Promise.withResolvers();
    function reply({ turn }) {
      asked.resolve();
      return `${turn} children`;
    }
    return withMachine({ reply, settings: { limits: { turns: 1000 } } }, async (machine) => {
      const journal = await storeRun(machine, size);
      const count = journal.lead.children.length;

      const status = await machine.run(["status", "--json"]);
      assert.equal(JSON.parse(status.stdout).agents.length, count + 1);

      const watching = machine.start(["watch"], { terminal: true });
      await watching.draws(new RegExp(`${count} succeeded`));
      const watch = watching.soFar();
      watching.press("q");
      await watching.ended();

      const trace = await traceOf(machine);

      const resuming = machine.start(["resume"]);
      const resume = await resuming.reaches(asked.promise).then(resuming.soFar);
      const resumed = await resuming.ended();
      assert.equal(resumed.stdout, `${count} children\n`);

      return {
        "journal, MB": statSync(join(journal.writer.paths.run, "journal.db")).size / 2 ** 20,
        "status, ms": status.ms,
        "status, CPU ms": status.cpuMs,
        "watch, first frame, ms": watch.ms,
        "watch, CPU ms": watch.cpuMs,
        "resume, first request, ms": resume.ms,
        "resume, CPU ms": resume.cpuMs,
        "trace, CPU ms": trace.cpuMs,
        "largest peak of the four, MB": Math.max(status.peakMb, watch.mb, resumed.peakMb, trace.peakMb),
        "spans lost": Math.abs(journal.spans - trace.spans),
      };
    });
  },
};

export const ls = {
  title: "stored runs of 20 turns",
  sizes: [100, 1000],
  measure(size) {
    const reply = ({ turn }) => (turn < 20 ? call("read", { path: "notes", offset: turn + 1 }) : "Done");
    return withMachine({ reply }, async (machine) => {
      machine.write("notes", "A line of the notes.\n".repeat(100));
      await machine.run(["run", "Read the notes"]);
      const [{ folder }] = listRunFolders(machine.store);
      for (const _ of range(size - 1)) {
        cpSync(folder, createRunFolder(machine.store, machine.cwd).folder, { recursive: true });
      }
      const { stdout, ms, cpuMs, peakMb } = await machine.run(["ls"]);
      assert.equal(stdout.match(/ succeeded /g).length, size);
      return { "time, ms": ms, "CPU, ms": cpuMs, "peak, MB": peakMb };
    });
  },
};

export const usage = {
  title: "stored runs of 3 agents and 42 calls",
  sizes: [100, 1000],
  limits: { "usage, ms": 2000 },
  measure: (size) =>
    withMachine({}, async (machine) => {
      for (const number of range(size)) {
        const journal = new JournalWriter(machine, { name: `job-${number}` });
        for (const child of journal.delegate(["Review the client", "Review the server"])) {
          for (const _ of range(20)) {
            journal.ask(child);
            journal.read(child);
          }
          journal.answer(child);
        }
        await journal.finish();
      }
      const summed = await machine.run(["usage", "--json"]);
      const [{ agents, usage }] = JSON.parse(summed.stdout);
      assert.deepEqual([agents, usage.output], [3 * size, 44 * 200 * size]);
      const byName = await machine.run(["status", "job-0", "--json"]);
      const { run, name } = JSON.parse(byName.stdout);
      assert.equal(name, "job-0");
      return {
        "usage, ms": summed.ms,
        "usage, CPU ms": summed.cpuMs,
        "usage, peak MB": summed.peakMb,
        "status of the oldest by name, ms": byName.ms,
        "by id, ms": (await machine.run(["status", run, "--json"])).ms,
      };
    }),
};

async function storeRun(machine, size) {
  const journal = new JournalWriter(machine);
  while (journal.writer.state.seq < size) {
    const [child] = journal.delegate([`Review module ${journal.lead.children.length}`]);
    for (const _ of range(TURNS_A_CHILD)) {
      journal.ask(child);
      journal.read(child);
    }
    journal.answer(child);
    await journal.writer.written();
  }
  await journal.writer.close();
  return journal;
}

async function traceOf(machine) {
  const arrived = new Set();
  const collector = await listen(async ({ body: { resourceSpans = [] }, response }) => {
    const spans = resourceSpans.flatMap(({ scopeSpans }) => scopeSpans).flatMap(({ spans }) => spans);
    for (const { spanId } of spans) arrived.add(spanId);
    response.end("{}");
  });
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  return { ...(await machine.run(["trace"], { env }).finally(collector.close)), spans: arrived.size };
}
