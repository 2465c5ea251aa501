/**
 * The part of the state graph that the user has opened.
 *
 * A marking stands one column right of the one that it was first seen from, in the order of those. A general layout
 * would cross fewer edges, but would move every node whenever one is opened.
 */

import { computed, signal } from "@preact/signals";
import { api, type Move, type Point, type Position, type State } from "../../api";
import { revision } from "../../store/model";
import { act } from "../game/game";
import type { History } from "../game/history";

export const MOST_NODES = 1000;
/** One opening adds no more markings than this. */
const MOST_SUCCESSORS = 24;
const MOST_IN_LEVEL = 200;

export const NODE = { width: 176, height: 44 };
const PITCH = { x: 300, y: 60 };

export interface GraphNode extends Point {
  position: Position;
  /** In the order of discovery. */
  number: number;
  depth: number;
  /** How it was first reached. */
  from?: { node: GraphNode; move: Move };
  /** How many of its moves are shown. */
  opened: number;
}

export interface Graph {
  history: History;
  nodes: ReadonlyMap<State, GraphNode>;
}

const built = signal<Graph | null>(null);
export const graph = computed(() => (built.value?.history.revision === revision.value ? built.value : null));
export const isOpening = signal(false);

export const hasMore = ({ opened, position }: GraphNode): boolean => opened < position.moves.length;

export function movesTo(node: GraphNode): Move[] {
  const moves = [];
  for (let { from } = node; from; { from } = from.node) moves.push(from.move);
  return moves.reverse();
}

function arrange(nodes: Iterable<GraphNode>): void {
  for (const [depth, column] of Map.groupBy(nodes, (node) => node.depth)) {
    column.sort((a, b) => (a.from?.node.y ?? 0) - (b.from?.node.y ?? 0));
    column.forEach((node, row) =>
      Object.assign(node, { x: depth * PITCH.x, y: (row - (column.length - 1) / 2) * PITCH.y }),
    );
  }
}

async function addSuccessors(model: string, nodes: Map<State, GraphNode>, node: GraphNode): Promise<void> {
  const fresh = new Map<State, Move>();
  let { opened } = node;
  for (const move of node.position.moves.slice(opened)) {
    if (move.state !== undefined && !nodes.has(move.state) && !fresh.has(move.state)) {
      if (fresh.size >= Math.min(MOST_SUCCESSORS, MOST_NODES - nodes.size)) break;
      fresh.set(move.state, move);
    }
    opened++;
  }
  for (const position of await Promise.all([...fresh.keys()].map((state) => api.position(model, state)))) {
    const from = { node, move: fresh.get(position.state)! };
    nodes.set(position.state, { position, from, number: nodes.size, depth: node.depth + 1, opened: 0, x: 0, y: 0 });
  }
  node.opened = opened;
}

async function grow(choose: (nodes: GraphNode[]) => GraphNode[], isAfresh = false): Promise<void> {
  isOpening.value = true;
  await act(async (history) => {
    const { start, model } = history;
    const known = !isAfresh && graph.peek()?.history === history && graph.peek()?.nodes;
    const nodes = new Map(known || [[start.state, { position: start, number: 0, depth: 0, opened: 0, x: 0, y: 0 }]]);
    const limit = nodes.size + MOST_IN_LEVEL;
    try {
      for (const node of choose([...nodes.values()])) if (nodes.size < limit) await addSuccessors(model, nodes, node);
    } finally {
      arrange(nodes.values());
      built.value = { history, nodes };
    }
  });
  isOpening.value = false;
}

/** Starts again, with the initial marking and its successors. */
export const startGraph = (): Promise<void> => grow((nodes) => nodes, true);
export const openNode = (node: GraphNode): Promise<void> => grow((nodes) => (nodes.includes(node) ? [node] : []));
export const openLevel = (): Promise<void> => grow((nodes) => nodes.filter(hasMore));
