import { signal } from "@preact/signals";
import { Microscope, Play } from "lucide-preact";
import type { VNode } from "preact";
import { useMemo } from "preact/hooks";
import { api, type Amount, type Analyzed } from "../../api";
import { sentence } from "../../shell/dialogs";
import { Badge, Field, IconButton, Notice } from "../../ui";
import { playWitness } from "../game/player";
import { Disclosure } from "../shared/Disclosure";
import { Job, useFresh } from "../shared/job";
import { JobStatus } from "../shared/JobStatus";
import { ModelOptions, NeedsModel } from "../shared/model";
import { Paged } from "../shared/Paged";
import { isInSpotlight, toggleSpotlight } from "../shared/spotlight";
import { counted, Reason } from "../shared/words";
import { evidenceFor, PARTS, vectorRow, type Listing, type Part, type Row } from "./report";
import "./analyze.css";

const TIME_LIMITS: [seconds: number, title: string][] = [
  [10, "10 seconds"],
  [60, "1 minute"],
  [600, "10 minutes"],
  [0, "None"],
];
const timeLimit = signal(10);

const sections = PARTS.map((part, index) => ({
  part,
  isOpen: signal(index === 0),
  job: new Job(
    (model, watch) => api.analyze(model, { only: part.only }, { ...watch, timeout: timeLimit.peek() || undefined }),
    () => String(timeLimit.value),
  ),
}));

function RowButton({ row }: { row: Row }): VNode {
  return (
    <button
      type="button"
      class="list-item report-row"
      aria-current={isInSpotlight(row)}
      onClick={() => toggleSpotlight(row, row.lights())}
    >
      {row.label && <span>{row.label}</span>}
      <code>{row.text}</code>
    </button>
  );
}

function Answer({
  report,
  name,
  title,
  isStale,
}: {
  report: Analyzed;
  name: string;
  title: string;
  isStale: boolean;
}): VNode {
  const [answer, evidence] = [report[name], evidenceFor(report, name)];
  const witness = useMemo(() => {
    const side = evidence.places ? "places" : "transitions";
    return evidence[side] && vectorRow(report, side, evidence[side]);
  }, [report]);
  const isUnknown = answer === null && evidence.applies !== false;
  return (
    <div class="answer" role="group" aria-label={title}>
      <div class="row">
        <span class="grow">{title}</span>
        {evidence.runs?.map((run) => (
          <IconButton
            icon={Play}
            label="Play the run"
            disabled={isStale}
            onClick={() =>
              void playWitness(run, { kind: "Run for", title: `${title}? ${answer ? "Yes" : "No"}`, from: "analyze" })
            }
          />
        ))}
        <Badge tone={isUnknown ? "warn" : answer ? "accent" : "neutral"}>
          {isUnknown ? "Unknown" : answer === null ? "n/a" : answer ? "Yes" : "No"}
        </Badge>
      </div>
      <p class="hint">
        <Reason text={evidence.reason ?? ""} />
      </p>
      {witness && (
        <div class="rows">
          <RowButton row={witness} />
        </div>
      )}
    </div>
  );
}

function List({ report, listing }: { report: Analyzed; listing: Listing }): VNode {
  const value = report[listing.key];
  const rows = useMemo(() => (value ? listing.rows(report, value) : []), [report]);
  const { reason, complete } = evidenceFor(report, listing.key);
  return (
    <div class="listing" role="group" aria-label={listing.about}>
      <h4>{listing.about}</h4>
      {!rows.length && complete !== false && (
        <p class="hint">
          <Reason text={reason ?? (value ? "There are none." : "This is not known.")} />
        </p>
      )}
      <div class="rows">
        <Paged items={rows} first={12}>
          {(row) => <RowButton row={row} />}
        </Paged>
      </div>
      {complete === false && <Notice tone="warn">The list is incomplete: {reason}</Notice>}
    </div>
  );
}

function summary({ states, edges, dead_states, classes }: Analyzed): string | undefined {
  if (Array.isArray(classes)) return `Classes: ${classes.join(", ").replaceAll("_", " ") || "none"}`;
  if (states == null) return undefined;
  const counts = { marking: states, edge: edges, "dead marking": dead_states };
  return Object.entries(counts)
    .map(([noun, count]) => counted(count as Amount, noun))
    .join(" · ");
}

function Report({ part, job }: { part: Part; job: Job<Analyzed> }): VNode {
  useFresh(job);
  const [report, isStale] = [job.result.value, job.isNetChanged.value];
  const answers = Object.entries(part.answers ?? {});
  return (
    <>
      <JobStatus job={job} doing="Analysing" />
      {report && (
        <div class={`stack report ${isStale ? "stale" : ""}`} aria-busy={isStale}>
          {summary(report) && <p class="hint">{sentence(summary(report)!)}</p>}
          {answers.map(
            ([key, title]) => key in report && <Answer report={report} name={key} title={title} isStale={isStale} />,
          )}
          {part.listings?.map((listing) => (
            <List report={report} listing={listing} />
          ))}
        </div>
      )}
    </>
  );
}

export function AnalyzePanel(): VNode {
  return (
    <div class="view-panel">
      <NeedsModel icon={Microscope} purpose="Then see its bounds, invariants, siphons and more, lit up on the net.">
        <div class="section">
          <p class="hint">The report follows your edits. Click a set or a sum to see it on the net.</p>
          <Field label="Time limit">
            <select
              class="input"
              value={timeLimit.value}
              onChange={({ currentTarget }) => (timeLimit.value = Number(currentTarget.value))}
            >
              {TIME_LIMITS.map(([seconds, title]) => (
                <option value={seconds}>{title}</option>
              ))}
            </select>
          </Field>
          <ModelOptions />
        </div>
        {sections.map(({ part, isOpen, job }) => (
          <Disclosure title={part.title} isOpen={isOpen}>
            <Report part={part} job={job} />
          </Disclosure>
        ))}
      </NeedsModel>
    </div>
  );
}
