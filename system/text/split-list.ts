/** A name, and perhaps brackets after it, which may hold another pair and may be left open. */
const ITEM = /[^\s,;()[\]"'`“”‘’]+(?: ?\((?:[^()]|\([^()]*\)?)*\)?)?/g;

/** The items of a line with commas or spaces. `Agent(a, b)` and `Bash(git log *)` are one each. */
export const splitList = (line: string) => (line.match(ITEM) ?? []).filter((item) => item !== "-");
