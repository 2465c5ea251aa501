/** The drawing tools, and a line that says what to do next. */

import { computed } from "@preact/signals";
import type { VNode } from "preact";
import { CommandButton, COMMANDS, type Command } from "../shell/commands";
import { openPage, selection } from "../store/document";
import { overlay } from "../store/overlay";
import { tool, type Tool } from "./state";

const TOOL_HINTS: Record<Exclude<Tool, "select">, string> = {
  hand: "Drag to move the view",
  place: "Click to add a place, or drag from a node to connect it",
  transition: "Click to add a transition, or drag from a node to connect it",
  ordinary: "Drag from one node to another",
  read: "Drag between a place and a transition that tests its tokens",
  inhibitor: "Drag between a place and a transition that its tokens block",
  reset: "Drag between a place and a transition that empties it",
};

const hint = computed(() => {
  const page = openPage.value;
  if (tool.value !== "select") return TOOL_HINTS[tool.value];
  if (!page || overlay.value) return "";
  const isSelected = ({ id }: { id: string }): boolean => selection.value.length === 1 && selection.value[0] === id;
  if (page.instances.some(isSelected)) return "Drag from a port to connect it. Double-click to look inside";
  if (page.arcs.some(isSelected)) return "Drag the arc to bend it. Type a digit for its weight";
  if (!page.arcs.length)
    return page.places.length + page.transitions.length ? "Point at a node, and drag from one of its handles" : "";
  if (page.places.some((place) => isSelected(place) && !place.port))
    return "Type a digit to set its tokens, or Enter to rename it";
  const isEmpty = !page.instances.length && page.places.every(({ tokens, port }) => !tokens && !port);
  return isEmpty ? "Select a place and type 1 to give it a token" : "";
});

const groups = (): Command[][] => [
  [COMMANDS.select, COMMANDS.hand],
  [COMMANDS.place, COMMANDS.transition],
  [COMMANDS.ordinary, COMMANDS.read, COMMANDS.inhibitor, COMMANDS.reset],
  [COMMANDS.layout],
];

export function Toolbar(): VNode {
  return (
    <div class="tools">
      {hint.value && <p class="hint">{hint.value}</p>}
      <div class="floating" role="toolbar" aria-label="Tools">
        {groups().map((group, index) => (
          <>
            {index > 0 && <hr />}
            {group.map((command) => (
              <CommandButton command={command} />
            ))}
          </>
        ))}
      </div>
    </div>
  );
}
