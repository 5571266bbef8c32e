import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { Flags } from "../../../protocol/plan.ts";
import { UsageError } from "../../../system/errors.ts";
import { isWithin } from "../../../system/paths.ts";
import { hasProgram } from "../../../system/programs.ts";
import { homeFolder } from "../paths.ts";
import type { Received } from "./received.ts";
import { MARKS, SENT_FORMAT, SET_UP_FILE, type SentSettings } from "./sent.ts";

interface Arrival {
  /** Empty, and there for as long as the run is on this machine. */
  folder: string;
  /** The top of the checkout, and the run's folder in it. */
  root: string;
  cwd: string;
  /** The machine's own `--config`. */
  config?: string;
  env: NodeJS.ProcessEnv;
  /** The URL of the machine's pool, which its own settings need not have: it may be from a project's. */
  database?: string;
}

/** Returns the flags with which the settings load as they were sent. It writes nothing outside `folder`. */
export async function unpackSettings(sent: SentSettings, arrival: Arrival): Promise<Flags> {
  const { folder, cwd, config, env, database } = arrival;
  if (sent.format !== SENT_FORMAT)
    throw new UsageError("The run's settings were sent by another version of Brood. Install the same on both.");
  for (const [program, guard] of Object.entries(sent.programs))
    if (!hasProgram(program, env.PATH))
      throw new UsageError(`${guard} needs ${program}, which this machine lacks. Install it there, or put it on PATH.`);

  const files = join(folder, "files");
  for (const [name, { base64, isExecutable }] of Object.entries(sent.files)) {
    const path = join(files, name);
    if (!isWithin(files, path)) throw new UsageError(`The run's settings have a file with the wrong path ${name}.`);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, Buffer.from(base64, "base64"), { mode: isExecutable ? 0o700 : 0o600 });
  }

  const root = resolve(cwd, sent.root);
  const setUp = withFolders(sent, { root, rootInCommand: root, home: homeFolder(env), sent: files });
  const received: Received = {
    ...setUp,
    root,
    project: isWithin(arrival.root, setUp.project) ? setUp.project : arrival.root,
    poolVariables: database ? variablesWith(database, env) : [],
  };
  await writeFile(join(folder, SET_UP_FILE), JSON.stringify(received), { mode: 0o600 });
  return { sent: folder, ...(config !== undefined && { config }) };
}

function withFolders({ setUp }: SentSettings, folders: Record<keyof typeof MARKS, string>): SentSettings["setUp"] {
  const text = JSON.stringify(setUp);
  if (text.includes(MARKS.rootInCommand) && /[^\p{L}\p{N}_./@+-]/u.test(folders.root))
    throw new UsageError(
      `A command in the sender's settings names the project by its path, and a shell would misread this machine's, ${folders.root}. Write "$CLAUDE_PROJECT_DIR" or a relative path.`,
    );
  const filled = Object.entries(MARKS).reduce((rest, [name, mark]) => {
    const folder = JSON.stringify(folders[name as keyof typeof MARKS]).slice(1, -1);
    return rest.replaceAll(mark, () => folder);
  }, text);
  return JSON.parse(filled);
}

function variablesWith(database: string, env: NodeJS.ProcessEnv): string[] {
  const password = URL.parse(database)?.password;
  return Object.keys(env).filter((name) => env[name]?.includes(database) || (password && env[name] === password));
}
