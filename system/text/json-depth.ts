/** `JSON.parse` reads deeper values than `JSON.stringify` can write to the journal, or a schema can be tried on. */
export const MAX_JSON_DEPTH = 200;

export function isTooDeep(value: unknown, levels = MAX_JSON_DEPTH): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isTooDeep(inner, levels - 1));
}
