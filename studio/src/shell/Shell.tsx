/** The window: the top bar, the panels, and the slots that views fill. */

import { computed, signal, type Signal } from "@preact/signals";
import { ChevronDown, CircleAlert, Download, Upload, X } from "lucide-preact";
import type { ComponentType, VNode } from "preact";
import { api, ApiError } from "../api";
import { Editor } from "../canvas/Editor";
import { safety } from "../files/drafts";
import { open, server } from "../files/files";
import { isDirty, net, origin, selection } from "../store/document";
import { message, showView, sideView, viewsIn, type Slot } from "../store/layout";
import { diagnostics } from "../store/model";
import { Button, EmptyState, IconButton, Notice, Segmented } from "../ui";
import { CommandButton, COMMANDS, EXPORT_MENU, FILE_MENU, isOutlineOpen } from "./commands";
import { attempt, OpenDialogs, sentence } from "./dialogs";
import { OpenMenu, openMenuBelow } from "./Menu";
import { Outline } from "./Outline";

const sideWidth = signal(innerWidth >= 1200 ? 360 : 320);
const besideWidth = signal(Math.round(innerWidth * 0.32));
const isFileOver = signal(false);
const hasPages = computed(() => net.value !== null);
const errorCount = computed(() => diagnostics.value.filter(({ severity }) => severity === "error").length);

/** True until the first document is open, or the reason why none can be. */
export const starting = signal<boolean | string>(true);

function SaveState(): VNode {
  const state = isDirty.value
    ? "Edited"
    : origin.value.isImported && origin.value.path
      ? "Imported"
      : origin.value.path
        ? "Saved"
        : "";
  return (
    <div
      class="file-name"
      title={origin.value.path}
      data-draft={safety.value instanceof ApiError ? "failed" : safety.value}
    >
      <strong class="truncate">{origin.value.name}</strong>
      <span class="faint">{state}</span>
    </div>
  );
}

function TopBar({ Actions }: { Actions: ComponentType }): VNode {
  const showProblems = (): void => {
    selection.value = [];
    showView("design");
  };
  return (
    <header class="top-bar">
      <img src="/icon.svg" alt="netfold" width={24} height={24} />
      <Button kind="ghost" onClick={(event) => openMenuBelow(FILE_MENU, event)}>
        File <ChevronDown size={13} />
      </Button>
      {hasPages.value && <CommandButton command={COMMANDS.outline} />}
      <CommandButton command={COMMANDS.undo} />
      <CommandButton command={COMMANDS.redo} />
      <CommandButton command={COMMANDS.save} />
      <SaveState />
      {errorCount.value > 0 && (
        <Button kind="danger" icon={CircleAlert} onClick={showProblems}>
          {errorCount.value === 1 ? "1 problem" : `${errorCount.value} problems`}
        </Button>
      )}
      <CommandButton command={COMMANDS.search} />
      <IconButton icon={Download} label="Export" onClick={(event) => openMenuBelow(EXPORT_MENU, event)} />
      <CommandButton command={COMMANDS.theme} />
      <CommandButton command={COMMANDS.help} />
      <div class="row view-actions">
        <Actions />
      </div>
    </header>
  );
}

/** The edge of a panel, which is dragged to resize it. `grows` is the direction in which the panel gets wider. */
function Splitter({ width, grows }: { width: Signal<number>; grows: 1 | -1 }): VNode {
  return (
    <div
      class="splitter"
      onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
      onPointerMove={({ currentTarget, pointerId, clientX }) => {
        if (!currentTarget.hasPointerCapture(pointerId)) return;
        const moved = clientX - currentTarget.getBoundingClientRect().x;
        width.value = Math.max(280, Math.min(innerWidth * 0.55, width.value + grows * moved));
      }}
    />
  );
}

function SideTabs(): VNode {
  const options = viewsIn("side").map(({ id, title, icon }) => ({ value: id, label: title, icon }));
  return (
    <div class="tabs">
      <Segmented label="Panels" options={options} value={sideView.value ?? ""} onChange={showView} />
    </div>
  );
}

function Views({ slot, only }: { slot: Slot; only?: string }): VNode {
  return <>{viewsIn(slot).map(({ id, Component }) => (only ?? id) === id && <Component key={id} />)}</>;
}

/** An absolute path as one word of a command: for a POSIX shell, or else for Windows. */
function quoted(path: string): string {
  if (/^[\w./-]+$/.test(path)) return path;
  return path.startsWith("/") ? `'${path.replaceAll("'", "'\\''")}'` : `"${path}"`;
}

function Messages(): VNode {
  const [shown, failure] = [message.value, safety.value];
  return (
    <div class="messages">
      {failure instanceof ApiError && (
        <Notice tone="warn">
          {failure.kind === "offline" ? (
            <>
              The server does not answer. Your edits stay in this browser; run{" "}
              <code>
                netfold studio {quoted(server.value?.folder ?? ".")} --port {location.port}
              </code>{" "}
              to go on.
            </>
          ) : (
            `Your last edits could not be kept for recovery. ${sentence(failure.message)}`
          )}
        </Notice>
      )}
      {shown && (
        <Notice tone={shown.tone}>
          <div class="row">
            <span class="grow">{shown.text}</span>
            <IconButton icon={X} label="Dismiss" onClick={() => (message.value = null)} />
          </div>
        </Notice>
      )}
    </div>
  );
}

function onDragOver(event: DragEvent): void {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  isFileOver.value = true;
}

function onDrop(event: DragEvent): void {
  const file = event.dataTransfer?.files[0];
  isFileOver.value = false;
  if (!file) return;
  event.preventDefault();
  attempt(() => open(api.upload(file.name, file)));
}

export function Shell({ Actions }: { Actions: ComponentType }): VNode {
  if (typeof starting.value === "string") {
    return (
      <div class="shell">
        <EmptyState icon={CircleAlert} title="The studio cannot start">
          <p>{starting.value}</p>
        </EmptyState>
      </div>
    );
  }
  return (
    <div class="shell" aria-busy={starting.value} inert={starting.value} onDragOver={onDragOver} onDrop={onDrop}>
      <TopBar Actions={Actions} />
      <div class="workspace">
        {hasPages.value && isOutlineOpen.value && <Outline />}
        <main>
          <div class="main-row">
            {viewsIn("beside").length > 0 && (
              <>
                <div class="beside" style={{ width: `${besideWidth.value}px` }}>
                  <Views slot="beside" />
                </div>
                <Splitter width={besideWidth} grows={1} />
              </>
            )}
            <Editor key="editor" />
          </div>
          <Views slot="bottom" />
          <Messages />
        </main>
        <Splitter width={sideWidth} grows={-1} />
        <aside class="side" style={{ width: `${sideWidth.value}px` }}>
          <SideTabs />
          <div class="side-view" role="tabpanel">
            <Views slot="side" only={sideView.value} />
          </div>
        </aside>
      </div>
      {isFileOver.value && (
        <div class="drop-target" onDragLeave={() => (isFileOver.value = false)}>
          <EmptyState icon={Upload} title="Drop to open" />
        </div>
      )}
      <OpenMenu />
      <OpenDialogs />
    </div>
  );
}
