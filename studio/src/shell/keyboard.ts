/** The keyboard: the keys of the commands, and those that act on the selection. */

import { GRID, times, type Point } from "../canvas/geometry";
import { isSpaceHeld, preview, tool } from "../canvas/state";
import { changeAmounts, nudge } from "../edits/actions";
import { selection } from "../store/document";
import { COMMANDS, isEnabled, type Command } from "./commands";
import { attempt } from "./dialogs";

const IS_MAC = navigator.userAgent.includes("Mac");
/** Digits that follow within this time make one number. */
const NUMBER_MILLISECONDS = 700;
const ARROWS: Partial<Record<string, Point>> = {
  ArrowLeft: { x: -1, y: 0 },
  ArrowRight: { x: 1, y: 0 },
  ArrowUp: { x: 0, y: -1 },
  ArrowDown: { x: 0, y: 1 },
};

export function keyLabel(keys: string): string {
  return IS_MAC ? keys.replace("Mod+", "⌘").replace("Shift+", "⇧") : keys.replace("Mod", "Ctrl");
}

function chord({ key, ctrlKey, metaKey, shiftKey, altKey }: KeyboardEvent): string {
  const isLetter = /^[a-z]$/i.test(key);
  // Ctrl with Alt is how some layouts type brackets.
  const modifier = metaKey || (ctrlKey && !altKey) ? "Mod+" : "";
  return modifier + (isLetter ? (altKey ? "Alt+" : "") + (shiftKey ? "Shift+" : "") + key.toUpperCase() : key);
}

let typed = { number: 0, time: -Infinity, onto: selection.peek() };

function typeDigit(digit: number, time: number): void {
  const goesOn = time - typed.time < NUMBER_MILLISECONDS && typed.onto === selection.value;
  typed = { number: (goesOn ? typed.number * 10 : 0) + digit, time, onto: selection.value };
  changeAmounts(() => typed.number);
}

/** Gives whether the key meant something. */
function onCanvasKey(event: KeyboardEvent, keys: string): boolean {
  const arrow = ARROWS[keys];
  if (keys === " ") isSpaceHeld.value = true;
  else if (/^\d$/.test(keys)) typeDigit(Number(keys), event.timeStamp);
  else if (arrow && selection.value.length) nudge(times(arrow, event.shiftKey ? 1 : GRID));
  else if (keys === "Escape" && tool.value !== "select") tool.value = "select";
  else if (keys === "Escape") selection.value = [];
  else return false;
  return true;
}

function onKey(event: KeyboardEvent): void {
  if (event.defaultPrevented || preview.value || document.querySelector("dialog[open], .menu")) return;
  const keys = chord(event);
  const target = event.composedPath()[0] as HTMLElement;
  const isTyping =
    target.isContentEditable || target.matches("input:not([type=checkbox], [type=range]), textarea, select");
  const isCopyingText = keys === "Mod+C" && getSelection()?.isCollapsed === false;
  const isForControl =
    (keys === "Enter" || keys === " " || keys in ARROWS) && target.matches("button, a, summary, input");
  if (isCopyingText || isForControl) return;

  const command = Object.values<Command>(COMMANDS).find((command) => command.keys?.includes(keys));
  // The inspector's fields edit the document as they are typed in, so their history is the document's.
  const isHistory = (command === COMMANDS.undo || command === COMMANDS.redo) && target.closest(".inspector");
  if (isTyping && !isHistory && !(command?.isGlobal && keys.startsWith("Mod+"))) return;
  if (command ? isEnabled(command) : onCanvasKey(event, keys)) {
    event.preventDefault();
    if (command) attempt(command.run);
  }
}

export function listenToKeyboard(): void {
  addEventListener("keydown", onKey);
  addEventListener("keyup", ({ key }) => key === " " && (isSpaceHeld.value = false));
  addEventListener("blur", () => (isSpaceHeld.value = false));
}
