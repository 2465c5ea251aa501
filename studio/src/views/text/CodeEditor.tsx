/** CodeMirror on a text of the store. It keeps no history of its own, so one Undo covers drawing, source and properties. */

import { autocompletion } from "@codemirror/autocomplete";
import { defaultKeymap } from "@codemirror/commands";
import { bracketMatching, HighlightStyle, indentOnInput, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics, type Diagnostic as Mark } from "@codemirror/lint";
import { Annotation, Prec, type EditorState, type Extension } from "@codemirror/state";
import { EditorView, keymap, tooltips } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import type { RefObject, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Diagnostic } from "../../api";
import { redo, undo } from "../../store/document";
import { DiagnosticText } from "../shared/JobStatus";
import { Paged } from "../shared/Paged";
import "./text.css";

const fromStore = Annotation.define<true>();

const handled = (action: () => void) => (): boolean => (action(), true);

const BASICS: Extension = [
  syntaxHighlighting(
    HighlightStyle.define([
      { tag: tags.keyword, color: "var(--code-keyword)" },
      { tag: tags.typeName, color: "var(--code-type)" },
      { tag: [tags.number, tags.atom], color: "var(--warn)" },
      { tag: tags.string, color: "var(--good)" },
      { tag: [tags.meta, tags.labelName], color: "var(--accent)" },
      { tag: tags.comment, color: "var(--text-faint)" },
      { tag: tags.punctuation, color: "var(--text-muted)" },
    ]),
  ),
  bracketMatching(),
  indentOnInput(),
  autocompletion({ icons: false, selectOnOpen: false }),
  tooltips({ position: "fixed" }),
  Prec.high(
    keymap.of([
      { key: "Mod-z", run: handled(undo), stopPropagation: true },
      { key: "Mod-Shift-z", run: handled(redo), stopPropagation: true },
      { key: "Mod-y", run: handled(redo), stopPropagation: true },
    ]),
  ),
  keymap.of(defaultKeymap),
];

/** The offset of a position whose column counts code points. */
function offsetOf({ doc }: EditorState, line: number, column = 1): number {
  const { from, text } = doc.line(Math.min(Math.max(line, 1), doc.lines));
  return from + [...text].slice(0, column - 1).join("").length;
}

export function goTo(view: EditorView, line: number, column?: number): void {
  const anchor = offsetOf(view.state, line, column);
  view.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "nearest", yMargin: 60 }) });
}

const isInText = ({ file, line }: Diagnostic): boolean => file === undefined && line !== undefined;

function markOf(state: EditorState, { line = 1, column, severity, message, help }: Diagnostic): Mark {
  const from = offsetOf(state, line, column);
  const to = Math.max(state.wordAt(from)?.to ?? 0, Math.min(from + 1, state.doc.lineAt(from).to));
  return { from, to, severity, message: help ? `${message}\n${help}` : message };
}

/** Brings the editor to `text` by changing only the part that differs, so that the view stays where it is. */
function follow(view: EditorView, text: string): void {
  const [old, wanted] = [view.state.doc.toString(), text.replaceAll(/\r\n?/g, "\n")];
  if (old === wanted) return;
  const shortest = Math.min(old.length, wanted.length);
  let [from, kept] = [0, 0];
  while (from < shortest && old[from] === wanted[from]) from++;
  while (from + kept < shortest && old.at(-1 - kept) === wanted.at(-1 - kept)) kept++;
  view.dispatch({
    changes: { from, to: old.length - kept, insert: wanted.slice(from, wanted.length - kept) },
    selection: { anchor: wanted.length - kept },
    scrollIntoView: view.hasFocus,
    annotations: fromStore.of(true),
  });
}

interface CodeEditorProps {
  label: string;
  text: string;
  onChange: (text: string) => void;
  /** Read when it is mounted. */
  extensions: Extension;
  /** Missing while the server has not seen this text. Earlier ones then stay, and move with the typing. */
  diagnostics: readonly Diagnostic[] | undefined;
  viewRef?: RefObject<EditorView | null>;
}

export function CodeEditor({ label, text, onChange, extensions, diagnostics, viewRef }: CodeEditorProps): VNode {
  const parent = useRef<HTMLDivElement>(null);
  const ownView = useRef<EditorView>(null);
  const view = viewRef ?? ownView;
  const listed = useRef<readonly Diagnostic[]>([]);
  listed.current = diagnostics ?? listed.current;

  useLayoutEffect(() => {
    const lineBreak = /\r\n?|\n/.exec(text)?.[0] ?? "\n";
    const report = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (!docChanged || transactions.some((transaction) => transaction.annotation(fromStore))) return;
      onChange(state.doc.sliceString(0, undefined, lineBreak));
    });
    const editor = (view.current = new EditorView({
      parent: parent.current!,
      doc: text,
      extensions: [extensions, BASICS, report, EditorView.contentAttributes.of({ "aria-label": label })],
    }));
    return () => editor.destroy();
  }, []);
  useLayoutEffect(() => follow(view.current!, text), [text]);
  useLayoutEffect(() => {
    const { state } = view.current!;
    const marks = diagnostics?.filter(isInText).map((diagnostic) => markOf(state, diagnostic));
    // The list of problems takes room, and may cover the line that is being typed.
    if (marks) view.current!.dispatch(setDiagnostics(state, marks), { scrollIntoView: view.current!.hasFocus });
  }, [diagnostics]);

  const visit = (diagnostic: Diagnostic): void => {
    if (!isInText(diagnostic)) return;
    goTo(view.current!, diagnostic.line!, diagnostic.column);
    view.current!.focus();
  };
  return (
    <>
      <div ref={parent} class="code-editor" />
      {listed.current.length > 0 && (
        <div class="code-problems" role="group" aria-label={`Problems in ${label.toLowerCase()}`}>
          <Paged items={listed.current}>
            {(diagnostic) => (
              <button type="button" class={`list-item ${diagnostic.severity}`} onClick={() => visit(diagnostic)}>
                <div class="grow">
                  <DiagnosticText diagnostic={diagnostic} />
                </div>
              </button>
            )}
          </Paged>
        </div>
      )}
    </>
  );
}
