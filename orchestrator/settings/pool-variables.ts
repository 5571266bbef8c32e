import type { Layer } from "./layers.ts";
import { VARIABLE } from "./variables.ts";

/** What `pg` and Temporal's client take a login from. */
const USUAL = ["PGPASSWORD", "TEMPORAL_API_KEY", "TEMPORAL_TLS_CLIENT_KEY_DATA", "TEMPORAL_CODEC_AUTH"];
const GRPC_HEADER = /^TEMPORAL_GRPC_META_/;
/** A URL may be made with these, and commands need them. */
const ORDINARY = /^(HOME|USER|LOGNAME|PWD|PATH|TMPDIR|HOSTNAME|BROOD_HOME|XDG_\w+)$/;

/**
 * The variables that open a pool's servers, and with them its machines. They are hidden as providers' keys are.
 * `ofMachine` is given on a machine, which has a pool whatever these layers say.
 */
export function poolVariablesOf(layers: Layer[], env: NodeJS.ProcessEnv, ofMachine?: string[]): string[] {
  const pools = layers.flatMap(({ values }) => values.pool ?? []);
  if (pools.length === 0 && !ofMachine) return [];
  const named = pools.flatMap(({ database = "" }) => Array.from(database.matchAll(VARIABLE), ([, name = ""]) => name));
  return [
    ...named.filter((name) => !ORDINARY.test(name)),
    ...USUAL,
    ...Object.keys(env).filter((name) => GRPC_HEADER.test(name)),
    ...(ofMachine ?? []),
  ];
}
