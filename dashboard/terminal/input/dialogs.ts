import type { Command } from "../../../protocol/control.ts";
import type { AgentState } from "../../../state/state.ts";
import { descendantsOf } from "../../../state/tree.ts";
import { oneLine, plural } from "../../text.ts";
import type { Prompt } from "../scene.ts";
import { frontInput, titleOf } from "../views/dock.ts";
import type { Context } from "./context.ts";
import { draftOf } from "./editor.ts";

// A dialog is bound to its agent or request as it opens, so that nothing which happens meanwhile can redirect it.

export const nameOf = ({ id, name }: AgentState) => `${id} ${oneLine(name, 40)}`;
const forAgent = (open: (context: Context, agent: AgentState) => void) => (context: Context) => {
  if (context.agent) open(context, context.agent);
};

export const steer = forAgent((context, agent) =>
  ask(context, {
    title: `Steer ${nameOf(agent)}`,
    placeholder: "The agent reads this before its next model request",
    command: (text) => text && { action: "steer", agent: agent.id, text },
    done: `Sent to ${agent.id}`,
  }),
);

export const followUp = forAgent((context, agent) =>
  ask(context, {
    title: `Follow up with ${nameOf(agent)}`,
    placeholder: "The agent reads this when it would otherwise end",
    command: (text) => text && { action: "steer", agent: agent.id, text, followUp: true },
    done: `Held for ${agent.id}`,
  }),
);

export const changeModel = forAgent((context, agent) =>
  ask(context, {
    title: `Change the model of ${nameOf(agent)}`,
    placeholder: `provider/id${agent.model ? ` (now ${oneLine(agent.model)})` : ""}`,
    command: (model) => model && { action: "restart", agent: agent.id, model },
    done: `Restarting ${agent.id} with its new model`,
  }),
);

export const compact = forAgent((context, agent) =>
  ask(context, {
    title: `Compact ${nameOf(agent)}`,
    placeholder: "What the summary must keep (optional)",
    command: (text) => ({ action: "compact", agent: agent.id, instructions: text || undefined }),
    done: `${agent.id} compacts before its next model request`,
  }),
);

export const restart = forAgent((context, agent) =>
  confirm(
    context,
    `Restart ${nameOf(agent)}?`,
    "The agent keeps its conversation. A running call is interrupted.",
    () => context.effects.command({ action: "restart", agent: agent.id }, `Restarting ${agent.id}`),
  ),
);

export const abort = forAgent((context, agent) => {
  const below = [...descendantsOf(agent)].filter(({ ended }) => !ended).length;
  const about = below > 0 ? `This ends it and ${plural(below, "agent")} below it.` : "This ends it.";
  confirm(context, `Abort ${nameOf(agent)}?`, about, () =>
    context.effects.command({ action: "abort", agent: agent.id }, `Aborting ${agent.id}`),
  );
});

export function abortRun(context: Context): void {
  confirm(context, "Abort the whole run?", "This ends every agent.", () =>
    context.effects.command({ action: "abort" }, "Aborting the run"),
  );
}

export function quit(context: Context): void {
  const { ui, isLive, effects } = context;
  if (ui.mode === "watch" || !isLive) effects.quit();
  else confirm(context, "Suspend the run and quit?", "`brood resume` goes on from here.", effects.quit);
}

export function answer(context: Context): void {
  const { ui, scene, effects } = context;
  const opened = scene && frontInput(scene, ui.selected);
  if (!opened) return;
  const { request, agent, kind, text: about } = opened;
  const [title, done] = [titleOf(scene, opened), `Answered ${agent}`];
  if (kind === "question") {
    ask(context, {
      title,
      about,
      done,
      placeholder: "Your answer",
      command: (text) => text && { action: "answer", request, text },
    });
    return;
  }
  const option = (key: string, text: string) => ({
    key,
    label: text,
    choose: () => effects.command({ action: "answer", request, text }, done),
  });
  ui.dialog = { title, about, options: [option("y", "allow"), option("n", "deny")] };
}

export function filter({ ui }: Context): void {
  const change = (text: string) => {
    ui.filter = text.trim();
  };
  ui.dialog = {
    title: "Filter",
    placeholder: "id, name, state, task or call",
    draft: draftOf(ui.filter),
    change,
    submit: change,
  };
}

type Question = Pick<Prompt, "title" | "about" | "placeholder"> & { command(text: string): Command | ""; done: string };

/** When the command is refused, the prompt comes back with what was typed. */
function ask({ ui, effects }: Context, { command, done, ...wording }: Question): void {
  const prompt: Prompt = {
    ...wording,
    draft: draftOf(),
    submit(text) {
      const given = command(text.trim());
      if (given) effects.command(given, done, () => (ui.dialog ??= prompt));
    },
  };
  ui.dialog = prompt;
}

export function confirm({ ui }: Context, title: string, about: string, choose: () => void): void {
  ui.dialog = {
    title,
    about,
    options: [
      { key: "y", label: "yes", choose },
      { key: "n", label: "no" },
    ],
  };
}
