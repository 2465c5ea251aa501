/**
 * What views show on the drawn net. Nodes go by their ids in the flat net, such as `stage2.buffer`: the canvas finds them on
 * the open page, and lights an instance that holds one.
 */

import { signal } from "@preact/signals";
import type { Tone } from "../ui";

export interface Tokens {
  count: number;
  /** The values on a typed place. */
  text?: string;
}

export interface Light {
  tone: Tone;
  /** A few characters beside the node, such as its weight in an invariant. */
  badge?: string;
}

export interface Overlay {
  /** Shown in place of the initial marking. A place that is missing is empty. */
  marking?: ReadonlyMap<string, Tokens>;
  enabled?: ReadonlySet<string>;
  lit?: ReadonlyMap<string, Light>;
  /** Fades whatever is not lit. */
  dimOthers?: boolean;
  /** Takes the clicks on places and transitions, with their position in the window. Nodes can still be dragged. */
  onNodeClick?: (id: string, at: { x: number; y: number }) => void;
}

/** The view that sets it clears it. */
export const overlay = signal<Overlay | null>(null);

export const firing = signal<{ id: string; milliseconds: number } | null>(null);
export const revealed = signal<{ ids: readonly string[] } | null>(null);

/** Flashes a transition, and moves tokens along its arcs. */
export function animateFiring(id: string, milliseconds = 360): void {
  firing.value = { id, milliseconds };
}

/** Scrolls to the nodes. Unless the open page itself has one of them, opens the page of the first. */
export function reveal(...ids: string[]): void {
  revealed.value = { ids };
}
