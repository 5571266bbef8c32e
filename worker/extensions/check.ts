import type { ExtensionFacts } from "../../protocol/worker-methods.ts";
import { createLoader } from "./load.ts";

// Only a worker that was started for the check imports this.

process.on("uncaughtException", () => {}); // The run itself will deal with it.

const off = new Set<string>();
const { load, registry } = createLoader((_file, part) => off.add(part));

/** Throws what would keep this extension from loading after those before it. */
export async function checkExtension(file: string): Promise<ExtensionFacts> {
  const { tools, handlers, lifecycle } = registry;
  const toolsBefore = tools.length;
  off.clear();
  await load(file).catch((error) => {
    tools.length = toolsBefore;
    throw error;
  });
  const hooks = Object.entries({ ...handlers, ...lifecycle }).flatMap(([name, list]) =>
    list.some((entry) => entry.file === file) ? name : [],
  );
  return { hooks, hasTools: tools.length > toolsBefore, off: [...off] };
}
