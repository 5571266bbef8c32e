import type { Flags } from "../../../protocol/plan.ts";
import { readable } from "../../../protocol/rules/verdict.ts";
import { loadSettings } from "../../settings/load.ts";
import { projectFolder } from "../../settings/project.ts";
import { usableModels } from "../../settings/servers/usable-models.ts";
import { openProject } from "../../settings/sources.ts";
import { asPerson } from "../../workspace/checkpoints/persons-commands.ts";
import { type ServiceContext, withJournal } from "../context.ts";
import { listRun, type RunListing } from "../list.ts";
import { listCallables } from "../templates/callables.ts";
import { attachMentioned, mentionOf } from "./mentions.ts";
import { PathFinder } from "./path-finder.ts";
import type { RewindChoice } from "./rewind.ts";
import { type RewindPoint, RunHistory } from "./rewind-points.ts";
import { type CommandOptions, runCommand } from "./run-command.ts";

const MAX_LISTED = 50;
const MAX_OPENED = 500;

/** What a conversation needs besides its run. */
export class Conversations {
  readonly mentionOf = mentionOf;
  readonly #context: ServiceContext;
  readonly #cwd: string;
  readonly #paths: PathFinder;

  constructor(context: ServiceContext, cwd: string) {
    this.#context = context;
    this.#cwd = cwd;
    this.#paths = new PathFinder(cwd, context.env);
  }

  /** This project's runs that have a lead, newest first. */
  async list(): Promise<RunListing[]> {
    const { store } = this.#context;
    const listings: RunListing[] = [];
    for (const run of (await store.list(projectFolder(this.#cwd))).slice(0, MAX_OPENED)) {
      if (await this.#hasLead(run.id)) listings.push(await listRun(store, run));
      if (listings.length === MAX_LISTED) break;
    }
    return listings;
  }

  /** What `/name` can call. */
  async callables(flags: Flags) {
    return listCallables((await openProject(this.#invocation(flags))).where);
  }

  /** The best matches for what follows an `@`. A folder ends in a slash. */
  findPaths(query: string): Promise<string[]> {
    return this.#paths.find(query);
  }

  /** Adds the files that a typed message names with `@`. */
  async attach(text: string, flags: Flags): Promise<{ text: string; warnings: string[] }> {
    if (!text.includes("@")) return { text, warnings: [] };
    const { rules, agents, secrets, project } = await this.#settings(flags);
    const where = { cwd: this.#cwd, project, env: this.#context.env };
    const mayRead = readable([...rules, agents.get(flags.agent ?? "lead")?.rules ?? []].flat(), where);
    return attachMentioned(text, { ...where, mayRead, secrets });
  }

  /** The person's own command, to which no rule and no sandbox applies. */
  async runCommand(command: string, { flags, ...options }: CommandOptions & { flags: Flags }) {
    const { toolEnv, commandEnv = toolEnv, secrets } = await this.#settings(flags);
    return asPerson(() => runCommand(command, { ...options, cwd: this.#cwd, env: commandEnv, secrets }));
  }

  async models(flags: Flags): Promise<string[]> {
    const { models } = await usableModels((await this.#settings(flags)).models);
    return models.map(({ name }) => name);
  }

  /** Resolves to its full name. One that cannot be used is a `UsageError`. */
  async checkModel(name: string, flags: Flags): Promise<string> {
    return (await this.#settings(flags)).models.resolve(name).name;
  }

  /** Oldest first. */
  rewindPoints(id: string): Promise<RewindPoint[]> {
    return withJournal(this.#context, id, (journal) => new RunHistory(journal.read()).points());
  }

  /** For a run that is not live. A refusal is a `UsageError`, and has changed nothing. */
  async rewind(id: string, point: Pick<RewindPoint, "seq">, choice: RewindChoice): Promise<{ message: string }> {
    return (await import("./rewind.ts")).rewindRun(this.#context, id, point.seq, choice);
  }

  #invocation(flags: Flags) {
    return { cwd: this.#cwd, flags, env: this.#context.env };
  }

  #settings(flags: Flags) {
    return loadSettings(this.#invocation(flags));
  }

  /** One that cannot be read cannot be opened again either. `brood ls` names it. */
  #hasLead(id: string): Promise<boolean> {
    return withJournal(this.#context, id, (journal) => {
      const [first] = journal.readRunEvents();
      return first?.type === "run.started" && first.plan?.kind === "task";
    }).catch(() => false);
  }
}
