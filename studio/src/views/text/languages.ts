/** Highlighting and completion. These only colour words: the server reads the text, and says what is wrong with it. */

import type { Completion, CompletionSource } from "@codemirror/autocomplete";
import { StreamLanguage, type StringStream } from "@codemirror/language";
import type { Extension } from "@codemirror/state";
import { isPn, placeNames, transitionNames } from "../shared/model";

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));

const PN_KEYWORDS =
  words(`atom cardinality const deadlock enabled equals gate hide in intersect is map max min minus out
  place prop reject release strongly_fair subnet subset trans typedef union until weakly_fair read inhibit reset immediate
  delay interval rate servers control spawn`);
const PN_TYPES = words("bool char int unsigned enum id struct queue stack pid");
const PN_CONSTANTS = words("true false empty fatal undefined infinite inf");
const PROG_KEYWORDS =
  words(`shared mutex thread reg observe final in if else while load store cas lock unlock fence flush
  goto assert assume skip`);
const OPERATORS = words("X F G U R W E A EX AX EF AF EG AG");
const PATTERN_WORDS = words(
  "never always eventually precedes leads responds to before after between and until fltl fluent",
);
const ATOMS = words("deadlock enabled fireable bound fl true false");

const WORD = /^[\p{L}_][\p{L}\p{N}_]*/u;

/** A name as a property must spell it. */
export function quoted(name: string): string {
  const reserved = [OPERATORS, PATTERN_WORDS, ATOMS, ...(isPn.peek() ? [PN_KEYWORDS, PN_TYPES, PN_CONSTANTS] : [])];
  const isPlain = /^[A-Za-z_]\w*$/.test(name) && !reserved.some((set) => set.has(name));
  return isPlain ? name : `"${name.replaceAll(/["\\]/g, "\\$&")}"`;
}

interface Mode {
  lineComment: string;
  /** The style of each word that has one. */
  styles: [ReadonlySet<string>, string][];
  /** Reads what is particular to the language, if that comes next. */
  special: (stream: StringStream, state: State) => string | false;
  completions: () => Completion[];
}

interface State {
  depth: number;
  isInComment: boolean;
}

function token(mode: Mode, stream: StringStream, state: State): string | null {
  const special = mode.special(stream, state);
  if (special) return special;
  if (stream.eatSpace()) return null;
  if (stream.match(/^"(\\.|[^"\\])*"?|^'(\\.|[^'\\])*'/)) return "string";
  if (stream.match(/^0x[\da-f]+|^\d+(\.\d+)?/i)) return "number";
  if (stream.match(WORD)) return mode.styles.find(([set]) => set.has(stream.current()))?.[1] ?? null;
  const sign = stream.next();
  state.depth = Math.max(0, state.depth + Number(sign === "{") - Number(sign === "}"));
  return "punctuation";
}

function language(mode: Mode): Extension {
  const autocomplete: CompletionSource = (context) => {
    const word = context.matchBefore(/[\p{L}\p{N}_]+/u);
    if (!context.explicit && (word?.text.length ?? 0) < 2) return null;
    return { from: word?.from ?? context.pos, options: mode.completions(), validFor: /^[\p{L}\p{N}_]+$/u };
  };
  return StreamLanguage.define<State>({
    startState: () => ({ depth: 0, isInComment: false }),
    token: (stream, state) => token(mode, stream, state),
    indent: ({ depth }, after, { unit }) => unit * Math.max(0, depth - Number(after.startsWith("}"))),
    languageData: { commentTokens: { line: mode.lineComment }, indentOnInput: /^\s*\}$/, autocomplete },
  });
}

const keywords = (...sets: ReadonlySet<string>[]): Completion[] =>
  sets.flatMap((set) => [...set].map((label) => ({ label })));

function nodes(): Completion[] {
  const of = (names: string[], detail: string): Completion[] =>
    names.map((label) => ({ label, detail, apply: quoted(label), boost: 1 }));
  return [...of(placeNames.peek(), "place"), ...of(transitionNames.peek(), "transition")];
}

const pn = language({
  lineComment: "//",
  styles: [
    [PN_KEYWORDS, "keyword"],
    [PN_TYPES, "typeName"],
    [PN_CONSTANTS, "atom"],
  ],
  special(stream, state) {
    if (state.isInComment || stream.match("/*")) {
      state.isInComment = !stream.match(/^.*?\*\//);
      if (state.isInComment) stream.skipToEnd();
      return "comment";
    }
    if (stream.match(/^\/\/.*/) || (stream.sol() && stream.match(/^#!.*/))) return "comment";
    return stream.sol() && !!stream.match(/^#\s*\w+/) && "meta";
  },
  completions: () => [...keywords(PN_KEYWORDS, PN_TYPES, PN_CONSTANTS), ...nodes()],
});

const prog = language({
  lineComment: "#",
  styles: [[PROG_KEYWORDS, "keyword"]],
  special: (stream) => (stream.match(/^#.*/) ? "comment" : !!stream.match(/^\w+:(?!=)/) && "labelName"),
  completions: () => keywords(PROG_KEYWORDS),
});

const properties = language({
  lineComment: "//",
  styles: [
    [OPERATORS, "keyword"],
    [PATTERN_WORDS, "keyword"],
    [ATOMS, "typeName"],
  ],
  special(stream) {
    const isFirst = !stream.string.slice(0, stream.pos).trim();
    if (stream.match(/^\/\/.*/) || ((isFirst || !isPn.peek()) && stream.match(/^#.*/))) return "comment";
    return isFirst && !!stream.match(/^([\w.-]+|"(\\.|[^"\\])*")\s*:/) && "labelName";
  },
  completions: () => [...keywords(PATTERN_WORDS, ATOMS), ...nodes()],
});

export const LANGUAGES = { pn, prog, properties };
