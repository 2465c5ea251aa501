/** The editing commands. Each acts on the open document, as one step of its history. */

import { batch } from "@preact/signals";
import { api, type Instance, type Page } from "../api";
import { instanceSize } from "../canvas/figures";
import { bounds, centre, covers, minus, onGrid, plus, type Point } from "../canvas/geometry";
import { pointer, surface } from "../canvas/state";
import {
  commit,
  crumbs,
  editPage,
  emptyPage,
  goTo,
  net,
  openPage,
  openPath,
  selection,
  session,
  trail,
  withPage,
  type Trail,
} from "../store/document";
import { notify } from "../store/layout";
import { shownPage } from "../store/model";
import { adoptPages, fragment, groupIntoPage, pagesBelow, paste } from "./fragments";
import { addInstance, freshId, move, namer, nodesOf, remove, update, updateNodes } from "./nodes";

/** The most tokens on a place, and the greatest weight. */
export const MOST_TOKENS = 2 ** 32 - 1;
const CLIPBOARD = "netfold-clipboard";
const PASTE_OFFSET = { x: 40, y: 40 };

export function selectedNodes(): ReturnType<typeof nodesOf> {
  const chosen = new Set(selection.value);
  return openPage.value ? nodesOf(openPage.value).filter(({ id }) => chosen.has(id)) : [];
}

export function selectAll(): void {
  const page = shownPage.value;
  if (page) selection.value = [...nodesOf(page), ...page.arcs].map(({ id }) => id);
}

export function removeSelection(): void {
  batch(() => {
    editPage((page) => remove(page, selection.value));
    selection.value = [];
  });
}

export function nudge(delta: Point): void {
  editPage((page) => move(page, selection.value, delta), "nudge");
}

/** Changes the tokens of the selected places or, where there is none, the weights of the selected arcs. */
export function changeAmounts(change: (old: number) => number): void {
  const within = (least: number, amount: number): number => Math.min(MOST_TOKENS, Math.max(least, amount));
  editPage((page) => {
    const changed = update(page, "places", selection.value, ({ tokens, port }) =>
      port ? {} : { tokens: within(0, change(tokens)) },
    );
    return changed !== page
      ? changed
      : update(page, "arcs", selection.value, ({ weight }) => ({ weight: within(1, change(weight)) }));
  }, `amount ${selection.value.join()}`);
}

export function align(axis: "x" | "y"): void {
  const line = onGrid(centre(bounds(selectedNodes())))[axis];
  editPage((page) => updateNodes(page, selection.value, () => ({ [axis]: line })));
}

export function distribute(axis: "x" | "y"): void {
  const nodes = selectedNodes().sort((a, b) => a[axis] - b[axis]);
  const [first, last] = [nodes[0]?.[axis] ?? 0, nodes.at(-1)?.[axis] ?? 0];
  const spots = new Map(
    nodes.map(({ id }, index) => [id, Math.round(first + ((last - first) * index) / (nodes.length - 1))]),
  );
  editPage((page) => updateNodes(page, selection.value, ({ id }) => ({ [axis]: spots.get(id) })));
}

export async function layOut(): Promise<void> {
  const [document, page] = [net.value, openPage.value];
  if (!document || !page) return;
  const sizeOf = (instance: Instance): [string, Point] => {
    const { width, height } = instanceSize(
      instance,
      document.pages.find(({ id }) => id === instance.page),
    );
    return [instance.id, { x: width, y: height }];
  };
  const laidOut = await api.layout(document, page.id, Object.fromEntries(page.instances.map(sizeOf)));
  if (openPage.value !== page) return notify("The page changed while it was being laid out. Try again.");
  editPage(() => laidOut);
  surface.value?.fit();
}

interface Clip {
  part: Page;
  /** The pages that its instances need, in case it is pasted into another document. */
  pages: Page[];
  /** The tab and session that it comes from. */
  source: string;
}

const TAB = freshId();
const clipSource = (): string => `${TAB} ${session.value}`;

/** A copy of a place is no part of the net's final markings. */
function withoutFinals(clip: Clip): Clip {
  return { ...clip, part: { ...clip.part, places: clip.part.places.map((place) => ({ ...place, final: undefined })) } };
}

function clip(): Clip {
  const part = fragment(openPage.value!, selection.value);
  return { part, pages: pagesBelow(net.value?.pages ?? [], part), source: clipSource() };
}

function insert({ part, pages, source }: Clip, at: Point | null): void {
  const [document, page] = [net.value, openPage.value];
  if (!document || !page) return;
  let delta = at ? onGrid(minus(at, centre(bounds(nodesOf(part))))) : PASTE_OFFSET;
  const taken = new Set(nodesOf(page).map(({ x, y }) => `${x} ${y}`));
  while (nodesOf(part).some(({ x, y }) => taken.has(`${x + delta.x} ${y + delta.y}`)))
    delta = plus(delta, PASTE_OFFSET);
  // Within its own document, an instance stays one of its page, even if that has been edited since.
  const isAtHome = ({ id }: Page): boolean => source === clipSource() && document.pages.some((page) => page.id === id);
  const adopted = adoptPages(
    document.pages,
    pages.filter((page) => !isAtHome(page)),
    part,
  );
  const pasted = paste(page, adopted.part, delta);
  batch(() => {
    commit(withPage({ ...document, pages: adopted.pages }, pasted.page));
    selection.value = pasted.ids;
  });
  surface.value?.bringIntoView(pasted.ids);
}

/** Places that are cut take their final tokens to where they are first pasted, in the same document. */
export function copySelection(isCut = false): void {
  localStorage.setItem(CLIPBOARD, JSON.stringify(isCut ? clip() : withoutFinals(clip())));
}

export function pasteClipboard(): void {
  const text = localStorage.getItem(CLIPBOARD);
  if (!text) return;
  const given = JSON.parse(text) as Clip;
  const present = new Set(openPage.value?.places.map(({ id }) => id));
  const isMoved = given.source === clipSource() && !given.part.places.some(({ id }) => present.has(id));
  insert(isMoved ? given : withoutFinals(given), pointer.value);
  localStorage.setItem(CLIPBOARD, JSON.stringify(withoutFinals(given)));
}

export function duplicateSelection(): void {
  insert(withoutFinals(clip()), null);
}

export function groupSelection(): void {
  const grouped = groupIntoPage(net.value!, openPage.value!, selection.value);
  if (!grouped) return notify("Ports, and nodes that other instances are connected to, must stay on this page.");
  batch(() => {
    commit(grouped.document);
    selection.value = [grouped.instance];
  });
}

export function enterInstance(id: string): void {
  goTo({ ...trail.value, instances: [...openPath.value, id] });
}

export function leavePage(): void {
  goTo({ ...trail.value, instances: openPath.value.slice(0, -1) }, openPath.value.slice(-1));
}

/** The shortest way to a page from the main one; a page that is not in use is its own root. */
export function trailTo(id: string): Trail {
  if (openPage.value?.id === id) return trail.value;
  const pages = new Map(net.value?.pages.map((page) => [page.id, page]));
  const paths = new Map<string | undefined, string[]>([[net.value?.pages[0]?.id, []]]);
  for (const [page = "", path] of paths) {
    for (const instance of pages.get(page)?.instances ?? []) {
      if (!paths.has(instance.page)) paths.set(instance.page, [...path, instance.id]);
    }
  }
  const instances = paths.get(id);
  return instances ? { instances } : { root: id, instances: [] };
}

/** Opens a page, and selects a node on it. */
export function showOnPage(page: string, id?: string): void {
  goTo(trailTo(page), id === undefined ? [] : [id]);
  surface.value?.bringIntoView(selection.value);
}

export function addPage(): void {
  const document = net.value;
  if (!document) return;
  const page = emptyPage(freshId(), namer(document.pages)("part"));
  batch(() => {
    commit({ ...document, pages: [...document.pages, page] });
    goTo({ root: page.id, instances: [] });
  });
}

/** Removes a page with its instances. */
export function removePage(id: string): void {
  const document = net.value;
  if (!document) return;
  const without = (page: Page): Page => ({
    ...page,
    instances: page.instances.filter((instance) => instance.page !== id),
  });
  commit({ ...document, pages: document.pages.filter((page) => page.id !== id).map(without) });
}

/** Whether an instance of the page on the open one would be inside itself. */
export function wouldContainItself(page: Page): boolean {
  const below = [page, ...pagesBelow(net.value?.pages ?? [], page)];
  return page === net.value?.pages[0] || below.includes(crumbs.value.at(-1)!.page);
}

/** Puts an instance on the open page, in the free spot nearest to the middle of the view. */
export function placeInstance(of: Page): void {
  const [canvas, id] = [surface.value, freshId()];
  if (!canvas) return;
  const [middle, nodes] = [centre(canvas.visible()), canvas.nodes()];
  let at = onGrid(middle);
  for (let turn = 0; nodes.some((node) => covers(node, at, 100)); turn += 0.5) {
    at = onGrid(plus(middle, { x: 8 * turn * Math.cos(turn), y: 8 * turn * Math.sin(turn) }));
  }
  batch(() => {
    editPage((page) => addInstance(page, of, at, id));
    selection.value = [id];
  });
  canvas.bringIntoView([id]);
}
