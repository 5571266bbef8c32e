/** How much says that a value is a secret: its name, that it was kept out of the settings in a variable, or nothing. */
export type Evidence = "name" | "variable" | "none";

/** Shorter texts turn up in ordinary files. */
const MIN_LENGTH = { name: 7, variable: 7, none: 16 };
const MAX_PLAIN_LENGTH = 500;

const WORD = "(?![a-z]*[^\\W\\d_aeiouyA-Z]{6})(?:\\p{Lu}?\\p{Ll}{1,15}|\\p{Lu}{1,12})";
const ONE_OR_TWO_WORDS = new RegExp(`^${WORD}(?:(?:[-_. ]|(?<=\\p{Ll}{2})(?=\\p{Lu}\\p{Ll}))${WORD})?$`, "u");
const NUMBER = /^[\d\s.,:+-]+$/;
const VARIABLE_NAME = /^[A-Z]+(_[A-Z]+)+$/;
/** Base64 has slashes too, but mixes its letter cases between them. */
const PATH = /^(?=.*\/)(?!.*[a-z\d]{16})(?:(?:^|\/)(?:~|[A-Z]?[a-z\d._ -]{0,30}|[A-Z._-]{1,30}))+$/;
const PEM_BOUNDARY = /^-----(BEGIN|END) [A-Z ]+-----$/;
const OPTION_OR_MAIL = /^--[a-z]|^[\w.+-]+@[a-z][\w-]*\.[a-z.]+$/;
const SLUG_PART = new RegExp(`^(?:${WORD})?(?:\\d{0,4}[a-z]?|\\d{8})$`, "u");

/** Whether a value is so ordinary that blanking it would make a model misread files. */
export function isPlain(text: string, evidence: Evidence): boolean {
  if (text.length < MIN_LENGTH[evidence]) return true;
  if (text.length > MAX_PLAIN_LENGTH) return false;
  if ([ONE_OR_TWO_WORDS, NUMBER, VARIABLE_NAME, PATH, PEM_BOUNDARY].some((form) => form.test(text))) return true;
  if (evidence === "name") return false;
  // A long one that someone kept in a variable may be a passphrase.
  return OPTION_OR_MAIL.test(text) || (isSlug(text) && (evidence === "none" || text.length < MIN_LENGTH.none));
}

/** Words and versions, as in a region or a model's name. */
const isSlug = (text: string) =>
  !/secret|token|key|passw/i.test(text) && text.split(/[-_.:/@, ]/).every((part) => SLUG_PART.test(part));
