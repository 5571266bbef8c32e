export type Exposure = "direct" | "deferred" | "codemode" | "hidden";

export type McpServer = {
  exposure: Exposure;
  /** By a tool's own name, or a pattern with `*`. A name outranks a pattern, and a pattern those after it. */
  toolExposure?: Record<string, Exposure>;
} & ({ command: string; args: string[]; env: Record<string, string>; cwd?: string } | RemoteServer);

export interface RemoteServer {
  url: string;
  headers: Record<string, string>;
  /** Whether it speaks the older transport, HTTP with one stream of events. */
  isSse?: boolean;
  /** Absent when its own `Authorization` header stands in for a login. */
  oauth?: OAuthSettings;
}

export interface OAuthSettings {
  /** Where its login is kept. */
  file: string;
  clientId?: string;
  clientSecret?: string;
  clientName?: string;
  callbackPort?: number;
  callbackUrl?: string;
  authServerMetadataUrl?: string;
  /** Asked for beside those that the server wants. */
  scope?: string;
  /** Asked for in their place. */
  scopes?: string;
}

/** What a server offers to an agent. */
export interface McpListing {
  instructions: string;
  tools: { name: string; description: string; inputSchema: object; isReadOnly?: boolean }[];
  hasResources: boolean;
}

/** What came of starting a server. */
export type McpStart = { listing: McpListing; failure?: undefined } | { failure: string; listing?: undefined };

/** `/mcp__SERVER__PROMPT ARGS`, before there is a run. */
export interface McpPromptRequest {
  run: string;
  commandEnv?: NodeJS.ProcessEnv;
  cwd: string;
  name: string;
  server: McpServer;
  prompt: string;
  args: string;
}

/** The APIs take only letters, digits, `_` and `-` in a name. */
export const acceptableName = (name: string) => name.replace(/[^\w-]/g, "_");
