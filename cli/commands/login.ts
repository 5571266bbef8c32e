import { loadSettings } from "../../orchestrator/settings/load.ts";
import type { Settings } from "../../orchestrator/settings/settings.ts";
import { changeLogin, readLogin } from "../../protocol/mcp-login.ts";
import { redact } from "../../protocol/secrets.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { EXIT } from "../exit.ts";
import { authorize } from "../login/authorize.ts";
import { print, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";

export async function login({ cwd, args: [name], options: { config } }: Invocation<unknown, [string]>) {
  const settings = await loadSettings({ cwd, flags: { config }, env: process.env });
  const server = serverNamed(name, settings);
  const { file } = server.oauth;
  try {
    const grant = await authorize(server, readLogin(file));
    // The scopes stay wanted, so that a later login does not lose them.
    await changeLogin(file, ({ wanted }) => ({ grant, wanted }));
  } catch (error) {
    // `fetch` says only that it failed, and keeps the reason in its cause.
    const cause = error instanceof TypeError && error.cause ? ` (${messageOf(error.cause)})` : "";
    tell(redact(`brood: The login to ${name} failed: ${messageOf(error)}${cause}`, settings.secrets));
    return EXIT.failed;
  }
  await print(`Logged in to ${name}. To log out, delete ${file}.`);
  return EXIT.succeeded;
}

function serverNamed(name: string, { mcpServers, unavailableServers, warnings }: Settings) {
  if (Object.hasOwn(unavailableServers, name)) throw new UsageError(unavailableServers[name]);
  const server = Object.hasOwn(mcpServers, name) && mcpServers[name];
  if (!server) {
    const remote = Object.entries(mcpServers).flatMap(([name, server]) => ("url" in server ? name : []));
    const known = `There is no MCP server "${name}". Those with a url are: ${remote.join(", ") || "none"}.`;
    throw new UsageError([known, ...warnings].join("\n"));
  }
  if (!("url" in server))
    throw new UsageError(`The MCP server ${name} is a command, which has no login. Give it its token in \`env\`.`);
  if (!server.oauth)
    throw new UsageError(`The MCP server ${name} has an Authorization header. Remove that to log in by OAuth.`);
  return { ...server, oauth: server.oauth };
}
