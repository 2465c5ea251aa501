/** Finding, making, moving and removing what is on a page. Like all edits, these return a new page. */

import type { Arc, Instance, Page, Place, Transition } from "../api";
import { plus, type Point } from "../canvas/geometry";

export type NodeKind = "place" | "transition";

export const opposite = (kind: NodeKind): NodeKind => (kind === "place" ? "transition" : "place");

/** A port of an instance is a pin. Its link joins it to the node that the port stands for. */
export const pinId = (instance: string, port: string): string => `${instance}/${port}`;
export const linkId = (instance: string, port: string): string => `${instance}/${port}/link`;

export function connectionOf(instance: Instance, port: string): string | undefined {
  return Object.hasOwn(instance.connections, port) ? instance.connections[port] : undefined;
}

export function freshId(): string {
  const [high = 0, low = 0] = crypto.getRandomValues(new Uint32Array(2));
  return `n-${high.toString(36)}${(low % 1296).toString(36)}`;
}

export function nodesOf(page: Page): (Place | Transition | Instance)[] {
  return [...page.places, ...page.transitions, ...page.instances];
}

/** Hands out names that are not yet among `taken`: `p` gives `p1`, and a taken `stage1` gives `stage2`. */
export function namer(taken: readonly { name: string }[]): (wish: string, isStem?: boolean) => string {
  const names = new Set(taken.map(({ name }) => name));
  const counts = new Map<string, number>();
  return (wish, isStem = false) => {
    const stem = isStem ? wish : wish.replace(/\d+$/, "");
    let [name, count] = [isStem ? "" : wish, counts.get(stem) ?? (isStem ? 0 : 1)];
    while (!name || names.has(name)) name = stem + ++count;
    counts.set(stem, count);
    names.add(name);
    return name;
  };
}

export function addNode(page: Page, kind: NodeKind, { x, y }: Point, id: string): Page {
  const node = { id, name: namer(nodesOf(page))(kind === "place" ? "p" : "t", true), x, y };
  return kind === "place"
    ? { ...page, places: [...page.places, { ...node, tokens: 0 }] }
    : { ...page, transitions: [...page.transitions, node] };
}

export function addInstance(page: Page, of: Page, { x, y }: Point, id: string): Page {
  const name = namer(nodesOf(page))(of.name.replace(/\d$/, "$&_"), true);
  return { ...page, instances: [...page.instances, { id, name, x, y, page: of.id, connections: {} }] };
}

export interface Parts {
  places: Place;
  transitions: Transition;
  instances: Instance;
  arcs: Arc;
}

/** Changes those of one kind that have the ids. */
export function update<K extends keyof Parts>(
  page: Page,
  kind: K,
  ids: readonly string[],
  change: (part: Parts[K]) => Partial<Parts[K]>,
): Page {
  const chosen = new Set(ids);
  const parts = page[kind] as Parts[K][];
  if (!parts.some(({ id }) => chosen.has(id))) return page;
  return { ...page, [kind]: parts.map((part) => (chosen.has(part.id) ? { ...part, ...change(part) } : part)) };
}

/** Changes places, transitions and instances alike. */
export function updateNodes(
  page: Page,
  ids: readonly string[],
  change: (node: Point & { id: string }) => Partial<Point & { name: string }>,
): Page {
  return update(update(update(page, "places", ids, change), "transitions", ids, change), "instances", ids, change);
}

/** Moves nodes, and the bends of the arcs between them. */
export function move(page: Page, ids: readonly string[], delta: Point): Page {
  if (!delta.x && !delta.y) return page;
  const moved = new Set(ids);
  const inner = page.arcs
    .filter((arc) => arc.bends && moved.has(arc.place) && moved.has(arc.transition))
    .map(({ id }) => id);
  const shifted = updateNodes(page, ids, (node) => plus(node, delta));
  return update(shifted, "arcs", inner, (arc) => ({ bends: arc.bends?.map((bend) => plus(bend, delta)) }));
}

export function keepConnections(instance: Instance, keep: (port: string, node: string) => boolean): Instance {
  return {
    ...instance,
    connections: Object.fromEntries(Object.entries(instance.connections).filter(([port, node]) => keep(port, node))),
  };
}

/** Removes nodes, instances, arcs and links, with whatever hangs on them. */
export function remove(page: Page, ids: readonly string[]): Page {
  const gone = new Set(ids);
  const stays = ({ id }: { id: string }): boolean => !gone.has(id);
  return {
    ...page,
    places: page.places.filter(stays),
    transitions: page.transitions.filter(stays),
    arcs: page.arcs.filter((arc) => stays(arc) && !gone.has(arc.place) && !gone.has(arc.transition)),
    instances: page.instances
      .filter(stays)
      .map((instance) =>
        keepConnections(instance, (port, node) => !gone.has(node) && !gone.has(linkId(instance.id, port))),
      ),
  };
}
