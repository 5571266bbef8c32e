import type { Secrets } from "../../protocol/secrets.ts";
import { fold } from "../../state/fold.ts";
import { RunReader } from "../../state/reader.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import type { RunState } from "../../state/state.ts";
import type { KeptWorkers } from "../engine/jobs/kept-workers.ts";
import type { Share } from "../engine/share.ts";
import type { JournalView, RunStore } from "../store/store.ts";
import type { Stores } from "./stores.ts";

/** What every operation of the service works with. */
export interface ServiceContext {
  store: RunStore;
  /** Absent on a pool's machine, whose store has one run. */
  stores?: Stores;
  env: NodeJS.ProcessEnv;
  /** The person's folder, into whose checkout a pool's run is merged. */
  cwd?: string;
  /** Tells the person of something that went wrong beside an operation, and did not stop it. */
  warn(message: string): void;
  /** Whether this process is in the background, where nobody waits for its exit or reads what it prints. */
  isDetached?: boolean;
  /** For a supervisor that has one slice of a batch. */
  share?: Share;
  /** For a conversation, in which what the lead leaves running outlives each start. */
  keeper?: {
    idle(): Promise<void>;
    workersFor(context: ServiceContext, id: string, secrets: Secrets): Promise<KeptWorkers>;
  };
}

export async function withJournal<Result>(
  { store }: ServiceContext,
  id: string,
  use: (journal: JournalView) => Result | Promise<Result>,
): Promise<Result> {
  const journal = await store.open(id);
  try {
    return await use(journal);
  } finally {
    journal.close();
  }
}

/** From its journal alone: no supervisor is asked for live output. */
export function readRun(context: ServiceContext, id: string): Promise<RunSnapshot> {
  return withJournal(context, id, (journal) => new RunReader(journal).read());
}

/** The state of its starts and ends alone, with no agent. It is quick however long the run. */
export function readOutline(context: ServiceContext, id: string): Promise<RunState> {
  return withJournal(context, id, (journal) => fold(journal.readRunEvents()));
}

/** The pool that has this run, unless it is this machine's own. */
export const poolOf = async ({ stores }: ServiceContext, id: string) =>
  stores?.local.has(id) ? undefined : stores?.findPool();
