import type { Findings } from "./findings.ts";
import type { Layer } from "./layers.ts";
import { withoutKeys } from "./models/provider-keys.ts";
import type { Settings } from "./settings.ts";

/** What Node, git and a worker's own requests go by. */
const OWN_VARIABLES = [
  /^(PATH|HOME|TMPDIR|LANG|TZ)$/,
  /^(LC|LD|DYLD|XDG|GIT|OTEL|BROOD|OPENSSL|SSL_CERT)_/,
  /^NODE_(OPTIONS|PATH|COMPILE_CACHE|EXTRA_CA_CERTS|TLS_REJECT_UNAUTHORIZED|USE_\w+)$/,
  /^(https?|all|no)_proxy$/i,
];

const CLAUDES_SERVER = /^(ANTHROPIC_BASE_URL|CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)|HTTPS_PROXY)$/i;
const CLAUDES_OWN = /^(ANTHROPIC|CLAUDE|OTEL|MCP|DISABLE|BASH_(DEFAULT|MAX)|MAX_(THINKING|MCP))_/;

interface Sources {
  env: NodeJS.ProcessEnv;
  commandEnv?: NodeJS.ProcessEnv;
  keyVariables: string[];
  passEnv?: string[];
  layers?: Layer[];
}

/**
 * A worker never runs in a `commandEnv`, whose proxy or `NODE_OPTIONS` would get hold of the providers' keys. Nor does
 * it then get more of the host's variables than it needs, since an extension's commands inherit them.
 */
export function environmentsOf(
  { env, commandEnv, keyVariables, passEnv, layers = [] }: Sources,
  findings: Findings,
): Pick<Settings, "toolEnv" | "commandEnv"> {
  const host = withoutKeys(env, keyVariables, passEnv);
  const added = variablesOf(layers, (variables) => withoutKeys(variables, keyVariables, passEnv, env), findings);
  if (!commandEnv)
    return { toolEnv: host, ...(Object.keys(added).length > 0 && { commandEnv: { ...host, ...added } }) };
  const given = withoutKeys(commandEnv, keyVariables, passEnv, env);
  // Whoever spreads `process.env` into it means no more than the usual.
  const hidden = Object.keys(commandEnv).filter((name) => !(name in given) && commandEnv[name] !== env[name]);
  if (hidden.length > 0) {
    findings.warn(
      `Commands do not get ${hidden.join(", ")} from env: a provider's key is hidden from them, unless the setting passEnv names it.`,
    );
  }
  const own = Object.entries(host).filter(([name]) => OWN_VARIABLES.some((pattern) => pattern.test(name)));
  return { toolEnv: Object.fromEntries(own), commandEnv: { ...added, ...given } };
}

/** The `env` of Claude Code's settings. It is for commands, and never moves a conversation or a key to another server. */
function variablesOf(layers: Layer[], keyless: (env: NodeJS.ProcessEnv) => NodeJS.ProcessEnv, findings: Findings) {
  const all: NodeJS.ProcessEnv = {};
  for (const { source, env = {} } of layers) {
    const given = keyless(env);
    for (const name of Object.keys(env)) {
      if (!(name in given))
        findings.drop(
          source,
          `env.${name}: a provider's key comes from your own environment, and is hidden from commands`,
        );
      else if (CLAUDES_SERVER.test(name))
        findings.warn(
          `${name} in ${source} reaches only commands. It does not choose the server that Brood asks: set that under providers.`,
        );
      else if (CLAUDES_OWN.test(name))
        findings.drop(source, `what env.${name} means to Claude Code: only commands get it`);
    }
    Object.assign(all, given);
  }
  return all;
}
