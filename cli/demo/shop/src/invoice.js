import { prices } from "./catalogue.js";
import { discountOn } from "./discount.js";
import { toCents } from "./money.js";
import { taxOn } from "./tax.js";

/** What a basket costs, in cents. */
export function totalOf(basket, code) {
  const goods = Object.entries(basket).reduce((sum, [item, count]) => sum + toCents(prices[item]) * count, 0);
  const net = goods - discountOn(goods, code);
  return net + taxOn(net);
}
