import { CircleCheck, CircleDashed, CircleHelp, CircleX, Hash, Play, ScanSearch } from "lucide-preact";
import type { VNode } from "preact";
import type { CheckResult, Finding, Run } from "../../api";
import { sentence } from "../../shell/dialogs";
import { Badge, Button, Notice, Section, type Icon, type Tone } from "../../ui";
import { playWitness } from "../game/player";
import type { Job } from "../shared/job";
import { JobStatus } from "../shared/JobStatus";
import { isProgram } from "../shared/model";
import { Paged } from "../shared/Paged";
import { isInSpotlight, lightsOf, toggleSpotlight } from "../shared/spotlight";
import { counted, entry, grouped, listed, Prose, Reason } from "../shared/words";
import { ownChecks, standardChecks, type Verdicts } from "./checks";

interface Look {
  icon: Icon;
  tone: Tone;
  word: string;
}

const LOOKS: Record<NonNullable<CheckResult["verdict"]>, Look> = {
  true: { icon: CircleCheck, tone: "good", word: "Holds" },
  false: { icon: CircleX, tone: "bad", word: "Fails" },
  unknown: { icon: CircleHelp, tone: "warn", word: "Unknown" },
};

const TECHNIQUES: Record<string, string> = {
  explicit: "explicit search",
  symbolic: "decision diagrams",
  classes: "state classes",
};

/** What it means that a standard check fails. */
const FAULTS: Record<string, string> = {
  "no deadlock": "The net can get stuck",
  bounded: "Tokens can pile up without end",
  "no dead transitions": "Some transitions can never fire",
};

const RUN_KINDS = { counterexample: "Counterexample to", example: "Example for", run: "Run to" };

function runReason({ trace, dead, loop_from, pump_from }: Partial<Run>): string {
  if (!trace) return "";
  if (!trace.length) return "the initial marking shows it";
  if (pump_from !== undefined) return "a run adds tokens for ever";
  if (loop_from !== undefined) return "an endless run shows it";
  return dead ? "a run ends in a dead marking" : "a run shows it";
}

function RunButton({
  run,
  kind,
  title,
  disabled,
}: {
  run: Partial<Run>;
  kind: keyof typeof RUN_KINDS;
  title: string;
  disabled: boolean;
}): VNode {
  return (
    <div class="row verdict-run">
      <Button
        icon={Play}
        disabled={disabled}
        onClick={() => void playWitness(run, { kind: RUN_KINDS[kind], title, from: "verify" })}
      >
        {`Play ${kind}`}
      </Button>
      <span class="hint">{counted(run.trace?.length ?? 0, "step")}</span>
    </div>
  );
}

function Verdict({ result, job }: { result: CheckResult; job: Job<Verdicts> }): VNode {
  const { property, formula, verdict, value, engine, reason, places = [], transitions = [] } = result;
  const look: Look = verdict ? LOOKS[verdict] : { icon: Hash, tone: "accent", word: `At most ${grouped(value ?? "")}` };
  const isStale = job.isStale.value;
  const [isStandard, subjects] = [job === standardChecks, [...places, ...transitions]];
  const fault = isStandard && verdict === "false" && !isProgram.value && entry(FAULTS, property);
  return (
    <article class={`verdict tone-${isStale ? "neutral" : look.tone}`} aria-label={property}>
      <look.icon size={16} />
      <header>
        <h4 class={isStandard ? "grow" : "grow mono"}>{isStandard ? sentence(property) : property}</h4>
        <Badge tone={isStale ? "neutral" : look.tone}>{value === "inf" ? "Unbounded" : look.word}</Badge>
        {isStale && <Badge tone="warn">Stale</Badge>}
      </header>
      {fault && <p>{fault}</p>}
      {formula && <code class="muted">{formula}</code>}
      <p class="hint">
        <Reason text={reason ?? runReason(result)} />
      </p>
      {engine && <p class="technique">Technique: {entry(TECHNIQUES, engine) ?? engine}</p>}
      {subjects.length > 0 && (
        <button
          type="button"
          class="list-item"
          title="Show on the net"
          aria-current={isInSpotlight(result)}
          onClick={() => toggleSpotlight(result, lightsOf(subjects, look.tone))}
        >
          <ScanSearch size={15} />
          <code>{listed(subjects, 8)}</code>
        </button>
      )}
      {result.trace && (
        <RunButton
          run={result}
          kind={verdict === "false" ? "counterexample" : "example"}
          title={property}
          disabled={job.isNetChanged.value}
        />
      )}
    </article>
  );
}

function Open({ property, job }: { property: string; job: Job<Verdicts> }): VNode {
  return (
    <article class="verdict tone-neutral" aria-label={property}>
      <CircleDashed size={16} />
      <header>
        <h4 class={job === standardChecks ? "grow" : "grow mono"}>
          {job === standardChecks ? sentence(property) : property}
        </h4>
        <Badge>{job.status.value === "running" ? "Checking" : "Not decided"}</Badge>
      </header>
    </article>
  );
}

export function VerdictList({ job }: { job: Job<Verdicts> }): VNode {
  const results = job.result.value?.results ?? [];
  return (
    <>
      <JobStatus job={job} doing="Checking" />
      {job.isStale.value && results.length > 0 && (
        <Notice tone="warn">
          {job.isNetChanged.value ? "The net has" : "The properties or the fairness have"} changed since this check.
        </Notice>
      )}
      <Paged items={results}>
        {(result) =>
          typeof result === "string" ? <Open property={result} job={job} /> : <Verdict result={result} job={job} />
        }
      </Paged>
    </>
  );
}

/** The evaluation errors and failed assertions that either job met. */
export function Findings(): VNode | null {
  const found = new Map<string, { finding: Finding; isStale: boolean }>();
  for (const job of [standardChecks, ownChecks]) {
    for (const finding of job.result.value?.findings ?? []) {
      const key = `${finding.location} ${finding.message}`;
      if (found.get(key)?.isStale ?? true) found.set(key, { finding, isStale: job.isNetChanged.value });
    }
  }
  if (!found.size) return null;
  return (
    <Section title="Faults in the model">
      <Paged items={[...found.values()]}>
        {({ finding, isStale }) => (
          <article class={`verdict tone-${isStale ? "neutral" : "bad"}`} aria-label={finding.message}>
            <CircleX size={16} />
            <header>
              <p class="grow">
                <Prose text={finding.message} />
              </p>
              {isStale && <Badge tone="warn">Stale</Badge>}
            </header>
            <p class="hint">
              {[`Seen in ${counted(finding.states, "state")}`, finding.location].filter(Boolean).join(" · ")}
            </p>
            {finding.trace && <RunButton run={finding} kind="run" title={finding.message} disabled={isStale} />}
          </article>
        )}
      </Paged>
    </Section>
  );
}
