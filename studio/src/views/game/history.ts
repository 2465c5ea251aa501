/** A run of the token game with a cursor in it. The server says what each step changes; this only keeps the record. */

import type { Fired, Holding, Position, State } from "../../api";

export type Marking = Map<string, Holding>;

/** A run that an answer came with. */
export interface Witness {
  /** What stands before the title, such as "Counterexample to". */
  kind: string;
  /** What it is a run for. */
  title: string;
  /** The side view that it came from. */
  from?: string;
  /** The index of the first step that repeats for ever. */
  repeatsFrom?: number | undefined;
  /** Whether each round adds tokens, rather than coming back to the same marking. */
  grows?: boolean;
}

const NOTHING: Holding = { count: 0 };

export class History {
  readonly steps: Fired[] = [];
  readonly initial: ReadonlyMap<string, Holding>;
  /** How many steps have fired. */
  cursor = 0;
  /** The marking at the cursor. */
  readonly marking: Marking;
  /** The last position that the server gave, which need not be that of the cursor. */
  position: Position;
  witness?: Witness | undefined;
  /** Set while all steps are those of the timed run with this seed. */
  seed?: number | undefined;
  /** Steps that were drawn ahead of time, to follow the last one. */
  upcoming: Fired[] = [];
  /** For each step that the cursor has passed, what it overwrote. */
  private readonly overwritten: [string, Holding][][] = [];

  constructor(
    readonly model: string,
    readonly revision: number,
    readonly start: Position,
  ) {
    this.position = start;
    this.initial = new Map(Object.entries(start.marking));
    this.marking = new Map(this.initial);
  }

  get state(): State {
    return this.steps[this.cursor - 1]?.state ?? this.start.state;
  }

  seek(target: number): void {
    for (; this.cursor < Math.min(target, this.steps.length); this.cursor++) {
      const changes = Object.entries(this.steps[this.cursor]!.changes);
      this.overwritten[this.cursor] ??= changes.map(([place]) => [place, this.marking.get(place) ?? NOTHING]);
      this.write(changes);
    }
    while (this.cursor > Math.max(target, 0)) this.write(this.overwritten[--this.cursor]!);
  }

  /** Forgets whatever comes after the cursor. */
  cut(): void {
    this.steps.length = this.overwritten.length = this.cursor;
    this.witness = this.seed = undefined;
    this.upcoming = [];
  }

  clear(): void {
    this.seek(0);
    this.cut();
  }

  append(steps: readonly Fired[]): void {
    for (const step of steps) this.steps.push(step);
  }

  /** Leaves the recorded run at the cursor, by a move that leads to `next`. */
  branch(move: Pick<Fired, "transition" | "binding">, next: Position): void {
    const after = new Map(Object.entries(next.marking));
    const changes = [...new Set([...this.marking.keys(), ...after.keys()])]
      .map((place) => [place, after.get(place) ?? NOTHING] as const)
      .filter(([place, { count, text }]) => {
        const before = this.marking.get(place);
        return before?.count !== count || before.text !== text;
      });
    this.cut();
    this.position = next;
    const { transition, binding } = move;
    this.steps.push({ transition, binding, state: next.state, changes: Object.fromEntries(changes) });
    this.seek(this.steps.length);
  }

  private write(changes: readonly [string, Holding][]): void {
    for (const [place, holding] of changes) {
      if (holding.count) this.marking.set(place, holding);
      else this.marking.delete(place);
    }
  }
}
