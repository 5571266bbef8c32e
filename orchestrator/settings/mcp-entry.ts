import { type Static, Type } from "typebox";
import { byName, scalar, section, text } from "./schema-parts.ts";

const EXPOSURES = ["direct", "deferred", "codemode", "hidden"] as const;

export const McpEntry = section({
  type: Type.Enum(["stdio", "http", "streamable-http"]),
  command: text("Starts a server that speaks on its standard input and output."),
  args: Type.Array(scalar),
  env: byName(scalar, "Added to the server's environment."),
  cwd: text(),
  url: text("Of a server that speaks streamable HTTP."),
  headers: byName(scalar, "Sent with each request to `url`."),
  exposure: Type.Enum(EXPOSURES, { description: "How the model meets its tools. Default: deferred." }),
  disabled: Type.Boolean(),
});
export type McpEntry = Static<typeof McpEntry>;
