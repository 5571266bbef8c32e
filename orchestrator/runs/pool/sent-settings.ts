import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Flags } from "../../../protocol/plan.ts";
import type { RunState } from "../../../state/state.ts";
import { UsageError } from "../../../system/errors.ts";
import { readSent } from "../../pool/run-row.ts";
import { loadSettings } from "../../settings/load.ts";
import { settingsGivenIn } from "../../settings/sent/given.ts";
import { unpackSettings } from "../../settings/sent/unpack.ts";
import { foldersBelow } from "../../workspace/travel/place.ts";
import type { ServiceContext } from "../context.ts";
import { needCheckoutFor } from "./move.ts";

// A pool's run names a machine's files in its flags and folders. On a person's machine these stand in for them.

/**
 * What restricts a pool's run, as it was sent and with this person's own added, for their checkout. Whoever sent the
 * run may be someone else, so nothing of it is trusted here, and nothing that could be run is given out.
 */
export async function findRestrictions(context: ServiceContext, state: RunState) {
  const { env, stores } = context;
  if (!state.pool || !stores) throw new Error(`Run ${state.id} is no pool's.`);
  const { settings: sent } = await readSent((await stores.needPool()).database, state.id);
  const { root } = await needCheckoutFor(context, state, state.pool.start);
  const { cwd, project } = foldersBelow(root, state);
  const folder = await mkdtemp(join(tmpdir(), "brood-settings-"));
  try {
    const untrusted = { ...sent, programs: {}, setUp: { ...sent.setUp, trusted: undefined } };
    const own = await unpackSettings(untrusted, { folder, root, cwd, config: stores.flags.config, env });
    const flags = { ...own, sandbox: state.started.flags.sandbox };
    const { rules, sandbox, extensions } = await loadSettings({ cwd, flags, env, isSending: true });
    const frozen = [...extensions.map(({ path }) => path), sent.given.config ?? [], own.config ?? []].flat();
    return { cwd, project, rules, isSandboxed: sandbox !== null, frozen };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** For a local fork: the `--config` that the run was sent with. It may restrict, as may a program's settings. */
export async function findSentConfig({ stores, cwd = "." }: ServiceContext, { id }: RunState, flags: Flags) {
  const given = stores && (await readSent((await stores.needPool()).database, id)).settings.given;
  const { hasConfig, hasSettings } = settingsGivenIn({ cwd, flags });
  const refuse = (sentWith: string) =>
    new UsageError(`Run ${id} was sent with ${sentWith}. Give the fork its own with --config, beside any \`pool\`.`);
  if (given?.hasSettings && !hasConfig && !hasSettings) throw refuse("a program's or a template's settings");
  if (given?.config && flags.config !== undefined && !hasConfig) throw refuse(`--config ${given.config}`);
  return given?.config;
}
