/** A prefix of the unfolding. A click on one of its nodes shows the node's causes, and what it stands for on the net. */

import { signal } from "@preact/signals";
import { GitFork } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { api, type Page, type Unfolded } from "../../api";
import { NetPicture } from "../../canvas/NetPicture";
import { Badge, EmptyState } from "../../ui";
import { Job, useFresh } from "../shared/job";
import { JobStatus } from "../shared/JobStatus";
import { lightsOf, spotlight, toggleSpotlight } from "../shared/spotlight";
import { counted, entry, grouped } from "../shared/words";

const EVENT_LIMITS = [20, 100, 500, 10_000, 1_000_000];
const OWNER = "unfolding ";

const mostEvents = signal(100);
const job = new Job(
  (model, watch) => api.unfold(model, mostEvents.peek(), watch),
  () => String(mostEvents.value),
);

/** A node, and all from which arcs lead to it. */
function causes({ arcs }: Page, node: string): Set<string> {
  const arriving = Map.groupBy(arcs, ({ kind, place, transition }) => (kind === "output" ? place : transition));
  const found = new Set([node]);
  for (const id of found) arriving.get(id)?.forEach(({ place, transition }) => found.add(place).add(transition));
  return found;
}

function Prefix({ prefix, page }: { prefix: Unfolded; page: Page }): VNode {
  const owner = spotlight.value?.owner;
  const chosen = typeof owner === "string" && owner.startsWith(OWNER) ? owner.slice(OWNER.length) : undefined;
  const looks = useMemo(() => {
    const [past, cutoffs] = [chosen === undefined ? undefined : causes(page, chosen), new Set(prefix.cutoffEvents)];
    return new Map(
      [...page.places, ...page.transitions].map(({ id }) => {
        const light = id === chosen ? "lit tone-accent" : cutoffs.has(id) ? "lit tone-warn" : "";
        return [id, { classes: past && !past.has(id) ? "dimmed" : light }];
      }),
    );
  }, [prefix, chosen]);
  const choose = (id: string): void =>
    toggleSpotlight(OWNER + id, lightsOf([entry(prefix.origins, id) ?? id], "accent"));
  return (
    <div class={`prefix ${job.isStale.value ? "stale" : ""}`}>
      <NetPicture page={page} looks={looks} onNodeClick={choose} />
    </div>
  );
}

export function Unfolding(): VNode {
  useFresh(job);
  const prefix = job.result.value;
  return (
    <>
      <div class="dock-bar">
        <select
          class="input"
          aria-label="Most events"
          value={mostEvents.value}
          onChange={({ currentTarget }) => (mostEvents.value = Number(currentTarget.value))}
        >
          {EVENT_LIMITS.map((limit) => (
            <option value={limit}>Up to {grouped(limit)} events</option>
          ))}
        </select>
        {prefix && (
          <>
            <Badge tone={prefix.complete ? "good" : "warn"}>{prefix.complete ? "Complete" : "Cut short"}</Badge>
            <span class="grow hint truncate" title={prefix.reason}>
              {`${counted(prefix.events, "event")}, ${counted(prefix.conditions, "condition")}, ${counted(prefix.cutoffs, "cut-off")}`}
              {prefix.drawing && prefix.cutoffs > 0 && " (in amber)"}
              {prefix.drawing && ". Click a node to see its causes."}
            </span>
          </>
        )}
      </div>
      <div class="dock-status">
        <JobStatus job={job} doing="Unfolding" />
      </div>
      {prefix?.drawing && <Prefix prefix={prefix} page={prefix.drawing} />}
      {prefix && !prefix.drawing && (
        <EmptyState icon={GitFork} title="This prefix is too large to draw">
          <p>Allow fewer events to see how it starts.</p>
        </EmptyState>
      )}
    </>
  );
}
