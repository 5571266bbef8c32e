import { homedir } from "node:os";
import { join } from "node:path";
import * as typebox from "typebox";
import * as compile from "typebox/compile";
import * as value from "typebox/value";
import { type CallEvent, defineTool } from "../../../protocol/extension.ts";
import { KeyedMutex } from "../../../system/keyed-mutex.ts";
import { expandHome } from "../../../system/paths.ts";
import { realPath } from "../../../system/real-path.ts";
import { inert, withFallback } from "./inert.ts";
import { truncation } from "./truncate.ts";

const SCOPES = ["@earendil-works", "@mariozechner"];
const DRAWS = /Editor$|Border|Loader$|Component$|Theme$|Hint$|^highlight/;

/** An import of it loads, since it may be for a part that is off. To use it is an error, and never a wrong result. */
const missing = (name: string) =>
  function unavailable() {
    throw new Error(`${name} is a part of Pi that Brood does not have.`);
  };

const files = new KeyedMutex();

const codingAgent = {
  ...truncation,
  defineTool,
  CONFIG_DIR_NAME: ".pi",
  getAgentDir: () => expandHome(process.env.PI_CODING_AGENT_DIR || join(homedir(), ".pi", "agent")),
  isToolCallEventType: (tool: string, { toolName }: CallEvent) => toolName === tool,
  // An extension's `work` may throw at once, or give no promise.
  withFileMutationQueue: <Result>(path: string, work: () => Promise<Result>) =>
    files.runExclusive(realPath(path), async () => work()),
};

function ofCodingAgent(name: string): unknown {
  const tool = /^is(\w+)ToolResult$/.exec(name)?.[1]?.toLowerCase();
  if (tool) return ({ toolName }: CallEvent) => toolName === tool;
  return DRAWS.test(name) ? inert : missing(name);
}

const ai = {
  Type: typebox.Type,
  StringEnum: (values: string[], options?: object) =>
    typebox.Type.Unsafe({ type: "string", enum: [...values], ...options }),
};

const packages = {
  "pi-coding-agent": withFallback(codingAgent, ofCodingAgent),
  "pi-tui": withFallback({}, (name) => (/^[A-Z]/.test(name) ? inert : missing(name))),
  "pi-agent-core": withFallback({}, missing),
  "pi-ai": withFallback(ai, missing),
  "pi-ai/compat": withFallback(ai, missing),
  "pi-ai/oauth": withFallback({}, missing),
};

/** The modules that Pi provides to an extension, under their present and their former names. */
export const piModules = {
  "@sinclair/typebox": typebox,
  "@sinclair/typebox/value": value,
  "@sinclair/typebox/compile": compile,
  ...Object.fromEntries(
    SCOPES.flatMap((scope) => Object.entries(packages).map(([name, module]) => [`${scope}/${name}`, module])),
  ),
};
