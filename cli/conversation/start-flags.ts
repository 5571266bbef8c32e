import type { Effort } from "../../protocol/effort.ts";
import type { Flags } from "../../protocol/plan.ts";
import type { RunState } from "../../state/state.ts";
import { isRecord } from "../../system/is-record.ts";

/** The flags of each start of a conversation's run: the person's, those that the run had, and a template's. */
export class StartFlags {
  /** From the command line, `/model` and `/effort`. */
  readonly chosen: Flags;
  /** What the front matter of earlier templates asks of the next start. */
  lasting: Flags = {};
  /** The run keeps a model by itself, and the person may yet change it in the dashboard. So it is given only once. */
  #newModel?: string;
  #effort?: Effort;
  /** Those of a run that was opened again. */
  readonly #kept: Flags = {};

  constructor(chosen: Flags, earlier?: RunState) {
    this.chosen = { ...chosen };
    this.#newModel = chosen.model;
    if (!earlier) return;
    const { model, effort, agent, ...kept } = earlier.started.flags;
    this.#kept = kept;
    this.#effort = earlier.topLevel[0]?.chosenEffort ?? effort;
    this.lasting = agent ? { agent } : {};
  }

  get upcoming(): Pick<Flags, "model" | "effort"> {
    return { model: this.#newModel, effort: this.chosen.effort ?? this.#effort };
  }

  /** For what reads the settings beside a start, so that a run's restrictions hold there too. */
  get standing(): Flags {
    return { ...this.#kept, ...this.chosen };
  }

  setModel(model: string): void {
    this.chosen.model = this.#newModel = model;
  }

  setEffort(effort: Effort | undefined): void {
    this.chosen.effort = this.#effort = effort;
  }

  /** `added` is what this message's template asks for. The run's `effort` and `settings` give way to these. */
  next(added: Flags = {}, { isNew = false } = {}): Flags {
    const { model, ...chosen } = this.chosen;
    const flags = { ...this.lasting, ...chosen, ...added };
    const inherited = isNew ? this.#kept : {};
    const settings = combine(this.#kept.settings, flags.settings) as Flags["settings"];
    const named = (isNew ? model : this.#newModel) ?? flags.model;
    const all = { ...inherited, ...flags, model: named, effort: flags.effort ?? this.#effort, settings };
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
  }

  /** After a start. */
  taken(lasting: Flags = {}): void {
    const { model, ...kept } = this.lasting;
    this.lasting = { ...kept, ...lasting };
    this.#newModel = undefined;
  }
}

/** A template adds its hooks and rules to those that the run had, and takes none away. */
function combine(kept: unknown, added: unknown): unknown {
  if (Array.isArray(kept) && Array.isArray(added)) return [...kept, ...added];
  if (!isRecord(kept) || !isRecord(added)) return added ?? kept;
  return Object.fromEntries(Object.keys({ ...kept, ...added }).map((key) => [key, combine(kept[key], added[key])]));
}
