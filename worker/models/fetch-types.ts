import { validateHeaderName, validateHeaderValue } from "node:http";

// The bundle gives the SDKs these in place of Node's own: see scripts/slim-sdks.ts.

export class Headers {
  readonly #values = new Map<string, string>();

  constructor(init: Iterable<[string, string]> | Record<string, string> = []) {
    for (const [name, value] of Symbol.iterator in init ? init : Object.entries(init)) this.append(name, value);
  }

  append(name: string, value: string): void {
    this.set(name, this.has(name) ? `${this.get(name)}, ${value}` : value);
  }

  set(name: string, value: string): void {
    const text = String(value).trim();
    // Found only when it is sent, a bad header would pass for a fault of the network.
    validateHeaderName(name);
    validateHeaderValue(name, text);
    this.#values.set(name.toLowerCase(), text);
  }

  get(name: string): string | null {
    return this.#values.get(name.toLowerCase()) ?? null;
  }

  has(name: string): boolean {
    return this.#values.has(name.toLowerCase());
  }

  delete(name: string): void {
    this.#values.delete(name.toLowerCase());
  }

  forEach(visit: (value: string, name: string) => void): void {
    this.#values.forEach(visit);
  }

  keys() {
    return this.#values.keys();
  }

  entries() {
    return this.#values.entries();
  }

  [Symbol.iterator]() {
    return this.entries();
  }
}

// The SDKs make these two only for uploads and for kinds of authentication that Brood does not use.
export class FormData {}
export class Response {}
