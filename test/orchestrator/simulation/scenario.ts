import * as fc from "fast-check";

// A program is what one agent's model will do: a list of replies, each a list of calls.

const child = fc.nat(3);
const plainCall = fc.oneof(
  { weight: 3, arbitrary: fc.constant({ kind: "effect" }) },
  fc.constant({ kind: "look" }),
  { weight: 2, arbitrary: fc.constant({ kind: "ask" }) },
  fc.record({ kind: fc.constant("wait"), child: fc.option(child, { nil: undefined, freq: 2 }) }),
  { weight: 2, arbitrary: fc.record({ kind: fc.constant("send"), child }) },
  fc.record({ kind: fc.constant("abort"), child }),
);

function program(depth) {
  const delegation = () =>
    fc.record({ kind: fc.constant("delegate"), background: fc.boolean(), program: program(depth - 1) });
  const anyCall = depth === 0 ? plainCall : fc.oneof(plainCall, delegation());
  return fc.array(fc.array(anyCall, { minLength: 1, maxLength: 3 }), { minLength: depth, maxLength: depth + 1 });
}

export const MODEL_FAULTS = ["server", "rate_limit", "stall", "overflow", "bad_request", "quota", "costly"];
const OTHER_FAULTS = ["kill", "kill", "freeze", "steer", "followUp", "restart", "compact", "abort", "suspend"];
const CONTROLS = ["interrupt", "interruptWith", "pause", "pauseAll"];

/** `gap` counts messages on the workers' channels since the fault before, so it can fall between any two. */
const fault = fc.record({
  gap: fc.nat(40),
  kind: fc.constantFrom(...MODEL_FAULTS, ...OTHER_FAULTS, ...CONTROLS),
  victim: fc.nat(7),
});

/** Each crash is how far, in hundredths of its journal, a supervisor came before it was killed. */
export const scenario = fc.record({
  program: program(2),
  concurrency: fc.constantFrom(1, 2, 8),
  faults: fc.array(fault, { maxLength: 16, size: "max" }),
  crashes: fc.array(fc.nat(99), { maxLength: 2 }),
});
