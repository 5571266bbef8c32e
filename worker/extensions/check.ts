import { createLoader } from "./load.ts";

// Only a worker that was started for the check imports this.

process.on("uncaughtException", () => {}); // The run itself will deal with it.

const { load, handlers } = createLoader();

/** Throws what would keep this extension from loading after those before it. */
export async function checkExtension(file: string): Promise<{ guardsCalls: boolean }> {
  await load(file);
  return { guardsCalls: handlers.tool_call.length > 0 };
}
