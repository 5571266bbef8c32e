import type { ExportSettings } from "./settings.ts";

/** Undefined without any `OTEL_*` variable, and then nothing more is loaded. */
export async function loadExportSettings(env: NodeJS.ProcessEnv): Promise<ExportSettings | undefined> {
  if (!Object.keys(env).some((name) => name.startsWith("OTEL_"))) return undefined;
  return (await import("./settings.ts")).exportSettings(env);
}
