/** Shorter keys are stand-ins for local servers, such as "ollama": words that a run may well use. */
const MIN_SECRET_LENGTH = 12;
export const BLANK = "[key]";
const PLACEHOLDER = /\[key\]#[0-9a-f]{6}/;

/** The secrets that a text holds, the longest first, since one may hold another. */
export function secretsIn(text: string, secrets: string[]): string[] {
  return secrets
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH && text.includes(secret))
    .sort((a, b) => b.length - a.length);
}

/** Puts a placeholder where each secret is. */
export function redact(text: string, secrets: string[]): string {
  return secretsIn(text, secrets).reduce((rest, secret) => rest.replaceAll(secret, placeholderFor), text);
}

/** A value as JSON text, with no secret in it. */
export function redactedJson(value: unknown, secrets: string[]): string {
  return redact(JSON.stringify(value), secrets.map(asInJson));
}

/** Takes back what `redactedJson` did to a value, as far as its secrets are still known. */
export function unredacted<Value>(value: Value, secrets: string[]): Value {
  const json = JSON.stringify(value);
  if (!PLACEHOLDER.test(json)) return value;
  return JSON.parse(secrets.map(asInJson).reduce((rest, key) => rest.replaceAll(placeholderFor(key), () => key), json));
}

export const placeholderIn = (text: string) => PLACEHOLDER.exec(text)?.[0];

/** The digits tell it from `object[key]` in code, and one key from another. They are too few to give a key away. */
function placeholderFor(secret: string): string {
  // Loaded here, because most workers never need it.
  return `${BLANK}#${process.getBuiltinModule("node:crypto").hash("sha256", secret).slice(0, 6)}`;
}

const asInJson = (text: string) => JSON.stringify(text).slice(1, -1);
