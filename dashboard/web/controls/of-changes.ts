import type { ChangesSheet } from "../api.ts";
import type { Control } from "./control.ts";

// With no agent, each is about the whole run.

const workOf = (agent?: string) => (agent ? `the work of agent ${agent}` : "the work of all that succeeded");
const changesOf = (agent?: string) => (agent ? `the changes of agent ${agent}` : "the run's changes");

const merge = (agent?: string): Control => ({
  label: agent ? "Merge" : "Merge all",
  action: ({ flag }) => ({ kind: "merge", agent, markers: flag("markers") }),
  dialog: {
    title: `Merge ${workOf(agent)}?`,
    about: "This changes your files: all of them or none. It makes no commit.",
    fields: [{ name: "markers", kind: "flag", label: "At a conflict, leave markers in place of refusing (--markers)" }],
    showsResult: true,
  },
});

const land = (agent?: string): Control => ({
  label: agent ? "Commit to a branch" : "Commit all to a branch",
  action: ({ text }) => ({ kind: "land", agent, branch: text("branch") ?? "" }),
  dialog: {
    title: `Commit ${workOf(agent)}?`,
    about: "Each agent gets one commit. Your files stay as they are.",
    fields: [{ name: "branch", kind: "line", label: "Branch", isRequired: true }],
    showsResult: true,
  },
});

const undo = (agent?: string): Control => ({
  label: "Undo",
  action: ({ flag, number }) => ({ kind: "undo", agent, after: number("after"), uncertain: flag("uncertain") }),
  dialog: {
    title: `Undo ${changesOf(agent)}?`,
    about: "This takes them out of your files, and keeps all other changes. Redo puts them back.",
    fields: [
      { name: "after", kind: "count", label: "Only those after this event (a step's address ends in its number)" },
      { name: "uncertain", kind: "flag", label: "Also the changes that may be someone else's (--uncertain)" },
    ],
    isDestructive: true,
    showsResult: true,
  },
});

const redo = (agent?: string): Control => ({
  label: "Redo",
  action: () => ({ kind: "undo", agent, redo: true }),
  dialog: {
    title: `Put back ${changesOf(agent)}?`,
    about: "What was undone goes back into your files.",
    showsResult: true,
  },
});

export function changeControls(offers: Partial<ChangesSheet["offers"]>, agent?: string): Control[] {
  const all = [offers.merge && merge, offers.land && land, offers.undo && undo, offers.redo && redo];
  return all.flatMap((control) => (control ? control(agent) : []));
}
