/** From a page to the plain figures that the canvas draws. A figure that has not changed stays the same object. */

import type { Arc, ArcKind, Instance, Note, Page, Place, Port, Timing, Transition } from "../api";
import { connectionOf, linkId, pinId, type NodeKind } from "../edits/nodes";
import { bounds, type Box, type Outline, type Point } from "./geometry";

/** What a view or a diagnostic adds to a node or an arc. */
export interface Look {
  classes?: string;
  badge?: string;
  /** In place of the initial marking. */
  tokens?: number;
  values?: string;
  problem?: string;
}

/** In order of preference. Above, a name would meet that of the next node up. */
const SIDES = ["below", "left", "right", "above"] as const;
export type Side = (typeof SIDES)[number];

export interface NodeFigure extends Outline, Look {
  type: NodeKind | "instance" | "pin";
  id: string;
  label: string;
  note?: string;
  /** Where the label and the note stand. */
  side?: Side;
  port?: Port;
  isImmediate?: boolean;
}

export interface ArcFigure extends Look {
  type: "arc";
  id: string;
  kind: ArcKind | "link";
  source: NodeFigure;
  target: NodeFigure;
  bends?: readonly Point[];
  /** How far it bows out, to clear other arcs between the same nodes. */
  bow?: number;
  label?: string;
}

export type Figure = NodeFigure | ArcFigure;
export type Figures = ReadonlyMap<string, Figure>;

export interface Scene {
  page: Page | null;
  /** For the ports of instances. */
  pages?: readonly Page[];
  notes?: Record<string, Note>;
  looks?: ReadonlyMap<string, Look>;
}

const PLACE = { width: 38, height: 38, round: true };
const TRANSITION = { width: 32, height: 32, round: false };
const PIN_PITCH = 20;
const LETTER_WIDTH = 6.5;
const BOW = 26;

export const outlineOf = (kind: NodeKind, { x, y }: Point): Outline => ({
  x,
  y,
  ...(kind === "place" ? PLACE : TRANSITION),
});

export function portsOf(page: Page | undefined, side?: Port): (Place | Transition)[] {
  const ports = [...(page?.places ?? []), ...(page?.transitions ?? [])].filter(
    ({ port }) => port && (side ?? port) === port,
  );
  return ports.sort((a, b) => a.y - b.y || a.x - b.x);
}

/** The box of an instance: wide enough for its names, and such that its pins lie on the grid. */
export function instanceSize(instance: Instance, page: Page | undefined): { width: number; height: number } {
  const sides = [portsOf(page, "in"), portsOf(page, "out")];
  const [left = 0, right = 0] = sides.map((ports) =>
    Math.min(14, Math.max(0, ...ports.map(({ name }) => name.length))),
  );
  const letters = Math.max(left + right + 2, Math.min(28, instance.name.length + 2));
  const rows = Math.max(1, ...sides.map((ports) => ports.length));
  return { width: Math.max(120, Math.ceil((letters * LETTER_WIDTH + 24) / 20) * 20), height: 56 + rows * PIN_PITCH };
}

export function classesOf(figure: Figure): string[] {
  const variants = figure.type === "arc" ? [figure.kind] : ["node", figure.port && "port"];
  return [figure.type, ...variants, ...(figure.classes?.split(" ") ?? [])].filter((name): name is string =>
    Boolean(name),
  );
}

/** The box around all nodes and bends, and the names beside nodes. */
export function extentOf(figures: Figures, margin: number): Box {
  const points = (figure: Figure): readonly Point[] => {
    if (figure.type === "arc") return figure.bends ?? [];
    const reach =
      Math.min(32, figure.label.length) *
      LETTER_WIDTH *
      (figure.side === "left" ? -1 : figure.side === "right" ? 1 : 0);
    return [figure, { x: figure.x + reach, y: figure.y }];
  };
  return bounds([...figures.values()].flatMap(points), margin);
}

function timingText(timing: Timing | undefined): string {
  switch (timing?.kind) {
    case undefined:
      return "";
    case "immediate":
      return timing.weight === 1 ? "" : `weight ${timing.weight}`;
    case "delay":
      return `delay ${timing.delay}`;
    case "exponential":
      return `rate ${timing.rate}`;
    case "interval": {
      const end = timing.latest === undefined ? "∞)" : `${timing.latest}${timing.openEnd ? ")" : "]"}`;
      return `${timing.openStart ? "(" : "["}${timing.earliest}, ${end}`;
    }
  }
}

function isSame(a: Figure, b: Figure): boolean {
  for (const key in a) if (a[key as keyof Figure] !== b[key as keyof Figure]) return false;
  for (const key in b) if (!(key in a)) return false;
  return true;
}

/** Spreads the straight arcs that join the same two nodes. */
function bows(arcs: readonly Arc[]): Map<Arc, number> {
  const bundles = Map.groupBy(arcs, (arc) => (arc.bends?.length ? "" : `${arc.place} ${arc.transition}`));
  const found = new Map<Arc, number>();
  for (const [ends, bundle] of bundles) {
    if (!ends || bundle.length === 1) continue;
    bundle.forEach((arc, i) => found.set(arc, (i - (bundle.length - 1) / 2) * (arc.kind === "output" ? -BOW : BOW)));
  }
  return found;
}

/** For each node, a bit for each of the `SIDES` through which an arc leaves it. */
function crossedSides({ places, transitions, arcs, instances }: Page): Map<string, number> {
  const points = new Map<string, Point>();
  for (const nodes of [places, transitions]) for (const node of nodes) points.set(node.id, node);
  const crossed = new Map<string, number>();
  const cross = (id: string, towards: Point | undefined): void => {
    const from = points.get(id);
    if (!from || !towards) return;
    const [x, y] = [towards.x - from.x, towards.y - from.y];
    const side = Math.abs(y) > 1.5 * Math.abs(x) ? (y > 0 ? "below" : "above") : x > 0 ? "right" : "left";
    crossed.set(id, (crossed.get(id) ?? 0) | (1 << SIDES.indexOf(side)));
  };
  for (const { kind, place, transition, bends } of arcs) {
    const [source, target] = kind === "output" ? [transition, place] : [place, transition];
    cross(source, bends?.[0] ?? points.get(target));
    cross(target, bends?.at(-1) ?? points.get(source));
  }
  for (const instance of instances) for (const id of Object.values(instance.connections)) cross(id, instance);
  return crossed;
}

export function figuresOf({ page, pages = [], notes = {}, looks }: Scene, previous: Figures): Figures {
  const figures = new Map<string, Figure>();
  if (!page) return figures;
  const noteOn = (id: string): Note | undefined => (Object.hasOwn(notes, id) ? notes[id] : undefined);
  const crossed = crossedSides(page);
  const sideOf = (id: string): Side => SIDES.find((_, bit) => !((crossed.get(id) ?? 0) & (1 << bit))) ?? "below";
  const add = (figure: Figure): void => {
    Object.assign(figure, looks?.get(figure.id));
    const old = previous.get(figure.id);
    figures.set(figure.id, old && isSame(old, figure) ? old : figure);
  };
  const addArc = (from: string, to: string, arc: Omit<ArcFigure, "type" | "source" | "target">): void => {
    const [source, target] = [figures.get(from), figures.get(to)];
    if (source && target && source.type !== "arc" && target.type !== "arc")
      add({ type: "arc", source, target, ...arc });
  };

  for (const { id, name, x, y, tokens, capacity, final, port } of page.places) {
    const given = noteOn(id);
    const settings = [
      capacity !== undefined && `K = ${capacity}`,
      final?.some(Boolean) && `final ${final.join(" | ")}`,
    ];
    const note = port ? `${port} port` : (given?.text ?? settings.filter(Boolean).join(" · "));
    add({
      type: "place",
      id,
      x,
      y,
      ...PLACE,
      label: name,
      side: sideOf(id),
      note,
      port,
      tokens: port ? 0 : tokens,
      values: given?.marking,
    });
  }
  for (const { id, name, x, y, timing, priority, port } of page.transitions) {
    const isImmediate = !port && timing?.kind === "immediate";
    const settings = [timingText(timing), priority ? `priority ${priority}` : "", noteOn(id)?.text];
    const note = port ? `${port} port` : settings.filter(Boolean).join(" · ");
    add({
      type: "transition",
      id,
      x,
      y,
      ...TRANSITION,
      width: isImmediate ? 12 : TRANSITION.width,
      label: name,
      side: sideOf(id),
      note,
      port,
      isImmediate,
    });
  }
  for (const instance of page.instances) {
    const { id, name, x, y } = instance;
    const inner = pages.find((page) => page.id === instance.page);
    const { width, height } = instanceSize(instance, inner);
    add({ type: "instance", id, x, y, width, height, round: false, label: name, note: inner?.name });
    for (const side of ["in", "out"] as const) {
      const ports = portsOf(inner, side);
      for (const [row, port] of ports.entries()) {
        const [pin, node] = [pinId(id, port.id), connectionOf(instance, port.id)];
        const at = { x: x + (side === "in" ? -width : width) / 2, y: y + (row - (ports.length - 1) / 2) * PIN_PITCH };
        const classes = node !== undefined && figures.has(node) ? "" : "unconnected";
        add({
          type: "pin",
          id: pin,
          ...at,
          width: 13,
          height: 13,
          round: "tokens" in port,
          label: port.name,
          port: side,
          classes,
        });
        if (node !== undefined)
          addArc(side === "in" ? node : pin, side === "in" ? pin : node, { id: linkId(id, port.id), kind: "link" });
      }
    }
  }
  const bowed = bows(page.arcs);
  for (const arc of page.arcs) {
    const { id, kind, place, transition, weight, bends } = arc;
    const label = noteOn(id)?.text ?? (weight === 1 || kind === "reset" ? "" : String(weight));
    addArc(kind === "output" ? transition : place, kind === "output" ? place : transition, {
      id,
      kind,
      bends,
      label,
      bow: bowed.get(arc),
    });
  }
  return figures;
}
