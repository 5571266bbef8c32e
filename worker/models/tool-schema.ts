import type { ToolDeclaration } from "./request.ts";

interface Schema {
  properties?: Record<string, unknown>;
  required?: string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

/**
 * A tool's schema with a plain object at its root, as the APIs demand. Alternatives become one object that has the
 * properties of them all. That is looser than the original, against which the call is still checked.
 */
export function objectSchema(parameters: object): { type: "object"; [keyword: string]: unknown } {
  return { ...flatten(parameters), type: "object" };
}

/** Tools as Chat Completions and Ollama declare them. */
export const functionTools = (tools: ToolDeclaration[]) =>
  tools.map(({ name, description, parameters }) => ({
    type: "function" as const,
    function: { name, description, parameters: objectSchema(parameters) },
  }));

function flatten({ anyOf = [], oneOf = [], allOf = [], ...root }: Schema): Schema {
  const all = [root, ...allOf.map(flatten)];
  const alternatives = [...anyOf, ...oneOf].map(flatten);
  if (all.length + alternatives.length === 1) return { ...root, properties: root.properties ?? {} };

  const inEvery = alternatives[0]?.required?.filter((name) =>
    alternatives.every((one) => one.required?.includes(name)),
  );
  const required = new Set([...all.flatMap((one) => one.required ?? []), ...(inEvery ?? [])]);
  const declared = [...all, ...alternatives].flatMap((one) => Object.entries(one.properties ?? {}));
  const properties = [...Map.groupBy(declared, ([name]) => name)].map(([name, entries]) => {
    const forms = [...new Map(entries.map(([, form]) => [JSON.stringify(form), form])).values()];
    return [name, forms.length === 1 ? forms[0] : { anyOf: forms }];
  });
  return { ...root, properties: Object.fromEntries(properties), required: [...required] };
}
