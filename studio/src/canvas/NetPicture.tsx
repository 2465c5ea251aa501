import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Page } from "../api";
import type { Look } from "./figures";
import { bounds } from "./geometry";
import { Surface, type Drawn } from "./surface";
import { ZoomControls } from "./ZoomControls";
import { useSignal } from "@preact/signals";

interface Props {
  page: Page;
  /** By the id of a node or an arc. */
  looks?: ReadonlyMap<string, Look>;
  onNodeClick?: (id: string) => void;
}

const READABLE_SCALE = 0.6;

/** Shows the whole net if its names can then be read, and otherwise its left end. */
function frame(surface: Surface): void {
  surface.canvas.resized();
  surface.fit();
  const { scale } = surface.viewport.peek();
  if (scale >= READABLE_SCALE) return;
  surface.zoomBy(READABLE_SCALE / scale);
  const [{ x }, viewport] = [bounds(surface.nodes(), 40), surface.viewport.peek()];
  surface.look({ ...viewport, x: Math.min(viewport.x, x) });
}

/** A net that can be panned and zoomed, but not edited. It fills its parent. */
export function NetPicture({ page, looks, onNodeClick }: Props): VNode {
  const container = useRef<HTMLDivElement>(null);
  const surface = useSignal<Surface | null>(null);
  const onClick = useRef(onNodeClick);
  onClick.current = onNodeClick;

  useLayoutEffect(() => {
    const made = (surface.value = new Surface(container.current!));
    made.events.on<{ element: Drawn }>("element.click", ({ element: { figure } }) => {
      if (figure && figure.type !== "arc") onClick.current?.(figure.id);
    });
    return () => made.destroy();
  }, []);
  useLayoutEffect(() => surface.peek()?.show({ page, looks }), [page, looks]);
  useLayoutEffect(() => {
    const resizing = new ResizeObserver(() => frame(surface.peek()!));
    resizing.observe(container.current!);
    return () => resizing.disconnect();
  }, [page]);

  return (
    <div class="stage">
      <div ref={container} class="drawing picture" />
      {surface.value && <ZoomControls surface={surface.value} />}
    </div>
  );
}
