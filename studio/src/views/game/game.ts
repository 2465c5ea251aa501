/** The token game. Its actions run one after another, so clicks that outrun the server all count, in order. */

import { batch, computed, effect, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { api, ApiError, type Holding, type Lack, type Move, type Point, type Position } from "../../api";
import { notify } from "../../store/layout";
import { model, recompile, revision, withModel } from "../../store/model";
import { animateFiring, reveal } from "../../store/overlay";
import { placeNames } from "../shared/model";
import { spotlight } from "../shared/spotlight";
import { entry } from "../shared/words";
import { History, type Witness } from "./history";

/** A history as it was after the last action. */
export interface Game {
  history: History;
  cursor: number;
  length: number;
  state: number;
  marking: ReadonlyMap<string, Holding>;
  witness: Witness | undefined;
  position: Position;
}

/** What a click on a node has to say or ask. */
export type Question = { name: string; at: Point } & ({ moves: Move[] } | { lacks: Lack[] } | { tokens?: Holding });

const published = signal<Game | null>(null);

/** The game on the current net. An edit ends it. */
export const game = computed(() => (published.value?.history.revision === revision.value ? published.value : null));
/** The last position that the server gave. It trails the cursor while the user scrubs. */
export const lastPosition = computed(() => game.value?.position);
/** The position at the cursor, once it is known. */
export const position = computed(() => (lastPosition.value?.state === game.value?.state ? lastPosition.value : null));
export const failure = signal<Error | null>(null);
export const question = signal<Question | null>(null);
/** Whether the canvas goes to each transition that fires, also on other pages. */
export const follows = signal(true);

effect(() => {
  void revision.value;
  failure.value = null;
});

async function begun(): Promise<History> {
  return (
    game.peek()?.history ??
    withModel(async (handle, asked) => new History(handle, asked, await api.position(handle, 0)))
  );
}

async function positionIn(history: History): Promise<Position> {
  const { model, state, position: known } = history;
  const found = known.state === state ? known : await api.position(model, state);
  return (history.position = found.dead && !found.lacks ? await api.position(model, state, true) : found);
}

function publish(history: History): void {
  const { cursor, state, witness, position } = history;
  const marking = new Map(history.marking);
  batch(() => {
    if (state !== published.peek()?.state) question.value = spotlight.value = null;
    published.value = { history, cursor, state, witness, position, marking, length: history.steps.length };
  });
}

let queue = Promise.resolve();
let waiting = 0;

async function perform(action?: (history: History) => unknown): Promise<void> {
  const history = await begun();
  try {
    if (action) failure.value = null;
    await action?.(history);
  } finally {
    // Of several actions in a row, only the last needs its moves.
    if (!waiting) await positionIn(history);
    publish(history);
  }
}

/** Runs an action on the game of the net as it is now, which is started if need be, and shows the result. */
export function act(action?: (history: History) => unknown): Promise<void> {
  const asked = revision.peek();
  const onFailure = async (error: Error): Promise<void> => {
    if (asked !== revision.peek()) return;
    if (!(error instanceof ApiError && error.kind === "gone")) return void (failure.value = error);
    notify("The server has forgotten this run, so the game starts over.", "warn");
    published.value = null;
    await recompile();
  };
  waiting++;
  return (queue = queue.then(async () => {
    waiting--;
    if (asked === revision.peek()) await perform(action).catch(onFailure);
  }));
}

/** The game, for a view that starts one if there is none. */
export function useGame(): Game | null {
  const isMissing = !game.value && !!model.value;
  useEffect(() => void (isMissing && act()), [isMissing, revision.value]);
  return game.value;
}

/** Shows on the net the step that led to the cursor, with tokens that move for so long. */
export function showStep(history: History, milliseconds?: number): void {
  const transition = history.steps[history.cursor - 1]?.transition;
  if (transition === undefined) return;
  if (follows.peek()) reveal(transition);
  if (milliseconds !== 0) animateFiring(transition, milliseconds);
}

const isSame = (a: Move, b?: Move): boolean => a.transition === b?.transition && a.binding === b.binding;

/** Fires a move from the cursor. The recorded run is kept if that is its next step. */
export async function take(history: History, move: Move): Promise<void> {
  if (isSame(move, history.steps[history.cursor])) history.seek(history.cursor + 1);
  else if (move.state === undefined) throw new Error(`\`${move.transition}\` fails: ${move.error}`);
  else history.branch(move, await api.position(history.model, move.state));
}

export function fire(wanted: Move): void {
  question.value = null;
  void act(async (history) => {
    const move = (await positionIn(history)).moves.find((move) => isSame(move, wanted));
    if (!move) return;
    await take(history, move);
    showStep(history);
  });
}

/** Fires a transition. If it has several bindings or none, or the node is a place, a popover follows. */
export function clickNode(name: string, at: Point): void {
  void act(async (history) => {
    if (placeNames.peek().includes(name)) return (question.value = { name, at, tokens: history.marking.get(name) });
    const moves = (await positionIn(history)).moves.filter(({ transition }) => transition === name);
    if (moves.length > 1) return (question.value = { name, at, moves });
    if (!moves[0]) {
      const { lacks } = await api.position(history.model, history.state, true);
      return (question.value = { name, at, lacks: entry(lacks, name) ?? [] });
    }
    await take(history, moves[0]);
    animateFiring(name);
  });
}
