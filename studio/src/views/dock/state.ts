import { signal } from "@preact/signals";

export type DockTab = "chart" | "graph" | "unfolding" | "timelines";

/** The open tab of the dock under the net, if it is open. */
export const dockTab = signal<DockTab | null>(null);
