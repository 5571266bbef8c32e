import type { Attributes } from "@opentelemetry/api";
import type { Event, EventOf } from "../protocol/events.ts";
import { isAskedCompaction } from "../state/recoveries.ts";
import { errorOf, ofModel } from "./attributes.ts";
import { BROOD, ERROR_TYPE, GEN_AI, type INSTRUMENTS, OPERATIONS } from "./names.ts";

interface Measurement {
  of: keyof typeof INSTRUMENTS;
  value: number;
  attributes?: Attributes;
}

/** Turns the events of one start into measurements. An end whose start it did not see was a dead supervisor's. */
export class Meter {
  readonly #startedAt = new Map<string, number>();

  take(event: Event): Measurement[] {
    switch (event.type) {
      case "attempt.started":
      case "model.started":
        this.#startedAt.set(event.span, Date.parse(event.time));
        return event.type === "attempt.started" ? [{ of: "agents", value: 1 }] : [];
      case "attempt.ended":
      case "model.ended": {
        const startedAt = this.#startedAt.get(event.span);
        if (startedAt === undefined) return [];
        this.#startedAt.delete(event.span);
        return event.type === "attempt.ended" ? [{ of: "agents", value: -1 }] : ofRequest(event, startedAt);
      }
      case "recovery":
        if (isAskedCompaction(event)) return [];
        return [
          { of: "recoveries", value: 1, attributes: { [BROOD.cause]: event.cause, [BROOD.action]: event.action } },
        ];
      default:
        return [];
    }
  }
}

function ofRequest(event: EventOf<"model.ended">, startedAt: number): Measurement[] {
  const { usage, time } = event;
  const request = { [GEN_AI.operation]: OPERATIONS.model, ...ofModel(event.model) };
  const error = errorOf(event);
  const seconds = Math.max(0, Date.parse(time) - startedAt) / 1000;
  const duration = { value: seconds, attributes: error ? { ...request, [ERROR_TYPE]: error } : request };
  if (!usage) return [{ of: "duration", ...duration }];
  return [
    { of: "duration", ...duration },
    { of: "tokens", value: usage.input, attributes: { ...request, [GEN_AI.tokenType]: "input" } },
    { of: "tokens", value: usage.output, attributes: { ...request, [GEN_AI.tokenType]: "output" } },
  ];
}
