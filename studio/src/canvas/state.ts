/** The editor's state that is no part of the document. */

import { signal } from "@preact/signals";
import type { Page } from "../api";
import type { ArcStyle } from "../edits/connect";
import type { Point } from "./geometry";
import type { Surface } from "./surface";

export type Tool = "select" | "hand" | "place" | "transition" | ArcStyle;

export const tool = signal<Tool>("select");
export const isSpaceHeld = signal(false);
/** The open page as it would be if the drag that is under way ended now. */
export const preview = signal<Page | null>(null);
/** The id of the node whose name is being typed on the canvas. */
export const renaming = signal<string | null>(null);
/** Where the pointer is over the canvas, in the diagram's coordinates. */
export const pointer = signal<Point | null>(null);
/** The editor's canvas, while it is mounted. */
export const surface = signal<Surface | null>(null);
