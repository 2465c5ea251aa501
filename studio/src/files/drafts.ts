/**
 * Unsaved work is sent to the server a moment after each edit. What cannot be sent, because the server is gone or the tab is
 * closing, waits in the browser's storage for the next visit. A tab holds a Web Lock on each of its drafts, so that no
 * other takes them for abandoned.
 */

import { effect, signal } from "@preact/signals";
import { api, ApiError, type Draft, type DraftEntry } from "../api";
import { isDirty, openDocument, origin, session } from "../store/document";
import { notify } from "../store/layout";
import { recompile } from "../store/model";

const PAUSE_MILLISECONDS = 300;
const RETRY_MILLISECONDS = 2000;

/** Whether the last edit would survive, or else why not. */
export const safety = signal<"safe" | "sending" | ApiError>("safe");

const ids = new Map<number, string>();
/** The drafts that the server may hold from this tab, each with what releases its lock. */
const sent = new Map<string, () => void>();
let queue: Promise<void> = Promise.resolve();
let storagePrefix = "";

const lockName = (id: string): string => `netfold-draft ${id}`;

function lock(id: string): void {
  sent.get(id)?.();
  const released = new Promise<void>((release) => sent.set(id, release));
  void navigator.locks.request(lockName(id), { mode: "shared" }, () => released);
}

/** Makes a draft this tab's. A recovered one is dropped once its successor is kept. */
export function adoptDraft(id: string): void {
  if (!sent.has(id)) lock(id);
}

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
      adoptDraft(draft.id);
      await api.keepDraft(draft);
    }
    for (const [id, release] of sent) {
      localStorage.removeItem(storagePrefix + id);
      if (id === draft?.id) continue;
      await api.dropDraft(id);
      sent.delete(id);
      release();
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

/** Hands the server a draft that waits in the browser. One that it refuses stays there, and holds up no other. */
async function deliver(key: string): Promise<void> {
  try {
    const text = localStorage.getItem(key);
    if (text) await api.keepDraft(JSON.parse(text) as Draft);
    localStorage.removeItem(key);
  } catch (error) {
    notify(`Some unsaved work is still only in this browser: ${(error as Error).message}.`, "warn");
  }
}

/** The drafts of the folder that no open tab is working on. */
export async function abandonedDrafts(): Promise<DraftEntry[]> {
  for (const key of Object.keys(localStorage)) if (key.startsWith(storagePrefix)) await deliver(key);
  const drafts = await api.drafts();
  const live = new Set((await navigator.locks.query()).held?.map(({ name }) => name));
  return drafts.filter(({ id }) => !live.has(lockName(id)));
}

export function startDrafts(folder: string): void {
  storagePrefix = `netfold-draft ${folder} `;
  effect(() => {
    if (!(openDocument.value && origin.value && isDirty.value) && !sent.size) return;
    if (safety.peek() === "safe") safety.value = "sending";
    schedule(PAUSE_MILLISECONDS);
  });
  // Locks do not reach another browser or port, where the draft may have been discarded.
  addEventListener("focus", () => isDirty.peek() && schedule(PAUSE_MILLISECONDS));
  addEventListener("pageshow", () => {
    for (const id of sent.keys()) lock(id);
  });
  addEventListener("pagehide", () => {
    // The browser may keep the page for its Back button.
    for (const release of sent.values()) release();
    const draft = currentDraft();
    if (!draft) return;
    keepInBrowser();
    api.keepDraft(draft, true).catch(() => undefined);
  });
  addEventListener("beforeunload", (event) => {
    if (isDirty.peek() && safety.peek() !== "safe" && (!keepInBrowser() || safety.peek() !== "sending"))
      event.preventDefault();
  });
}
