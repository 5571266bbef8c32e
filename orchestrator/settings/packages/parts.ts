import type { SourceFolder } from "../paths.ts";
import type { FileKind } from "../source-folders.ts";
import type { Manifest } from "./manifest.ts";

/** What a package's files declare. */
export interface Parts {
  folders: Record<FileKind, Pick<SourceFolder, "path" | "inline">[]>;
  /** Each maps events to their hooks. */
  hooks: Manifest[];
  /** Each is in the shape of `.mcp.json`. */
  servers: Manifest[];
  extensions: string[];
}
