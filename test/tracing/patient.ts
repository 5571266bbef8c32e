import { exportLive } from "../../tracing/export.ts";

/** Unbundled and on a busy machine, the SDK can take longer to load than a run's exit would wait. */
export const exportPatiently = (view, after, env) => exportLive(view, { after }, env, 60_000);
