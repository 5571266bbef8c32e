import { messageOf } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { Findings } from "../../settings/findings.ts";
import type { Where } from "../../settings/paths.ts";
import { findSkills } from "../../settings/skills.ts";
import { callables, findTemplates } from "../../settings/templates/find.ts";
import { isUserInvocable } from "../../settings/templates/options.ts";

const MAX_DESCRIPTION = 200;

export function callablesByName(where: Where) {
  const templates = findTemplates(where, new Findings());
  return { templates, byName: callables(templates, findSkills(where, new Findings()), where) };
}

/** Each name that a person can call. One whose file cannot be read is among them, since a call of it says why. */
export function listCallables(where: Where): { name: string; description: string; kind: "template" | "skill" }[] {
  const { templates, byName } = callablesByName(where);
  const listed = [...byName].flatMap(([name, called]) => {
    const kind = templates.includes(called) ? ("template" as const) : ("skill" as const);
    const described = (text: string) => ({ name, kind, description: clipLine(text, MAX_DESCRIPTION) });
    try {
      const prompt = called.read();
      return isUserInvocable(prompt)
        ? described(prompt.fields.text("description") ?? prompt.body.replace(/^[#\s]+/, ""))
        : [];
    } catch (error) {
      return described(messageOf(error));
    }
  });
  return listed.sort((a, b) => (a.name < b.name ? -1 : 1));
}
