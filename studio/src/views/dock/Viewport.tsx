import { Maximize, ZoomIn, ZoomOut } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { centre, type Box, type Point } from "../../canvas/geometry";
import { IconButton } from "../../ui";
import { useSize } from "../shared/useSize";

const [LEAST_ZOOM, LEAST_READABLE_ZOOM, MOST_ZOOM] = [0.05, 0.7, 2];

interface ViewportProps {
  /** Around everything. */
  extent: Box;
  /** Brought into view whenever it changes. */
  focus: Box;
  children: ComponentChildren;
}

/** An SVG picture that is dragged or scrolled to pan, and pinched or scrolled with Ctrl to zoom. */
export function Viewport({ extent, focus, children }: ViewportProps): VNode {
  const holder = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(holder);
  // The point of the picture that is in the middle of the window.
  const [view, setView] = useState({ ...centre(focus), zoom: 1 });

  const fitting = (box: Box): number => Math.min(1, width / box.width, height / box.height);
  const pan = (x: number, y: number): void =>
    setView((old) => ({ ...old, x: old.x + x / old.zoom, y: old.y + y / old.zoom }));
  const zoomBy = (factor: number, around: Point = { x: 0, y: 0 }): void =>
    setView((old) => {
      const zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, old.zoom * factor));
      const shift = 1 / old.zoom - 1 / zoom;
      return { x: old.x + around.x * shift, y: old.y + around.y * shift, zoom };
    });

  useLayoutEffect(() => {
    if (!width) return;
    if (fitting(extent) >= LEAST_READABLE_ZOOM) return setView({ ...centre(extent), zoom: fitting(extent) });
    setView(({ x, y, zoom }) => {
      const within = (middle: number, from: number, size: number, room: number): number =>
        size > room ? from + size / 2 : Math.min(Math.max(middle, from + size - room / 2), from + room / 2);
      return {
        x: within(x, focus.x, focus.width, width / zoom),
        y: within(y, focus.y, focus.height, height / zoom),
        zoom,
      };
    });
  }, [focus.x, focus.y, focus.width, focus.height, extent.width, extent.height, width, height]);

  const onWheel = (event: WheelEvent): void => {
    event.preventDefault();
    if (!event.ctrlKey && !event.metaKey) return pan(event.deltaX, event.deltaY);
    const { left, top } = holder.current!.getBoundingClientRect();
    const pointer = { x: event.clientX - left - width / 2, y: event.clientY - top - height / 2 };
    zoomBy(2 ** (-Math.max(-40, Math.min(40, event.deltaY)) / 120), pointer);
  };
  return (
    <div ref={holder} class="viewport">
      <svg
        onWheel={onWheel}
        onPointerDown={({ target, currentTarget, pointerId }) =>
          target === currentTarget && currentTarget.setPointerCapture(pointerId)
        }
        onPointerMove={({ currentTarget, pointerId, movementX, movementY }) =>
          currentTarget.hasPointerCapture(pointerId) && pan(-movementX, -movementY)
        }
      >
        <g transform={`translate(${width / 2} ${height / 2}) scale(${view.zoom}) translate(${-view.x} ${-view.y})`}>
          {children}
        </g>
      </svg>
      <div class="viewport-tools">
        <IconButton icon={ZoomOut} label="Zoom the graph out" onClick={() => zoomBy(0.75)} />
        <IconButton icon={ZoomIn} label="Zoom the graph in" onClick={() => zoomBy(1 / 0.75)} />
        <IconButton
          icon={Maximize}
          label="Fit the graph"
          onClick={() => setView({ ...centre(extent), zoom: fitting(extent) })}
        />
      </div>
    </div>
  );
}
