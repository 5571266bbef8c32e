import { createReadStream } from "node:fs";
import { UsageError, within } from "../../system/errors.ts";
import { isRecord } from "../../system/is-record.ts";
import { decodeInput, readAtMost } from "./read.ts";

/** With room for indentation: the schema itself has a lower limit. */
const MAX_BYTES = 1_000_000;

/** The file of `--schema`. */
export async function readSchemaFile(file: string): Promise<Record<string, unknown>> {
  const source = `--schema ${file}`;
  const bytes = await readAtMost(createReadStream(file), MAX_BYTES).catch((error: NodeJS.ErrnoException) => {
    throw new UsageError(`${source}: The file cannot be read (${error.code}). Name a file that holds a JSON Schema.`);
  });
  if (!bytes) throw new UsageError(`${source}: The file is over the limit of 1 MB.`);
  const text = decodeInput(bytes, source);
  const schema = within(source, () => JSON.parse(text));
  if (!isRecord(schema)) throw new UsageError(`${source}: A JSON Schema is an object, such as {"type": "object"}.`);
  return schema;
}
