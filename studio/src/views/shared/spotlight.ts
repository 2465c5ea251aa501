/** One set of nodes that is lit on the net while the rest fades: an invariant, a siphon, what a transition lacks. */

import { effect, signal } from "@preact/signals";
import { sideView } from "../../store/layout";
import { revision } from "../../store/model";
import { reveal, type Light } from "../../store/overlay";
import type { Tone } from "../../ui";

export type Lights = ReadonlyMap<string, Light>;

/** `owner` tells the control that turned it on. */
export const spotlight = signal<{ owner: unknown; lit: Lights } | null>(null);

effect(() => {
  void [sideView.value, revision.value];
  spotlight.value = null;
});

export function lightsOf(names: Iterable<string>, tone: Tone): Map<string, Light> {
  return new Map(Array.from(names, (name) => [name, { tone }]));
}

export const isInSpotlight = (owner: unknown): boolean => spotlight.value?.owner === owner;

export function toggleSpotlight(owner: unknown, lit: Lights): void {
  spotlight.value = isInSpotlight(owner) ? null : { owner, lit };
  // A call takes only so many arguments, and the first nodes tell where to look.
  if (spotlight.value) reveal(...[...lit.keys()].slice(0, 1000));
}
