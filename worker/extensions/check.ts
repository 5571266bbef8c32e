import { createLoader } from "./load.ts";

// Only a worker that was started for the check imports this.

process.on("uncaughtException", () => {}); // The run itself will deal with it.

/** Throws what would keep this extension from loading after those before it. */
export const checkExtension = createLoader().load;
