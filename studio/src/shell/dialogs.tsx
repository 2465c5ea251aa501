/** One modal dialog at a time, asked for as a promise. */

import { signal } from "@preact/signals";
import type { ComponentChildren, VNode } from "preact";
import { ApiError } from "../api";
import { notify } from "../store/layout";
import { Button, Dialog } from "../ui";

const open = signal<{ dialog: VNode; key: object; dismiss: () => void } | null>(null);

/** Shows a dialog until it calls `close`. A later dialog takes its place, and dismisses it. */
export function ask<T = void>(render: (close: (answer?: T) => void) => VNode): Promise<T | undefined> {
  open.peek()?.dismiss();
  return new Promise((resolve) => {
    const key = {};
    const close = (answer?: T): void => {
      if (open.peek()?.key === key) open.value = null;
      resolve(answer);
    };
    open.value = { dialog: render(close), key, dismiss: close };
  });
}

interface Choice<T> {
  answer: T;
  label: string;
  kind?: "primary" | "danger";
}

/** A question with a button for each answer, beside "Cancel". */
export function choose<const T>(title: string, text: ComponentChildren, choices: Choice<T>[]): Promise<T | undefined> {
  return ask<T>((close) => {
    const buttons = choices.map(({ answer, label, kind }) => (
      <Button kind={kind} onClick={() => close(answer)}>
        {label}
      </Button>
    ));
    return (
      <Dialog
        title={title}
        onClose={() => close()}
        footer={
          <>
            <Button kind="ghost" onClick={() => close()}>
              Cancel
            </Button>
            {buttons}
          </>
        }
      >
        <p>{text}</p>
      </Dialog>
    );
  });
}

export function OpenDialogs(): VNode | null {
  return open.value && <div key={open.value.key}>{open.value.dialog}</div>;
}

export const sentence = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

/** What went wrong, with its position if it has one. */
export function explain(error: unknown): string {
  const first = error instanceof ApiError ? error.diagnostics.find(({ severity }) => severity === "error") : undefined;
  if (!first?.line) return sentence((error as Error).message);
  return `${first.file ? `${first.file}, line` : "Line"} ${first.line}, column ${first.column ?? 1}: ${first.message}`;
}

/** Runs what the user asked for, and shows its failure. */
export function attempt(action: () => unknown): void {
  new Promise((resolve) => resolve(action())).catch((error: unknown) => notify(explain(error), "bad"));
}
