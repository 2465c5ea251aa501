/** The examples, each with a glimpse of its drawing or its text. */

import { Palette } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { api, type Document, type Example } from "../api";
import { figuresOf } from "../canvas/figures";
import { drawStill } from "../canvas/still";
import { server } from "./files";

const GENRES = [
  { title: "Drawn nets", pattern: /(?<!\.pn|\.prog)$/ },
  { title: "High-level nets, as text", pattern: /\.pn$/ },
  { title: "Concurrent programs", pattern: /\.prog$/ },
];

function Glimpse({ name }: { name: string }): VNode {
  const [document, setDocument] = useState<Document>();
  const picture = useRef<HTMLDivElement>(null);
  // A card does without its glimpse if that fails; opening it then says why.
  useEffect(
    () =>
      void api.openExample(name).then(
        ({ document }) => setDocument(document),
        () => undefined,
      ),
    [name],
  );
  useEffect(() => {
    if (document?.kind === "net")
      drawStill(picture.current!, figuresOf({ page: document.pages[0] ?? null, pages: document.pages }, new Map()));
  }, [document]);
  const code = document?.kind === "text" && document.text.split("\n").filter((line) => /^\s*[^\s/#]/.test(line));
  return (
    <div class="glimpse" aria-hidden>
      <div ref={picture} class="drawing far" />
      {code && <pre>{code.slice(0, 8).join("\n")}</pre>}
      {document?.kind === "fixed" && <Palette size={28} />}
    </div>
  );
}

export function Gallery({ onChoose }: { onChoose: (example: Example) => void }): VNode {
  const card = (example: Example): VNode => (
    <button type="button" class="card" aria-label={example.name} title={example.name} onClick={() => onChoose(example)}>
      <Glimpse name={example.name} />
      <strong>{example.title}</strong>
      <span class="muted">{example.summary}</span>
    </button>
  );
  return (
    <div class="gallery">
      {GENRES.map(({ title, pattern }) => (
        <>
          <h3>{title}</h3>
          {server.value?.examples.filter(({ name }) => pattern.test(name)).map(card)}
        </>
      ))}
    </div>
  );
}
