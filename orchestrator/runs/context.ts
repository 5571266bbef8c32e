import type { RunStore } from "../store/store.ts";

/** What every operation of the service works with. */
export interface ServiceContext {
  store: RunStore;
  env: NodeJS.ProcessEnv;
  /** Tells the person of something that went wrong beside an operation, and did not stop it. */
  warn(message: string): void;
}
