import {
  type AuthMethod,
  type ClientContext,
  type InitializeResponse,
  PROTOCOL_VERSION,
} from "@agentclientprotocol/sdk/unstable";
import { Failed } from "../../../../protocol/failure.ts";
import { messageOf } from "../../../../system/errors.ts";
import type { Memory } from "../external/adapter.ts";
import type { AttemptContext } from "../runtime.ts";
import { failureOf, needsLogin } from "./failure.ts";
import { memoryOf } from "./memory.ts";
import type { ModelOffer } from "./models.ts";

export interface Session extends ModelOffer {
  id: string;
  program: string;
  canBeLoaded: boolean;
  memory: Memory;
  logins?: AuthMethod[];
  /** The system prompt, if the agent does not take one as such and has yet to be told. */
  preamble?: string;
}

/** An agent that may not send notices puts them in its answer. */
const clientCapabilities = { session: { notices: {} } };

/** Shakes hands, and then opens the agent's earlier session or, if it has none, a new one. */
export async function openSession(agent: ClientContext, { assignment, external }: AttemptContext): Promise<Session> {
  const hello = await agent.request<InitializeResponse>("initialize", {
    protocolVersion: PROTOCOL_VERSION,
    clientCapabilities,
  });
  if (hello.protocolVersion !== PROTOCOL_VERSION)
    throw new Error(`it speaks version ${hello.protocolVersion} of ACP, and Brood version ${PROTOCOL_VERSION}`);
  const method = loadMethodOf(hello);
  const takesSystem = Boolean(hello.agentCapabilities?.sessionCapabilities?.systemPrompt);
  const system = { mode: "append", content: [{ type: "text" as const, text: assignment.system }] };
  const setUp = { cwd: assignment.cwd, mcpServers: [], ...(takesSystem && { systemPrompt: system }) };
  const sessionId = external.session;
  const memory = sessionId === undefined ? "nothing" : memoryOf(external.events());
  const about = {
    program: hello.agentInfo?.name.split("/").at(-1) ?? "acp",
    canBeLoaded: method !== undefined,
    memory,
    logins: hello.authMethods,
    preamble: takesSystem || memory !== "nothing" ? undefined : assignment.system,
  };

  try {
    if (sessionId === undefined) {
      const made = await agent.request<ModelOffer & { sessionId: string }>("session/new", setUp);
      return { ...about, id: made.sessionId, configOptions: made.configOptions, models: made.models };
    }
    if (!method) throw new Error("it does not offer that");
    const loaded = await agent.request<ModelOffer | null>(method, { ...setUp, sessionId });
    return { ...about, id: sessionId, configOptions: loaded?.configOptions, models: loaded?.models };
  } catch (error) {
    if (needsLogin(error)) throw new Failed(failureOf(error, about.logins));
    if (sessionId === undefined) throw error;
    const message = `${about.program} cannot load its conversation again (${messageOf(error)}), so it was not restarted.`;
    throw new Failed({ cause: "setup", message });
  }
}

/** `resume` comes first, because it does not replay the conversation. */
function loadMethodOf({ agentCapabilities: offers }: InitializeResponse) {
  if (offers?.sessionCapabilities?.resume) return "session/resume";
  return offers?.loadSession ? "session/load" : undefined;
}
