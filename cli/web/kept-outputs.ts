import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import type { ReadKept } from "../../protocol/kept-output.ts";

/** The long outputs of a run that a page follows. A pool's are fetched when a step first names one that is not here. */
export class KeptOutputs {
  /** Goes up when more may have come. */
  loads = 0;
  readonly #runs: Runs;
  readonly #view: RunView;
  readonly #asked = new Set<string>();
  #read?: ReadKept;
  #isLoading = false;

  constructor(runs: Runs, view: RunView) {
    this.#runs = runs;
    this.#view = view;
  }

  async load(): Promise<void> {
    if (!this.#view.pool) this.#read = await this.#runs.keptOutputs(this.#view.id);
  }

  read: ReadKept = (name, side) => {
    const text = this.#read?.(name, side);
    if (text === undefined && this.#view.pool && !this.#isLoading && !this.#asked.has(name)) void this.#fetch(name);
    return text;
  };

  async #fetch(name: string): Promise<void> {
    this.#isLoading = true;
    this.#asked.add(name);
    this.#read = await this.#runs.keptOutputs(this.#view.id).catch(() => this.#read);
    this.#isLoading = false;
    this.loads++;
  }
}
