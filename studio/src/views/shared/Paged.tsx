import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import { grouped } from "./words";

interface PagedProps<T> {
  items: readonly T[];
  first?: number;
  children: (item: T, index: number) => ComponentChildren;
}

/** A list of any length, of which only as much is built as the user asks for. */
export function Paged<T>({ items, first = 30, children }: PagedProps<T>): VNode {
  const [shown, setShown] = useState(first);
  return (
    <>
      {items.slice(0, shown).map(children)}
      {items.length > shown && (
        <button type="button" class="list-item muted" onClick={() => setShown(shown + 200)}>
          Show more ({grouped(items.length - shown)} left)
        </button>
      )}
    </>
  );
}
