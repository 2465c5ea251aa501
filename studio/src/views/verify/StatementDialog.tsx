import type { ComponentChildren, VNode } from "preact";
import { properties, setProperties } from "../../store/document";
import { Button, Dialog, Notice } from "../../ui";
import { DiagnosticText } from "../shared/JobStatus";
import { useLint } from "./useLint";

interface StatementDialogProps {
  title: string;
  /** The line for the property list, with `…` for what is still missing. */
  statement: string;
  isComplete: boolean;
  isProperty?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

/** A form that adds one line to the properties, once the server has read it without an error. */
export function StatementDialog({
  title,
  statement,
  isComplete,
  isProperty,
  onClose,
  children,
}: StatementDialogProps): VNode {
  const earlier = properties.value.trim() ? `${properties.value.trimEnd()}\n` : "";
  const text = `${earlier}${statement}\n`;
  const linted = useLint(isComplete ? text : "");
  const firstLine = earlier.split("\n").length;
  const error = linted?.diagnostics.find(({ severity, line = firstLine }) => severity === "error" && line >= firstLine);
  const isValid = isComplete && !!linted && !error;
  const formula = isValid && isProperty && linted.properties.at(-1)?.formula;
  const add = (): void => {
    setProperties(text);
    onClose();
  };
  const footer = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button kind="primary" disabled={!isValid} onClick={add}>
        Add
      </Button>
    </>
  );
  return (
    <Dialog title={title} footer={footer} onClose={onClose}>
      <div
        class="stack"
        onKeyDown={({ key, target }) => key === "Enter" && target instanceof HTMLInputElement && isValid && add()}
      >
        {children}
      </div>
      <output class="statement">
        <code>{statement}</code>
        {formula && (
          <span class="hint">
            stands for <code>{formula}</code>
          </span>
        )}
      </output>
      {error && (
        <Notice tone="bad">
          <DiagnosticText diagnostic={{ ...error, line: undefined, file: undefined }} />
        </Notice>
      )}
    </Dialog>
  );
}
