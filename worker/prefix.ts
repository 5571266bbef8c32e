import { hash } from "node:crypto";
import type { Tool } from "./tools/tool.ts";

/** What comes before the conversation in a request. */
export interface Prefix {
  system: string;
  tools: Tool[];
  bytes: number;
  /** Reasoning that a server has signed holds only under the prefix that it was made with. */
  digest: string;
}

/** Gives `earlier` back if nothing has changed, as at most turns. */
export function prefixOf(system: string, tools: Tool[], earlier?: Prefix): Prefix {
  const hasSameTools = earlier?.tools.length === tools.length && earlier.tools.every((tool, at) => tool === tools[at]);
  if (hasSameTools && earlier.system === system) return earlier;
  const text = JSON.stringify([system, tools]);
  return { system, tools, bytes: Buffer.byteLength(text), digest: hash("sha256", text, "base64url").slice(0, 12) };
}
