import { readFileSync } from "node:fs";
import { isWithin } from "../../../system/paths.ts";
import { quoteWord } from "../../../system/text/shell-word.ts";
import { MAY_GUARD } from "../extensions.ts";
import { hookFolderOf, type Layer } from "../layers.ts";
import { commandFrom, pathFrom } from "../paths.ts";
import type { SettingsFile } from "../settings-file.ts";
import type { AgentPacker } from "./pack-agents.ts";
import { movedCommand, packHooks, whyLocal } from "./pack-commands.ts";
import type { Sender } from "./sender.ts";
import { MARKS, type SetUp } from "./sent.ts";

/** Signs that a module reads the files around it. */
const NEEDS_NEIGHBOURS =
  /\b(from|import|require)\s*\(?\s*["'`][./]|import\.meta|__dirname|__filename|homedir\(|\.HOME\b/;

interface Packing {
  sender: Sender;
  agents: AgentPacker;
  skipped: string[];
  /** The folders of the packages that a machine has in its checkout. */
  packagesThere: Set<string>;
}

/** `layers` are those that apply here, so nothing in them waits for trust. `firstAbove` is the first of `--config` and later. */
export function packLayers(layers: Layer[], firstAbove: number, packing: Packing): SetUp["layers"] {
  const { sender } = packing;
  const sent = layers.flatMap((layer, index) => {
    if (sender.isFoundThere(layer.source, layer)) return [];
    sender.replaceIfLink(layer.source);
    const values = JSON.parse(JSON.stringify(valuesOf(layer, packing)));
    if (Object.keys(values).length === 0) return [];
    const { source, folder, inProject, program, package: from } = layer;
    const name = sender.name(source);
    sender.refuseSecretIn(values, name);
    const place = sender.place(
      inProject ? hookFolderOf({ program, folder, package: from }, sender.where.project) : sender.root,
    );
    const isAbove = index >= firstAbove || (inProject && !program);
    return {
      isAbove,
      layer: { source: `${name} (sent)`, folder: place, inProject, program, isSent: true as const, values },
    };
  });
  const where = (isAbove: boolean) => sent.filter((each) => each.isAbove === isAbove).map(({ layer }) => layer);
  return { below: where(false), above: where(true), last: serversOff(layers, sender) };
}

/** Each key is named here, so that a new one does not compile until someone has decided on it. */
function valuesOf(layer: Layer, packing: Packing): SettingsFile {
  const { sender, agents: agentPacker, skipped, packagesThere } = packing;
  const { source, folder, inProject, values, env: variables = {} } = layer;
  const { project, env } = sender.where;
  const { model, effort, modelAliases, limits, timeouts, retry, permissions, importFrom, ...others } = values;
  const { skipHooks, toolAliases, sandbox, worktreeSetup, extensions, hooks, runtimes, agents, packages, ...left } =
    others;
  const { $schema, providers, pool, checkpoints, notify, passEnv, mcpServers, ...undecided } = left;
  undecided satisfies Record<string, never>;

  const servers = Object.entries(mcpServers ?? {}).filter(([, { disabled }]) => !disabled);
  const named = [
    servers.length > 0 &&
      `the MCP ${servers.length > 1 ? "servers" : "server"} ${servers.map(([name]) => name).join(", ")}`,
    (notify?.command || notify?.url) && "notify",
    inProject && providers && `the providers ${Object.keys(providers).join(", ")}`,
    passEnv?.length && "passEnv",
    Object.keys(variables).length > 0 && `env (${Object.keys(variables).join(", ")})`,
  ].filter(Boolean);
  if (named.length > 0) sender.leave(source, `${named.join("; ")}. Each machine has its own`);
  if (checkpoints === false) sender.leave(source, "checkpoints: false. A pool needs them to move a run");

  const packed =
    hooks && packHooks(hooks, { source, folder: inProject ? hookFolderOf(layer, project) : project, skipped }, sender);
  for (const guard of packed?.guards ?? []) sender.refusals.add(guard);
  const whySetupStays = worktreeSetup && whyLocal(worktreeSetup, project, sender);
  if (whySetupStays) sender.leave(source, `worktreeSetup, which ${whySetupStays}`);
  const inCheckout = packages
    ?.map((name) => pathFrom(folder, name, env))
    .filter((root) => inProject && packagesThere.has(root));
  return {
    ...{ model, effort, modelAliases, limits, timeouts, retry, permissions, importFrom, skipHooks, toolAliases },
    sandbox:
      typeof sandbox === "object"
        ? { ...sandbox, write: sandbox.write?.map((path) => sender.place(pathFrom(folder, path, env))) }
        : sandbox,
    worktreeSetup: worktreeSetup && !whySetupStays ? movedCommand(worktreeSetup, sender) : undefined,
    extensions: extensions?.flatMap((path) => packExtension(pathFrom(folder, path, env), layer, sender)),
    hooks: packed?.hooks,
    runtimes: runtimes && packRuntimes(runtimes, layer, sender),
    packages: inCheckout?.map((root) => sender.place(root)),
    agents:
      agents &&
      Object.fromEntries(Object.entries(agents).map(([name, entry]) => [name, agentPacker.entry(name, entry, source)])),
  };
}

/** Any extension may be a guard, so one stays behind only if it is Pi's own and shows no sign of that. */
function packExtension(path: string, { source, program }: Layer, sender: Sender): string[] {
  if (sender.travels(path)) return [sender.place(path)];
  const code = readFileSync(path, "utf8");
  const [name, isWhole] = [sender.name(path), !NEEDS_NEIGHBOURS.test(code)];
  if (program === "pi" && isWhole && !MAY_GUARD.test(code)) sender.leave(source, `Pi's extension ${name}`);
  else if (isWhole && !sender.secretIn(code)) return [sender.addFile(path, Buffer.from(code))];
  else
    sender.refusals.add(
      `The extension ${name} may be a guard, and ${isWhole ? "has a secret in it" : "needs files beside it"}. Put it in the project, bundle it into one file, or turn it off in ${sender.name(source)}.`,
    );
  return [];
}

function packRuntimes(runtimes: NonNullable<SettingsFile["runtimes"]>, { source, folder }: Layer, sender: Sender) {
  const { project, env } = sender.where;
  const entries = Object.entries(runtimes).flatMap(([name, { protocol, command: written }]) => {
    const words = commandFrom(folder, written, env);
    const why = whyLocal(words.map(quoteWord).join(" "), project, sender);
    if (!why) return [[name, { protocol, command: words.map((word) => movedCommand(word, sender, MARKS.root)) }]];
    sender.leave(source, `the runtime ${name}, which ${why}. A machine may have its own`);
    return [];
  });
  return Object.fromEntries(entries) as typeof runtimes;
}

/** A server that something here keeps off stays off, whichever file turned it off. */
function serversOff(layers: Layer[], sender: Sender): Layer[] {
  const { mcpServers, unavailableServers } = sender.settings;
  const off = layers
    .flatMap((layer) => Object.entries(layer.values.mcpServers ?? {}).map(([name, entry]) => ({ name, entry, layer })))
    .filter(({ entry, layer }) => entry.disabled || (layer.inProject && isWithin(sender.root, layer.source)))
    .filter(({ name }) => !Object.hasOwn(mcpServers, name) && !Object.hasOwn(unavailableServers, name));
  if (off.length === 0) return [];
  const values = { mcpServers: Object.fromEntries(off.map(({ name }) => [name, { disabled: true }])) };
  return [{ source: "The sender's settings", folder: MARKS.root, inProject: false, isSent: true, values }];
}
