/** Which views are open in the shell's slots, the theme, and passing messages. */

import { computed, effect, signal } from "@preact/signals";
import type { ComponentType } from "preact";
import type { Icon, Tone } from "../ui";

/**
 * - `side`: a tab of the right panel, beside "Design". It scrolls.
 * - `beside`: a pane left of the canvas, shown whenever it is available.
 * - `bottom`: a strip under the main area, as high as its content, shown whenever it is available.
 */
export type Slot = "side" | "beside" | "bottom";

export interface View {
  id: string;
  title: string;
  icon: Icon;
  slot: Slot;
  /** Mounted only while it is shown. */
  Component: ComponentType;
  /** Whether it suits the open document. It may read signals. */
  available?: () => boolean;
}

/** The views that the shell has been given. */
export const registeredViews = signal<readonly View[]>([]);
const availableViews = computed(() => registeredViews.value.filter((view) => view.available?.() ?? true));
const chosenSideView = signal("design");

export function viewsIn(slot: Slot): View[] {
  return availableViews.value.filter((view) => view.slot === slot);
}

/** The id of the open tab of the right panel. */
export const sideView = computed(() => {
  const views = viewsIn("side");
  return (views.find(({ id }) => id === chosenSideView.value) ?? views[0])?.id;
});

export function showView(id: string): void {
  chosenSideView.value = id;
}

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = signal(systemIsDark.matches ? "dark" : "light");
systemIsDark.addEventListener("change", ({ matches }) => (systemTheme.value = matches ? "dark" : "light"));
const chosenTheme = signal(localStorage.getItem("theme"));

export const theme = computed(() => ((chosenTheme.value ?? systemTheme.value) === "dark" ? "dark" : "light"));
effect(() => void (document.documentElement.dataset.theme = theme.value));

export function toggleTheme(): void {
  chosenTheme.value = theme.value === "dark" ? "light" : "dark";
  localStorage.setItem("theme", chosenTheme.value);
}

export const message = signal<{ text: string; tone: Tone } | null>(null);

/** Shows a message over the main area. Any but an error goes away by itself. */
export function notify(text: string, tone: Tone = "neutral"): void {
  const shown = (message.value = { text, tone });
  if (tone !== "bad") setTimeout(() => message.value === shown && (message.value = null), 3000 + 40 * text.length);
}
