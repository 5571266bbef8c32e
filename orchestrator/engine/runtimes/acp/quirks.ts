import type { ContentChunk, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";

// What some programs say only outside the schema, and a true record needs.

/** Gemini CLI has its thoughts in neither its output nor its total, which the numbers alone may not show. */
export const countsThoughtsApart = (program: string) => program === "gemini-cli";

/** Gemini CLI begins a message anew when it sends a broken request again. */
export const startsOver = ({ _meta }: ContentChunk) => _meta?.reset === true;

/** Codex gives a command's output here alone, piece by piece. */
export function printedIn({ _meta }: ToolCallUpdate): string {
  const { data } = (_meta?.terminal_output_delta ?? _meta?.terminal_output ?? {}) as { data?: unknown };
  return typeof data === "string" ? data : "";
}

/** Codex passes on a model's error as if it were the answer, and then ends its turn as usual. */
export function tellsOfError({ _meta }: SessionUpdate): boolean {
  const { threadStatus } = (_meta?.codex ?? {}) as { threadStatus?: { type?: unknown } };
  return threadStatus?.type === "systemError";
}
