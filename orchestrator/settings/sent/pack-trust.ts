import { resolve } from "node:path";
import { fingerprint, type Grant, grantsOf, type Sources } from "../grants.ts";
import { pathFrom } from "../paths.ts";
import type { TrustRecord } from "../trust.ts";
import { movedCommand } from "./pack-commands.ts";
import type { Sender } from "./sender.ts";

/**
 * What a machine may find in its checkout, and what it must: a guard that is gone there would otherwise go unnoticed.
 * `isCloned`: its files may differ from those here.
 */
export function packTrust(sources: Sources, sender: Sender, isCloned: boolean): TrustRecord {
  const { where } = sender;
  const there: Sources = {
    layers: sources.layers.filter((layer) => sender.isFoundThere(layer.source, layer)),
    agentFiles: sources.agentFiles.filter((file) => sender.isFoundThere(file.path, file)),
  };
  // A hook may run a program that the checkout lacks until `worktreeSetup` installs it.
  const found = grantsOf(there, where, (script) => sender.travels(script));
  for (const grant of found) checkCommands(grant, sender);
  for (const { source, folder, values } of there.layers)
    for (const path of (values.extensions ?? []).map((written) => pathFrom(folder, written, where.env)))
      if (!sender.travels(path))
        sender.refusals.add(
          `The extension ${sender.name(path)}, which ${sender.name(source)} names, would stay behind. Put it in the project, where git does not ignore it.`,
        );
  const alsoTrusted = isCloned ? grantsOf(sources, where) : [];
  return {
    grants: [...new Set([...found, ...alsoTrusted].map(fingerprint))],
    reaches: [],
    // A package from elsewhere is sent by its parts, and need not be installed there.
    required: found.filter(({ key }) => key !== "packages").map(fingerprint),
  };
}

function checkCommands({ file, key, value }: Grant, sender: Sender): void {
  const text = JSON.stringify(value);
  if (!/^hooks|\.hooks$|^extensions/.test(key) || movedCommand(text, sender) === text) return;
  sender.refusals.add(
    `${key} in ${sender.name(resolve(sender.where.project, file))} names the project by its path on this machine. Write a relative path, or in a hook "$CLAUDE_PROJECT_DIR".`,
  );
}
