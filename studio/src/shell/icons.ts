/** Icons for the kinds of arcs, in the style of the others. */

import { createLucideIcon } from "lucide-preact";
import type { Icon } from "../ui";

const icon = (name: string, d: string): Icon => createLucideIcon(name, [["path", { d, key: name }]]);

export const OrdinaryArc = icon("ordinary-arc", "M5 19 19 5M11 5h8v8");
export const ReadArc = icon("read-arc", "M5 19 19 5");
export const InhibitorArc = icon("inhibitor-arc", "M4 20l9.7-9.7M20.5 7.5a4 4 0 1 1-8 0a4 4 0 1 1 8 0");
export const ResetArc = icon("reset-arc", "M4 20 15 9M8 9h7v7M13 4h7v7");
