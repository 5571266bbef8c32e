import { relative, resolve } from "node:path";
import type { Flags } from "../../../protocol/plan.ts";
import { readable } from "../../../protocol/rules/verdict.ts";
import { redact, type Secrets } from "../../../protocol/secrets.ts";
import { UsageError } from "../../../system/errors.ts";
import { realPath } from "../../../system/real-path.ts";
import { Findings } from "../findings.ts";
import { ownOf } from "../layers.ts";
import { loadSettings } from "../load.ts";
import { type Invocation, openProject, readSources } from "../sources.ts";
import { applyTrust } from "../trust.ts";
import { settingsGivenIn } from "./given.ts";
import { hooksIn, keyOfWarning } from "./on-machine.ts";
import { AgentPacker } from "./pack-agents.ts";
import { packClaudeSettings } from "./pack-claude.ts";
import { notePrograms } from "./pack-commands.ts";
import { packInstructions } from "./pack-instructions.ts";
import { packLayers } from "./pack-layers.ts";
import { packMovedRules } from "./pack-rules.ts";
import { packSkills } from "./pack-skills.ts";
import { packTrust } from "./pack-trust.ts";
import { type ProjectFiles, Sender } from "./sender.ts";
import { SENT_FORMAT, type SentSettings, type SetUp } from "./sent.ts";

const MAX_SET_UP_BYTES = 8 * 1024 * 1024;
const MAX_LINES = 20;

export interface Packed {
  sent: SentSettings;
  /** The sender's, without those that name its machine. */
  flags: Flags;
  warnings: string[];
  /** The sender's. No machine knows them, so only the sender can blank them in a task. */
  secrets: Secrets;
}

/**
 * Packs what a machine needs beside the project's files. Throws a `UsageError` that names each restriction that cannot
 * travel. It needs no key. `isCloned`: the project will come from a clone, whose files may differ from those here.
 */
export async function packSettings(given: Invocation, files: ProjectFiles & { isCloned?: boolean }): Promise<Packed> {
  const { config: named, settings: option, sent: _, ...flags } = given.flags;
  const config = named === undefined ? undefined : resolve(given.cwd, named);
  const invocation = { ...given, cwd: realPath(given.cwd), flags: { ...flags, config, settings: option } };
  const settings = await loadSettings({ ...invocation, isSending: true });
  const project = await openProject(invocation);
  const { where, trusted } = project;
  const written = readSources(project, new Findings());
  // The last is the command line, which travels as flags.
  const layers = applyTrust(written, where, trusted, new Findings()).slice(0, -1);
  const sender = new Sender(where, settings, files);

  const skipped = ownOf(layers).flatMap(({ values }) => values.skipHooks ?? []);
  const agents = new AgentPacker(sender, skipped);
  const mayRead = readable(settings.rules, where);
  const firstAbove = layers.length - Number(config !== undefined) - Number(option !== undefined);
  const packagesThere = new Set(
    [
      ...layers.map((layer) => ({ ...layer, path: layer.source })),
      ...written.agentFiles,
      ...Object.values(where.folders).flat(),
    ]
      .filter((source) => sender.isFoundThere(source.path, source))
      .flatMap((source) => source.package?.root ?? []),
  );
  const parts = {
    project: sender.place(where.project),
    layers: packLayers(layers, firstAbove, { sender, agents, skipped, packagesThere }),
    claude: packClaudeSettings(layers, sender),
    agentFiles: agents.files(written.agentFiles),
    instructions: packInstructions(sender, mayRead),
    skills: packSkills(sender, mayRead),
    movedRules: packMovedRules(sender),
    trusted: trusted && packTrust(written, sender, files.isCloned ?? false),
  };
  for (const hook of hooksIn(settings)) if (sender.travels(hook.source)) notePrograms(hook, sender);
  sender.refuseSecretIn([flags.verify, flags.name], "A flag");
  for (const [name, reason] of Object.entries(agents.unavailable)) {
    const isLead = settings.agents.get(name) === settings.agents.get(flags.agent ?? "lead");
    (isLead ? sender.refusals : sender.warnings).add(reason);
  }
  if (sender.refusals.size > 0)
    throw new UsageError(
      ["The run was not sent.", ...limited(redact([...sender.refusals], settings.secrets))].join("\n"),
    );

  const setUp: SetUp = {
    ...parts,
    unavailableAgents: agents.unavailable,
    replaced: [...sender.replaced],
    told: settings.warnings.map((warning) => keyOfWarning(warning, sender.root)),
  };
  const { hasConfig, hasSettings } = settingsGivenIn(invocation);
  const text = JSON.stringify(setUp);
  if (Buffer.byteLength(text) > MAX_SET_UP_BYTES)
    throw new UsageError("Your settings and agents are over the limit for a pool, of 8 MB. Put some in the project.");
  return {
    sent: {
      format: SENT_FORMAT,
      root: relative(where.cwd, sender.root),
      setUp: JSON.parse(text),
      files: sender.files,
      programs: sender.programs,
      found: sender.found,
      given: { ...(hasConfig && { config }), ...(hasSettings && { hasSettings }) },
    },
    flags,
    warnings: redact([...settings.warnings, ...limited([...sender.warnings])], settings.secrets),
    secrets: settings.secrets,
  };
}

const limited = (lines: string[]) =>
  lines.length > MAX_LINES ? [...lines.slice(0, MAX_LINES), `And ${lines.length - MAX_LINES} more like these.`] : lines;
