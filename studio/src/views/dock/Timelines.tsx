/** The runs of a program, with a lane for each thread. */

import { signal } from "@preact/signals";
import { ChartGantt, Play } from "lucide-preact";
import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { api, type ProgramStep, type Runs } from "../../api";
import { Badge, Button, EmptyState, Notice, type Tone } from "../../ui";
import { game } from "../game/game";
import { playWitness } from "../game/player";
import { Job, useFresh } from "../shared/job";
import { JobStatus } from "../shared/JobStatus";
import { memoryModel, MemoryModelSelect } from "../shared/model";
import { Paged } from "../shared/Paged";
import { counted, grouped, Prose } from "../shared/words";
import { wantedLine } from "../text/SourcePane";

const MOST_STEPS = 1000;
const GROUPINGS = {
  "": "One run for each outcome",
  traces: "One for each trace",
  rf: "One for each reads-from class",
  rvf: "One for each reads-value-from class",
  value: "One for each value class",
};
const FAULTS: Record<string, string> = {
  failure: "A thread fails",
  deadlock: "Deadlock",
  final: "Final condition violated",
};

const grouping = signal("");
/** Only sequential consistency has classes. */
const equivalence = (): string => (memoryModel.value === "sc" ? grouping.value : "");
const job = new Job(
  (model, watch) =>
    api.runs(model, { memoryModel: memoryModel.peek(), equivalence: equivalence() || undefined }, watch),
  equivalence,
);

interface Listed {
  title: string;
  badge?: [Tone, string] | undefined;
  run: ProgramStep[];
  file?: string | undefined;
}

function listRuns(runs: Runs): Listed[] {
  const { observed = [], witnesses = [], classes = [], added_to_sc: added } = runs;
  const tuple = (values: number[], names: string[]): string =>
    values.map((value, at) => (names[at] ? `${names[at]}\u00a0=\u00a0${value}` : value)).join(", ") ||
    "The program ends";
  const addedOutcomes = new Set(added?.outcomes.map(String));
  const witnessed = witnesses.map(({ of, values, run, file }): Listed => {
    if (!values) return { title: FAULTS[of] ?? of, badge: ["bad", "Fault"], run, file };
    if (of !== "outcome") return { title: tuple(values, []), badge: ["neutral", "After a crash"], run, file };
    return {
      title: tuple(values, observed),
      badge: addedOutcomes.has(String(values)) ? ["warn", "TSO only"] : undefined,
      run,
      file,
    };
  });
  const representatives = classes.map(({ outcomes, violates_final, order, run, file }, index): Listed => ({
    title: `${index + 1}: ${outcomes.map((values) => tuple(values, observed)).join(" or ")}`,
    badge: violates_final ? ["bad", "Fault"] : ["neutral", order],
    run,
    file,
  }));
  const rank = ({ badge }: Listed): number => ["warn", "bad"].indexOf(badge?.[0] ?? "");
  return [...witnessed.sort((a, b) => rank(b) - rank(a)), ...representatives];
}

interface Bar {
  step: ProgramStep;
  lane: string;
  first: number;
  last: number;
}

/** A store that takes time is one bar from its beginning to its end. A store buffer has a lane of its own. */
function barsOf(run: ProgramStep[]): Bar[] {
  const bars: Bar[] = [];
  for (const [index, step] of run.entries()) {
    const lane =
      step.thread === undefined ? "durable memory" : step.phase === "drain" ? `${step.thread} buffer` : step.thread;
    const begun = step.phase === "end" && bars.findLast((bar) => bar.lane === lane);
    if (begun) Object.assign(begun, { step, last: index });
    else bars.push({ step, lane, first: index, last: index });
  }
  return bars;
}

function Timeline({ listed: { title, run, file } }: { listed: Listed }): VNode {
  const bars = barsOf(run.slice(0, MOST_STEPS));
  const lanes = [...new Set(bars.map(({ lane }) => lane))].sort();
  const show = (stopAt?: number): void => void playWitness({ file }, { kind: "Run:", title }, stopAt);
  const fired = game.value?.witness?.title === title ? game.value.cursor : 0;
  const lanesBox = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    lanesBox.current?.querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }, [fired]);
  return (
    <div class="timeline-pane">
      <div class="row">
        <Button icon={Play} disabled={job.isNetChanged.value} onClick={() => show()}>
          Play on the net
        </Button>
        <span class="hint truncate">
          {counted(run.length, "step")}
          {run.length > MOST_STEPS && `, of which ${grouped(MOST_STEPS)} are drawn`}. Click one to see its line and its
          marking.
        </span>
      </div>
      <div
        ref={lanesBox}
        class="timeline"
        role="group"
        aria-label="Timeline"
        style={{ "--steps": Math.min(run.length, MOST_STEPS) || 1 }}
      >
        {lanes.map((lane, row) => [
          <span class="lane-line" style={{ gridRow: row + 1 }} />,
          <strong class="lane-name" style={{ gridRow: row + 1 }}>
            {lane}
          </strong>,
        ])}
        {bars.map(({ step, lane, first, last }) => (
          <button
            type="button"
            class={`bar tone-${step.phase === "fails" ? "bad" : step.writes ? "accent" : "neutral"}`}
            style={{ gridRow: lanes.indexOf(lane) + 1, gridColumn: `${first + 2} / ${last + 3}` }}
            aria-current={first < fired && fired <= last + 1}
            title={step.line === undefined ? undefined : `Line ${step.line}`}
            onClick={() => {
              wantedLine.value = { line: step.line };
              if (!job.isNetChanged.value) show(last + 1);
            }}
          >
            <code class="truncate">{step.statement}</code>
            <span>{step.effect}</span>
          </button>
        ))}
      </div>
    </div>
  );
}

function RunList({ runs }: { runs: Runs }): VNode {
  const all = useMemo(() => listRuns(runs), [runs]);
  const [wanted, setWanted] = useState<string>();
  const chosen = all.find(({ title }) => title === wanted) ?? all[0];
  if (!chosen) {
    return (
      <EmptyState icon={ChartGantt} title="No run to show">
        <p>
          {runs.classes
            ? "No run ends without executing a statement three times."
            : "No run was seen to end, fail or deadlock."}
        </p>
      </EmptyState>
    );
  }
  return (
    <div class={`timelines ${job.isStale.value ? "stale" : ""}`}>
      <div class="run-list" role="group" aria-label="Runs">
        <Paged items={all}>
          {(one) => (
            <button type="button" class="list-item" aria-current={one === chosen} onClick={() => setWanted(one.title)}>
              <span class="grow">{one.title}</span>
              {one.badge && <Badge tone={one.badge[0]}>{one.badge[1]}</Badge>}
            </button>
          )}
        </Paged>
      </div>
      <Timeline listed={chosen} />
    </div>
  );
}

export function Timelines(): VNode {
  useFresh(job);
  const runs = job.result.value;
  return (
    <>
      <div class="dock-bar">
        <MemoryModelSelect />
        {memoryModel.value === "sc" && (
          <select
            class="input"
            aria-label="Runs to list"
            value={grouping.value}
            onChange={({ currentTarget }) => (grouping.value = currentTarget.value)}
          >
            {Object.entries(GROUPINGS).map(([value, title]) => (
              <option value={value}>{title}</option>
            ))}
          </select>
        )}
      </div>
      <div class="dock-status">
        <JobStatus job={job} doing="Searching" />
        {runs?.complete === false && (
          <Notice tone="warn">
            There may be more runs. <Prose text={runs.reason ?? ""} />
          </Notice>
        )}
      </div>
      {runs && <RunList runs={runs} />}
    </>
  );
}
