import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { shownName } from "../../../system/text/shown-name.ts";

/** What Unicode's own compatibility forms leave apart. */
const LOOK_ALIKES: [RegExp, string][] = [
  [/[\u2018-\u201b\u2032\u02bc]/g, "'"],
  [/[\u201c-\u201f]/g, '"'],
  [/[\u2010-\u2015\u2212]/g, "-"],
  [/\p{Default_Ignorable_Code_Point}/gu, ""],
];
const MAX_NAMED = 8;

/** The same for two texts that a reader could not tell apart. */
function appearanceOf(text: string): string {
  return LOOK_ALIKES.reduce((rest, [fancy, plain]) => rest.replace(fancy, plain), text.normalize("NFKD"));
}

/** The passage of a text that looks like `wanted`, and its line. */
export function findLookAlike(text: string, wanted: string): { passage: string; line: number } | undefined {
  const [whole, sought] = [appearanceOf(text), appearanceOf(wanted)];
  const at = sought === "" ? -1 : whole.indexOf(sought);
  if (at === -1) return undefined;
  const before = whole.slice(0, at).split("\n");
  const lines = text.split("\n", before.length + sought.split("\n").length - 1).slice(before.length - 1);
  let offset = -(before.at(-1)?.length ?? 0);
  let passage = "";
  for (const character of lines.join("\n")) {
    if (offset >= 0 && offset < sought.length) passage += character;
    offset += character < "\x80" ? 1 : appearanceOf(character).length;
  }
  return { passage, line: before.length };
}

/** Such as: `has ’ (U+2019) where you wrote ' (U+0027)`. */
export function describeDifference(real: string, given: string): string {
  const [has, wrote] = [surplus(real, given), surplus(given, real)];
  return has && wrote
    ? `has ${has} where you wrote ${wrote}`
    : has
      ? `also has ${has}`
      : `lacks ${wrote || "their order"}`;
}

function surplus(text: string, other: string): string {
  const counts = new Map<string, number>();
  for (const character of text) counts.set(character, (counts.get(character) ?? 0) + 1);
  for (const character of other) counts.set(character, (counts.get(character) ?? 0) - 1);
  const codeOf = (character: string) => character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  return [...counts]
    .flatMap(([character, count]) => (count > 0 ? `\`${character}\` (U+${codeOf(character)})` : []))
    .slice(0, MAX_NAMED)
    .join(", ");
}

/** For a path that does not exist: a sentence on the file or folder that only looks like it, if there is one. */
export function lookAlikeOf(path: string): string | undefined {
  const [folder, name] = [dirname(path), basename(path)];
  try {
    const twin = readdirSync(folder).find((other) => other !== name && appearanceOf(other) === appearanceOf(name));
    return twin && `There is ${shownName(join(folder, twin))}, whose name ${describeDifference(twin, name)}.`;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "ENOENT" ? lookAlikeOf(folder) : undefined;
  }
}
