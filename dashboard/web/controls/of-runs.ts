import type { ResumeOffer } from "../../../state/offers.ts";
import type { RunScreen } from "../api.ts";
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

function resume({ messageTo, needsMessage }: ResumeOffer, isInPool: boolean): Control {
  const message: Field = {
    name: "message",
    kind: "text",
    label: `Message for the ${messageTo}`,
    isRequired: needsMessage,
  };
  const fresh: Field = {
    name: "fresh",
    kind: "flag",
    label: "Start the failed tasks over, from clean files (--fresh)",
  };
  const restore: Field = {
    name: "restore",
    kind: "flag",
    label: "Put back work that is missing from my files (--restore)",
  };
  const fields: Field[] = [
    ...(messageTo ? [message] : []),
    { name: "model", kind: "line", label: "Another model" },
    { name: "maxCost", kind: "dollars", label: "A new limit on cost, in dollars" },
    { name: "maxTokens", kind: "count", label: "A new limit on tokens" },
    ...(messageTo === "failed tasks" ? [fresh] : []),
    ...(isInPool ? [] : [restore]),
    { name: "allowMissing", kind: "flag", label: "Go on without work that is missing (--allow-missing)" },
  ];
  return {
    label: needsMessage ? "Continue" : "Resume",
    action: ({ text, number, flag }) => ({
      kind: "resume",
      message: text("message"),
      fresh: flag("fresh"),
      restore: flag("restore"),
      allowMissing: flag("allowMissing"),
      flags: { model: text("model"), maxCost: number("maxCost"), maxTokens: number("maxTokens") },
    }),
    dialog: {
      title: needsMessage ? "Continue the run" : "Resume the run",
      about: isInPool
        ? "It goes on in the pool, with the keys of the machine that takes it."
        : "It goes on in the background, with the keys and the environment of this page's server.",
      fields,
    },
  };
}

export function runControls({ summary, resume: offer }: RunScreen): Control[] {
  const { status, pause: paused, resumesAt } = summary;
  const resumes = offer ? [resume(offer, summary.pool !== undefined)] : [];
  const pauses = [...(paused?.isWhole ? [] : [pause]), ...(paused ? [unpause] : [])];
  if (status === "running") return [...pauses, suspend, abort];
  if (status === "queued") return [suspend, abort];
  if (status !== "suspended") return resumes;
  return [...resumes, ...(paused ? [unpause] : []), ...(resumesAt === undefined ? [] : [suspend]), abort];
}
