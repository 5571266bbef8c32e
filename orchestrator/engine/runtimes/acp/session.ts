import {
  type ClientContext,
  type InitializeResponse,
  type LoadSessionResponse,
  type NewSessionResponse,
  PROTOCOL_VERSION,
  type SessionConfigOption,
} from "@agentclientprotocol/sdk/unstable";
import { Failed } from "../../../../protocol/failure.ts";
import { messageOf } from "../../../../system/errors.ts";
import type { AttemptContext } from "../runtime.ts";

export interface Session {
  id: string;
  program: string;
  canBeLoaded: boolean;
  /** The system prompt, if the agent does not take one as such. */
  preamble?: string;
  options: SessionConfigOption[];
}

/** Shakes hands, and then opens the agent's earlier session or, if it has none, a new one. */
export async function openSession(agent: ClientContext, { assignment, external }: AttemptContext): Promise<Session> {
  const hello = await agent.request("initialize", { protocolVersion: PROTOCOL_VERSION, clientCapabilities: {} });
  if (hello.protocolVersion !== PROTOCOL_VERSION)
    throw new Error(`it speaks version ${hello.protocolVersion} of ACP, and Brood version ${PROTOCOL_VERSION}`);
  const method = loadMethodOf(hello);
  const takesSystem = Boolean(hello.agentCapabilities?.sessionCapabilities?.systemPrompt);
  const system = { mode: "append", content: [{ type: "text" as const, text: assignment.system }] };
  const setUp = { cwd: assignment.cwd, mcpServers: [], ...(takesSystem && { systemPrompt: system }) };
  const about = { program: hello.agentInfo?.name.split("/").at(-1) ?? "acp", canBeLoaded: method !== undefined };

  const sessionId = external.session;
  if (sessionId === undefined) {
    const { sessionId: id, configOptions } = await agent.request<NewSessionResponse>("session/new", setUp);
    return { ...about, id, options: configOptions ?? [], preamble: takesSystem ? undefined : assignment.system };
  }
  try {
    if (!method) throw new Error("it does not offer that");
    const loaded = await agent.request<LoadSessionResponse | null>(method, { ...setUp, sessionId });
    return { ...about, id: sessionId, options: loaded?.configOptions ?? [] };
  } catch (error) {
    const message = `${about.program} cannot load its conversation again (${messageOf(error)}), so it was not restarted.`;
    throw new Failed({ cause: "setup", message });
  }
}

/** `resume` comes first, because it does not replay the conversation. */
function loadMethodOf({ agentCapabilities: offers }: InitializeResponse) {
  if (offers?.sessionCapabilities?.resume) return "session/resume";
  return offers?.loadSession ? "session/load" : undefined;
}
