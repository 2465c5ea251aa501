import { useComputed } from "@preact/signals";
import { Minus, Plus, Scan } from "lucide-preact";
import type { VNode } from "preact";
import { Button, IconButton } from "../ui";
import type { Surface } from "./surface";

export const ZOOM_STEP = 1.25;

export function ZoomControls({ surface }: { surface: Surface }): VNode {
  const percent = useComputed(() => `${Math.round(surface.viewport.value.scale * 100)}%`);
  return (
    <div class="floating zoom-controls">
      <IconButton icon={Minus} label="Zoom out" onClick={() => surface.zoomBy(1 / ZOOM_STEP)} />
      <Button kind="ghost" title="Zoom to 100%" onClick={() => surface.zoomBy(1 / surface.viewport.value.scale)}>
        {percent}
      </Button>
      <IconButton icon={Plus} label="Zoom in" onClick={() => surface.zoomBy(ZOOM_STEP)} />
      <IconButton icon={Scan} label="Zoom to fit" onClick={() => surface.fit()} />
    </div>
  );
}
