import type { Command } from "../../../protocol/control.ts";
import { mustPause } from "../../../state/display-state.ts";
import { pauseOf } from "../../../state/pause.ts";
import type { AgentState } from "../../../state/state.ts";
import { descendantsOf } from "../../../state/tree.ts";
import { nameOf, oneLine, plural } from "../../text.ts";
import { frontInput, requestPager, titleOf } from "../requests.ts";
import type { Prompt } from "../scene.ts";
import { pagerOf } from "../views/pager.ts";
import { linesOf } from "../views/passage.ts";
import type { Context } from "./context.ts";
import { draftOf } from "./editor.ts";

// A dialog is bound to its agent or request as it opens, so that nothing which happens meanwhile can redirect it.

export const named = ({ scene }: Context, agent: AgentState) => `${agent.id} ${scene ? nameOf(scene.run, agent) : ""}`;
const forAgent = (open: (context: Context, agent: AgentState) => void) => (context: Context) => {
  if (context.agent) open(context, context.agent);
};

export const steer = forAgent((context, agent) =>
  ask(context, {
    title: `Steer ${named(context, agent)}`,
    placeholder: "The agent reads this before its next model request",
    command: (text) => text && { action: "steer", agent: agent.id, text },
    done: `Sent to ${agent.id}`,
  }),
);

export const followUp = forAgent((context, agent) =>
  ask(context, {
    title: `Follow up with ${named(context, agent)}`,
    placeholder: "The agent reads this when it would otherwise end",
    command: (text) => text && { action: "steer", agent: agent.id, text, followUp: true },
    done: `Held for ${agent.id}`,
  }),
);

export const interrupt = forAgent((context, agent) =>
  ask(context, {
    title: `Interrupt ${named(context, agent)}`,
    about: "This stops its request or its calls. Its jobs and children go on.",
    placeholder: "What it should do instead (optional)",
    command: (text) => ({ action: "interrupt", agent: agent.id, text: text || undefined }),
    done: `Interrupted ${agent.id}`,
  }),
);

export const togglePause = forAgent(({ effects }, agent) => {
  const { id, children } = agent;
  const who = children.some(({ ended }) => !ended) ? `${id} and all below it` : id;
  if (mustPause(agent)) effects.command({ action: "unpause", agent: id }, `Unpaused ${who}`);
  else effects.command({ action: "pause", agent: id }, `Paused ${who}, before the next model request`);
});

/** Where some are paused and others work, it pauses the rest. */
export function togglePauseOfAll({ scene, effects }: Context): void {
  if (scene && (scene.run.isPaused || pauseOf(scene.run)?.isWhole))
    effects.command({ action: "unpause" }, "Unpaused the run");
  else effects.command({ action: "pause" }, "Paused the run, before each agent's next model request");
}

export const changeModel = forAgent((context, agent) =>
  ask(context, {
    title: `Change the model of ${named(context, agent)}`,
    placeholder: `provider/id${agent.model ? ` (now ${oneLine(agent.model)})` : ""}`,
    command: (model) => model && { action: "restart", agent: agent.id, model },
    done: `Restarting ${agent.id} with its new model`,
  }),
);

export const compact = forAgent((context, agent) =>
  ask(context, {
    title: `Compact ${named(context, agent)}`,
    placeholder: "What the summary must keep (optional)",
    command: (text) => ({ action: "compact", agent: agent.id, instructions: text || undefined }),
    done: `${agent.id} compacts before its next model request`,
  }),
);

export const restart = forAgent((context, agent) =>
  confirm(
    context,
    `Restart ${named(context, agent)}?`,
    "The agent keeps its conversation. A running call is interrupted.",
    () => context.effects.command({ action: "restart", agent: agent.id }, `Restarting ${agent.id}`),
  ),
);

export const abort = forAgent((context, agent) => {
  const below = descendantsOf(agent).filter(({ ended }) => !ended).length;
  const about = below > 0 ? `This ends it and ${plural(below, "agent")} below it.` : "This ends it.";
  confirm(context, `Abort ${named(context, agent)}?`, about, () =>
    context.effects.command({ action: "abort", agent: agent.id }, `Aborting ${agent.id}`),
  );
});

export function abortRun(context: Context): void {
  confirm(context, "Abort the whole run?", "This ends every agent.", () =>
    context.effects.command({ action: "abort" }, "Aborting the run"),
  );
}

export function quit(context: Context): void {
  const { ui, scene, isLive, effects } = context;
  if (ui.mode === "watch" || !isLive || (ui.composer && scene?.run.topLevel[0]?.ended)) effects.quit();
  else
    confirm(
      context,
      "Suspend the run and quit?",
      `\`brood ${ui.composer ? "--continue" : "resume"}\` goes on from here.`,
      effects.quit,
    );
}

export function answer(context: Context): void {
  const { ui, scene, effects } = context;
  const opened = scene && frontInput(scene, ui.selected);
  if (!opened) return;
  const { request, agent, kind, rules, text: about } = opened;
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
  const option = (key: string, text: string, label = text) => ({
    key,
    label,
    choose: () => effects.command({ action: "answer", request, text }, done),
  });
  // A capital, since `a` opens this dialog and may be pressed twice.
  const always = rules ? [option("A", "always", `always, for ${oneLine(rules.join(", "))}`)] : [];
  ui.dialog = { title, about: requestPager(opened), options: [option("y", "allow"), option("n", "deny"), ...always] };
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
    about: pagerOf(linesOf(about)),
    options: [
      { key: "y", label: "yes", choose },
      { key: "n", label: "no" },
    ],
  };
}
