/** Long work on the server, which outlives the view that started it and knows when its answer is out of date. */

import { batch, computed, effect, signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import type { Progress, Watch } from "../../api";
import { session } from "../../store/document";
import { model, revision, withModel } from "../../store/model";

export type Ask<T> = (model: string, watch: Watch) => Promise<T>;

export class Job<T> {
  readonly status = signal<"idle" | "running" | "done" | "cancelled" | "failed">("idle");
  readonly progress = signal<Progress | null>(null);
  readonly error = signal<Error | null>(null);
  /** The last answer. It stays, as stale, until the next one comes. */
  readonly result = computed(() => this.answer.value?.result);
  readonly isNetChanged = computed(() => !!this.answer.value && this.answer.value.revision !== revision.value);
  readonly isStale = computed(
    () => this.isNetChanged.value || (!!this.answer.value && this.answer.value.settings !== this.settings()),
  );

  private readonly answer = signal<{ result: T; revision: number; settings: string } | null>(null);
  private asked?: { controller: AbortController; revision: number; settings: string };

  /** `settings` gives, as text, whatever else than the net the answer depends on. */
  constructor(
    private readonly ask: Ask<T>,
    readonly settings: () => string = () => "",
  ) {
    effect(() => {
      void session.value;
      this.reset();
    });
    // A failure speaks only of the question that was asked.
    effect(() => {
      void [revision.value, settings()];
      if (this.status.peek() === "failed") this.reset();
    });
  }

  async start(): Promise<void> {
    this.asked?.controller.abort();
    const controller = new AbortController();
    const asked = (this.asked = { controller, revision: revision.peek(), settings: this.settings() });
    batch(() => {
      this.status.value = "running";
      this.progress.value = this.error.value = null;
    });
    const watch: Watch = { signal: controller.signal, onProgress: (progress) => (this.progress.value = progress) };
    try {
      const result = await withModel((model, revision) => {
        asked.revision = revision;
        return this.ask(model, watch);
      });
      if (controller.signal.aborted) return;
      batch(() => {
        this.report(result);
        this.status.value = "done";
      });
    } catch (error) {
      if (controller.signal.aborted) return;
      batch(() => {
        this.error.value = error as Error;
        this.answer.value = null;
        this.status.value = "failed";
      });
    }
  }

  /** Shows what is known so far. */
  report(result: T): void {
    if (this.asked) this.answer.value = { result, revision: this.asked.revision, settings: this.asked.settings };
  }

  cancel(): void {
    if (this.status.peek() !== "running") return;
    this.asked?.controller.abort();
    this.status.value = "cancelled";
  }

  reset(): void {
    this.asked?.controller.abort();
    this.asked = undefined;
    batch(() => {
      this.answer.value = this.error.value = null;
      this.status.value = "idle";
    });
  }

  /** Starts, unless it has been asked this very question. */
  refresh(): void {
    if (this.asked?.revision !== revision.peek() || this.asked.settings !== this.settings()) void this.start();
  }
}

/** Keeps a job's answer up to date while a view shows it, and ends its work when the view goes. */
export function useFresh(job: Job<unknown>): void {
  const [isReady, settings] = [!!model.value, job.settings()];
  useEffect(() => void (isReady && job.refresh()), [job, isReady, settings, revision.value]);
  useEffect(() => () => void (job.status.peek() === "running" && job.reset()), [job]);
}
