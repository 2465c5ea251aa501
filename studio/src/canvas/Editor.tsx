/** The canvas of the open document, with what floats over it. */

import { computed, effect, untracked } from "@preact/signals";
import { FolderOpen, LayoutGrid, Network, Waypoints } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { nodesOf, updateNodes } from "../edits/nodes";
import { showOpenDialog } from "../files/OpenDialog";
import { CONTEXT_MENU } from "../shell/commands";
import { openMenu } from "../shell/Menu";
import { crumbs, editPage, net, openDocument, openPage, selection, session } from "../store/document";
import { compiled, lastValid, shownPage } from "../store/model";
import { firing, overlay, revealed } from "../store/overlay";
import { Button, EmptyState, Spinner } from "../ui";
import { Breadcrumbs } from "./Breadcrumbs";
import { labelOffset } from "./draw";
import { openPageOf, showFiring } from "./effects";
import { plus } from "./geometry";
import { Gestures } from "./gestures";
import { looks } from "./looks";
import { isSpaceHeld, preview, renaming, surface, tool } from "./state";
import { Surface, type Drawn, type Viewport } from "./surface";
import { Toolbar } from "./Toolbar";
import { ZoomControls } from "./ZoomControls";

/** The toolbar, and the hint above it. */
const TOOLS_HEIGHT = 92;

/** Each page keeps its viewport. A text's drawing is laid out anew as it is typed, so its size tells it apart. */
const viewKey = computed(() => {
  const page = shownPage.value;
  return `${session.value} ${openPage.value?.id ?? (page && nodesOf(page).length)}`;
});

function follow(canvas: Surface): (() => void)[] {
  const gestures = new Gestures(canvas);
  const viewports = new Map<string, Viewport>();
  let shownKey = "";

  const draw = effect(() => {
    const scene = { pages: net.value?.pages, notes: lastValid.value?.notes, looks: looks.value };
    canvas.show({ ...scene, page: preview.value ?? shownPage.value }, preview.value !== null);
    const [key, ids] = [viewKey.value, selection.value];
    untracked(() => {
      canvas.covered = net.value ? TOOLS_HEIGHT : 0;
      if (key !== shownKey) {
        viewports.set(shownKey, canvas.viewport.value);
        const known = openPage.value && viewports.get(key);
        shownKey = key;
        if (known) canvas.look(known);
        else canvas.fit();
      }
      canvas.showSelected(ids);
      gestures.refresh();
    });
  });
  canvas.events.on<{ element: Drawn; originalEvent: MouseEvent }>(
    "element.contextmenu",
    ({ element: { figure }, originalEvent }) => {
      if (!figure || !selection.value.includes(figure.id)) selection.value = figure ? [figure.id] : [];
      openMenu(CONTEXT_MENU, { x: originalEvent.clientX, y: originalEvent.clientY });
      return false;
    },
  );
  return [
    draw,
    gestures.stop,
    firing.subscribe((fired) => fired && showFiring(canvas, fired.id, fired.milliseconds)),
    revealed.subscribe((wanted) => {
      if (!wanted) return;
      const ids = openPageOf(wanted.ids);
      // Another page is drawn only once this effect is over.
      queueMicrotask(() => canvas.bringIntoView(ids));
    }),
  ];
}

function RenameBox({ canvas, id }: { canvas: Surface; id: string }): VNode | null {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    input.current?.focus();
    input.current?.select();
  }, []);
  const node = canvas.figures.get(id);
  if (!node || node.type === "arc") return null;

  const { x, y, scale } = canvas.viewport.value;
  const at = plus(node, labelOffset(node));
  const finish = (name: string): void => {
    if (renaming.value !== id) return;
    renaming.value = null;
    if (name && name !== node.label) editPage((page) => updateNodes(page, [id], () => ({ name })));
  };
  return (
    <input
      ref={input}
      class="input rename-box"
      aria-label="New name"
      spellcheck={false}
      defaultValue={node.label}
      style={{ left: `${(at.x - x) * scale}px`, top: `${(at.y - y) * scale}px` }}
      onBlur={({ currentTarget }) => finish(currentTarget.value.trim())}
      onKeyDown={({ key }) => {
        if (key === "Escape") finish("");
        if (key === "Escape" || key === "Enter") canvas.canvas.focus();
      }}
    />
  );
}

/** What stands on the canvas while there is no net on it. */
function Placeholder(): VNode | null {
  const [page, document] = [shownPage.value, openDocument.value];
  if (page && nodesOf(page).length) return null;
  if (document.kind === "net" && page !== document.pages[0]) {
    return (
      <EmptyState icon={Waypoints} title="An empty page">
        <p>
          Draw a part here, and mark the nodes that it shares with the outside as ports. Then place it on another page.
        </p>
      </EmptyState>
    );
  }
  if (document.kind === "net") {
    return (
      <EmptyState icon={Waypoints} title="Draw a net">
        <p>Double-click anywhere for a place. Then drag from one of its handles to make a transition, and so on.</p>
        <div class="row">
          <Button icon={LayoutGrid} onClick={() => showOpenDialog("examples")}>
            Examples
          </Button>
          <Button icon={FolderOpen} onClick={() => showOpenDialog("folder")}>
            Open a file
          </Button>
        </div>
      </EmptyState>
    );
  }
  if (!compiled.value)
    return (
      <div class="empty-state">
        <Spinner />
      </div>
    );
  const { model, placeCount, transitionCount } = compiled.value;
  if (!model || !(placeCount + transitionCount)) {
    return (
      <EmptyState icon={Network} title="Nothing to draw yet">
        <p>The net appears here once the model has nodes and no errors.</p>
      </EmptyState>
    );
  }
  return (
    <EmptyState icon={Network} title="Too large to draw">
      <p>
        The net has {placeCount.toLocaleString("en")} places and {transitionCount.toLocaleString("en")} transitions. It
        can still be played, verified and analysed.
      </p>
    </EmptyState>
  );
}

const mode = computed(() =>
  isSpaceHeld.value ? "hand" : tool.value === "select" && overlay.value?.onNodeClick ? "play" : tool.value,
);
const hasCrumbs = computed(() => crumbs.value.length > 1 || (net.value?.pages.length ?? 0) > 1);
const isDrawable = computed(() => net.value !== null);

export function Editor(): VNode {
  const container = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const canvas = (surface.value = new Surface(container.current!));
    const stops = follow(canvas);
    return () => {
      for (const stop of stops) stop();
      surface.value = null;
      canvas.destroy();
    };
  }, []);

  const canvas = surface.value;
  return (
    <div class="stage">
      <div ref={container} class="drawing canvas" data-mode={mode} />
      <div class="placeholder">
        <Placeholder />
      </div>
      {hasCrumbs.value && <Breadcrumbs />}
      {isDrawable.value && <Toolbar />}
      {canvas && <ZoomControls surface={canvas} />}
      {canvas && renaming.value !== null && <RenameBox key={renaming.value} canvas={canvas} id={renaming.value} />}
    </div>
  );
}
