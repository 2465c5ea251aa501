/** The views under the net. They are not in its place, since each points at nodes of the drawing. */

import { signal } from "@preact/signals";
import { ChartGantt, ChartLine, ChevronDown, GitFork, Maximize2, Minimize2, Workflow } from "lucide-preact";
import type { ComponentType, VNode } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import { bounds } from "../../canvas/geometry";
import { surface } from "../../canvas/state";
import { IconButton, type Icon } from "../../ui";
import { isProgram, NeedsModel } from "../shared/model";
import { dockTab, type DockTab } from "./state";
import { StateGraph } from "./StateGraph";
import { Timelines } from "./Timelines";
import { TokenChart } from "./TokenChart";
import { Unfolding } from "./Unfolding";
import "./dock.css";

const TABS: { id: DockTab; title: string; icon: Icon; purpose: string; Component: ComponentType }[] = [
  {
    id: "chart",
    title: "Tokens over time",
    icon: ChartLine,
    purpose: "Then play it, and see here how its places fill and drain.",
    Component: TokenChart,
  },
  {
    id: "graph",
    title: "State graph",
    icon: Workflow,
    purpose: "Then walk through its markings here, one by one.",
    Component: StateGraph,
  },
  {
    id: "unfolding",
    title: "Unfolding",
    icon: GitFork,
    purpose: "Then see all its runs here, as one partial order.",
    Component: Unfolding,
  },
  {
    id: "timelines",
    title: "Timelines",
    icon: ChartGantt,
    purpose: "Then see here how its threads interleave.",
    Component: Timelines,
  },
];

const [LEAST_SHARE, USUAL_SHARE, LARGE_SHARE, MOST_SHARE] = [0.2, 0.42, 0.68, 0.8];
const KEY_SHARE = 0.05;
/** The open dock's part of the window's height. */
const share = signal(USUAL_SHARE);

function resize(by: number): void {
  share.value = Math.min(MOST_SHARE, Math.max(LEAST_SHARE, share.value + by));
}

function Grip(): VNode {
  return (
    <div
      class="dock-grip"
      role="separator"
      aria-label="Height of the dock"
      aria-valuenow={Math.round(100 * share.value)}
      tabIndex={0}
      onKeyDown={({ key }) => resize(KEY_SHARE * (Number(key === "ArrowUp") - Number(key === "ArrowDown")))}
      onPointerDown={({ currentTarget, pointerId }) => currentTarget.setPointerCapture(pointerId)}
      onPointerMove={({ currentTarget, pointerId, offsetY }) =>
        currentTarget.hasPointerCapture(pointerId) && resize((currentTarget.clientHeight / 2 - offsetY) / innerHeight)
      }
    />
  );
}

/** Fits the net into the room that the dock leaves, unless the user was looking at only a part of it. */
function useRefit(height: number): void {
  const canvas = surface.peek();
  // Read before the new height applies.
  const isAllSeen = useMemo(() => {
    if (!canvas) return false;
    const [all, seen] = [bounds(canvas.nodes()), canvas.visible()];
    return (
      all.x >= seen.x &&
      all.y >= seen.y &&
      all.x + all.width <= seen.x + seen.width &&
      all.y + all.height <= seen.y + seen.height
    );
  }, [height]);
  useLayoutEffect(() => {
    if (!isAllSeen) return;
    canvas?.canvas.resized();
    canvas?.fit();
  }, [height]);
}

export function Dock(): VNode {
  const tabs = TABS.filter(({ id }) => id !== "timelines" || isProgram.value);
  const open = tabs.find(({ id }) => id === dockTab.value);
  const isLarge = share.value >= LARGE_SHARE;
  useRefit(open ? share.value : 0);
  return (
    <div class="dock" style={{ height: open && `${100 * share.value}vh` }}>
      {open && <Grip />}
      <header>
        <div class="row grow" role="tablist" aria-label="Explore">
          {tabs.map(({ id, title, icon: Glyph }) => (
            <button
              type="button"
              role="tab"
              title={title}
              aria-selected={id === open?.id}
              onClick={() => (dockTab.value = id === open?.id ? null : id)}
            >
              <Glyph size={14} />
              <span class="truncate">{title}</span>
            </button>
          ))}
        </div>
        {open && (
          <IconButton
            icon={isLarge ? Minimize2 : Maximize2}
            label={isLarge ? "Make the dock smaller" : "Make the dock larger"}
            onClick={() => (share.value = isLarge ? USUAL_SHARE : LARGE_SHARE)}
          />
        )}
        {open && <IconButton icon={ChevronDown} label="Close the dock" onClick={() => (dockTab.value = null)} />}
      </header>
      {open && (
        <div key={open.id} class="dock-body" role="tabpanel" aria-label={open.title}>
          <NeedsModel icon={open.icon} purpose={open.purpose}>
            <open.Component />
          </NeedsModel>
        </div>
      )}
    </div>
  );
}
