import { readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { followAllRuns } from "../../orchestrator/runs/overview.ts";
import { Runs } from "../../orchestrator/runs/runs.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

test("the overview follows runs through a question, a death, a resume, damage and pruning", async () => {
  const world = await createWorld({ Quick: ["done"], Ask: [call("ask", { question: "Which?" }), "thanks"] });
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const changes = followAllRuns(new Runs({ cwd: world.cwd, env: world.env, warn: () => {} }), {
    signal: stop.signal,
  });
  const until = async (wanted) => {
    for (;;) {
      const { value: rows } = await changes.next();
      if (rows.map(({ title = "", status, need = "" }) => `${title} ${status} ${need}`.trim()).join() === wanted)
        return rows;
    }
  };
  expect((await changes.next()).value).toEqual([]);

  const id = (await world.brood("run", "Ask", "--detach")).stdout.trim();
  await world.brood("run", "Quick");
  const [asking, quick] = await until("Ask running asks,Quick succeeded");
  expect(asking).toMatchObject({ run: id, agents: { blocked: 1 }, pendingInputs: [{ agent: "1", text: "Which?" }] });
  expect(quick.usage.input).toBeGreaterThan(0);

  process.kill((await world.journal(id))[0].pid, "SIGKILL");
  expect((await until("Ask suspended died,Quick succeeded"))[1]).toBe(quick);
  await world.brood("answer", id, asking.pendingInputs[0].request, "That");
  await world.brood("resume", id);
  await until("Quick succeeded,Ask succeeded");

  const runs = join(world.store, "runs");
  const old = join(runs, readdirSync(runs).sort()[0]);
  rmSync(old, { recursive: true });
  await until("Quick succeeded");
  world.write(join(runs, "1-00000000-abc/journal.db"), "rubbish");
  writeFileSync(join(runs, "not-a-run"), "");
  expect((await until("Quick succeeded,unreadable"))[1].error).toContain("damaged");
  stop.abort();
  expect((await changes.next()).done).toBe(true);
});
