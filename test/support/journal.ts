import { Value } from "typebox/value";
import { expect } from "vitest";
import { Event } from "../../protocol/events.ts";

const schemas = new Map(
  Event.anyOf.flatMap((group) => group.anyOf).map((schema) => [schema.properties.type.const, schema]),
);

/** What holds for the whole journal of any run that has ended, whatever went wrong in it. */
export function expectWhole(events) {
  expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
  expect(events.at(-1)?.type).toBe("run.ended");

  const spans = new Map();
  const agents = new Map();
  for (const event of events) {
    const where = `event ${event.seq}, ${event.type}`;
    expect([...Value.Errors(schemas.get(event.type) ?? Event, event)], where).toEqual([]);
    const [kind, step] = event.type.split(".");
    if (event.span) {
      expect(spans.get(event.span), where).toBe(step === "started" ? undefined : `${kind}.started`);
      spans.set(event.span, event.type);
    } else if (kind === "agent" && ["created", "continued", "ended"].includes(step)) {
      expect(agents.get(event.agent), where).toBe({ continued: "ended", ended: "working" }[step]);
      agents.set(event.agent, step === "ended" ? "ended" : "working");
    }
  }

  const openSpans = [...spans].filter(([, type]) => type.endsWith(".started"));
  expect(openSpans, "spans with no end").toEqual([]);
  if (events.at(-1).status === "suspended") return;
  const openAgents = [...agents].filter(([, state]) => state === "working");
  expect(openAgents, "agents with no end").toEqual([]);
}

/** The events of one type that have these fields. */
export function only(events, type, fields = {}) {
  return events.filter(
    (event) => event.type === type && Object.entries(fields).every(([name, value]) => event[name] === value),
  );
}

/** Whole lines only, so that it can read output that is still being written. */
export function parseLines(text) {
  return text
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
