import { ShieldCheck } from "lucide-preact";
import type { VNode } from "preact";
import { showView } from "../store/layout";
import { Button } from "../ui";
import { checkAll } from "./verify/checks";

/** What the views add to the top bar. */
export function ViewActions(): VNode {
  const check = (): void => {
    showView("verify");
    checkAll();
  };
  return (
    <Button kind="primary" icon={ShieldCheck} title="Look for deadlocks, and check your properties" onClick={check}>
      Check
    </Button>
  );
}
