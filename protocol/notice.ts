import type { EventOf } from "./events.ts";
import type { Secrets } from "./secrets.ts";

export const NOTICE_EVENTS = ["asks", "stuck", "suspended", "ended"] as const;
type NoticeEvent = (typeof NOTICE_EVENTS)[number];

export const DEFAULT_STUCK_MS = 5 * 60_000;

/** What `notify.command` and `notify.url` are given. Its fields are public. */
export interface Notice {
  id: string;
  run: string;
  event: NoticeEvent;
  text: string;
  agent?: string;
  status?: EventOf<"run.ended">["status"];
}

/** Where notices go. Messages call it by its `name`, since a URL or a command may hold a token. */
export type Recipient = { name: string; on: readonly NoticeEvent[] } & ({ command: string } | { url: string });

/** All that a notifier is told, on its standard input. It answers with a line for each failure. */
export interface NotifierTask {
  run: string;
  /** The `seq` before the first event that it is started for. */
  after: number;
  recipients: Recipient[];
  secrets: Secrets;
  /** Whether it keeps trying for a while after the run has stopped, as it may where nobody waits for that. */
  lingers: boolean;
  /** On a pool's machine, which it holds up and whose next life goes on from its log: the folder for a command. */
  inPool?: { cwd: string };
  /** Of the store, and of the file that says which notices have gone out. */
  paths: { store: string; notices: string };
}
