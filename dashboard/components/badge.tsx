import type { DisplayState } from "../../state/display-state.ts";
import type { RunStatus } from "../../state/snapshot.ts";

type Status = DisplayState | RunStatus | "quiet";

const SIGNS: Partial<Record<Status, string>> = {
  succeeded: "✓",
  failed: "✕",
  aborted: "■",
  suspended: "‖",
  paused: "‖",
  blocked: "?",
  quiet: "!",
  backoff: "↻",
  tool: "▸",
  waiting: "○",
  queued: "·",
};

export const signOf = (status: Status) => SIGNS[status] ?? "●";

/** A sign and a word, so that colour is never the only signal. */
export function Badge({ status, cause }: { status: Status; cause?: string }) {
  return (
    <span className={`badge is-${status}`}>
      <span aria-hidden="true">{signOf(status)}</span> {`${status}${cause ? `: ${cause}` : ""}`}
    </span>
  );
}
