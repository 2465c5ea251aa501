/** Opening and saving, with the questions that keep work from being lost. */

import { batch, signal } from "@preact/signals";
import { api, ApiError, type Document, type Opened, type Saved, type Session } from "../api";
import { renaming, tool } from "../canvas/state";
import { ask, choose, sentence } from "../shell/dialogs";
import { emptyNet, isDirty, load, openDocument, origin, savedDocument, session, type Origin } from "../store/document";
import { notify } from "../store/layout";
import { compileOptions, recompile } from "../store/model";
import { flushDrafts } from "./drafts";
import { SaveDialog } from "./SaveDialog";

export const server = signal<Session | null>(null);

const TEMPLATES = {
  pn: `typedef unsigned (0..3) count_t;

place counter count_t: 0;

trans step in { counter: n; } out { counter: +n; };
`,
  prog: `shared x = 0 in 0..2;

thread Left { store x, 1; }
thread Right { store x, 2; }
`,
};

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
export const stem = (name: string): string => name.replace(/(?<=.)\.[^.]*$/, "");

/** Keeps the file's path in the address, so that a reload comes back to it. */
function remember(path: string | undefined): void {
  history.replaceState(null, "", path ? `?${new URLSearchParams({ file: path })}` : location.pathname);
}

export function show(document: Document, from: Origin, isSaved = true): void {
  batch(() => {
    load(document, from, isSaved);
    compileOptions.value = {};
    tool.value = "select";
    renaming.value = null;
  });
  remember(from.path);
}

/** Whether the open document may be left. */
export async function mayLeave(): Promise<boolean> {
  if (!isDirty.value) return true;
  const answer = await choose(`Save the changes to ${origin.value.name}?`, "They are lost otherwise.", [
    { answer: "discard", label: "Discard", kind: "danger" },
    { answer: "save", label: "Save", kind: "primary" },
  ]);
  return answer === "save" ? save() : answer === "discard";
}

export async function open(opening: Promise<Opened>): Promise<void> {
  const { document, ...from } = await opening;
  const wasDirty = isDirty.value;
  const before = origin.value;
  if (!(await mayLeave())) return;
  // The answer may have been to save over the very file that was read.
  if (wasDirty && origin.value !== before && origin.value.path === from.path) return;
  show(document, from);
}

export async function create(language?: keyof typeof TEMPLATES): Promise<void> {
  if (!(await mayLeave())) return;
  if (language)
    show({ kind: "text", language, text: TEMPLATES[language], properties: "" }, { name: `untitled.${language}` });
  else show(emptyNet(), { name: "untitled" });
}

/** The warnings that saving has given, each with its session. */
const said = new Set<string>();

function announce({ path, backup, warnings = [] }: Saved): void {
  const news = warnings.map(({ message }) => message).filter((message) => !said.has(`${session.value} ${message}`));
  for (const message of news) said.add(`${session.value} ${message}`);
  const done = backup ? `Saved. The other version is kept as ${backup}.` : `Saved ${path}${news.length ? "." : ""}`;
  notify([done, ...news.map((message) => `${sentence(message)}.`)].join(" "), "good");
}

async function write(path: string, overwrite = false): Promise<boolean> {
  const [document, from, during] = [openDocument.value, origin.value, session.value];
  const stamp = path === from.path ? from.stamp : undefined;
  try {
    const saved = await api.save({ path, document, stamp, overwrite });
    if (session.value !== during) return true;
    batch(() => {
      origin.value = { name: baseName(saved.path), path: saved.path, stamp: saved.stamp };
      savedDocument.value = document;
    });
    remember(saved.path);
    if (document.kind === "text" && path !== from.path) void recompile();
    await flushDrafts();
    announce(saved);
    return true;
  } catch (error) {
    if (!(error instanceof ApiError) || error.kind === "offline") throw error;
    if (error.kind !== "conflict") return saveAs(sentence(error.message), error.kind === "imported" ? undefined : path);
  }
  const answer = await choose(
    stamp ? `${baseName(path)} has changed on disk` : `${baseName(path)} exists already`,
    `${stamp ? "Something else wrote to it after you opened it. " : ""}If you overwrite it, a copy of that version is kept.`,
    [
      { answer: "overwrite", label: "Overwrite", kind: "danger" },
      { answer: "elsewhere", label: "Save as…", kind: "primary" },
    ],
  );
  return answer === "overwrite" ? write(path, true) : answer === "elsewhere" && saveAs();
}

export async function saveAs(reason?: string, offered?: string): Promise<boolean> {
  const [document, from] = [openDocument.value, origin.value];
  const own = /\.[^./]*$/.exec(from.name)?.[0] ?? "";
  const extension = document.kind === "net" ? ".pnml" : document.kind === "text" ? `.${document.language}` : own;
  const path = offered ?? from.saveAs ?? stem(from.path ?? from.name) + extension;
  const chosen = await ask<string>((close) => (
    <SaveDialog path={path} extension={extension} reason={reason} close={close} />
  ));
  return chosen !== undefined && write(chosen);
}

let saving: Promise<boolean> | undefined;

/** A second request joins the one that is under way, whose stamp it would otherwise take for another's change. */
export function save(): Promise<boolean> {
  const { name, path, isImported } = origin.value;
  const reason = `${name} is from another tool, and saving over it would drop some of it. It stays as it is.`;
  const start = (): Promise<boolean> => (path && !isImported ? write(path) : saveAs(path && reason));
  return (saving ??= start().finally(() => (saving = undefined)));
}
