import { existsSync } from "node:fs";
import { join } from "node:path";
import type { RuleSet } from "../../protocol/assignment.ts";
import { type Layer, ownOf } from "./layers.ts";
import { homeFolder, isWithin, realPath, type Where } from "./places.ts";

/** From the home folder. */
const CREDENTIALS = `
  .ssh .gnupg .password-store .netrc .git-credentials .config/git/credentials .config/gh/hosts.yml .config/glab-cli
  .aws .azure .config/gcloud .oci .kube/config .docker/config.json .vault-token .terraform.d/credentials.tfrc.json
  .npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .pgpass .my.cnf .s3cfg .config/rclone
  .cache/huggingface/token .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .pi/agent/auth.json
`
  .trim()
  .split(/\s+/);
const PUBLIC = ["~/.ssh/*.pub", "~/.ssh/known_hosts"];

/** Reading a credential file asks first. Only an `allow` rule of the user's own lifts that. */
export function credentialRules(layers: Layer[], { project, env }: Where): RuleSet[] {
  // Every call pays for each rule, so there is none for a file that the user does not have.
  const guarded = CREDENTIALS.filter((name) => {
    const path = join(homeFolder(env), name);
    return existsSync(path) && !isWithin(realPath(path), realPath(project));
  });
  if (guarded.length === 0) return [];
  const allowed = ownOf(layers).flatMap(({ values }) => values.permissions?.allow ?? []);
  const ask = guarded.map((name) => `read(~/${name})`);
  return [{ deny: [], ask, allow: [...PUBLIC.map((path) => `read(${path})`), ...allowed], origin: "built in" }];
}
