/**
 * Unsaved work is sent to the server a moment after each edit. What cannot be sent, because the server is gone or the tab is
 * closing, waits in the browser's storage for the next visit.
 */

import { effect, signal } from "@preact/signals";
import { api, ApiError, type Draft, type DraftEntry } from "../api";
import { isDirty, openDocument, origin, session } from "../store/document";
import { recompile } from "../store/model";

const PAUSE_MILLISECONDS = 300;
const RETRY_MILLISECONDS = 2000;

/** Whether the last edit would survive, or else why not. */
export const safety = signal<"safe" | "sending" | ApiError>("safe");

const ids = new Map<number, string>();
/** The drafts that the server may hold from this tab. */
const sent = new Set<string>();
let queue: Promise<void> = Promise.resolve();
let storagePrefix = "";

function currentDraft(): Draft | null {
  if (!isDirty.peek()) return null;
  const id = ids.get(session.peek()) ?? crypto.randomUUID();
  ids.set(session.peek(), id);
  const { name, path, stamp } = origin.peek();
  return { id, name, path, stamp, document: openDocument.peek() };
}

/** Gives `false` if the browser has no room for it. */
function keepInBrowser(): boolean {
  const draft = currentDraft();
  try {
    if (draft) localStorage.setItem(storagePrefix + draft.id, JSON.stringify(draft));
    return true;
  } catch {
    return false;
  }
}

/** Makes the server hold the current draft and none of this tab's earlier ones. */
async function synchronise(): Promise<void> {
  const draft = currentDraft();
  try {
    if (draft) {
      sent.add(draft.id);
      await api.keepDraft(draft);
    }
    for (const id of sent) {
      localStorage.removeItem(storagePrefix + id);
      if (id === draft?.id) continue;
      await api.dropDraft(id);
      sent.delete(id);
    }
    if (safety.peek() instanceof ApiError) void recompile();
    if (draft?.document === currentDraft()?.document) safety.value = "safe";
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    safety.value = error;
    keepInBrowser();
    schedule(RETRY_MILLISECONDS);
  }
}

let timer: number | undefined;

function schedule(pause: number): void {
  timer ??= setTimeout(() => {
    timer = undefined;
    void flushDrafts();
  }, pause);
}

export function flushDrafts(): Promise<void> {
  return (queue = queue.then(synchronise));
}

/** Takes over a recovered draft: it is dropped once its successor is kept. */
export function adoptDraft(id: string): void {
  sent.add(id);
}

/** Starts to keep drafts, and gives those that earlier visits to the folder left. */
export async function startDrafts(folder: string): Promise<DraftEntry[]> {
  storagePrefix = `netfold-draft ${folder} `;
  effect(() => {
    if (!(openDocument.value && origin.value && isDirty.value) && !sent.size) return;
    if (safety.peek() === "safe") safety.value = "sending";
    schedule(PAUSE_MILLISECONDS);
  });
  addEventListener("pagehide", () => {
    const draft = safety.peek() === "safe" ? null : currentDraft();
    if (!draft) return;
    keepInBrowser();
    api.keepDraft(draft, true).catch(() => undefined);
  });
  addEventListener("beforeunload", (event) => {
    if (isDirty.peek() && safety.peek() !== "safe" && (!keepInBrowser() || safety.peek() !== "sending"))
      event.preventDefault();
  });

  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(storagePrefix))) {
    await api.keepDraft(JSON.parse(localStorage.getItem(key)!) as Draft);
    localStorage.removeItem(key);
  }
  return api.drafts();
}
