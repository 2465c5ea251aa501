/** The views that ask the server about the model, and show its answers on and around the drawn net. */

import { Code, Microscope, PanelBottom, Play, ShieldCheck } from "lucide-preact";
import { source } from "../store/document";
import type { View } from "../store/layout";
import { AnalyzePanel } from "./analyze/AnalyzePanel";
import { Dock } from "./dock/Dock";
import { PlayPanel } from "./game/PlayPanel";
import { SourcePane } from "./text/SourcePane";
import { VerifyPanel } from "./verify/VerifyPanel";
import "./lights";
import "./shared/shared.css";

export { ViewActions } from "./ViewActions";

export const views: View[] = [
  { id: "play", title: "Play", icon: Play, slot: "side", Component: PlayPanel },
  { id: "verify", title: "Verify", icon: ShieldCheck, slot: "side", Component: VerifyPanel },
  { id: "analyze", title: "Analyze", icon: Microscope, slot: "side", Component: AnalyzePanel },
  { id: "dock", title: "Explore", icon: PanelBottom, slot: "bottom", Component: Dock },
  {
    id: "source",
    title: "Source",
    icon: Code,
    slot: "beside",
    Component: SourcePane,
    available: () => source.value !== null,
  },
];
