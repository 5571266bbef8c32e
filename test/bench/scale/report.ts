import assert from "node:assert/strict";
import { statSync } from "node:fs";
import { join } from "node:path";
import { JournalWriter } from "./journal-writer.ts";
import { range, withMachine } from "./machine.ts";

/** A turn is four events, and takes this much of a journal. */
const TURN_BYTES = 6545;
const MAX_PEAK_MB = 400;

export const report = {
  title: "of a journal of about this many MB",
  sizes: [60, 600],
  limits: { "200 agents: peak, MB": MAX_PEAK_MB, "one agent: peak, MB": MAX_PEAK_MB },
  async measure(size) {
    const turns = (size * 2 ** 20) / TURN_BYTES;
    return { ...(await measureReport("200 agents", 200, turns)), ...(await measureReport("one agent", 1, turns)) };
  },
};

function measureReport(name, agents, turns) {
  return withMachine({}, async (machine) => {
    const journal = new JournalWriter(machine);
    for (const number of range(agents)) {
      const [child] = journal.delegate([`Review module ${number}`]);
      for (const turn of range(Math.ceil(turns / agents))) {
        journal.ask(child);
        journal.read(child);
        if (turn % 200 === 0) await journal.writer.written();
      }
      journal.answer(child);
    }
    await journal.finish();
    const { ms, cpuMs, peakMb } = await machine.run(["report", "-o", "run.html"]);
    const [stored, page] = [join(journal.writer.paths.run, "journal.db"), join(machine.cwd, "run.html")].map(
      (path) => statSync(path).size / 2 ** 20,
    );
    assert.ok(page > stored / 2, "the page has the conversations");
    return {
      [`${name}: journal, MB`]: stored,
      [`${name}: page, MB`]: page,
      [`${name}: time, ms`]: ms,
      [`${name}: CPU, ms`]: cpuMs,
      [`${name}: peak, MB`]: peakMb,
    };
  });
}
