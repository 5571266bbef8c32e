/** Values that no model and no record may hold, each by the name of the variable that it comes from. */
export type Secrets = Record<string, string>;

export const BLANK = "[key]";
/** The name tells it from `object[key]` in code, and lets a model use the variable in a command. */
const PLACEHOLDER = /\[key\]<(\w+)>/g;
/** Tells one from `handlers[key]<T>()` with no list of secrets, which an earlier start of the run may have had. */
export const LIKELY_PLACEHOLDER = /\[key\]<(\w*(?:_|KEY|TOKEN|SECRET|PASSWORD)\w*)>/;

/** The secrets that a text holds, the longest first, since one may hold another. */
export function secretsIn(text: string, secrets: Secrets): [name: string, value: string][] {
  return Object.entries(secrets)
    .filter(([, value]) => text.includes(value))
    .sort(([, a], [, b]) => b.length - a.length);
}

/** Puts a placeholder where each secret is, in a text or in all the texts of a value. */
export function redact<Value>(value: Value, secrets: Secrets): Value {
  if (Object.keys(secrets).length === 0) return value;
  return mapTexts(value, (text) =>
    secretsIn(text, secrets).reduce((rest, [name, secret]) => rest.replaceAll(secret, placeholderFor(name)), text),
  );
}

/** Takes back what `redact` did, as far as the values are known. Never for what a model wrote. */
export function unredacted<Value>(value: Value, values: Partial<Secrets>): Value {
  return mapTexts(value, (text) => text.replace(PLACEHOLDER, (blank, name) => values[name]?.trim() || blank));
}

const placeholderFor = (name: string) => `${BLANK}<${name}>`;

/** For a model whose call would put a placeholder where a secret belongs. */
export const placeholderRefusal = (name: string) =>
  `${placeholderFor(name)} is not a key: it stands for a secret that you are not shown. Nothing was run. Leave the secret where it is, for example by an edit of other lines, or let a command copy it or take it from its variable.`;

/** The name in a text's first placeholder. */
export const blankedNameIn = (text: string, secrets?: Secrets) =>
  text
    .matchAll(PLACEHOLDER)
    .find(([blank, name = ""]) => !secrets || name in secrets || LIKELY_PLACEHOLDER.test(blank))?.[1];

/** The place at or before `end` at which to cut `bytes`, so that no secret is cut in two. */
export function cutBeforeSecret(bytes: Buffer, end: number, secrets: Secrets): number {
  const starts = Object.values(secrets).map((value) => {
    const secret = Buffer.from(value);
    for (let start = Math.max(1, end - secret.length + 1); start < end; start++) {
      const there = bytes.subarray(start, start + secret.length);
      if (there.equals(secret.subarray(0, there.length))) return start;
    }
    return end;
  });
  return Math.min(end, ...starts);
}

/** What does not change is not copied. */
function mapTexts<Value>(value: Value, change: (text: string) => string): Value {
  if (typeof value === "string") return change(value) as Value;
  if (typeof value !== "object" || value === null) return value;
  let copy: Value | undefined;
  for (const [key, inner] of Object.entries(value)) {
    const changed = mapTexts(inner, change);
    if (Object.is(changed, inner)) continue;
    copy ??= (Array.isArray(value) ? [...value] : { ...value }) as Value;
    Object.assign(copy as object, { [key]: changed });
  }
  return copy ?? value;
}
