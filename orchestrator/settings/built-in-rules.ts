import { existsSync } from "node:fs";
import { join } from "node:path";
import { parseRule, type RuleSet } from "../../protocol/rules/rule.ts";
import { isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import { loginsFolder } from "./mcp/logins.ts";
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

/**
 * Reading a credential file asks first, as `fetch` does before a private network. Only `allowed`, the `allow` rules of
 * the user's own settings, lift either. Nothing lifts the rule on Brood's own logins.
 */
export function builtInRules(allowed: string[], { project, env }: Folders, mayLogIn: boolean): RuleSet[] {
  // Every call pays for each rule, so there is none for a file that the user does not have.
  const guarded = CREDENTIALS.filter((name) => {
    const path = join(homeFolder(env), name);
    return existsSync(path) && !isWithin(realPath(path), realPath(project));
  });
  const ask = guarded.map((name) => `read(~/${name})`);
  // The first login may come while the run is at work.
  const deny = mayLogIn || existsSync(loginsFolder(env)) ? [`read(/${loginsFolder(env)})`] : [];
  const isNeeded = ask.length + deny.length > 0 || allowed.some((rule) => parseRule(rule).tool === "fetch");
  return isNeeded ? [{ ...builtIn(allowed, ask, "The file holds credentials."), deny }] : [];
}

/** For an agent whose worktree has the person's uncommitted files in a commit. */
export function pushRules(allowed: string[]): RuleSet {
  const reason =
    "A push from this worktree would publish the person's uncommitted files. Its branch will not have them.";
  return builtIn(allowed, ["bash(git push*)"], reason);
}

function builtIn(allowed: string[], ask: string[], reason: string): RuleSet {
  return { deny: [], ask, allow: [...PUBLIC, ...allowed], origin: "built in", reason };
}
