import { hash } from "node:crypto";

export const namedFrame = (type, fields = {}) => `event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`;

/** Stands in for a signature: reasoning must come back exactly as it was sent. */
export const sealOf = (reasoning) => hash("sha1", reasoning);

export function demand(condition, fault) {
  if (!condition) throw new Error(`Malformed request: ${fault}.`);
}

/** Every API wants each call answered once, before anything else is said. */
export function checkPairs(items: { role: string; call?: string; result?: string }[]) {
  const used = new Set();
  const open = new Set();
  let answering = false;
  for (const { role, call, result } of items) {
    if (result !== undefined) demand(open.delete(result), `the result ${result} answers no open call`);
    else if (answering || role !== "assistant") demand(open.size === 0, `no result for ${[...open]}`);
    answering = result !== undefined;
    if (call === undefined) continue;
    demand(!used.has(call), `the id ${call} is used twice`);
    used.add(call);
    open.add(call);
  }
  demand(open.size === 0, `no result for ${[...open]}`);
}
