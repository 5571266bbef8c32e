import * as fc from "fast-check";
import { expect, test } from "vitest";
import { applyRewind, presentEventsOf, withoutRewound } from "../../state/rewind.ts";

test("the rewinds in an agent's state leave the same events as a look at them all", async () => {
  await fc.assert(
    fc.property(fc.array(fc.option(fc.nat(), { freq: 2 }), { maxLength: 30, size: "max" }), (steps) => {
      const events = steps.map((back, at) =>
        back === null
          ? { seq: at + 1, type: "message.delivered" }
          : { seq: at + 1, type: "agent.rewound", to: back % (at + 1) },
      );
      const agent = { answers: new Map(), context: {} };
      for (const event of events) if (event.type === "agent.rewound") applyRewind(agent, event);
      expect([...presentEventsOf(agent, events)]).toEqual(withoutRewound(events));
    }),
    { seed: 1 },
  );
});
