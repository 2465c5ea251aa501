/** What every view needs to know and say about the model itself. */

import { computed } from "@preact/signals";
import { TriangleAlert } from "lucide-preact";
import type { ComponentChildren, VNode } from "preact";
import type { MemoryModel } from "../../api";
import { openDocument } from "../../store/document";
import { compiled, compileOptions, diagnostics, lastValid } from "../../store/model";
import { EmptyState, Field, Spinner, type Icon } from "../../ui";
import { DiagnosticText } from "./JobStatus";

const language = computed(() => (openDocument.value.kind === "text" ? openDocument.value.language : null));
export const isProgram = computed(() => language.value === "prog");
export const isPn = computed(() => language.value === "pn");

export const placeNames = computed(() => lastValid.value?.places.map(({ name }) => name) ?? []);
export const transitionNames = computed(() => lastValid.value?.transitions.map(({ name }) => name) ?? []);

export const firstError = computed(() => diagnostics.value.find(({ severity }) => severity === "error"));

interface NeedsModelProps {
  icon: Icon;
  /** What the view is for, as a sentence. */
  purpose: string;
  children: ComponentChildren;
}

/** Shows its children once there is a model, and until then says what is missing. */
export function NeedsModel({ icon, purpose, children }: NeedsModelProps): VNode {
  if (!compiled.value) {
    return (
      <div class="empty-state">
        <Spinner />
      </div>
    );
  }
  if (firstError.value) {
    return (
      <EmptyState icon={TriangleAlert} title="The model has an error">
        <div>
          <DiagnosticText diagnostic={firstError.value} />
        </div>
      </EmptyState>
    );
  }
  if (compiled.value.placeCount + compiled.value.transitionCount > 0) return <>{children}</>;
  return (
    <EmptyState icon={icon} title={language.value ? "Write a model first" : "Draw a net first"}>
      <p>{purpose}</p>
    </EmptyState>
  );
}

const MEMORY_MODELS: Record<MemoryModel, string> = {
  sc: "Sequentially consistent",
  interval: "Stores take time",
  tso: "Store buffers (TSO)",
  crash: "Crashes",
};

export const memoryModel = computed(() => compileOptions.value.memoryModel ?? "sc");

export function MemoryModelSelect(): VNode {
  return (
    <select
      class="input"
      aria-label="Memory model"
      value={memoryModel.value}
      onChange={({ currentTarget }) =>
        (compileOptions.value = { ...compileOptions.value, memoryModel: currentTarget.value as MemoryModel })
      }
    >
      {Object.entries(MEMORY_MODELS).map(([value, title]) => (
        <option value={value}>{title}</option>
      ))}
    </select>
  );
}

/** The choices that change what the model means, in all views at once. */
export function ModelOptions(): VNode | null {
  const { untimed = false } = compileOptions.value;
  if (isProgram.value) {
    return (
      <Field label="Memory">
        <MemoryModelSelect />
      </Field>
    );
  }
  if (!untimed && !compiled.value?.isTimed) return null;
  return (
    <label class="row">
      <input
        type="checkbox"
        checked={untimed}
        onChange={() => (compileOptions.value = { ...compileOptions.value, untimed: !untimed })}
      />
      Ignore timing
    </label>
  );
}
