import { ChevronRight, File, Folder, FolderOpen } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { api, type Entry } from "../api";
import { explain } from "../shell/dialogs";
import { Button, EmptyState, Notice } from "../ui";
import { baseName, server } from "./files";

export const folderOf = (path = ""): string => path.slice(0, Math.max(0, path.lastIndexOf("/")));

export const when = (milliseconds: number): string =>
  new Date(milliseconds).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

interface Props {
  folder: string;
  onFolder: (path: string) => void;
  onFile: (entry: Entry) => void;
}

/** The folders and models under the folder that the studio was started in. */
export function FolderBrowser({ folder, onFolder, onFile }: Props): VNode {
  const [listing, setListing] = useState<{ folder: string; entries?: Entry[]; error?: string }>();
  useEffect(() => {
    let isWanted = true;
    api.list(folder).then(
      (entries) => isWanted && setListing({ folder, entries }),
      (error: unknown) => isWanted && setListing({ folder, error: explain(error) }),
    );
    return () => void (isWanted = false);
  }, [folder]);

  const { entries, error } = listing?.folder === folder ? listing : { entries: undefined, error: undefined };
  const steps = folder ? folder.split("/") : [];
  const root = server.value?.folder ?? "";
  return (
    <div class="folder-browser">
      <nav aria-label="Folder">
        <Button kind="ghost" icon={FolderOpen} title={root} onClick={() => onFolder("")}>
          {baseName(root) || root}
        </Button>
        {steps.map((step, depth) => (
          <>
            <ChevronRight size={14} />
            <Button kind="ghost" onClick={() => onFolder(steps.slice(0, depth + 1).join("/"))}>
              {step}
            </Button>
          </>
        ))}
      </nav>
      <div class="entries">
        {error && <Notice tone="bad">{error}</Notice>}
        {entries?.length === 0 && <EmptyState icon={Folder} title="No models in this folder" />}
        {entries?.map((entry) => (
          <button
            key={entry.path}
            type="button"
            class="list-item"
            aria-label={entry.name}
            onClick={() => (entry.isFolder ? onFolder(entry.path) : onFile(entry))}
          >
            {entry.isFolder ? <Folder size={16} /> : <File size={16} />}
            <span class="grow truncate">{entry.name}</span>
            {!entry.isFolder && <small class="muted">{when(entry.modified)}</small>}
          </button>
        ))}
      </div>
    </div>
  );
}
