/** Playing by itself: along the recorded run while there is one, and then at random or by the net's timing. */

import { computed, effect, signal } from "@preact/signals";
import { api, type Move, type Played, type Run } from "../../api";
import { showView, sideView } from "../../store/layout";
import { compiled, revision } from "../../store/model";
import { counted, grouped, listed } from "../shared/words";
import { act, question, showStep, take } from "./game";
import type { History, Witness } from "./history";

/** In steps a second. */
export const SPEEDS = [0.5, 1, 2, 4, 10, 30, 100, 1000];
const FRAMES_A_SECOND = 15;

const LONGEST_HISTORY = 100_000;
/** A longer witness opens at its end instead of playing. */
const LONGEST_PLAYED_WITNESS = 12;

export const speed = signal(2);
export const prefersTimed = signal(true);
const playing = signal<object | null>(null);
export const isPlaying = computed(() => playing.value !== null);

export function pause(): void {
  playing.value = null;
}

effect(() => {
  void revision.value;
  pause();
});
effect(() => void (sideView.value !== "play" && pause()));

const newSeed = (): number => Math.floor(Math.random() * 2 ** 32);

function draw(history: History, count: number): Promise<Played> {
  const { model, steps } = history;
  if (!steps.length && prefersTimed.peek() && compiled.peek()?.isTimed) history.seed ??= newSeed();
  if (history.seed === undefined) return api.play(model, history.state, count, newSeed());
  // The server redoes a timed run from its start, so these batches grow with the run.
  return api.playTimed(model, steps.length, Math.min(10_000, Math.max(32, steps.length)), history.seed);
}

/** Moves on by up to `count` steps, and says whether there was one. Several at once are too fast to be followed. */
async function advance(history: History, count: number): Promise<boolean> {
  const { steps, witness } = history;
  if (history.cursor === steps.length && witness?.repeatsFrom !== undefined && !witness.grows) {
    history.seek(witness.repeatsFrom);
  } else if (history.cursor === steps.length) {
    if (steps.length >= LONGEST_HISTORY) throw new Error(`the history is full at ${grouped(LONGEST_HISTORY)} steps`);
    if (!history.upcoming.length) {
      const { steps: drawn, error } = await draw(history, count);
      if (!drawn.length && error) throw new Error(error);
      history.upcoming = drawn;
    }
    if (!history.upcoming.length) return false;
    history.append(history.upcoming.splice(0, count));
    history.witness = undefined;
  }
  history.seek(history.cursor + count);
  if (count === 1) showStep(history, Math.min(360, 800 / speed.peek()));
  return true;
}

/** How the wait for the next step of a timed run compares with the usual one. */
function pace({ steps, cursor, upcoming }: History): number {
  const [now, next] = [steps[cursor - 1]?.time, (steps[cursor] ?? upcoming[0])?.time];
  if (now === undefined || !next) return 1;
  return Math.min(4, Math.max(0.25, ((next - now) * (cursor + 1)) / next));
}

/** Plays until it is paused or nothing can fire, or with `stopsAtEnd` until the recorded run is over. */
export async function play(stopsAtEnd = false): Promise<void> {
  const mine = (playing.value = {});
  while (playing.peek() === mine) {
    const count = Math.ceil(speed.peek() / FRAMES_A_SECOND);
    let due: number | undefined;
    await act(async (history) => {
      const began = performance.now();
      if (playing.peek() !== mine || !(await advance(history, count))) return;
      if (stopsAtEnd && history.cursor === history.steps.length) return;
      due = began + (1000 * count * (count > 1 ? 1 : pace(history))) / speed.peek();
    });
    if (due === undefined) break;
    const wait = due - performance.now();
    await new Promise((resolve) => setTimeout(resolve, wait));
  }
  if (playing.peek() === mine) pause();
}

function byHand(action: (history: History) => unknown): Promise<void> {
  pause();
  question.value = null;
  return act(action);
}

export const stepForward = (): void => void byHand((history) => advance(history, 1));
export const replay = (): void => void byHand((history) => history.seek(0)).then(() => play(true));
export const restart = (): void => void byHand((history) => history.clear());

/** `target` may depend on where the cursor is once earlier actions are done. */
export function seek(target: (cursor: number) => number): void {
  void byHand((history) => {
    history.seek(target(history.cursor));
    showStep(history, 0);
  });
}

/** Opens the game at the end of these moves from the initial marking. */
export function playMoves(moves: readonly Move[]): void {
  showView("play");
  void byHand(async (history) => {
    history.seek(0);
    for (const move of moves) await take(history, move);
  });
}

/** Soundness is decided with one token on the source place, so its runs need not start where the net does. */
function checkStart({ initial }: History, { marking, trace = [] }: Partial<Run>): void {
  if (!marking || compiled.peek()?.isTyped) return;
  const start = new Map(Object.entries(marking));
  for (const { changes } of trace.toReversed()) {
    for (const [place, [before]] of Object.entries(changes)) start.set(place, before);
  }
  const marked = [...start].filter(([, count]) => count !== 0);
  if (marked.length === initial.size && marked.every(([place, count]) => initial.get(place)?.count === Number(count)))
    return;
  const tokens = listed(marked.map(([place, count]) => `${counted(count, "token")} on \`${place}\``));
  throw new Error(`this run starts with ${tokens}. Give the net just that marking to play it.`);
}

/** Opens the game on the run of an answer, and plays it once or goes to the step `stopAt`. */
export async function playWitness(run: Partial<Run>, about: Witness, stopAt?: number): Promise<void> {
  showView("play");
  let isPlayed = false;
  await byHand(async (history) => {
    checkStart(history, run);
    const { steps } = await api.replay(history.model, { trace: run.trace ?? [], file: run.file });
    history.clear();
    history.append(steps);
    history.witness = { ...about, repeatsFrom: run.loop_from ?? run.pump_from, grows: run.pump_from !== undefined };
    isPlayed = stopAt === undefined && steps.length > 0 && steps.length <= LONGEST_PLAYED_WITNESS;
    if (isPlayed) return;
    history.seek(stopAt ?? steps.length);
    showStep(history, 0);
  });
  if (isPlayed && sideView.peek() === "play") await play(true);
}
