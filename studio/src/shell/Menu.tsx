/** A menu of commands at a point of the window. */

import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Point } from "../canvas/geometry";
import { isEnabled, type Command } from "./commands";
import { attempt } from "./dialogs";
import { keyLabel } from "./keyboard";

/** In groups. */
export type MenuItems = readonly (readonly Command[])[];

const menu = signal<{ groups: MenuItems; at: Point } | null>(null);

export function openMenu(groups: MenuItems, at: Point): void {
  menu.value = { groups: groups.map((group) => group.filter(isEnabled)).filter((group) => group.length), at };
}

export function openMenuBelow(groups: MenuItems, { currentTarget }: MouseEvent): void {
  const { left, bottom } = (currentTarget as HTMLElement).getBoundingClientRect();
  openMenu(groups, { x: left, y: bottom + 6 });
}

export function CommandLabel({ command: { icon: Glyph, title, keys } }: { command: Command }): VNode {
  return (
    <>
      <Glyph size={15} />
      <span class="grow truncate">{title}</span>
      {keys?.[0] && <kbd>{keyLabel(keys[0])}</kbd>}
    </>
  );
}

export function OpenMenu(): VNode | null {
  const list = useRef<HTMLDivElement>(null);
  const shown = menu.value;
  useLayoutEffect(() => {
    const element = list.current;
    if (!element || !shown) return;
    element.style.left = `${Math.min(shown.at.x, innerWidth - element.offsetWidth - 8)}px`;
    element.style.top = `${Math.max(8, Math.min(shown.at.y, innerHeight - element.offsetHeight - 8))}px`;
    element.focus();
  }, [shown]);
  if (!shown) return null;

  const close = (): void => void (menu.value = null);
  const onKeyDown = (event: KeyboardEvent): void => {
    const items = [...list.current!.querySelectorAll("button")];
    const at = items.indexOf(event.target as HTMLButtonElement);
    if (event.key === "ArrowDown") items[(at + 1) % items.length]?.focus();
    else if (event.key === "ArrowUp") items.at(Math.max(at, 0) - 1)?.focus();
    else if (event.key === "Escape") close();
    event.stopPropagation();
  };
  const choose = (command: Command): void => {
    close();
    attempt(command.run);
  };
  return (
    <div
      class="menu-backdrop"
      onMouseDown={(event) => event.target === event.currentTarget && close()}
      onContextMenu={(event) => event.preventDefault()}
    >
      <div ref={list} class="menu" role="menu" tabIndex={-1} onKeyDown={onKeyDown}>
        {shown.groups.map((group, index) => (
          <>
            {index > 0 && <hr />}
            {group.map((command) => (
              <button
                type="button"
                class="list-item"
                role="menuitem"
                aria-label={command.title}
                onClick={() => choose(command)}
              >
                <CommandLabel command={command} />
              </button>
            ))}
          </>
        ))}
      </div>
    </div>
  );
}
