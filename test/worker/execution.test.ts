import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Execution } from "../../worker/calls/execution.ts";

const forever = () => new Promise(() => {});
beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const never = new AbortController().signal;

test("work that ignores its signal is abandoned", async () => {
  const outcome = new Execution({}, never).limited(1000, forever).catch(({ message }) => message);
  await vi.advanceTimersByTimeAsync(5100);
  expect(await outcome).toBe("This call timed out after 1s");
});

test("a call's clock stands still while an inner call waits for agents or a person", async () => {
  const outer = new Execution({}, never);
  const answer = Promise.withResolvers();
  outer
    .limited(1000, () => new Execution({}, never, outer).waiting(() => answer.promise).then(forever))
    .catch(() => {});
  await vi.advanceTimersByTimeAsync(60_000);
  expect(outer.signal.aborted).toBe(false);
  answer.resolve();
  await vi.advanceTimersByTimeAsync(1200);
  expect(outer.signal.aborted).toBe(true);
});

test("an inner call that is approved after its script has ended does not run", async () => {
  const outer = new Execution({}, never);
  const inner = new Execution({}, never, outer);
  const approval = Promise.withResolvers();
  const work = vi.fn();
  const call = outer.adopt(inner.waiting(() => approval.promise).then(() => inner.limited(null, work)));
  const script = outer.limited(null, async () => "over");
  await vi.advanceTimersByTimeAsync(0);
  approval.resolve();
  await expect(call).rejects.toThrow("its script had ended");
  expect([await script, work.mock.calls]).toEqual(["over", []]);
});
