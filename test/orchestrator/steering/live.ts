import { expect } from "vitest";
import { expectWhole } from "../../support/journal.ts";
import { call } from "../../support/model.ts";

export const jobs = (action, job, more = {}) => call("jobs", { action, job, ...more });
export const askParent = (question) => call("ask", { question, to: "parent" });
export const job = (command, more = {}) => call("bash", { command, background: true, ...more });
export const AWAIT_GO = "until [ -e go ]; do sleep 0.02; done";

/** A run in the background, to which a person can be asked. */
export async function detach(world, task, ...flags) {
  const id = (await world.brood("run", "--detach", task, ...flags)).stdout.trim();
  return world.start("events", id, "--follow");
}

export async function finished(world, run) {
  await run.exited;
  const events = await world.journal();
  expectWhole(events);
  expect(events.at(-1), events.at(-1).message).toMatchObject({ status: "succeeded" });
  await expect.poll(world.leftovers).toEqual([]);
  return events;
}

export async function succeed(world, ...args) {
  const { status, stdout, stderr } = await world.brood(...args);
  expect(status, stderr).toBe(0);
  return stdout;
}

export const statesOf = async (world) =>
  JSON.parse(await succeed(world, "status", "--json")).agents.map(({ state }) => state);

export const isRunning = (world, command) => world.leftovers().some((each) => each.command === command);

/** All that an agent's latest request held. */
export const toldTo = (world, task) =>
  world.model.requests
    .findLast((request) => request.task.includes(task))
    .messages.map(({ text }) => text)
    .join("\n");
