import { existsSync } from "node:fs";
import { join } from "node:path";
import type { RuleSet } from "../../protocol/rules/rule.ts";
import { isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import { type Layer, ownOf } from "./layers.ts";
import { type Folders, homeFolder } from "./paths.ts";

/** From the home folder. */
const CREDENTIALS = `
  .ssh .gnupg .password-store .netrc .git-credentials .config/git/credentials .config/gh/hosts.yml .config/glab-cli
  .aws .azure .config/gcloud .oci .kube/config .docker/config.json .vault-token .terraform.d/credentials.tfrc.json
  .npmrc .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .pgpass .my.cnf .s3cfg .config/rclone
  .cache/huggingface/token .claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .pi/agent/auth.json
`
  .trim()
  .split(/\s+/);
const PUBLIC = ["read(~/.ssh/*.pub)", "read(~/.ssh/known_hosts)"];

/** Reading a credential file asks first. */
export function credentialRules(layers: Layer[], { project, env }: Folders): RuleSet[] {
  // Every call pays for each rule, so there is none for a file that the user does not have.
  const guarded = CREDENTIALS.filter((name) => {
    const path = join(homeFolder(env), name);
    return existsSync(path) && !isWithin(realPath(path), realPath(project));
  });
  const ask = guarded.map((name) => `read(~/${name})`);
  return ask.length > 0 ? [builtIn(layers, ask, "The file holds credentials.")] : [];
}

/** For an agent whose worktree has the person's uncommitted files in a commit. */
export function pushRules(layers: Layer[]): RuleSet {
  const reason =
    "A push from this worktree would publish the person's uncommitted files. Its branch will not have them.";
  return builtIn(layers, ["bash(git push*)"], reason);
}

/** Only an `allow` rule of the user's own lifts these. */
function builtIn(layers: Layer[], ask: string[], reason: string): RuleSet {
  const allowed = ownOf(layers).flatMap(({ values }) => values.permissions?.allow ?? []);
  return { deny: [], ask, allow: [...PUBLIC, ...allowed], origin: "built in", reason };
}
