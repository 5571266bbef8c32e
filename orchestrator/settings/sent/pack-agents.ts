import { redact } from "../../../protocol/secrets.ts";
import type { AgentFile } from "../agents/agent-file.ts";
import type { AgentEntry } from "../settings-file.ts";
import { movedCommand, packHooks, whyLocal } from "./pack-commands.ts";
import type { Sender } from "./sender.ts";

/** Packs agents' definitions. One whose guard cannot travel is unavailable in the pool, and costs the others nothing. */
export class AgentPacker {
  readonly unavailable: Record<string, string> = {};
  readonly #sender: Sender;
  readonly #skipped: string[];

  constructor(sender: Sender, skipped: string[]) {
    this.#sender = sender;
    this.#skipped = skipped;
  }

  files(files: AgentFile[]): AgentFile[] {
    const sender = this.#sender;
    return files.flatMap((file) => {
      const { name, path, inProject, entry, toolCeiling, isDontAsk, package: from } = file;
      if (sender.isFoundThere(path, file)) return [];
      sender.replaceIfLink(path);
      const problem = redact(file.problem, sender.settings.secrets);
      const sent = { name, entry: problem ? { prompt: "" } : this.entry(name, entry, path), toolCeiling, isDontAsk };
      sender.refuseSecretIn(sent, sender.name(path));
      return {
        ...sent,
        path: `${sender.name(path)} (sent)`,
        inProject,
        isSent: true,
        problem,
        package: from && { name: from.name, root: sender.copyOf(from.root), variables: {} },
      };
    });
  }

  entry(name: string, written: AgentEntry, source: string): AgentEntry {
    const sender = this.#sender;
    const { project } = sender.where;
    const { description, prompt, verify, hooks: writtenHooks, ...rest } = written;
    const { hooks, guards } = this.#hooks(writtenHooks, source);
    const why = verify && whyLocal(verify, project, sender);
    // One that only needs a variable or an ignored file may find it there, and otherwise fails.
    const isLocal = why && /secret|home/.test(why);
    if (isLocal) guards.push(`Its verify command in ${sender.name(source)} ${why}.`);
    if (guards.length > 0) this.unavailable[name] = `The agent ${name} cannot be used in a pool. ${guards.join(" ")}`;
    const texts = redact({ description, prompt }, sender.settings.secrets);
    return { ...rest, ...texts, hooks, verify: verify && !isLocal ? movedCommand(verify, sender) : undefined };
  }

  #hooks(written: AgentEntry["hooks"], source: string): ReturnType<typeof packHooks> {
    const sender = this.#sender;
    try {
      return packHooks(written ?? {}, { source, folder: sender.where.project, skipped: this.#skipped }, sender);
    } catch {
      return { hooks: undefined, guards: [`Its hooks in ${sender.name(source)} cannot be read.`] };
    }
  }
}
