import type { RunSheet } from "../../components/sheet.ts";
import type { Control, Field } from "./control.ts";

const pause: Control = { label: "Pause all", action: () => ({ kind: "command", command: { action: "pause" } }) };
const unpause: Control = { label: "Unpause all", action: () => ({ kind: "command", command: { action: "unpause" } }) };

const suspend: Control = {
  label: "Suspend",
  action: ({ text }) => ({ kind: "suspend", grace: text("grace") }),
  dialog: {
    title: "Suspend the run?",
    about: "Running calls are stopped, and so are jobs. The run stays as it is until a person resumes it.",
    fields: [{ name: "grace", kind: "line", label: "First let running calls finish, for up to (such as 2m)" }],
  },
};

const abort: Control = {
  label: "Abort run",
  action: () => ({ kind: "command", command: { action: "abort" } }),
  dialog: {
    title: "Abort the whole run?",
    about: "This ends every agent. Files stay as they are.",
    isDestructive: true,
  },
};

function resume({ summary, batch }: RunSheet): Control {
  const isDone = summary.status === "succeeded";
  const fields: Field[] = [
    {
      name: "message",
      kind: "text",
      label: `Message for ${batch ? "the tasks that failed" : "the lead"}`,
      isRequired: isDone,
    },
    { name: "model", kind: "line", label: "Another model" },
    { name: "maxCost", kind: "dollars", label: "A new limit on cost, in dollars" },
    { name: "maxTokens", kind: "count", label: "A new limit on tokens" },
    ...(batch
      ? [{ name: "fresh", kind: "flag", label: "Start the failed tasks over, from clean files" } as const]
      : []),
    { name: "restore", kind: "flag", label: "Put back work that is missing from my files" },
    { name: "allowMissing", kind: "flag", label: "Go on without work that is missing" },
  ];
  return {
    label: isDone ? "Continue" : "Resume",
    action: ({ text, number, flag }) => ({
      kind: "resume",
      message: text("message"),
      fresh: flag("fresh"),
      restore: flag("restore"),
      allowMissing: flag("allowMissing"),
      flags: { model: text("model"), maxCost: number("maxCost"), maxTokens: number("maxTokens") },
    }),
    dialog: {
      title: isDone ? "Continue the run" : "Resume the run",
      about: "It goes on in the background, with the keys and the environment of this page's server.",
      fields,
    },
  };
}

/** Those that could do something now. The service has the last word. */
export function runControls(sheet: RunSheet): Control[] {
  const { status, pause: paused, resumesAt } = sheet.summary;
  const pauses = [...(paused?.isWhole ? [] : [pause]), ...(paused ? [unpause] : [])];
  if (status === "running") return [...pauses, suspend, abort];
  if (status !== "suspended") return [resume(sheet)];
  return [resume(sheet), ...(paused ? [unpause] : []), ...(resumesAt === undefined ? [] : [suspend]), abort];
}
