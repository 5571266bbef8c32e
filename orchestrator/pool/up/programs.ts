import { accessSync, constants, existsSync, readdirSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import { tryTo } from "../../workspace/try-to.ts";

/** Debian keeps the server's programs off PATH, in a folder for each major version. */
const DEBIAN = "/usr/lib/postgresql";

const INSTALL = {
  temporal: "`brew install temporal`, or `conda install -c conda-forge temporalio-cli`",
  postgres: "`brew install postgresql`, `apt install postgresql`, or `conda install -c conda-forge postgresql`",
};

export type Programs = Record<"temporal" | "postgres" | "initdb", string>;

/** `version` is that of the PostgreSQL which made the data, if there is any. */
export function findPrograms(env: NodeJS.ProcessEnv, version?: string): Programs {
  const path = (env.PATH ?? "").split(delimiter).filter(Boolean);
  const debian = (existsSync(DEBIAN) ? readdirSync(DEBIAN) : [])
    .sort((a, b) => Number(b === version) - Number(a === version) || Number(b) - Number(a))
    .map((name) => join(DEBIAN, name, "bin"));
  const temporal = findIn(path, "temporal");
  const found = findIn([...path, ...debian], "postgres");
  const postgres = found && realPath(found);
  // Only the one beside it is sure to be of its version.
  const initdb = postgres && findIn([dirname(postgres), ...path], "initdb");
  if (temporal && postgres && initdb) return { temporal, postgres, initdb: realPath(initdb) };
  const missing = [
    !temporal && `The program temporal is not on PATH. Install it with ${INSTALL.temporal}.`,
    !initdb && `The programs postgres and initdb are not on PATH. Install them with ${INSTALL.postgres}.`,
  ];
  throw new UsageError(missing.filter(Boolean).join("\n"));
}

function findIn(folders: string[], name: string): string | undefined {
  return folders.map((folder) => resolve(folder, name)).find((path) => tryTo(() => accessSync(path, constants.X_OK)));
}
