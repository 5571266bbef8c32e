const CODES = { SPRING: 10, STAFF: 25 };

export function discountOn(cents, code) {
  return Math.round((cents * (CODES[code] ?? 0)) / 100);
}
