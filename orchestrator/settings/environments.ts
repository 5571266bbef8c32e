import type { Findings } from "./findings.ts";
import { withoutKeys } from "./models/provider-keys.ts";
import type { Settings } from "./settings.ts";

/** What Node, git and a worker's own requests go by. */
const OWN_VARIABLES = [
  /^(PATH|HOME|TMPDIR|LANG|TZ)$/,
  /^(LC|LD|DYLD|XDG|GIT|OTEL|BROOD|OPENSSL|SSL_CERT)_/,
  /^NODE_(OPTIONS|PATH|COMPILE_CACHE|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED|USE_\w+)$/,
  /^(https?|all|no)_proxy$/i,
];

interface Sources {
  env: NodeJS.ProcessEnv;
  commandEnv?: NodeJS.ProcessEnv;
  keyVariables: string[];
  passEnv?: string[];
}

/**
 * A worker never runs in a `commandEnv`, whose proxy or `NODE_OPTIONS` would get hold of the providers' keys. Nor does
 * it then get more of the host's variables than it needs, since an extension's commands inherit them.
 */
export function environmentsOf(
  { env, commandEnv, keyVariables, passEnv }: Sources,
  findings: Findings,
): Pick<Settings, "toolEnv" | "commandEnv"> {
  const host = withoutKeys(env, keyVariables, passEnv);
  if (!commandEnv) return { toolEnv: host };
  const given = withoutKeys(commandEnv, keyVariables, passEnv, env);
  // Whoever spreads `process.env` into it means no more than the usual.
  const hidden = Object.keys(commandEnv).filter((name) => !(name in given) && commandEnv[name] !== env[name]);
  if (hidden.length > 0) {
    findings.warn(
      `Commands do not get ${hidden.join(", ")} from env: a provider's key is hidden from them, unless the setting passEnv names it.`,
    );
  }
  const own = Object.entries(host).filter(([name]) => OWN_VARIABLES.some((pattern) => pattern.test(name)));
  return { toolEnv: Object.fromEntries(own), commandEnv: given };
}
