/** Every command, once: menus, buttons, search, the keyboard and its help sheet all read this table. */

import { signal } from "@preact/signals";
import * as icons from "lucide-preact";
import type { VNode } from "preact";
import type { ExportFormat } from "../api";
import { renaming, surface, tool, type Tool } from "../canvas/state";
import { ZOOM_STEP } from "../canvas/ZoomControls";
import * as actions from "../edits/actions";
import { nodesOf, update } from "../edits/nodes";
import { abandonedDrafts } from "../files/drafts";
import { exportNet, exportPicture } from "../files/exports";
import { create, save, saveAs } from "../files/files";
import { showOpenDialog } from "../files/OpenDialog";
import { offerRecovery } from "../files/recovery";
import { canRedo, canUndo, editPage, net, openPage, openPath, redo, selection, undo } from "../store/document";
import { showView, sideView, toggleTheme } from "../store/layout";
import { shownPage } from "../store/model";
import { overlay } from "../store/overlay";
import { Button, IconButton, type Icon } from "../ui";
import { attempt } from "./dialogs";
import { showHelp } from "./Help";
import { InhibitorArc, OrdinaryArc, ReadArc, ResetArc } from "./icons";
import { keyLabel } from "./keyboard";
import type { MenuItems } from "./Menu";
import { showSearch } from "./Search";

export interface Command {
  title: string;
  icon: Icon;
  /** Such as `Mod+Shift+Z`, where `Mod` is Ctrl or ⌘. The first is the one shown. */
  keys?: string[];
  /** Whether its keys also work while text is being typed. */
  isGlobal?: boolean;
  run: () => unknown;
  enabled?: () => boolean;
  pressed?: () => boolean;
}

export const isOutlineOpen = signal(innerWidth >= 1200);

const canEdit = (): boolean => net.value !== null;
const hasSelection = (): boolean => canEdit() && selection.value.length > 0;
const hasNodes = (least: number) => (): boolean => actions.selectedNodes().length >= least;
const selectedInstance = (): string | undefined =>
  openPage.value?.instances.find(({ id }) => selection.value.join() === id)?.id;

function toolCommand(name: Tool, title: string, icon: Icon, key: string): Command {
  const run = (): void => {
    tool.value = name;
    if (name !== "select" && name !== "hand" && overlay.value && sideView.value !== "design") showView("design");
  };
  return { title, icon, keys: [key], run, enabled: canEdit, pressed: () => tool.value === name };
}

function pictureCommand(format: "svg" | "png"): Command {
  const enabled = (): boolean => shownPage.value !== null && nodesOf(shownPage.value).length > 0;
  return {
    title: `Export this page as ${format.toUpperCase()}`,
    icon: icons.Image,
    run: () => exportPicture(format),
    enabled,
  };
}

function exportCommand(format: ExportFormat, name: string, icon: Icon = icons.FileOutput): Command {
  return { title: `Export as ${name}`, icon, run: () => exportNet(format) };
}

export const COMMANDS = {
  newNet: { title: "New net", icon: icons.FilePlus, run: () => create() },
  newText: { title: "New high-level net", icon: icons.Braces, run: () => create("pn") },
  newProgram: { title: "New program", icon: icons.Cpu, run: () => create("prog") },
  open: {
    title: "Open…",
    icon: icons.FolderOpen,
    keys: ["Mod+O"],
    isGlobal: true,
    run: () => showOpenDialog("folder"),
  },
  examples: { title: "Examples…", icon: icons.LayoutGrid, run: () => showOpenDialog("examples") },
  recover: {
    title: "Recover unsaved work…",
    icon: icons.FileClock,
    run: async () => offerRecovery(await abandonedDrafts()),
  },
  save: { title: "Save", icon: icons.Save, keys: ["Mod+S"], isGlobal: true, run: () => save() },
  saveAs: { title: "Save as…", icon: icons.SaveAll, keys: ["Mod+Shift+S"], isGlobal: true, run: () => saveAs() },

  svg: pictureCommand("svg"),
  png: pictureCommand("png"),
  tikz: exportCommand("tikz", "TikZ", icons.Image),
  dot: exportCommand("dot", "Graphviz", icons.Image),
  pnml: exportCommand("pnml", "flat PNML"),
  tina: exportCommand("tina", "Tina"),
  lola: exportCommand("lola", "LoLA"),
  pep: exportCommand("pep", "PEP"),
  apt: exportCommand("apt", "APT"),
  pn: exportCommand("pn", "MARIA"),
  prod: exportCommand("prod", "PROD"),

  select: toolCommand("select", "Select", icons.MousePointer2, "V"),
  hand: toolCommand("hand", "Pan", icons.Hand, "H"),
  place: toolCommand("place", "Place", icons.Circle, "P"),
  transition: toolCommand("transition", "Transition", icons.Square, "T"),
  ordinary: toolCommand("ordinary", "Arc", OrdinaryArc, "A"),
  read: toolCommand("read", "Read arc", ReadArc, "R"),
  inhibitor: toolCommand("inhibitor", "Inhibitor arc", InhibitorArc, "I"),
  reset: toolCommand("reset", "Reset arc", ResetArc, "X"),

  undo: { title: "Undo", icon: icons.Undo2, keys: ["Mod+Z"], run: undo, enabled: () => canUndo.value },
  redo: { title: "Redo", icon: icons.Redo2, keys: ["Mod+Shift+Z", "Mod+Y"], run: redo, enabled: () => canRedo.value },
  cut: {
    title: "Cut",
    icon: icons.Scissors,
    keys: ["Mod+X"],
    enabled: hasNodes(1),
    run: () => {
      actions.copySelection(true);
      actions.removeSelection();
    },
  },
  copy: { title: "Copy", icon: icons.Copy, keys: ["Mod+C"], run: () => actions.copySelection(), enabled: hasNodes(1) },
  paste: { title: "Paste", icon: icons.ClipboardPaste, keys: ["Mod+V"], run: actions.pasteClipboard, enabled: canEdit },
  duplicate: {
    title: "Duplicate",
    icon: icons.CopyPlus,
    keys: ["Mod+D"],
    run: actions.duplicateSelection,
    enabled: hasNodes(1),
  },
  remove: {
    title: "Delete",
    icon: icons.Trash2,
    keys: ["Delete", "Backspace"],
    run: actions.removeSelection,
    enabled: hasSelection,
  },
  selectAll: { title: "Select all", icon: icons.SquareDashed, keys: ["Mod+A"], run: actions.selectAll },
  rename: {
    title: "Rename",
    icon: icons.TextCursorInput,
    keys: ["Enter", "F2"],
    run: () => (renaming.value = selection.value[0] ?? null),
    enabled: () => selection.value.length === 1 && hasNodes(1)(),
  },
  more: {
    title: "One more token, or weight",
    icon: icons.Plus,
    keys: ["+", "="],
    run: () => actions.changeAmounts((old) => old + 1),
    enabled: hasSelection,
  },
  fewer: {
    title: "One less",
    icon: icons.Minus,
    keys: ["-"],
    run: () => actions.changeAmounts((old) => old - 1),
    enabled: hasSelection,
  },
  straighten: {
    title: "Straighten",
    icon: icons.Slash,
    run: () => editPage((page) => update(page, "arcs", selection.value, () => ({ bends: undefined }))),
    enabled: () => openPage.value?.arcs.some(({ id, bends }) => bends?.length && selection.value.includes(id)) ?? false,
  },

  alignRow: {
    title: "Align in a row",
    icon: icons.AlignCenterHorizontal,
    run: () => actions.align("y"),
    enabled: hasNodes(2),
  },
  alignColumn: {
    title: "Align in a column",
    icon: icons.AlignCenterVertical,
    run: () => actions.align("x"),
    enabled: hasNodes(2),
  },
  spreadRow: {
    title: "Space evenly across",
    icon: icons.AlignHorizontalDistributeCenter,
    run: () => actions.distribute("x"),
    enabled: hasNodes(3),
  },
  spreadColumn: {
    title: "Space evenly down",
    icon: icons.AlignVerticalDistributeCenter,
    run: () => actions.distribute("y"),
    enabled: hasNodes(3),
  },
  layout: {
    title: "Lay out automatically",
    icon: icons.WandSparkles,
    keys: ["L"],
    run: actions.layOut,
    enabled: canEdit,
  },

  addPage: { title: "New page", icon: icons.Plus, run: actions.addPage, enabled: canEdit },
  group: {
    title: "Group into a page",
    icon: icons.Group,
    keys: ["Mod+G"],
    run: actions.groupSelection,
    enabled: hasNodes(1),
  },
  enter: {
    title: "Look inside",
    icon: icons.CornerDownRight,
    keys: ["]"],
    run: () => actions.enterInstance(selectedInstance()!),
    enabled: () => selectedInstance() !== undefined,
  },
  leave: {
    title: "Up one page",
    icon: icons.CornerLeftUp,
    keys: ["["],
    run: actions.leavePage,
    enabled: () => openPath.value.length > 0,
  },

  search: { title: "Search", icon: icons.Search, keys: ["Mod+K", "/"], isGlobal: true, run: () => showSearch() },
  zoomIn: {
    title: "Zoom in",
    icon: icons.ZoomIn,
    keys: ["Mod+=", "Mod++"],
    run: () => surface.value?.zoomBy(ZOOM_STEP),
  },
  zoomOut: { title: "Zoom out", icon: icons.ZoomOut, keys: ["Mod+-"], run: () => surface.value?.zoomBy(1 / ZOOM_STEP) },
  fit: { title: "Zoom to fit", icon: icons.Scan, keys: ["F"], run: () => surface.value?.fit() },
  outline: {
    title: "Show or hide the pages",
    icon: icons.PanelLeft,
    run: () => (isOutlineOpen.value = !isOutlineOpen.value),
    enabled: canEdit,
  },
  theme: { title: "Switch between light and dark", icon: icons.Contrast, run: toggleTheme },
  help: { title: "Keyboard shortcuts", icon: icons.Keyboard, keys: ["?"], run: () => showHelp() },
} satisfies Record<string, Command>;

const all = COMMANDS;

export const FILE_MENU: MenuItems = [
  [all.newNet, all.newText, all.newProgram],
  [all.open, all.examples, all.recover],
  [all.save, all.saveAs],
];

export const EXPORT_MENU: MenuItems = [
  [all.svg, all.png],
  [all.tikz, all.dot],
  [all.pnml, all.tina, all.lola, all.pep, all.apt, all.pn, all.prod],
];

export const CONTEXT_MENU: MenuItems = [
  [all.rename, all.enter, all.straighten, all.group],
  [all.cut, all.copy, all.paste, all.duplicate, all.remove],
  [all.selectAll, all.layout, all.fit, all.leave],
];

export const isEnabled = (command: Command): boolean => command.enabled?.() ?? true;

export function CommandButton({ command }: { command: Command }): VNode {
  const { title, icon, keys, pressed, run } = command;
  return (
    <IconButton
      icon={icon}
      label={title}
      shortcut={keys?.[0] && keyLabel(keys[0])}
      pressed={pressed?.()}
      disabled={!isEnabled(command)}
      onClick={() => attempt(run)}
    />
  );
}

export function LabelledCommand({ command }: { command: Command }): VNode {
  const { title, icon, keys, run } = command;
  return (
    <Button
      icon={icon}
      title={keys?.[0] && keyLabel(keys[0])}
      disabled={!isEnabled(command)}
      onClick={() => attempt(run)}
    >
      {title}
    </Button>
  );
}
