import { dirname } from "node:path";
import { type Action, fileAction, TOO_MANY_FILES } from "./action.ts";
import { pathContextOf, reachesInto, type Where } from "./path-pattern.ts";
import { parseRule, type Rule, type RuleSet } from "./rule.ts";
import { standsFor } from "./tool-name.ts";

/** `rules` are all that ask. They are absent when a `deny` rule may hold, or when the reason does not name them all. */
export type Judgement = { verdict: "allow" } | { verdict: "deny" | "ask"; reason: string; rules?: string[] };

const MAX_REASONS = 20;

type ParsedSet = Record<"deny" | "ask" | "allow", Rule[]> & Pick<RuleSet, "origin" | "reason" | "refuses">;

/** Whether a model may be given a file unasked, by its own name and by its target's. One that needs approval may not. */
export function readable(rules: RuleSet[], where: Where): (path: string) => boolean {
  const sets = rules.map(parseSet);
  if (guardsOn("read", sets).length === 0) return () => true;
  return (path) => judgeActions(sets, [fileAction("read", path, pathContextOf(where))]).verdict === "allow";
}

/** The same for the many files of a search, none of which may be a link: it passes over folders that no rule reaches. */
export function searchable(rules: RuleSet[], where: Where): (path: string) => boolean {
  const sets = rules.map(parseSet);
  const guards = guardsOn("read", sets);
  if (guards.length === 0) return () => true;
  const paths = pathContextOf(where);
  const guarded = new Map<string, boolean>();
  return (path) => {
    // A command may move a link at any time, so what is known of folders holds only for the files at hand.
    if (guarded.size === 0)
      queueMicrotask(() => {
        guarded.clear();
        paths.anchors.clear();
      });
    const folder = dirname(path);
    if (!guarded.has(folder))
      guarded.set(
        folder,
        guards.some(({ pattern }) => reachesInto(pattern, folder, paths)),
      );
    return !guarded.get(folder) || judgeActions(sets, [fileAction("read", path, paths)]).verdict === "allow";
  };
}

export const guardsOn = (tool: string, sets: ParsedSet[]) =>
  sets.flatMap(({ deny, ask }) => [...deny, ...ask]).filter((rule) => covers(rule, tool));

export function judgeActions(sets: ParsedSet[], actions: Action[]): Judgement {
  const questions = new Set<string>();
  const rules = new Set<string>();
  let isOnlyOnce = false;
  for (const action of actions) {
    for (const { deny, ask, allow, origin, reason = "", refuses } of sets) {
      const denial = deny.find((rule) => match(rule, action) === "yes");
      if (denial) return { verdict: "deny", reason: `The rule ${denial.text} denies ${action.label}.` };
      const open = allow.some((rule) => lifts(rule, action)) ? [] : ask;
      const asking = open.filter((rule) => match(rule, action) === "yes");
      if (asking.length > 0 && refuses)
        return { verdict: "deny", reason: `Claude Code's settings do not allow ${action.label}: ${reason}` };
      // A rule that nobody chose must not hold up every `eval`, or `while read … < "$file"`.
      const minds = origin !== "built in" || action.doubt === TOO_MANY_FILES;
      const doubted = minds ? [...deny, ...open].filter((rule) => match(rule, action) === "maybe") : [];
      for (const { text } of asking)
        questions.add(`The rule ${text} asks for approval of ${action.label}. ${reason}`.trim());
      if (doubted[0])
        questions.add(`The rule ${doubted[0].text} cannot be checked against ${action.label}: ${action.doubt}.`);
      for (const { text } of [...asking, ...doubted]) rules.add(text);
      isOnlyOnce ||= doubted.length > 1 || doubted.some((rule) => refuses || deny.includes(rule));
    }
  }
  if (questions.size === 0) return { verdict: "allow" };
  const reason = [...questions].slice(0, MAX_REASONS).join(" ");
  return { verdict: "ask", reason, ...(!isOnlyOnce && questions.size <= MAX_REASONS && { rules: [...rules] }) };
}

function match(rule: Rule, action: Action) {
  if (!isAbout(rule, action)) return "no";
  if (rule.pattern !== undefined) return action.matches(rule.pattern);
  return action.patternsOnly ? "no" : "yes";
}

export function lifts(rule: Rule, action: Action): boolean {
  return isAbout(rule, action) && (rule.pattern === undefined || action.isPlainly(rule.pattern));
}

const isAbout = (rule: Rule, { tool, aliases = [] }: Action) => [tool, ...aliases].some((name) => covers(rule, name));

function covers({ tool: name, pattern }: Rule, called: string): boolean {
  const tool = called.toLowerCase();
  if (name === "write" && tool === "edit") return true;
  if (name === "read" && tool === "grep") return true;
  // A file that can be overwritten is not safe from edits.
  if (name === "edit" && tool === "write") return pattern !== undefined;
  return standsFor(name, tool);
}

export function parseSet({ deny, ask, allow, ...rest }: RuleSet): ParsedSet {
  return { deny: deny.map(parseRule), ask: ask.map(parseRule), allow: allow.map(parseRule), ...rest };
}
