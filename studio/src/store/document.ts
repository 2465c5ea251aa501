/** The open document, its history, and where the user is in it. Documents are immutable: an edit makes a new one. */

import { batch, computed, signal } from "@preact/signals";
import type { Diagnostic, Document, Instance, NetDocument, Page } from "../api";

/** Where the document came from. */
export interface Origin {
  name: string;
  path?: string | undefined;
  stamp?: string | undefined;
  isImported?: boolean;
  /** A free path to offer for it. */
  saveAs?: string;
  warnings?: Diagnostic[];
}

/** A page as it is reached: through instances, from the main page or from one that is not in use. */
export interface Trail {
  root?: string;
  instances: readonly string[];
}

interface Snapshot {
  document: Document;
  trail: Trail;
  selection: readonly string[];
}

const HISTORY_LENGTH = 500;
const MERGE_MILLISECONDS = 1000;

export function emptyPage(id: string, name: string): Page {
  return { id, name, places: [], transitions: [], arcs: [], instances: [] };
}

export function emptyNet(): NetDocument {
  return { kind: "net", name: "untitled", pages: [emptyPage("main", "main")], properties: "" };
}

const current = signal<Document>(emptyNet());
const past = signal<readonly Snapshot[]>([]);
const future = signal<readonly Snapshot[]>([]);
let lastEdit: { key?: string; time: number } = { time: 0 };

export const openDocument = computed(() => current.value);
export const net = computed(() => (current.value.kind === "net" ? current.value : null));
export const origin = signal<Origin>({ name: "untitled" });
/** Moves when another document is opened. */
export const session = signal(0);
/** The document as it was opened or saved; `null` for recovered work. */
export const savedDocument = signal<Document | null>(current.peek());
export const isDirty = computed(() => current.value !== savedDocument.value);

export const trail = signal<Trail>({ instances: [] });
/** Ids of nodes, instances, arcs and port links on the open page. */
export const selection = signal<readonly string[]>([]);

/** The pages along the trail, for as far as it still exists. */
export const crumbs = computed(() => {
  const pages = net.value?.pages ?? [];
  const byId = (id?: string): Page | undefined => pages.find((page) => page.id === id);
  let page = byId(trail.value.root) ?? pages[0];
  const found: { page: Page; instance?: Instance }[] = page ? [{ page }] : [];
  for (const id of trail.value.instances) {
    const instance = page?.instances.find((instance) => instance.id === id);
    page = byId(instance?.page);
    if (!page) break;
    found.push({ page, instance });
  }
  return found;
});

export const openPage = computed(() => crumbs.value.at(-1)?.page ?? null);
/** The ids of the instances that lead to the open page. */
export const openPath = computed(() => crumbs.value.flatMap(({ instance }) => instance?.id ?? []));
/** Whether the open page is part of the flat net. */
export const isInUse = computed(() => crumbs.value[0]?.page === net.value?.pages[0]);

export function goTo(to: Trail, selected: readonly string[] = []): void {
  batch(() => {
    trail.value = to;
    selection.value = selected;
  });
}

export function load(document: Document, from: Origin, isSaved = true): void {
  batch(() => {
    current.value = document;
    savedDocument.value = isSaved ? document : null;
    origin.value = from;
    past.value = future.value = [];
    goTo({ instances: [] });
    session.value++;
  });
}

const snapshot = (): Snapshot => ({ document: current.peek(), trail: trail.peek(), selection: selection.peek() });

/** One step of the history. Edits that follow closely with the same `mergeKey`, such as keystrokes, are one step. */
export function commit(document: Document, mergeKey?: string): void {
  if (document === current.peek()) return;
  const merges = mergeKey !== undefined && mergeKey === lastEdit.key && Date.now() - lastEdit.time < MERGE_MILLISECONDS;
  lastEdit = { key: mergeKey, time: Date.now() };
  batch(() => {
    if (!merges || !past.peek().length) past.value = [...past.peek().slice(1 - HISTORY_LENGTH), snapshot()];
    future.value = [];
    current.value = document;
  });
}

export function withPage(document: NetDocument, page: Page): NetDocument {
  return { ...document, pages: document.pages.map((old) => (old.id === page.id ? page : old)) };
}

/** Changes the open page, if it can be edited. */
export function editPage(change: (page: Page) => Page, mergeKey?: string): void {
  const [document, page] = [net.peek(), openPage.peek()];
  if (!document || !page) return;
  const changed = change(page);
  if (changed !== page) commit(withPage(document, changed), mergeKey);
}

function travel(from: typeof past, to: typeof past): void {
  const target = from.peek().at(-1);
  if (!target) return;
  lastEdit = { time: 0 };
  batch(() => {
    to.value = [...to.peek(), snapshot()];
    from.value = from.peek().slice(0, -1);
    current.value = target.document;
    goTo(target.trail, target.selection);
  });
}

export const canUndo = computed(() => past.value.length > 0);
export const canRedo = computed(() => future.value.length > 0);
export const undo = (): void => travel(past, future);
export const redo = (): void => travel(future, past);

/** The text of the property file that is saved with the model. */
export const properties = computed(() => current.value.properties);

export function setProperties(text: string, mergeKey?: string): void {
  if (text !== properties.peek()) commit({ ...current.peek(), properties: text }, mergeKey);
}

/** The text of a `.pn` or `.prog` document. */
export const source = computed(() => (current.value.kind === "text" ? current.value.text : null));

export function setSource(text: string): void {
  const document = current.peek();
  if (document.kind === "text" && text !== document.text) commit({ ...document, text }, "source");
}
