/** The open document as the server has compiled it, kept up to date with every change of meaning. */

import { batch, computed, effect, signal, untracked } from "@preact/signals";
import {
  api,
  ApiError,
  type Compiled,
  type CompileRequest,
  type Diagnostic,
  type Document,
  type Page,
  type Point,
} from "../api";
import { isInUse, openDocument, openPage, openPath, origin, selection, session } from "./document";

const PAUSE_MILLISECONDS = 120;

export const compileOptions = signal<Pick<CompileRequest, "untimed" | "memoryModel">>({});

export function withoutLayout(key: string, value: unknown): unknown {
  return typeof value !== "string" && (key === "x" || key === "y" || key === "bends") ? undefined : value;
}

const meaningOf = (document: Document): string => JSON.stringify({ ...document, properties: "" }, withoutLayout);
const includeChanges = signal(0);
const meaning = computed(
  () =>
    `${session.value} ${includeChanges.value} ${JSON.stringify(compileOptions.value)} ${meaningOf(openDocument.value)}`,
);

let revisions = 0;
/** Moves when the meaning changes, also by an included file, and not with layout or properties. */
export const revision = computed(() => (meaning.value ? ++revisions : 0));

const latest = signal<{ compiled: Compiled; revision: number; session: number } | null>(null);
const latestValid = signal<{ compiled: Compiled; session: number } | null>(null);

/** The last answer for this document, which lags a moment behind an edit. */
export const compiled = computed(() => (latest.value?.session === session.value ? latest.value.compiled : null));
/** The last one without errors, so that a drawing stays while its text is being typed. */
export const lastValid = computed(() =>
  latestValid.value?.session === session.value ? latestValid.value.compiled : null,
);
export const isCompiling = computed(() => latest.value?.revision !== revision.value);
/** The handle of the current revision. It is missing while that compiles, and if it has errors. */
export const model = computed(() => (isCompiling.value ? undefined : compiled.value?.model));
export const diagnostics = computed(() => compiled.value?.diagnostics ?? []);

/** Layouts leave room for a name at each node. Types, values and expressions need more. */
function spread(page: Page): Page {
  const apart = <T extends Point>(point: T): T => ({ ...point, x: point.x * 1.2, y: point.y * 1.6 });
  const arcs = page.arcs.map((arc) => ({ ...arc, bends: arc.bends?.map(apart) }));
  return { ...page, places: page.places.map(apart), transitions: page.transitions.map(apart), arcs };
}

const drawing = computed(() => {
  const { drawing = null, isTyped } = lastValid.value ?? {};
  return drawing && isTyped ? spread(drawing) : drawing;
});

/** The page on the canvas: the open one, or the drawing of a document that is not edited by drawing. */
export const shownPage = computed(() => openPage.value ?? drawing.value);

interface Compilation {
  revision: number;
  session: number;
  answer: Promise<Compiled>;
  hasFailed?: boolean;
}

let pending: Compilation | undefined;
/** What the included files of a revision were. */
let included: { revision: number; digest: string | undefined } | undefined;

/** Compiles the document as it is now, with its layout. */
export function compile(): Promise<Compiled> {
  return api.compile({ document: openDocument.peek(), path: origin.peek().path, ...compileOptions.peek() });
}

function failure(error: unknown): Compiled {
  const given = error instanceof ApiError ? error.diagnostics : [];
  const diagnostics: Diagnostic[] = given.length ? given : [{ severity: "error", message: (error as Error).message }];
  return {
    diagnostics,
    placeCount: 0,
    transitionCount: 0,
    places: [],
    transitions: [],
    isTyped: false,
    isTimed: false,
  };
}

function publish(compiled: Compiled, asked: Compilation): void {
  if (!asked.hasFailed && asked.revision === revision.peek()) {
    if (included?.revision === asked.revision && included.digest !== compiled.includes) {
      includeChanges.value++;
      asked.revision = revision.peek();
    }
    included = { revision: asked.revision, digest: compiled.includes };
  }
  latest.value = { compiled, revision: asked.revision, session: asked.session };
  if (compiled.model) latestValid.value = latest.value;
}

function startCompiling(): Compilation {
  const asked: Compilation = {
    revision: revision.peek(),
    session: session.peek(),
    answer: compile()
      .catch((error: unknown) => {
        asked.hasFailed = true;
        return failure(error);
      })
      .then((compiled) => {
        if (pending === asked) batch(() => publish(compiled, asked));
        return compiled;
      }),
  };
  return (pending = asked);
}

/** Compiles again: the server has forgotten the handle, or an included file may have changed. */
export const recompile = (): Promise<Compiled> => startCompiling().answer;

function upToDate(): Compilation {
  return pending?.revision === revision.peek() && !pending.hasFailed ? pending : startCompiling();
}

export function handleOf({ model, diagnostics }: Compiled): string {
  if (model) return model;
  const message = diagnostics.find(({ severity }) => severity === "error")?.message ?? "the model has errors";
  throw new ApiError({ kind: "input", message, diagnostics });
}

/** Asks the server about the current revision, once that is compiled. Fails with the model's errors. */
export async function withModel<T>(ask: (model: string, revision: number) => Promise<T>): Promise<T> {
  const askOf = async (asked: Compilation): Promise<T> => ask(handleOf(await asked.answer), asked.revision);
  const first = upToDate();
  try {
    return await askOf(first);
  } catch (error) {
    if (!(error instanceof ApiError && error.kind === "gone")) throw error;
    // Questions that find the handle gone together share one new handle.
    return askOf(pending === first ? startCompiling() : upToDate());
  }
}

/** Another window may have changed an included file, or mended it. A failure is left to the next question. */
function lookAtIncludes(): void {
  const known = compiled.peek();
  if (known?.includes !== undefined) withModel(api.confirm).catch(() => undefined);
  else if (known && !known.model) void recompile();
}

export function keepCompiled(): void {
  addEventListener("focus", lookAtIncludes);
  effect(() => {
    const isNew = revision.value > 0 && untracked(() => !compiled.value);
    const timer = setTimeout(() => void upToDate(), isNew ? 0 : PAUSE_MILLISECONDS);
    return () => clearTimeout(timer);
  });
}

export interface FlatNames {
  /** By the id of a node on the shown page. */
  here: Map<string, string>;
  /** By the id of an instance on it: the nodes within, at any depth. */
  within: Map<string, { places: string[]; transitions: string[] }>;
}

const pathKey = computed(() => (isInUse.value ? openPath.value.join("/") : null));

/** What the flat net calls the nodes of the shown page. */
export const flatNames = computed(() => {
  const names: FlatNames = { here: new Map(), within: new Map() };
  if (pathKey.value === null) return names;
  const open = pathKey.value ? pathKey.value.split("/") : [];
  for (const kind of ["places", "transitions"] as const) {
    for (const { name, sites } of lastValid.value?.[kind] ?? []) {
      for (const [index, { path, id }] of sites.entries()) {
        if (!open.every((step, depth) => path[depth] === step)) continue;
        const instance = path[open.length];
        if (instance === undefined) names.here.set(id, name);
        else if (index === 0) {
          if (!names.within.has(instance)) names.within.set(instance, { places: [], transitions: [] });
          names.within.get(instance)?.[kind].push(name);
        }
      }
    }
  }
  return names;
});

/** The flat names of the selected places and transitions. */
export const selectedNames = computed(() => selection.value.flatMap((id) => flatNames.value.here.get(id) ?? []));
