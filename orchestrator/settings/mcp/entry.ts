import { type Static, Type } from "typebox";
import { byName, scalar, section, text } from "../schema-parts.ts";

const EXPOSURES = ["direct", "deferred", "codemode", "hidden"] as const;

export const OAuthEntry = section(
  {
    clientId: text("Of a client that you have registered. Default: Brood registers one."),
    clientSecret: text(),
    clientName: text("The name under which Brood registers."),
    callbackPort: Type.Integer({ minimum: 1, maximum: 65_535, title: "a port's number" }),
    callbackUrl: text("Where the browser is sent afterwards, on this machine."),
    authServerMetadataUrl: text("For a server that names the wrong authorization server, or none."),
    scope: text("Scopes to ask for beside those that the server wants."),
    scopes: text("The only scopes to ask for."),
  },
  "For `brood login`.",
);

export const McpEntry = section({
  type: Type.Enum(["stdio", "http", "streamable-http", "sse"]),
  command: text("Starts a server that speaks on its standard input and output."),
  args: Type.Array(scalar),
  env: byName(scalar, "Added to the server's environment."),
  cwd: text(),
  url: text("Of a server that speaks streamable HTTP, or with the type sse the older transport."),
  headers: byName(scalar, "Sent with each request to `url`."),
  oauth: OAuthEntry,
  exposure: Type.Enum(EXPOSURES, { description: "How the model meets its tools. Default: deferred." }),
  toolExposure: byName(Type.Enum(EXPOSURES), "For single tools, by a name or a pattern with *."),
  disabled: Type.Boolean(),
});
export type McpEntry = Static<typeof McpEntry>;
