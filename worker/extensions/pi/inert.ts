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
  // Promises, JSON and module loaders look for these.
  const isStoodIn = (key: string | symbol): key is string =>
    typeof key === "string" && !(key in known) && !/^(then|default|toJSON|__esModule)$/.test(key);
  return new Proxy(known, {
    has: (_, key) => key in known || isStoodIn(key),
    get: (_, key) => (isStoodIn(key) ? otherwise(key) : Reflect.get(known, key)),
  });
}
