import { ChevronRight } from "lucide-preact";
import type { VNode } from "preact";
import { crumbs, goTo, isInUse, openPath, trail } from "../store/document";
import { Badge, Button } from "../ui";

export function Breadcrumbs(): VNode {
  return (
    <nav class="floating breadcrumbs" aria-label="Breadcrumbs">
      {crumbs.value.map(({ page, instance }, depth) => (
        <>
          {depth > 0 && <ChevronRight size={14} />}
          <Button
            kind="ghost"
            title={`Page ${page.name}`}
            onClick={() => goTo({ ...trail.value, instances: openPath.value.slice(0, depth) })}
          >
            <span class="truncate">{(instance ?? page).name}</span>
          </Button>
        </>
      ))}
      {!isInUse.value && <Badge>not placed yet</Badge>}
    </nav>
  );
}
