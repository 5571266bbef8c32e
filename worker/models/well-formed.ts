/** Replaces half surrogate pairs, which the APIs refuse. They are the only ones that `JSON.stringify` escapes. */
export function wellFormedJson(json: string): string {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\\\|\\ud[89a-f]../g, (sequence) => (sequence === "\\\\" ? sequence : "\ufffd"));
}

export function argumentsJson(args: Record<string, unknown>): string {
  return wellFormedJson(JSON.stringify(args));
}
