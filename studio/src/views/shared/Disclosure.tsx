import type { Signal } from "@preact/signals";
import { ChevronRight } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";

interface DisclosureProps {
  title: string;
  isOpen: Signal<boolean>;
  children: ComponentChildren;
}

/** A section that folds. Its children are mounted only while it is open. */
export function Disclosure({ title, isOpen, children }: DisclosureProps): VNode {
  return (
    <details
      class="disclosure"
      aria-label={title}
      open={isOpen.value}
      onToggle={({ currentTarget }) => (isOpen.value = currentTarget.open)}
    >
      <summary>
        <span class="grow truncate">{title}</span>
        <ChevronRight size={14} />
      </summary>
      {isOpen.value && <div class="stack">{children}</div>}
    </details>
  );
}
