import { namesOf } from "../../../system/text/names.ts";
import { runEnvironment } from "../../settings/models/provider-keys.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { statsOf } from "../fingerprint.ts";
import { Git } from "../git.ts";

/**
 * A workflow's file is in a machine's own copy of the project, out of the agents' reach, and no checkpoint has that
 * copy. Resolves to a function that names what has been changed there since.
 */
export async function watchMachinesCopy(writer: RunWriter, gitDir: string): Promise<() => Promise<void>> {
  const { started, mark } = writer.state;
  const { root = started.cwd } = started;
  const env = runEnvironment(process.env, started);
  const git = new Git({ run: mark, cwd: root, env, scratch: writer.paths.scratch }).inCheckout({ root, gitDir });
  const look = async () => {
    const paths = await git.records("ls-files", "-z", "--others", "--modified");
    return new Map(paths.map((path) => [path, statsOf(root, path)?.ctimeMs ?? 0]));
  };
  const before = await look();
  return async () => {
    // Nothing here may keep the run from ending.
    const after = await look().catch(() => before);
    const changed = [...new Set([...before.keys(), ...after.keys()])].filter(
      (path) => before.get(path) !== after.get(path),
    );
    if (changed.length === 0) return;
    writer.warnOnce({
      message: `Changes beside the workflow's file stay behind on the machine. Have its code write by a relative path, in a run that is not --read-only: ${namesOf(changed)}`,
    });
  };
}
