import { join, relative } from "node:path";
import { toOriginal } from "../../../protocol/copies.ts";
import type { Where } from "../../../protocol/rules/path-pattern.ts";
import type { RuleSet } from "../../../protocol/rules/rule.ts";
import { readable } from "../../../protocol/rules/verdict.ts";
import type { AgentState } from "../../../state/state.ts";
import { isWithin } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { namesOf } from "../../../system/text/names.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import { warningsOf } from "../../settings/instructions/instructions.ts";
import { readByPi } from "../../settings/instructions/read-by-pi.ts";
import type { InstructionFile, Omission, Selection } from "../../settings/instructions/selection.ts";
import type { AgentDefinition } from "../../settings/settings.ts";
import type { Run } from "../run.ts";
import { runtimeOf } from "../runtimes/abilities.ts";
import { subfolderOf } from "./profile.ts";

const LEFT_OUT = "Go on without these files of instructions. They were left out, and the person has been told why";
const TOO_LARGE = "These instructions are too large to be given whole. Read what you need of them";
const SUBFOLDERS = "A subfolder's AGENTS.md or CLAUDE.md holds for the files in it. Read it before you work there.";

/** The instructions as one agent gets them. */
export class AgentInstructions {
  /** Its working folder among the person's files, where a worktree's instructions are read too: git may ignore them. */
  readonly cwd: string;
  readonly mayRead: (path: string) => boolean;
  readonly #run: Run;
  readonly #agent: AgentState;
  readonly #where: Required<Where>;
  readonly #protocol?: "pi" | "acp";

  constructor(run: Run, agent: AgentState, definition: AgentDefinition, rules: RuleSet[], where: Required<Where>) {
    const { state } = run.writer;
    this.cwd = join(state.started.cwd, subfolderOf(state, agent));
    this.mayRead = readable(rules, where);
    this.#run = run;
    this.#agent = agent;
    this.#where = where;
    this.#protocol = runtimeOf(run.settings, definition)?.protocol;
  }

  /** All that it has before its first call. An ACP agent hears nothing between calls, so it gets each path rule now. */
  atStart(): Selection {
    const { instructions } = this.#run.settings;
    return this.#protocol === "acp"
      ? instructions.withPathRules(this.cwd, this.mayRead)
      : instructions.atStart(this.cwd, this.mayRead);
  }

  /** Parts of its system prompt. */
  forPrompt(): string[] {
    const { files, omissions } = this.atStart();
    return [
      ...(this.#protocol === "pi" ? this.#unknownToPi(files) : files).map((file) => this.quote(file)),
      ...this.announce(omissions),
      ...(this.#protocol === "acp" ? [SUBFOLDERS] : []),
    ];
  }

  /** The text begins after the first empty line. */
  quote({ path, text, paths }: InstructionFile): string {
    const scope = paths ? `, for files that match ${namesOf(paths)}` : "";
    return `Instructions from ${shownName(this.#shown(path))}${scope}:\n\n${text}`;
  }

  /** Warns the person, and gives the words for the model. Those have no reason, whose remedy is not the model's to apply. */
  announce(omissions: Omission[]): string[] {
    for (const message of warningsOf(omissions)) this.#run.writer.warnOnce({ agent: this.#agent.id, message });
    return [...Map.groupBy(omissions, ({ isTooLarge }) => (isTooLarge ? TOO_LARGE : LEFT_OUT))].map(
      ([words, some]) => `${words}: ${namesOf(some.map(({ path }) => this.#shown(path)))}`,
    );
  }

  /** From the working folder, so that it leads no agent out of its worktree. */
  #shown(path: string): string {
    const { root, project } = this.#run.writer.state.started;
    return [root ?? project, project].some((top) => isWithin(top, path)) ? relative(this.cwd, path) : path;
  }

  #unknownToPi(files: InstructionFile[]): InstructionFile[] {
    const { commandEnv, toolEnv } = this.#run.settings;
    const known = readByPi(this.#where.cwd, commandEnv ?? toolEnv);
    const original = toOriginal(this.#where.copies);
    return files.filter(
      ({ path, text, kind }) =>
        kind !== "Pi's prompt" &&
        !known.some((file) => file.text === text || realPath(original(file.path)) === realPath(path)),
    );
  }
}
