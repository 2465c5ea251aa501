/** What a line drawn from one thing to another means. Whatever is missing between the two is made. */

import type { ArcKind, Page } from "../api";
import { middle, onGrid, type Point } from "../canvas/geometry";
import { addNode, connectionOf, freshId, linkId, opposite, update, type NodeKind } from "./nodes";

/** An ordinary arc is an input or an output by the way in which it is drawn. */
export type ArcStyle = Exclude<ArcKind, "input" | "output"> | "ordinary";

/** A node, or with `instance` a port of that instance. */
export interface End extends Point {
  kind: NodeKind;
  id: string;
  instance?: string;
}

export interface Connected {
  page: Page;
  /** What to select afterwards. */
  made: string;
}

function addArc(page: Page, from: End, to: End, style: ArcStyle): Connected {
  const [place, transition] = from.kind === "place" ? [from.id, to.id] : [to.id, from.id];
  const kind = style !== "ordinary" ? style : from.kind === "place" ? "input" : "output";
  const twin = page.arcs.find((arc) => arc.kind === kind && arc.place === place && arc.transition === transition);
  if (!twin) {
    const id = freshId();
    return { page: { ...page, arcs: [...page.arcs, { id, kind, place, transition, weight: 1 }] }, made: id };
  }
  const added = style === "ordinary" ? update(page, "arcs", [twin.id], ({ weight }) => ({ weight: weight + 1 })) : page;
  return { page: added, made: twin.id };
}

function addLink(page: Page, instance: string, port: string, node: string): Connected {
  const linked = update(page, "instances", [instance], ({ connections }) => ({
    connections: { ...connections, [port]: node },
  }));
  return { page: linked, made: linkId(instance, port) };
}

/** The node that a pin is linked to already. */
function linkedNode(page: Page, pin: End): End | undefined {
  const instance = page.instances.find(({ id }) => id === pin.instance);
  const id = instance && connectionOf(instance, pin.id);
  const node = [...page.places, ...page.transitions].find((node) => node.id === id);
  return node && { kind: pin.kind, id: node.id, x: node.x, y: node.y };
}

export function connect(page: Page, from: End, to: End, style: ArcStyle): Connected {
  const [pin, other] = from.instance ? [from, to] : [to, from];
  if (!pin.instance && from.kind !== to.kind) return addArc(page, from, to, style);
  if (pin.instance && !other.instance && from.kind === to.kind) return addLink(page, pin.instance, pin.id, other.id);

  const [start, end] = [linkedNode(page, from), linkedNode(page, to)];
  if (start ?? end) return connect(page, start ?? from, start ? to : end!, style);

  const kind = pin.instance ? pin.kind : opposite(from.kind);
  const between: End = { kind, id: freshId(), ...onGrid(middle(from, to)) };
  const first = connect(
    addNode(page, kind, between, between.id),
    from,
    between,
    from.kind === "place" ? style : "ordinary",
  );
  return { ...connect(first.page, between, to, kind === "place" ? style : "ordinary"), made: between.id };
}

/** The kind of node that follows an end: a port stands for one of its own kind. */
export const kindAfter = (from: End): NodeKind => (from.instance ? from.kind : opposite(from.kind));

/** Makes the next node at a point, and joins it. */
export function extend(page: Page, from: End, at: Point, style: ArcStyle): Connected {
  const next: End = { kind: kindAfter(from), id: freshId(), x: at.x, y: at.y };
  return { ...connect(addNode(page, next.kind, next, next.id), from, next, style), made: next.id };
}
