/** A name is a tool's, or `mcp__SERVER` for all the tools of a server. */
export interface ToolScope {
  /** The agent's own list. Without one it has the default tools. */
  only?: string[];
  except: string[];
  /** The bound that `--tools` and `--read-only` put on the whole tree. */
  within?: string[];
}
