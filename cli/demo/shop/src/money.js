/** Prices are written in dollars, and added up in whole cents. */
export function toCents(dollars) {
  return Math.floor(dollars * 100);
}
