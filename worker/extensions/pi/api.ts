import { execFile } from "node:child_process";
import { EventEmitter } from "node:events";

const MAX_OUTPUT_BYTES = 16 * 1024 * 1024;

/** Pi's events that Brood never raises. A handler of one only watches, or acts on what a run does not have. */
export const UNRAISED_EVENTS =
  `project_trust resources_discover session_info_changed session_before_switch session_switch
  session_before_fork session_fork session_before_compact session_compact session_compact_failed session_before_tree
  session_tree mcp_servers_change cache_warming_decision before_provider_headers after_provider_response
  provider_stream_event agent_start agent_end agent_before_settle agent_settled ui_prompt_start ui_prompt_end turn_start
  turn_end message_start message_update message_end tool_execution_start tool_execution_update tool_execution_end
  model_select thinking_level_select user_bash session_shutdown`.split(/\s+/);

/** A handler of one of these may keep something from the model, so an extension cannot go without it. */
export const FILTER_EVENTS = ["context_with_system", "before_provider_request"];

const DRAWING = `registerMessageRenderer registerEntryRenderer registerToolRenderer registerMarkdownTransformer
  setSessionName setLabel`.split(/\s+/);
const WITHOUT_EFFECT = `sendMessage sendUserMessage appendEntry appendUsage setModel setThinkingLevel registerProvider
  unregisterProvider registerVirtualModel unregisterVirtualModel registerMcpServer unregisterMcpServer`.split(/\s+/);

/** The tools of a worker, and those that an extension has switched off. */
export interface ToolSwitches {
  all(): { name: string; description?: string }[];
  inactive: Set<string>;
}

const bus = new EventEmitter().setMaxListeners(0);

/** The rest of Pi's API for one extension. `off` is told of each part that has no effect here. */
export function piApi(tools: ToolSwitches, off: (part: string) => void) {
  const flags = new Map<string, unknown>();
  const names = () => tools.all().map(({ name }) => name);
  return {
    ...Object.fromEntries(DRAWING.map((name) => [name, () => off("its drawing")])),
    ...Object.fromEntries(WITHOUT_EFFECT.map((name) => [name, () => off(name)])),
    registerCommand: (name: string) => off(`the command /${name}`),
    registerShortcut: () => off("its keys"),
    registerFlag(name: string, options?: { default?: unknown }) {
      flags.set(name, options?.default);
      off(`the flag --${name}`);
    },
    getFlag: (name: string) => flags.get(name),
    getAllTools: tools.all,
    getActiveTools: () => names().filter((name) => !tools.inactive.has(name)),
    setActiveTools(active: string[]) {
      tools.inactive = new Set(names().filter((name) => !active.includes(name)));
    },
    getCommands: () => [],
    getSettings() {
      off("getSettings");
      return {};
    },
    getSessionName: () => undefined,
    getThinkingLevel: () => undefined,
    exec,
    events: {
      emit: (channel: string, data: unknown) => void bus.emit(channel, data),
      on(channel: string, handler: (data: unknown) => void) {
        bus.on(channel, handler);
        return () => void bus.off(channel, handler);
      },
    },
  };
}

function exec(program: string, args: string[], options?: { signal?: AbortSignal; timeout?: number; cwd?: string }) {
  return new Promise((resolve) => {
    const child = execFile(program, args, { maxBuffer: MAX_OUTPUT_BYTES, ...options }, (error, stdout, stderr) => {
      const truncated = error?.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
      const code = typeof error?.code === "number" ? error.code : Number(error !== null);
      resolve({ stdout, stderr, code, killed: child.killed, truncated });
    });
    child.stdin?.end();
  });
}
