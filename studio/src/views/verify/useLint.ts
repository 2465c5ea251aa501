import { useEffect, useState } from "preact/hooks";
import { api, type Linted } from "../../api";
import { model, revision, withModel } from "../../store/model";

const PAUSE_MILLISECONDS = 200;

/** What the server makes of a property text. It is missing until this very text has been read for the current net. */
export function useLint(text: string): Linted | undefined {
  const [answer, setAnswer] = useState<{ key: string; linted: Linted }>();
  const [key, isReady] = [`${revision.value} ${text}`, !!model.value];
  useEffect(() => {
    if (!isReady) return;
    let isWanted = true;
    const lint = async (): Promise<void> => {
      const linted = await withModel((model) => api.lint(model, text)).catch(({ message }: Error): Linted => ({
        properties: [],
        diagnostics: [{ severity: "error", message }],
      }));
      if (isWanted) setAnswer({ key, linted });
    };
    const timer = setTimeout(() => void lint(), PAUSE_MILLISECONDS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, isReady]);
  return answer?.key === key ? answer.linted : undefined;
}
