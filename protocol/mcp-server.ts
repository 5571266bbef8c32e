export type Exposure = "direct" | "deferred" | "codemode" | "hidden";

export type McpServer = { exposure: Exposure } & (
  | { command: string; args: string[]; env: Record<string, string>; cwd?: string }
  | { url: string; headers: Record<string, string> }
);
