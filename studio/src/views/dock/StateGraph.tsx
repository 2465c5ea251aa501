/** The state graph, opened node by node. Its current node is the marking of the token game. */

import { ListTree, RotateCcw, Sigma } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import { api, type Counted, type Position } from "../../api";
import { bounds, coordinates, plus, times, type Point } from "../../canvas/geometry";
import { Button, IconButton } from "../../ui";
import { failure, useGame } from "../game/game";
import { playMoves } from "../game/player";
import { Job } from "../shared/job";
import { Failure, JobStatus } from "../shared/JobStatus";
import { counted, grouped, listed, shortened, stepText, tokensText } from "../shared/words";
import {
  graph,
  hasMore,
  isOpening,
  MOST_NODES,
  movesTo,
  NODE,
  openLevel,
  openNode,
  startGraph,
  type Graph,
  type GraphNode,
} from "./graph";
import { Viewport } from "./Viewport";

/** Past so many, only the edges of the current node and those of the first discovery are drawn. */
const MOST_EDGES = 1500;
const LABEL_LENGTH = 18;
const MARKING_LENGTH = 27;

const count = new Job((model, watch) => api.states(model, watch));

interface Edge {
  source: GraphNode;
  target: GraphNode;
  labels: string[];
}

function edgesOf({ nodes }: Graph): Edge[] {
  return [...nodes.values()].flatMap((source) => {
    const byTarget = Map.groupBy(source.position.moves.slice(0, source.opened), ({ state }) => nodes.get(state ?? -1));
    return [...byTarget].flatMap(([target, moves]) => (target ? { source, target, labels: moves.map(stepText) } : []));
  });
}

/** The four points of a cubic curve. An edge that does not lead to the right bows out of the way of those that do. */
function curve({ source, target }: Edge): [Point, Point, Point, Point] {
  const at = (node: Point, x: number, y = 0): Point => plus(node, { x, y });
  const side = NODE.width / 2;
  if (source === target)
    return [at(source, side, -14), at(source, side + 36, -30), at(source, side + 36, 4), at(source, side, -6)];
  if (target.x > source.x) return [at(source, side), at(source, side + 70), at(target, -side - 70), at(target, -side)];
  if (target.x === source.x)
    return [at(source, side, 12), at(source, side + 50, 12), at(target, side + 50, 12), at(target, side, 12)];
  const outward = source.y + target.y > 0 ? 1 : -1;
  const [rim, bow] = [(outward * NODE.height) / 2, outward * (NODE.height / 2 + 24 + (source.x - target.x) / 14)];
  return [at(source, -50, rim), at(source, -90, bow), at(target, 90, bow), at(target, 50, rim)];
}

function EdgeLine({ edge, isCurrent }: { edge: Edge; isCurrent: boolean }): VNode {
  const [start, ...rest] = curve(edge);
  const isForward = edge.target.x > edge.source.x;
  const isFirst = edge.target.from?.node === edge.source;
  const middle = times(plus(plus(start, rest[2]), times(plus(rest[0], rest[1]), 3)), 1 / 8);
  const label = isForward ? plus(rest[2], { x: -10, y: isFirst ? -6 : 14 }) : middle;
  const others = edge.labels.length > 1 ? ` +${edge.labels.length - 1}` : "";
  return (
    <g class={`graph-edge ${isCurrent ? "current" : isFirst ? "first" : ""}`}>
      <path d={`M${coordinates(start)}C${rest.map(coordinates).join(" ")}`} />
      {(isFirst || isCurrent) && (
        <text {...label} text-anchor={isForward ? "end" : edge.target.x === edge.source.x ? "start" : "middle"}>
          <title>{listed(edge.labels, 20, "\n")}</title>
          {shortened(edge.labels[0]!, LABEL_LENGTH - others.length) + others}
        </text>
      )}
    </g>
  );
}

/** What tells a marking from the one that it was reached from comes first. */
function markingTerms({ marking }: Position, before?: Position): string[] {
  const earlier = new Map(
    Object.entries(before?.marking ?? {}).map(([place, holding]) => [place, tokensText(holding)]),
  );
  const places = Object.entries(marking).map(([place, holding]) => ({
    place,
    holding,
    isNew: earlier.get(place) !== tokensText(holding),
  }));
  return places
    .sort((a, b) => Number(b.isNew) - Number(a.isNew))
    .map(({ place, holding }) =>
      holding.text ? `${place}: ${holding.text}` : holding.count > 1 ? `${holding.count}·${place}` : place,
    );
}

function visit(node: GraphNode): void {
  playMoves(movesTo(node));
  if (hasMore(node)) void openNode(node);
}

function NodeBox({ node, isCurrent }: { node: GraphNode; isCurrent: boolean }): VNode {
  const { position, number, from, opened } = node;
  const terms = useMemo(() => markingTerms(position, from?.node.position), [node]);
  const fails = position.moves.some(({ error }) => error !== undefined);
  const fault = position.rejected ? "rejected" : position.dead ? "dead" : fails ? "error" : "";
  const closed = position.moves.length - opened + position.omitted;
  return (
    <g
      class={`graph-node ${fault && "faulty"} ${hasMore(node) ? "closed" : ""}`}
      transform={`translate(${node.x - NODE.width / 2} ${node.y - NODE.height / 2})`}
      role="button"
      tabIndex={0}
      aria-label={`M${number}`}
      aria-current={isCurrent}
      onClick={() => visit(node)}
      onKeyDown={({ key }) => key === "Enter" && visit(node)}
    >
      <title>{listed(terms, 40, "\n")}</title>
      <rect {...NODE} rx={8} />
      <text class="name" x={10} y={18}>
        M{number}
      </text>
      <text class="note" x={NODE.width - 10} y={18}>
        {fault || (closed ? `+${grouped(closed)}` : from ? "" : "initial")}
      </text>
      <text x={10} y={34}>
        {shortened(terms.slice(0, MARKING_LENGTH).join(", ") || "no tokens", MARKING_LENGTH)}
      </text>
    </g>
  );
}

function Picture({ shown, current }: { shown: Graph; current: GraphNode | undefined }): VNode {
  const edges = useMemo(() => edgesOf(shown), [shown]);
  const nodes = [...shown.nodes.values()];
  const around = (some: GraphNode[], margin: number): ReturnType<typeof bounds> =>
    bounds(
      some.map(({ x, y }) => ({ x, y, ...NODE })),
      margin,
    );
  const focused = current ?? nodes[0];
  const near = nodes.filter((node) => node === focused || node.from?.node === focused);
  const plain = useMemo(() => {
    const drawn =
      edges.length > MOST_EDGES ? edges.filter(({ source, target }) => target.from?.node === source) : edges;
    return drawn.map((edge) => <EdgeLine edge={edge} isCurrent={false} />);
  }, [edges]);
  const boxes = useMemo(
    () => new Map(nodes.map((node) => [node, <NodeBox key={node.number} node={node} isCurrent={false} />])),
    [shown],
  );
  return (
    <Viewport extent={around(nodes, 30)} focus={around(near, 30)}>
      <marker
        id="graph-arrow"
        viewBox="0 0 8 8"
        refX="7.5"
        refY="4"
        markerWidth="8"
        markerHeight="8"
        markerUnits="userSpaceOnUse"
        orient="auto"
      >
        <path d="M0 .5 8 4 0 7.5z" />
      </marker>
      <g>{plain}</g>
      <g>{edges.map((edge) => edge.source === current && <EdgeLine edge={edge} isCurrent />)}</g>
      <g>
        {nodes.map((node) =>
          node === current ? <NodeBox key={node.number} node={node} isCurrent /> : boxes.get(node),
        )}
      </g>
    </Viewport>
  );
}

function countText({ states, edges, dead_states, complete, reason }: Counted): string {
  if (states === "unbounded") return "The net is unbounded, so its graph has no end";
  const sizes = `${counted(states, "state")}, ${counted(edges, "edge")}`;
  if (!complete) return `At least ${sizes}${reason ? `: ${reason}` : ""}`;
  return `In all: ${sizes}${dead_states === null ? "" : `, ${grouped(dead_states)} dead`}`;
}

export function StateGraph(): VNode {
  const game = useGame();
  const shown = graph.value?.history === game?.history ? graph.value : null;
  useEffect(() => void (game && !shown && startGraph()), [game?.history]);

  const nodes = [...(shown?.nodes.values() ?? [])];
  const [isWhole, isFull] = [!nodes.some((node) => hasMore(node) || node.position.omitted), nodes.length >= MOST_NODES];
  const advice = isWhole ? "This is the whole graph." : isFull ? "No more can be drawn." : "Click one to open it.";
  const total = !count.isStale.value && count.result.value;
  return (
    <>
      <div class="dock-bar">
        <Button icon={ListTree} disabled={isWhole || isFull || isOpening.value} onClick={() => void openLevel()}>
          Open a level
        </Button>
        <IconButton icon={RotateCcw} label="Close all markings" onClick={() => void startGraph()} />
        <span class="grow hint truncate">{shown && `${counted(nodes.length, "marking")}. ${advice}`}</span>
        {total && <span class="hint truncate">{countText(total)}</span>}
        {!total && count.status.value !== "running" && (
          <Button kind="ghost" icon={Sigma} onClick={() => void count.start()}>
            Count all
          </Button>
        )}
      </div>
      <div class="dock-status">
        {count.status.value !== "cancelled" && <JobStatus job={count} doing="Counting" />}
        {failure.value && <Failure error={failure.value} />}
      </div>
      {shown && <Picture shown={shown} current={shown.nodes.get(game?.state ?? 0)} />}
    </>
  );
}
