import type { VNode } from "preact";
import { server } from "../files/files";
import { Dialog } from "../ui";
import { COMMANDS, type Command } from "./commands";
import { ask } from "./dialogs";
import { keyLabel } from "./keyboard";

type Row = [what: string, keys: string];

function sheet(): Record<string, Row[]> {
  const rows = (...names: (keyof typeof COMMANDS)[]): Row[] =>
    names.map((name): Command => COMMANDS[name]).map(({ title, keys }) => [title, keys?.[0] ?? ""]);
  return {
    Draw: [
      ["New place", "Double-click"],
      ["New transition", "Shift+double-click"],
      ["Next node, or an arc", "Drag a handle"],
      ["Set tokens, or weight", "0 – 9"],
      ...rows("more", "fewer", "rename"),
      ["Bend an arc", "Drag it"],
      ["Remove a bend", "Double-click"],
      ["Move without snapping", "Alt+drag"],
    ],
    Tools: rows("select", "hand", "place", "transition", "ordinary", "read", "inhibitor", "reset", "layout"),
    Edit: [
      ...rows("undo", "redo", "cut", "copy", "paste", "duplicate", "remove", "selectAll"),
      ["Add to the selection", "Shift+click"],
      ["Nudge", "Arrows"],
    ],
    View: [["Pan", "Space+drag"], ["Zoom", "Mod+wheel"], ...rows("fit", "search")],
    Pages: rows("group", "enter", "leave"),
    Files: rows("open", "save", "saveAs"),
  };
}

function Help({ close }: { close: () => void }): VNode {
  const footer = (
    <span class="grow muted">
      netfold {server.value?.version} ·{" "}
      <a href="/licenses.txt" target="_blank">
        Licences of the libraries in this page
      </a>
    </span>
  );
  return (
    <Dialog title="Keyboard shortcuts" wide onClose={() => close()} footer={footer}>
      <div class="shortcuts">
        {Object.entries(sheet()).map(([title, rows]) => (
          <section>
            <h3>{title}</h3>
            {rows.map(([what, keys]) => (
              <div class="row">
                <span class="grow">{what}</span>
                <kbd>{keyLabel(keys)}</kbd>
              </div>
            ))}
          </section>
        ))}
      </div>
    </Dialog>
  );
}

export function showHelp(): void {
  void ask((close) => <Help close={close} />);
}
