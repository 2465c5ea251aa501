import type { VNode } from "preact";
import type { ApiError, Diagnostic, Progress } from "../../api";
import { compiled, compileOptions } from "../../store/model";
import { Button, Notice, Spinner } from "../../ui";
import type { Job } from "./job";
import { grouped, Prose } from "./words";

function progressText({ count, unit, seconds, bytes }: Progress): string {
  const work = unit ? [`${grouped(count)} ${unit}`] : [];
  return [...work, `${seconds.toFixed(0)} s`, `${grouped(Math.round(bytes / 2 ** 20))} MB`].join(" · ");
}

export function DiagnosticText({ diagnostic }: { diagnostic: Diagnostic }): VNode {
  const { file, line, message, help } = diagnostic;
  const where = [file, line && `line ${line}`].filter(Boolean).join(", ");
  return (
    <>
      <Prose text={message} />
      {where && <span class="muted"> ({where})</span>}
      {help && (
        <div class="muted">
          <Prose text={help} />
        </div>
      )}
    </>
  );
}

/** Why the server declined. Where it names `--untimed` as the way on, a button takes that way. */
export function Failure({ error, onRetry }: { error: Error; onRetry?: () => void }): VNode {
  const { kind, diagnostics }: Partial<ApiError> = error;
  const diagnostic = diagnostics?.[0] ?? { severity: "error", message: error.message };
  const isAboutTime = compiled.value?.isTimed && `${diagnostic.message} ${diagnostic.help}`.includes("--untimed");
  if (!isAboutTime) {
    return (
      <Notice tone={kind === "limit" ? "warn" : "bad"}>
        <DiagnosticText diagnostic={diagnostic} />
        {onRetry && (kind === "failed" || kind === "offline") && (
          <div class="notice-actions">
            <Button onClick={onRetry}>Try again</Button>
          </div>
        )}
      </Notice>
    );
  }
  return (
    <Notice tone="warn">
      <Prose text={diagnostic.message} />
      <div class="notice-actions">
        <Button onClick={() => (compileOptions.value = { ...compileOptions.value, untimed: true })}>
          Go on without timing
        </Button>
      </div>
    </Notice>
  );
}

/** A job's progress and its Cancel button, or why it has no answer. */
export function JobStatus({ job, doing }: { job: Job<unknown>; doing: string }): VNode | null {
  if (job.error.value) return <Failure error={job.error.value} onRetry={() => void job.start()} />;
  if (job.status.value === "cancelled") {
    return (
      <div class="row job-status">
        <span class="grow muted">Cancelled</span>
        <Button onClick={() => void job.start()}>Start again</Button>
      </div>
    );
  }
  if (job.status.value !== "running") return null;
  return (
    <div class="row job-status" role="status">
      <Spinner />
      <span class="grow truncate muted">{job.progress.value ? progressText(job.progress.value) : `${doing}…`}</span>
      <Button onClick={() => job.cancel()}>Cancel</Button>
    </div>
  );
}
