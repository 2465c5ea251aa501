// The studio's HTTP API: its wire types, and a client for them.
//
// Each call is `POST /api/NAME` with a JSON body and the launch's token. The page sends a document once, to
// `compile`, and refers to it by handle from then on. Every answer speaks in flat names such as `stage2.buffer`;
// `Compiled.places` and `Compiled.transitions` lead from those back to the drawing.

// Documents

/** Positions are centres, in pixels, with `y` growing downwards. Layouts suit nodes of about 40 pixels. */
export interface Point {
  x: number;
  y: number;
}

/** A port stands for the node of the enclosing page that each instance connects it to, with that node's settings. */
export type Port = "in" | "out";

/**
 * Ids are unique within a page, among its places, transitions, instances and arcs. They match
 * `[A-Za-z_][A-Za-z0-9_-]*`. An id wins over a name in a property, so new ids should be unlike names: `n-k3f9`.
 */
export interface Node extends Point {
  id: string;
  /** Any text. Flat names are made of these. */
  name: string;
}

export interface Place extends Node {
  tokens: number;
  capacity?: number;
  /** Its tokens in each final marking of the net; missing entries are 0. */
  final?: number[];
  port?: Port;
}

export type Timing =
  | { kind: "immediate"; weight: number }
  | { kind: "delay"; delay: number }
  /** Without `latest` there is no deadline. */
  | { kind: "interval"; earliest: number; latest?: number; openStart?: boolean; openEnd?: boolean }
  /** Without `servers` there are as many as the marking enables. */
  | { kind: "exponential"; rate: number; servers?: number };

export interface Transition extends Node {
  /** A higher level outranks a lower one; 0 if missing. */
  priority?: number;
  /** The ids of transitions on its page that it outranks besides. Ids that are gone are ignored. */
  outranks?: string[];
  timing?: Timing;
  port?: Port;
}

/** An `output` arc leads from the transition to the place, and all others from the place to the transition. */
export type ArcKind = "input" | "output" | "read" | "inhibitor" | "reset";

export interface Arc {
  id: string;
  kind: ArcKind;
  place: string;
  transition: string;
  weight: number;
  /** From its source to its target. */
  bends?: Point[];
}

export interface Instance extends Node {
  /** The id of the page that it is a copy of. */
  page: string;
  /** For each port's id on that page, the id of a node of the same kind on this one. */
  connections: Record<string, string>;
}

export interface Page {
  id: string;
  name: string;
  places: Place[];
  transitions: Transition[];
  arcs: Arc[];
  instances: Instance[];
}

export interface NetDocument {
  kind: "net";
  name: string;
  /** The first is the main page. */
  pages: Page[];
  /** The text of a property file: named properties, patterns and fluents. */
  properties: string;
  /** Time constraints of an imported file that netfold cannot follow, in words. Analyses refuse while it is there. */
  unfollowedTime?: string;
}

export interface TextDocument {
  kind: "text";
  language: "pn" | "prog";
  text: string;
  /** Saved beside the file, as `FILE.props`. */
  properties: string;
}

/** A model that is played and checked but not edited: a coloured net, or one that is too large to draw. */
export interface FixedDocument {
  kind: "fixed";
  name: string;
  /** Why it cannot be edited, as a sentence. */
  reason: string;
  /** Names the bytes that the server keeps. */
  content: string;
  /** Saved beside the file, as `FILE.props`. */
  properties: string;
}

export type Document = NetDocument | TextDocument | FixedDocument;

/** Lines and columns count from 1, and columns count code points. */
export interface Diagnostic {
  severity: "error" | "warning";
  message: string;
  help?: string;
  /** Set if the position is in another file than the text that was sent, such as an included one. */
  file?: string;
  line?: number;
  column?: number;
  /** In a drawing: the page, and the id of the node, instance or arc. */
  page?: string;
  node?: string;
}

// Files

export interface Example {
  /** Its file name. */
  name: string;
  title: string;
  summary: string;
}

export interface Session {
  version: string;
  /** The folder that was opened, for display. All paths are relative to it, with `/`. */
  folder: string;
  /** The model that the command line named. */
  path?: string;
  examples: Example[];
}

export interface Entry {
  name: string;
  path: string;
  isFolder: boolean;
  bytes: number;
  /** In milliseconds since 1970. */
  modified: number;
}

export interface Opened {
  document: Document;
  /** The file's name, without folders. */
  name: string;
  /** Missing for an example or an upload. */
  path?: string;
  /** Stands for the file's content; `save` wants it back. */
  stamp?: string;
  /** If so, saving over the file would drop something of it, and `save` refuses: offer `saveAs`. */
  isImported: boolean;
  /** A path that is free, with the right extension. */
  saveAs: string;
  warnings: Diagnostic[];
}

export interface SaveRequest {
  /** Ends in `.pnml` for a net, and in `.pn` or `.prog` for a text. */
  path: string;
  document: Document;
  /** From `open` or the last `save` of this path; missing for a new file. */
  stamp?: string | undefined;
  /** The user's yes to a `conflict`. */
  overwrite?: boolean;
}

export interface Saved {
  path: string;
  stamp: string;
  /** Where the other version was kept, if it was overwritten after a conflict. */
  backup?: string;
  /** What other tools will not find in the file. */
  warnings?: Diagnostic[];
}

/** Unsaved work. The server keeps it for the opened folder, across launches, until it is dropped. */
export interface Draft {
  /** Chosen by the page: up to 64 letters, digits and hyphens. */
  id: string;
  name: string;
  path?: string | undefined;
  stamp?: string | undefined;
  document: Document;
}

export interface KeptDraft extends Draft {
  /** Set for a fixed document whose bytes are nowhere any more. */
  lacksModel: boolean;
}

export interface DraftEntry extends Omit<Draft, "document"> {
  /** In milliseconds since 1970. */
  modified: number;
}

// Models

/** A node of the drawing: `path` holds the ids of the instances that lead to its page from the main one. */
export interface Site {
  path: string[];
  id: string;
}

export interface FlatNode {
  /** The name that all answers use, and that properties can. */
  name: string;
  /** The node itself, then each port that stands for it. Empty if it is not drawn. */
  sites: Site[];
}

/** What a node or arc of a drawn text or coloured model says besides its name. */
export interface Note {
  /** A place's type, a transition's guard, an arc's tokens. */
  text?: string;
  /** What a place holds at first. */
  marking?: string;
  /** Where the document's text declares it. */
  line?: number;
}

export interface CompileRequest {
  document: Document;
  /** Where the document is saved; includes are looked for beside it. */
  path?: string | undefined;
  /** Drops intervals, delays and rates. */
  untimed?: boolean;
  /** For a program. */
  memoryModel?: MemoryModel;
}

export type MemoryModel = "sc" | "interval" | "tso" | "crash";

export interface Compiled {
  /** The handle; missing if a diagnostic is an error. */
  model?: string;
  diagnostics: Diagnostic[];
  placeCount: number;
  transitionCount: number;
  /** Both are empty for a model of more than 100,000 nodes. */
  places: FlatNode[];
  transitions: FlatNode[];
  isTyped: boolean;
  isTimed: boolean;
  /** Stands for the included files, if there are any. Once they change, jobs find the handle `gone`. */
  includes?: string;
  /** For a text or fixed document that is small enough: its net, laid out. Sites point into it. */
  drawing?: Page;
  /** By the id of a node or arc of `drawing`. */
  notes?: Record<string, Note>;
}

export type ExportFormat = "svg" | "tikz" | "dot" | "pnml" | "tina" | "lola" | "pep" | "apt" | "pn" | "prod";

export interface Exported {
  text: string;
  /** Without the dot. */
  extension: string;
  warnings: Diagnostic[];
}

export interface Linted {
  /** Those that could be read, in order; `formula` is what a pattern stands for. */
  properties: { name: string; formula?: string }[];
  diagnostics: Diagnostic[];
}

// The token game and the state graph

/** On a typed net, `text` gives the values. */
export interface Holding {
  count: number;
  text?: string;
}

/**
 * A state is a number, and the initial one is 0. Equal markings have equal numbers, so states and moves make the
 * state graph; where time restricts runs, a state is a state class.
 */
export type State = number;

export interface Move {
  transition: string;
  /** Such as `p = 1, q = red`. */
  binding?: string;
  /** Missing if firing it is an evaluation error. */
  state?: State;
  error?: string;
}

export interface Lack {
  kind: "tokens" | "read" | "inhibitor" | "capacity" | "priority" | "time" | "binding";
  /** For `priority`, `transition` is set instead; `time` and `binding` have neither. */
  place?: string;
  transition?: string;
  has?: number;
  /** The arc's weight, or the capacity. */
  needs?: number;
}

export interface Position {
  state: State;
  /** The marked places only. */
  marking: Record<string, Holding>;
  moves: Move[];
  /** How many moves were left out, past 2,000. */
  omitted: number;
  dead: boolean;
  /** Set if the model's `reject` formula holds here. */
  rejected?: boolean;
  /** On request: why each transition without a move has none. */
  lacks?: Record<string, Lack[]>;
}

export interface Fired {
  transition: string;
  binding?: string;
  time?: number;
  /** The state that it leads to. */
  state: State;
  /** What the places that it changes hold afterwards. */
  changes: Record<string, Holding>;
}

export interface Played {
  steps: Fired[];
  /** Whether the last state is dead. */
  dead: boolean;
  /** The evaluation error that ended the run. */
  error?: string;
}

// Jobs. Their results are the JSON of the command line.

/** A count is a string where it can pass 2^53, or is a typed place's values. */
export type Amount = number | string;

export interface Run {
  trace: {
    transition: string;
    binding?: Record<string, string>;
    time?: number;
    changes: Record<string, [Amount, Amount]>;
  }[];
  /** Where it ends. */
  marking: Record<string, Amount>;
  dead?: true;
  /** The index of the first step that repeats for ever. */
  loop_from?: number;
  /** The same, for steps that add tokens each time. */
  pump_from?: number;
  /** The run as a trace file. */
  file?: string;
}

export interface CheckResult extends Partial<Run> {
  property: string;
  formula?: string;
  verdict?: "true" | "false" | "unknown";
  value?: Amount;
  engine: string;
  reason?: string;
  places?: string[];
  transitions?: string[];
}

export interface Finding extends Partial<Run> {
  kind: "error" | "reject" | "deadlock";
  states: string;
  message: string;
  location: string | null;
}

export interface Checked {
  results: CheckResult[];
  findings: Finding[];
}

export interface CheckRequest {
  /** The text of a property file. With no property in it, the standard ones are checked. */
  properties: string;
  /** Each entry is one set, as `t,u`; `*` is a set for each transition. */
  weaklyFair?: string[];
  stronglyFair?: string[];
}

/** The keys of `netfold analyze --json`. A typed net is expanded, and `origins` leads back to its own names. */
export interface Analyzed extends Record<string, unknown> {
  origins?: { places: Record<string, string>; transitions: Record<string, string> };
}

export interface Counted extends Partial<Run> {
  places: number;
  transitions: number;
  states: string;
  edges: string;
  dead_states: string | null;
  complete: boolean;
  reason?: string;
}

export interface Unfolded {
  histories: number;
  events: number;
  conditions: number;
  cutoffs: number;
  complete: boolean;
  reason?: string;
  /** Conditions as places and events as transitions, laid out; missing if there are too many. */
  drawing?: Page;
  /** By the id of a node of `drawing`: the flat name of the place or transition that it is an occurrence of. */
  origins: Record<string, string>;
  /** The ids of the cut-off events. */
  cutoffEvents: string[];
}

export interface ProgramStep {
  thread?: string;
  line?: number;
  statement: string;
  phase?: string;
  read?: number;
  written?: number;
  test?: boolean;
  /** What it did, in words such as `reads 1`. */
  effect: string;
  /** Set for an access to a shared variable or a mutex. */
  writes?: boolean;
}

/** The keys of `netfold runs --json`. */
export interface Runs extends Record<string, unknown> {
  model: MemoryModel;
  complete?: boolean;
  reason?: string;
  observed?: string[];
  outcomes?: number[][];
  failure?: boolean | null;
  deadlock?: boolean | null;
  final?: boolean | null;
  /** `file` is the run as a trace file. */
  witnesses?: { of: string; values?: number[]; run: ProgramStep[]; file?: string }[];
  classes?: { outcomes: number[][]; violates_final: boolean; order: string; run: ProgramStep[]; file?: string }[];
  added_to_sc?: { outcomes: number[][] };
}

export interface Progress {
  count: number;
  /** Such as `states`; empty before an engine has reported. */
  unit: string;
  seconds: number;
  bytes: number;
}

/** Aborting the signal ends the job's process. */
export interface Watch {
  signal?: AbortSignal;
  /** Seconds, after which the job ends with what it knows. */
  timeout?: number;
  onProgress?: (progress: Progress) => void;
  /** `check` only: the names of the properties, before any answer. */
  onStart?: (properties: string[]) => void;
  /** `check` only. */
  onAnswer?: (index: number, result: CheckResult) => void;
}

// The client

export type ErrorKind =
  /** The request or the model is wrong; see `diagnostics`. */
  | "input"
  /** The file exists or has changed: ask, then save with `overwrite`. */
  | "conflict"
  /** Saving would drop something of the file: save under another name. */
  | "imported"
  /** The handle or state is no longer known: compile again. */
  | "gone"
  /** The token is wrong, or the path is outside the folder or write-protected. */
  | "forbidden"
  /** The request is too large, or the work reached a limit. */
  | "limit"
  /** The process that did the work ended. The server goes on. */
  | "failed"
  /** The server does not answer. */
  | "offline";

interface Failure {
  kind: ErrorKind;
  message: string;
  diagnostics?: Diagnostic[];
}

export class ApiError extends Error {
  readonly kind: ErrorKind;
  readonly diagnostics: Diagnostic[];

  constructor({ kind, message, diagnostics = [] }: Failure) {
    super(message);
    this.kind = kind;
    this.diagnostics = diagnostics;
  }
}

/** The launch's URL ends in `#token=…`, which no request carries. It is kept for reloads and further tabs. */
function token(): string {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given !== null) {
    localStorage.setItem("netfold-token", given);
    history.replaceState(null, "", location.pathname + location.search);
  }
  return localStorage.getItem("netfold-token") ?? "";
}

/** An abort stays what it is; any other failure of the connection is `offline`. */
function lost(error: unknown): never {
  if (error instanceof DOMException && error.name === "AbortError") throw error;
  throw new ApiError({ kind: "offline", message: "the studio's server does not answer" });
}

async function send(name: string, body: BodyInit, init: RequestInit = {}): Promise<Response> {
  const headers = { Authorization: `Bearer ${token()}` };
  const response = await fetch(`/api/${name}`, { method: "POST", headers, body, ...init }).catch(lost);
  if (!response.ok) throw new ApiError((await response.json().catch(lost)) as Failure);
  return response;
}

async function call<T>(name: string, request: object = {}, init?: RequestInit): Promise<T> {
  return (await (await send(name, JSON.stringify(request), init)).json().catch(lost)) as T;
}

type JobEvent<T> =
  | { progress: Progress }
  | { start: string[] }
  | { answer: CheckResult; index: number }
  | { done: T }
  | { error: Failure };

/** A job answers with one event on each line. */
async function job<T>(name: string, request: object, watch: Watch = {}): Promise<T> {
  const body = JSON.stringify({ ...request, timeout: watch.timeout });
  const response = await send(`jobs/${name}`, body, { signal: watch.signal ?? null });
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ;) {
    const chunk = await reader?.read().catch(lost);
    if (chunk?.value === undefined) lost(null);
    const lines = chunk.value.split("\n");
    lines[0] = rest + (lines[0] ?? "");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      const event = JSON.parse(line) as JobEvent<T>;
      if ("done" in event) return event.done;
      if ("error" in event) throw new ApiError(event.error);
      if ("progress" in event) watch.onProgress?.(event.progress);
      else if ("start" in event) watch.onStart?.(event.start);
      else watch.onAnswer?.(event.index, event.answer);
    }
  }
}

export const api = {
  session: () => call<Session>("session"),
  /** The folders and model files in a folder; `""` is the opened one. */
  list: (path: string) => call<Entry[]>("list", { path }),
  open: (path: string) => call<Opened>("open", { path }),
  openExample: (name: string) => call<Opened>("example", { name }),
  upload: async (name: string, bytes: Blob) =>
    (await (await send(`upload?name=${encodeURIComponent(name)}`, bytes)).json()) as Opened,
  /** An unfinished drawing is saved too. */
  save: (request: SaveRequest) => call<Saved>("save", request),

  /** Newest first. */
  drafts: () => call<DraftEntry[]>("drafts"),
  draft: (id: string) => call<KeptDraft>("draft", { id }),
  /** With `isLeaving`, the request outlives the tab; browsers allow that for up to 64 KB. */
  keepDraft: (draft: Draft, isLeaving = false) => call<null>("keep-draft", draft, { keepalive: isLeaving }),
  dropDraft: (id: string) => call<null>("drop-draft", { id }),

  /** A wrong model is no failure: its diagnostics say what is wrong. */
  compile: (request: CompileRequest) => call<Compiled>("compile", request),
  /** Fails with `gone` if an included file has changed. */
  confirm: (model: string) => call<null>("confirm", { model }),
  /** The page with new positions and bends. `sizes` gives the width and height of instances, by id. */
  layout: (document: NetDocument, page: string, sizes: Record<string, Point> = {}) =>
    call<Page>("layout", { document, page, sizes }),
  /** The flat net. */
  export: (model: string, format: ExportFormat) => call<Exported>("export", { model, format }),
  lint: (model: string, properties: string) => call<Linted>("lint", { model, properties }),

  position: (model: string, state: State, lacks = false) => call<Position>("position", { model, state, lacks }),
  /** Up to 10,000 steps from a state, each move as likely. */
  play: (model: string, state: State, steps: number, seed: number) =>
    call<Played>("play", { model, state, steps, seed }),
  /** The run by the net's timing that a seed gives, from the initial state: `steps` steps after the first `skip`. */
  playTimed: (model: string, skip: number, steps: number, seed: number) =>
    call<Played>("play-timed", { model, skip, steps, seed }),
  /** A run of a job's result, step for step, from the initial state. */
  replay: (model: string, run: Pick<Run, "trace" | "file">) => call<Played>("replay", { model, ...run }),

  check: (model: string, request: CheckRequest, watch?: Watch) => job<Checked>("check", { model, ...request }, watch),
  /** `only` takes the names of `analyze --only`. */
  analyze: (model: string, request: { only?: string[]; all?: boolean }, watch?: Watch) =>
    job<Analyzed>("analyze", { model, ...request }, watch),
  states: (model: string, watch?: Watch) => job<Counted>("states", { model }, watch),
  unfold: (model: string, maxEvents: number, watch?: Watch) => job<Unfolded>("unfold", { model, maxEvents }, watch),
  /** `equivalence` is `traces`, `rf`, `rvf` or `value`. */
  runs: (model: string, request: { memoryModel: MemoryModel; count?: boolean; equivalence?: string }, watch?: Watch) =>
    job<Runs>("runs", { model, ...request }, watch),
};
