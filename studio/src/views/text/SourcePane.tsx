import { indentWithTab } from "@codemirror/commands";
import { lintGutter } from "@codemirror/lint";
import { highlightSelectionMatches, search, searchKeymap } from "@codemirror/search";
import { EditorView, highlightActiveLine, highlightActiveLineGutter, keymap, lineNumbers } from "@codemirror/view";
import { computed, signal, useSignalEffect } from "@preact/signals";
import type { VNode } from "preact";
import { useRef } from "preact/hooks";
import { selection, session, setSource, source } from "../../store/document";
import { compiled, diagnostics, isCompiling, lastValid } from "../../store/model";
import { revealed } from "../../store/overlay";
import { Badge } from "../../ui";
import { isProgram } from "../shared/model";
import { counted } from "../shared/words";
import { CodeEditor, goTo } from "./CodeEditor";
import { LANGUAGES } from "./languages";

/** Set it to bring a line of the source into view. */
export const wantedLine = signal<{ line: number | undefined }>({ line: undefined });

const EXTENSIONS = [
  lintGutter(),
  lineNumbers(),
  highlightActiveLine(),
  highlightActiveLineGutter(),
  highlightSelectionMatches({ minSelectionLength: 2 }),
  search({ top: true }),
  keymap.of([...searchKeymap, indentWithTab]),
  EditorView.lineWrapping,
];

const selectedId = computed(() => selection.value[0]);

function lineOf(id: string | undefined): number | undefined {
  return id === undefined ? undefined : lastValid.peek()?.notes?.[id]?.line;
}

function Status(): VNode | null {
  if (!compiled.value) return null;
  const { model, placeCount, transitionCount } = compiled.value;
  const errors = diagnostics.value.filter(({ severity }) => severity === "error").length;
  if (model)
    return (
      <span class="hint truncate">{`${counted(placeCount, "place")}, ${counted(transitionCount, "transition")}`}</span>
    );
  return (
    <>
      {lastValid.value?.drawing && <span class="hint truncate">Drawing is outdated</span>}
      <Badge tone="bad">{counted(errors, "error")}</Badge>
    </>
  );
}

/** The text of a `.pn` or `.prog` model. It follows the node that is selected on the net, and the one that fires. */
export function SourcePane(): VNode {
  const view = useRef<EditorView>(null);
  const show = (line: number | undefined): void => {
    if (line !== undefined && view.current && !view.current.hasFocus) goTo(view.current, line);
  };
  useSignalEffect(() => show(wantedLine.value.line));
  useSignalEffect(() => show(lineOf(selectedId.value)));
  useSignalEffect(() => {
    const name = revealed.value?.ids[0];
    const { places = [], transitions = [] } = lastValid.peek() ?? {};
    show(lineOf([...transitions, ...places].find((node) => node.name === name)?.sites[0]?.id));
  });
  return (
    <div class="source-pane" aria-busy={isCompiling.value}>
      <header class="row">
        <h3 class="grow">{isProgram.value ? "Program" : "Source"}</h3>
        <Status />
      </header>
      <CodeEditor
        key={session.value}
        label="Source"
        text={source.value ?? ""}
        onChange={setSource}
        extensions={[isProgram.value ? LANGUAGES.prog : LANGUAGES.pn, EXTENSIONS]}
        diagnostics={isCompiling.value ? undefined : diagnostics.value}
        viewRef={view}
      />
    </div>
  );
}
