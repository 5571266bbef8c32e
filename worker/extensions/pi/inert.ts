/** Stands in for anything that draws. It can be called, constructed and extended, and each of its members is the same. */
export const inert: object = new Proxy(function drawing() {}, {
  get(target, key) {
    if (key === "prototype") return target.prototype;
    if (key === Symbol.toPrimitive) return () => "";
    return typeof key === "symbol" || key === "then" ? undefined : inert;
  },
  apply: () => inert,
});

/** An object with these members, which has `otherwise(name)` for every other name. */
export function withFallback<Known extends object>(known: Known, otherwise: (name: string) => unknown): Known {
  return new Proxy(known, {
    get: (target, key) =>
      key in target || typeof key === "symbol" || /^(then|default|toJSON|__esModule)$/.test(key)
        ? Reflect.get(target, key)
        : otherwise(key),
  });
}
