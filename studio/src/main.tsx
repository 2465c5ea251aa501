import "./styles/tokens.css";
import "./ui/ui.css";
import "./shell/shell.css";
import "./canvas/canvas.css";

import { effect } from "@preact/signals";
import { SlidersHorizontal } from "lucide-preact";
import { render } from "preact";
import { api, ApiError } from "./api";

import { abandonedDrafts, startDrafts } from "./files/drafts";
import { open, server } from "./files/files";
import { offerRecovery } from "./files/recovery";
import { Inspector } from "./inspector/Inspector";
import { attempt, explain } from "./shell/dialogs";
import { listenToKeyboard } from "./shell/keyboard";
import { Shell, starting } from "./shell/Shell";
import { isDirty, origin } from "./store/document";
import { notify, registeredViews } from "./store/layout";
import { keepCompiled } from "./store/model";
import { ViewActions, views } from "./views";

async function start(): Promise<void> {
  const session = (server.value = await api.session());
  const path = new URLSearchParams(location.search).get("file") ?? session.path;
  const report = (error: unknown): never[] => {
    notify(explain(error), "bad");
    return [];
  };
  startDrafts(session.folder);
  const [drafts] = await Promise.all([abandonedDrafts().catch(report), path && open(api.open(path)).catch(report)]);
  keepCompiled();
  listenToKeyboard();
  starting.value = false;
  if (drafts.length) attempt(() => offerRecovery(drafts));
}

registeredViews.value = [
  { id: "design", title: "Design", icon: SlidersHorizontal, slot: "side", Component: Inspector },
  ...views,
];
effect(() => void (document.title = `${isDirty.value ? "• " : ""}${origin.value.name} – netfold studio`));
// Pasting a new launch's address into this tab changes only its fragment.
addEventListener("hashchange", () => typeof starting.value === "string" && location.reload());
render(<Shell Actions={ViewActions} />, document.body);

start().catch((error: unknown) => {
  const isRefused = error instanceof ApiError && error.kind === "forbidden";
  starting.value = isRefused
    ? "Open the whole address that netfold printed when it started: it ends in a token."
    : explain(error);
});
