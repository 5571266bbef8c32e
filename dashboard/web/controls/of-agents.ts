import type { RecordedCommand } from "../../../protocol/control.ts";
import type { ConversationSheet } from "../api.ts";
import type { Control, Filled } from "./control.ts";

const command = (make: (filled: Filled) => RecordedCommand) => (filled: Filled) =>
  ({ kind: "command", command: make(filled) }) as const;

export function agentControls({ agent: row, isOver }: ConversationSheet): Control[] {
  if (isOver) return [];
  const { agent, state, isPausing } = row;
  const name = `${agent} ${row.title}`;
  const isPaused = state === "paused" || isPausing;

  const pause: Control = {
    label: isPaused ? "Unpause" : "Pause",
    action: command(() => ({ action: isPaused ? "unpause" : "pause", agent })),
  };
  const interrupt: Control = {
    label: "Interrupt",
    action: command(({ text }) => ({ action: "interrupt", agent, text: text("text") })),
    dialog: {
      title: `Interrupt ${name}?`,
      about: "This stops its request or its calls. Its jobs and children go on.",
      fields: [{ name: "text", kind: "text", label: "What it should do instead" }],
    },
  };
  const compact: Control = {
    label: "Compact",
    action: command(({ text }) => ({ action: "compact", agent, instructions: text("instructions") })),
    dialog: {
      title: `Compact ${name}?`,
      about: "Its model then sees a summary in place of the earlier turns.",
      fields: [{ name: "instructions", kind: "text", label: "What the summary must keep" }],
    },
  };
  const restart: Control = {
    label: "Restart",
    action: command(({ text }) => ({ action: "restart", agent, model: text("model") })),
    dialog: {
      title: `Restart ${name}?`,
      about: "The agent keeps its conversation. A running call is interrupted, and its jobs end.",
      fields: [{ name: "model", kind: "line", label: "Another model" }],
      isDestructive: true,
    },
  };
  const abort: Control = {
    label: "Abort",
    action: command(() => ({ action: "abort", agent })),
    dialog: { title: `Abort ${name}?`, about: "This ends it, and every agent below it.", isDestructive: true },
  };
  return state === "suspended" ? [abort] : [pause, interrupt, compact, restart, abort];
}
