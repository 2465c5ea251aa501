/** Parts of a page, taken out to be pasted or to become a page of their own. */

import type { Arc, Instance, NetDocument, Page, Place, Port, Transition } from "../api";
import { bounds, centre, onGrid, type Point } from "../canvas/geometry";
import { withPage } from "../store/document";
import { withoutLayout } from "../store/model";
import { addInstance, freshId, move, namer, nodesOf, remove, update } from "./nodes";

/** The chosen nodes, with the arcs and links between them. */
export function fragment(page: Page, ids: readonly string[]): Page {
  const chosen = new Set(ids);
  return remove(
    page,
    nodesOf(page).flatMap(({ id }) => (chosen.has(id) ? [] : id)),
  );
}

/** The pages that the instances on a page need, at any depth. */
export function pagesBelow(pages: readonly Page[], top: Page): Page[] {
  const found = new Set([top]);
  const needed = new Set<Page>();
  for (const { instances } of found) {
    for (const page of pages.filter(({ id }) => instances.some((instance) => instance.page === id))) {
      found.add(page);
      needed.add(page);
    }
  }
  return [...needed];
}

/** Equal for pages that differ only in their own id and name, and in their layout. */
function contentOf(page: Page): string {
  return JSON.stringify({ ...page, id: "", name: "" }, (key, value: unknown) => {
    const isRecord = typeof value === "object" && value !== null && !Array.isArray(value);
    return withoutLayout(
      key,
      isRecord ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value,
    );
  });
}

/**
 * Gives a document's pages those that a fragment has brought, and points its instances at them. A page that is there
 * already is used if it has the same content, whatever the ids.
 */
export function adoptPages(own: readonly Page[], brought: readonly Page[], part: Page): { pages: Page[]; part: Page } {
  const [pages, renamed, ids] = [[...own], namer(own), new Map<string, string>()];
  const known = new Map(own.slice(1).map((page) => [contentOf(page), page.id]));
  const pointed = (page: Page): Page => ({
    ...page,
    instances: page.instances.map((instance) => ({ ...instance, page: adopt(instance.page) })),
  });
  const adopt = (id: string): string => {
    const page = brought.find((page) => page.id === id);
    if (!page || ids.has(id)) return ids.get(id) ?? id;
    // Set first, since a page may be inside itself.
    const free = own.some((page) => page.id === id) ? freshId() : id;
    ids.set(id, free);
    const copy = pointed(page);
    const twin = known.get(contentOf(copy));
    if (twin === undefined) pages.push({ ...copy, id: free, name: renamed(page.name) });
    else ids.set(id, twin);
    return twin ?? free;
  };
  return { part: pointed(part), pages };
}

/** Adds a copy of a fragment, with new ids and free names. */
export function paste(page: Page, part: Page, delta: Point): { page: Page; ids: string[] } {
  const copies = new Map(nodesOf(part).map(({ id }) => [id, freshId()]));
  const renamed = namer(nodesOf(page));
  const copyOf = (id: string): string => copies.get(id) ?? id;
  const copy = <T extends { id: string; name: string }>(node: T): T => ({
    ...node,
    id: copyOf(node.id),
    name: renamed(node.name),
  });
  const moved = move(part, [...copies.keys()], delta);
  const transitions = moved.transitions.map((node) => ({ ...copy(node), outranks: node.outranks?.map(copyOf) }));
  const arcs = moved.arcs.map((arc) => ({
    ...arc,
    id: freshId(),
    place: copyOf(arc.place),
    transition: copyOf(arc.transition),
  }));
  const instances = moved.instances.map((instance) => ({
    ...copy(instance),
    connections: Object.fromEntries(Object.entries(instance.connections).map(([port, node]) => [port, copyOf(node)])),
  }));
  return {
    page: {
      ...page,
      places: [...page.places, ...moved.places.map(copy)],
      transitions: [...page.transitions, ...transitions],
      arcs: [...page.arcs, ...arcs],
      instances: [...page.instances, ...instances],
    },
    ids: [...copies.values()],
  };
}

/** Those of the chosen nodes that can leave the page: no port, and none that a remaining instance or a priority pair needs. */
function movable(page: Page, ids: readonly string[]): Set<string> {
  const inside = new Set(ids);
  const pinned = [
    ...[...page.places, ...page.transitions].flatMap(({ id, port }) => (port ? id : [])),
    ...page.instances.flatMap(({ id, connections }) => (inside.has(id) ? [] : Object.values(connections))),
    ...page.transitions.flatMap(({ id, outranks }) => (outranks?.length ? [id, ...outranks] : [])),
  ];
  for (const id of pinned) inside.delete(id);
  return new Set(nodesOf(page).flatMap(({ id }) => (inside.has(id) ? id : [])));
}

/**
 * Moves nodes to a new page and leaves an instance of it, so that the flat net stays the same. Their neighbours become its
 * ports. Gives `null` if none can move.
 */
export function groupIntoPage(
  document: NetDocument,
  page: Page,
  ids: readonly string[],
): { document: NetDocument; instance: string } | null {
  const inside = movable(page, ids);
  if (!inside.size) return null;
  const isInside = ({ id }: { id: string }): boolean => inside.has(id);
  const arcs = page.arcs.filter((arc) => inside.has(arc.place) || inside.has(arc.transition));
  const instances = page.instances.filter(isInside);

  const ports = new Map<string, Port>(
    instances.flatMap(({ connections }) => Object.values(connections).map((id) => [id, "in"])),
  );
  const ends = (arc: Arc): [string, string] =>
    arc.kind === "output" ? [arc.transition, arc.place] : [arc.place, arc.transition];
  for (const arc of arcs) ports.set(ends(arc)[1], "out");
  for (const arc of arcs) ports.set(ends(arc)[0], "in");
  for (const id of inside) ports.delete(id);

  const take = <T extends Place | Transition>(nodes: T[], blank: Omit<T, keyof Instance>): T[] =>
    nodes.flatMap((node) => {
      const { id, name, x, y } = node;
      if (ports.has(id)) return { ...blank, id, name, x, y, port: ports.get(id) } as T;
      return inside.has(id) ? node : [];
    });
  const made: Page = {
    id: freshId(),
    name: namer(document.pages)("part"),
    places: take(page.places, { tokens: 0 }),
    transitions: take(page.transitions, {}),
    arcs,
    instances,
  };

  const instance = freshId();
  const at = onGrid(centre(bounds(nodesOf(page).filter(isInside))));
  const connections = Object.fromEntries([...ports.keys()].map((id) => [id, id]));
  const left = update(addInstance(remove(page, [...inside]), made, at, instance), "instances", [instance], () => ({
    connections,
  }));
  return { document: withPage({ ...document, pages: [...document.pages, made] }, left), instance };
}
