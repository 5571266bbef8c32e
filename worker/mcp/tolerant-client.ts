import { Client, type Request, type RequestOptions, type StandardSchemaV1 } from "@modelcontextprotocol/client";
import { Value } from "typebox/value";
import { isRecord } from "../../system/is-record.ts";
import { acceptableSchema } from "./declarations.ts";

type Fields = Record<string, unknown>;

/**
 * The SDK refuses a whole answer for one fault in it. A call that has taken effect would then be reported as failed, and
 * one odd tool would cost a server all the others.
 */
export class TolerantClient extends Client {
  /** Kept from the SDK, which would hold results to them. */
  readonly #outputSchemas = new Map<unknown, unknown>();

  // The result has the type of whichever of the SDK's overloads was called.
  override request(request: Request, ...rest: unknown[]): Promise<never> {
    const options = rest.at(-1) as RequestOptions | undefined;
    const repaired = (repair: (result: Fields) => Fields) =>
      super.request(request, schemaOf(repair), options) as Promise<never>;
    if (request.method === "tools/list") return repaired((page) => this.#repairList(page));
    if (request.method === "tools/call") return repaired((result) => this.#repairResult(result, request.params?.name));
    return Reflect.apply(super.request, this, [request, ...rest]);
  }

  #repairList({ tools, nextCursor, ...page }: Fields): Fields {
    if (!Array.isArray(tools)) throw new Error("Its answer has no list of tools.");
    // What has no name cannot be called, and is no tool.
    const named = tools.filter(isRecord).filter(({ name }) => typeof name === "string");
    for (const { name, outputSchema } of named) this.#outputSchemas.set(name, outputSchema);
    return {
      ...page,
      nextCursor: nextCursor ?? undefined,
      tools: named.map(({ name, description, inputSchema, annotations }) => ({
        name,
        description: typeof description === "string" ? description : undefined,
        inputSchema: { ...(isRecord(inputSchema) && inputSchema), type: "object" },
        annotations: { readOnlyHint: isRecord(annotations) && annotations.readOnlyHint === true ? true : undefined },
      })),
    };
  }

  #repairResult({ content, structuredContent, isError }: Fields, tool: unknown): Fields {
    const structured = structuredContent ?? undefined;
    const note = isError ? undefined : noteOn(structured, this.#outputSchemas.get(tool));
    const parts = [content ?? [], note ? { type: "text", text: note } : []].flat();
    return { content: parts, structuredContent: structured, isError: isError ? true : undefined };
  }
}

function noteOn(structured: unknown, schema: unknown): string | undefined {
  if (!isRecord(schema)) return undefined;
  if (structured === undefined) return "[The server gave no structured content, although the tool declares some.]";
  try {
    if (Value.Check(acceptableSchema(schema), structured)) return undefined;
  } catch {
    // A schema that cannot be read fits nothing.
  }
  return "[The structured content does not fit the schema that the tool declares.]";
}

const schemaOf = (repair: (result: Fields) => Fields): StandardSchemaV1 => ({
  "~standard": {
    version: 1,
    vendor: "brood",
    validate: async (result) => ({ value: repair(isRecord(result) ? result : {}) }),
  },
});
