import { EditorView, placeholder } from "@codemirror/view";
import { ListPlus, RotateCw, ShieldCheck, ToggleRight } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { properties, session, setProperties } from "../../store/document";
import { Button, Field, IconButton, Section } from "../../ui";
import { isProgram, ModelOptions, NeedsModel } from "../shared/model";
import { CodeEditor } from "../text/CodeEditor";
import { LANGUAGES } from "../text/languages";
import { fairness, ownChecks, standardChecks, type Fairness } from "./checks";
import { FluentDialog } from "./FluentDialog";
import { PatternDialog } from "./PatternDialog";
import { useLint } from "./useLint";
import { Findings, VerdictList } from "./Verdicts";
import "./verify.css";

const EXTENSIONS = [
  LANGUAGES.properties,
  EditorView.lineWrapping,
  placeholder("One on each line, such as\nAG crit1 + crit2 <= 1\nwait1 leads to crit1"),
];

const FAIRNESS: Record<Fairness["kind"], string> = {
  none: "None",
  weak: "Weak, for every transition",
  strong: "Strong, for every transition",
  chosen: "For chosen transitions",
};

function FairnessFields(): VNode {
  const change = (part: Partial<Fairness>): void => void (fairness.value = { ...fairness.value, ...part });
  const sets = (strength: "weak" | "strong", label: string): VNode => (
    <Field label={label}>
      <input
        class="input mono"
        placeholder="a, b; c"
        title="Sets of transitions, with semicolons between them"
        value={fairness.value[strength]}
        onInput={({ currentTarget }) => change({ [strength]: currentTarget.value })}
      />
    </Field>
  );
  return (
    <>
      <Field label="Fairness">
        <select
          class="input"
          title="Leaves out the endless runs that starve a transition. For LTL and patterns."
          value={fairness.value.kind}
          onChange={({ currentTarget }) => change({ kind: currentTarget.value as Fairness["kind"] })}
        >
          {Object.entries(FAIRNESS).map(([kind, title]) => (
            <option value={kind}>{title}</option>
          ))}
        </select>
      </Field>
      {fairness.value.kind === "chosen" && [sets("weak", "Weakly fair"), sets("strong", "Strongly fair")]}
    </>
  );
}

function StandardChecks(): VNode {
  const isIdle = standardChecks.status.value === "idle";
  const start = (): void => void standardChecks.start();
  return (
    <Section
      title="Standard checks"
      actions={!isIdle && <IconButton icon={RotateCw} label="Check again" onClick={start} />}
    >
      <ModelOptions />
      {isIdle && (
        <>
          <p class="hint">
            {isProgram.value
              ? "Can a thread fail, or wait for ever? Does the final condition hold?"
              : "Can the net get stuck? Can a place fill up without end? Is there a transition that never fires?"}
          </p>
          <Button kind="primary" icon={ShieldCheck} onClick={start}>
            Run the standard checks
          </Button>
        </>
      )}
      <VerdictList job={standardChecks} />
    </Section>
  );
}

function OwnProperties(): VNode {
  const [dialog, setDialog] = useState<"pattern" | "fluent">();
  const linted = useLint(properties.value);
  const hasErrors = linted?.diagnostics.some(({ severity }) => severity === "error");
  const close = (): void => setDialog(undefined);
  return (
    <Section title="Your properties">
      <div class="property-editor">
        <CodeEditor
          key={session.value}
          label="Properties"
          text={properties.value}
          onChange={(text) => setProperties(text, "properties")}
          extensions={EXTENSIONS}
          diagnostics={linted?.diagnostics}
        />
      </div>
      <div class="row property-actions">
        <Button icon={ListPlus} title="Build a property from a pattern" onClick={() => setDialog("pattern")}>
          Pattern
        </Button>
        <Button
          icon={ToggleRight}
          title="Name a condition that firings turn on and off"
          onClick={() => setDialog("fluent")}
        >
          Fluent
        </Button>
        <span class="grow" />
        <Button disabled={!properties.value.trim() || hasErrors} onClick={() => void ownChecks.start()}>
          Check these
        </Button>
      </div>
      {properties.value.trim() && <FairnessFields />}
      <VerdictList job={ownChecks} />
      {dialog === "pattern" && <PatternDialog onClose={close} />}
      {dialog === "fluent" && <FluentDialog onClose={close} />}
    </Section>
  );
}

export function VerifyPanel(): VNode {
  return (
    <div class="view-panel">
      <NeedsModel icon={ShieldCheck} purpose="Then one click finds its deadlocks, and shows how it gets into them.">
        <StandardChecks />
        <Findings />
        <OwnProperties />
      </NeedsModel>
    </div>
  );
}
