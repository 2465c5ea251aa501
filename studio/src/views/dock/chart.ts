/** Which places the chart shows, and their token counts along the run. */

import { effect, signal } from "@preact/signals";
import { session } from "../../store/document";
import { game } from "../game/game";
import type { History } from "../game/history";
import { placeNames } from "../shared/model";
import { entry } from "../shared/words";
import { dockTab } from "./state";

const FIRST_LANES = 6;
const MOST_LANES = 16;
/** A longer run is thinned out to about so many stretches, each with its least and its greatest count. */
const STRETCHES = 600;
/** The places that change in so many first steps are the ones shown at first. */
const TELLING_STEPS = 200;

const chosen = signal<string[] | null>(null);

effect(() => {
  void session.value;
  chosen.value = null;
});

export function chartedPlaces(history: History): string[] {
  if (chosen.value) return chosen.value.filter((name) => placeNames.value.includes(name));
  const changing = history.steps.slice(0, TELLING_STEPS).flatMap(({ changes }) => Object.keys(changes));
  return [...new Set([...changing, ...history.initial.keys()])].slice(0, FIRST_LANES);
}

const others = (name: string): string[] =>
  (game.value ? chartedPlaces(game.value.history) : []).filter((other) => other !== name);

export function chartPlace(name: string): void {
  chosen.value = [name, ...others(name)].slice(0, MOST_LANES);
  dockTab.value = "chart";
}

export function dropPlace(name: string): void {
  chosen.value = others(name);
}

/** Where the marking after so many steps lies on the chart: at its time, or else at that number. */
export function moment({ steps }: History, step: number): number {
  return steps.at(-1)?.time === undefined ? step : (steps[step - 1]?.time ?? 0);
}

export interface Samples {
  /** The number of steps behind each sample. */
  steps: number[];
  /** For each place, its counts. */
  counts: number[][];
}

export function sample({ steps, initial }: History, places: readonly string[]): Samples {
  const stride = Math.ceil(steps.length / STRETCHES);
  const stretches = Array.from({ length: Math.ceil(steps.length / (stride || 1)) }, (_, index) => ({
    from: index * stride,
    to: Math.min(steps.length, (index + 1) * stride),
  }));
  const counts = places.map((place) => {
    let count = initial.get(place)?.count ?? 0;
    const column = [count];
    for (const { from, to } of stretches) {
      let [least, most] = [Infinity, 0];
      for (let step = from; step < to; step++) {
        count = entry(steps[step]!.changes, place)?.count ?? count;
        least = Math.min(least, count);
        most = Math.max(most, count);
      }
      column.push(least, most, count);
    }
    return column;
  });
  return { steps: [0, ...stretches.flatMap(({ to }) => [to, to, to])], counts };
}
