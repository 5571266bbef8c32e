import type { EventOf } from "../protocol/events.ts";
import { oneLine } from "./text.ts";

type Steering = EventOf<"agent.interrupted" | "paused" | "unpaused" | "agent.configured" | "agent.rewound">;

/** What a person has done, in a few words. */
export function describeSteering(event: Steering): string {
  switch (event.type) {
    case "agent.interrupted":
      return event.hold && event.text === undefined ? "interrupted, and held for a message" : "interrupted";
    case "paused":
    case "unpaused":
      return event.type;
    case "agent.configured": {
      const choices = [event.model && `model ${event.model}`, event.effort && `effort ${event.effort}`];
      return oneLine(`switched to ${choices.filter(Boolean).join(", ") || "the same model"}`);
    }
    case "agent.rewound":
      return "rewound";
  }
}
