import { useEffect, useRef, useState } from "react";
import { type Address, go, hrefOf } from "./address.ts";

const TYPING_MS = 200;

/** A search field and the filter for trouble. Both live in the address. The key `/` goes to the field. */
export function FilterBar({ address, label }: { address: Address; label: string }) {
  const field = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();

  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      go(hrefOf({ ...address, q: typed }), "replaceState");
      setTyped(undefined);
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed, address]);

  useEffect(() => {
    const focus = (event: KeyboardEvent) => {
      if (event.key !== "/" || document.activeElement?.closest("textarea, input:not([type=checkbox]), dialog")) return;
      event.preventDefault();
      field.current?.select();
    };
    document.addEventListener("keydown", focus);
    return () => document.removeEventListener("keydown", focus);
  }, []);

  return (
    <search className="filter">
      <input
        ref={field}
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        maxLength={200}
        value={typed ?? address.q ?? ""}
        onChange={({ target }) => setTyped(target.value)}
      />
      <label className="check">
        <input
          type="checkbox"
          checked={address.trouble ?? false}
          onChange={({ target }) => go(hrefOf({ ...address, trouble: target.checked }), "replaceState")}
        />
        Only trouble
      </label>
    </search>
  );
}
