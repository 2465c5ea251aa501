/** The offer of work that an earlier visit left unsaved. */

import { FileClock } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { api, type DraftEntry } from "../api";
import { ask, attempt } from "../shell/dialogs";
import { Button, Dialog, EmptyState } from "../ui";
import { adoptDraft } from "./drafts";
import { mayLeave, show } from "./files";
import { when } from "./FolderBrowser";

function RecoveryDialog({ drafts, close }: { drafts: DraftEntry[]; close: (id?: string) => void }): VNode {
  const [left, setLeft] = useState(drafts);
  const discard = async (id: string): Promise<void> => {
    await api.dropDraft(id);
    if (left.length === 1) close();
    else setLeft((entries) => entries.filter((entry) => entry.id !== id));
  };
  return (
    <Dialog
      title="Recover unsaved work"
      onClose={() => close()}
      footer={
        <Button kind="ghost" onClick={() => close()}>
          Not now
        </Button>
      }
    >
      {!left.length && <EmptyState icon={FileClock} title="There is none" />}
      {left.map(({ id, name, path, modified }) => (
        <div key={id} class="row">
          <FileClock size={20} class="muted" />
          <div class="grow">
            <div class="truncate">
              <strong>{path ?? name}</strong>
            </div>
            <small class="muted">{when(modified)}</small>
          </div>
          <Button kind="danger" onClick={() => attempt(() => discard(id))}>
            Discard
          </Button>
          <Button kind="primary" onClick={() => close(id)}>
            Recover
          </Button>
        </div>
      ))}
    </Dialog>
  );
}

export async function offerRecovery(drafts: DraftEntry[]): Promise<void> {
  const id = await ask<string>((close) => <RecoveryDialog drafts={drafts} close={close} />);
  if (id === undefined) return;
  const { document, name, path, stamp, lacksModel } = await api.draft(id);
  if (lacksModel) {
    return ask((close) => (
      <Dialog title={`Properties of ${name}`} onClose={() => close()}>
        <p>The model itself is no longer here as it was. Open it again, and paste these under Verify.</p>
        <textarea
          class="input mono lost-properties"
          aria-label="Recovered properties"
          readOnly
          value={document.properties}
        />
      </Dialog>
    ));
  }
  if (!(await mayLeave())) return;
  adoptDraft(id);
  show(document, { name, path, stamp }, false);
}
