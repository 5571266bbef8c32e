import { type Settings, start } from "brood";

/** Has an agent clear out a folder. It may remove only what `mayRun` approves. Resolves to the agent's account. */
export async function tidy(folder: string, mayRun: (call: string) => boolean, settings?: Settings): Promise<string> {
  const run = await start({
    task: "Remove the build output and logs from this folder, with one rm for each. Say what is left.",
    cwd: folder,
    settings: { ...settings, permissions: { ask: ["bash(rm *)"] } },
    onRequest: ({ kind, text }) => {
      if (kind === "question") return "When in doubt, keep the file.";
      return mayRun(text) ? "allow" : "deny";
    },
    signal: AbortSignal.timeout(10 * 60_000),
  });
  const { status, cause, result = "" } = await run.outcome;
  if (status !== "succeeded") throw new Error(`Run ${run.id} ${status} (${cause}). See: brood status ${run.id}`);
  return result;
}
