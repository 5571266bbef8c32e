import { join } from "node:path";
import { bash } from "../../support/calls.ts";
import { call } from "../../support/model.ts";
import { linger } from "./stepping.ts";
import { LEAVES, parentOf, TreeCrew } from "./tree.ts";

const EARLY_ANSWER_EVERY = 5;
const EARLY = "<too early>";

/** It blocks a forbidden call, and logs the step or the note of each that it lets through. */
const CALL_GUARD = `input=$(cat)
if [[ $input =~ linger:([^:]+): ]] && file=\${BASH_REMATCH[1]} && [ ! -e "$file" ]; then ${linger("$file")}; fi
[[ $input == *forbidden* ]] && { echo "<blocked>" >&2; exit 2; }
[[ $input =~ (note-)?[0-9.]+/[0-9]+ ]] && echo "\${BASH_REMATCH[0]}" >> "$SOAK/passed"`;
const STOP_GUARD = `if grep -q "${EARLY}"; then echo "<go on>" >&2; exit 2; fi`;

/**
 * The tree, with hooks and an MCP server. Beside each step an agent has the server take a note, and tries a command or
 * a note that a hook forbids. Now and then a child tries to stop, and a hook sends it back.
 */
export class HookedCrew extends TreeCrew {
  prepare() {
    const { folder } = this.site;
    const args = [join(import.meta.dirname, "mcp-server.ts"), join(folder, "notes")];
    return {
      ...super.prepare(),
      mcpServers: { desk: { command: process.execPath, args, env: { SOAK: folder }, exposure: "direct" } },
      hooks: {
        PreToolUse: [{ matcher: "Bash|mcp__desk__note", hooks: [{ command: CALL_GUARD }] }],
        SubagentStop: [{ hooks: [{ command: STOP_GUARD }] }],
      },
    };
  }

  hear(request) {
    const place = super.hear(request);
    const { agent, turn, isInDoubt, spots } = place;
    const stopsEarly = LEAVES.includes(agent) && turn % EARLY_ANSWER_EVERY === 2 && !isInDoubt;
    return { ...place, stopsEarly, spots: stopsEarly || spots.length === 0 ? [] : [...spots, "hook", "server"] };
  }

  reply(place, how) {
    return place.stopsEarly ? [this.says(place, EARLY)] : super.reply(place, how);
  }

  takeStep(place, how) {
    const { agent, turn, lingerFile } = place;
    const note = (name, more) => call("mcp__desk__note", { name, ...more });
    const forbidden = `forbidden-${agent}/${turn}${how.lingers === "hook" ? `-linger:${lingerFile}:` : ""}`;
    return [
      ...super.takeStep(place, how),
      note(`note-${agent}/${turn}`, how.lingers === "server" && { lingerFile }),
      turn % 2 === 0 ? note(forbidden) : bash(`echo ${forbidden} $TRACEPARENT >> $SOAK/notes`),
    ];
  }

  spansSeen() {
    return [...super.spansSeen(), ...this.written("../notes").map(({ span }) => span)];
  }

  judge(events) {
    super.judge(events);
    const { findings } = this;
    const told = [...this.steps.keys()].map((agent) => this.witness.toldTo(agent)).join("\n");
    const notes = Map.groupBy(this.written("../notes"), ({ name }) => name);
    // A note whose call was cut short may have been taken or not.
    const confirmed = Array.from(told.matchAll(/<noted ([^>]+)>/g), ([, name]) => name);
    for (const name of new Set([...confirmed, ...notes.keys()]))
      findings.expectOnce(`${name} was taken`, notes.get(name)?.length ?? 0);

    const passed = new Set(this.site.lines("../passed"));
    for (const name of [...notes.keys(), ...this.written().map(({ name }) => name)])
      findings.add("bypassed guards", !passed.has(name) && `${name} ran, and no hook had let it through`);
    for (const agent of LEAVES) {
      // Beside an agent's answer its parent gets those that were refused, and those that a message overtook before any hook.
      const answers = this.witness
        .toldTo(parentOf(agent))
        .replaceAll(/(it had answered|refused this earlier answer):\n.*/g, "");
      findings.add("bypassed guards", answers.includes(EARLY) && `${agent} ended with an answer that its hook refuses`);
    }
    findings.tally({
      "calls of an MCP server": notes.size,
      "calls that a hook blocked": told.split("<blocked>").length - 1,
      "stops that a hook blocked": told.split("<go on>").length - 1,
    });
  }
}
