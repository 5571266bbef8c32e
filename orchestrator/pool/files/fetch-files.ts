import type { RunPaths } from "../../store/folders.ts";
import type { Database } from "../database.ts";

export async function fetchFiles(_database: Database, _key: string, _paths: RunPaths, _more: { cache?: string }) {}
