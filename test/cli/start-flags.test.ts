import { expect, test } from "vitest";
import { StartFlags } from "../../cli/conversation/start-flags.ts";

const runWith = (flags, lead = {}) => ({ started: { flags }, topLevel: [lead] });

test("a chosen model is given to one start, and an effort to all", () => {
  const flags = new StartFlags({ readOnly: true });
  flags.setModel("a/small");
  flags.setEffort("high");
  expect(flags.next()).toEqual({ readOnly: true, model: "a/small", effort: "high" });
  flags.taken();
  expect(flags.next()).toEqual({ readOnly: true, effort: "high" });
  expect(flags.next({}, { isNew: true }).model).toBe("a/small");
});

test("a run that is opened again keeps its latest effort, after a template's too, until it is set to default", () => {
  const flags = new StartFlags({}, runWith({ effort: "low" }, { chosenEffort: "high" }));
  expect([flags.next({ effort: "max" }).effort, flags.next().effort]).toEqual(["max", "high"]);
  flags.setEffort(undefined);
  expect(flags.next()).toEqual({});
});

test("its restrictions hold beside a start, and a template only adds to them", () => {
  const flags = new StartFlags({}, runWith({ readOnly: true, settings: { permissions: { deny: ["a"], ask: ["b"] } } }));
  expect([flags.standing.readOnly, flags.next({}, { isNew: true }).readOnly]).toEqual([true, true]);
  expect(flags.next({ settings: { permissions: { deny: ["c"] } } }).settings).toEqual({
    permissions: { deny: ["a", "c"], ask: ["b"] },
  });
});
