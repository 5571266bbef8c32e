const PERCENT = 8;

export function taxOn(cents) {
  return Math.round((cents * PERCENT) / 100);
}
