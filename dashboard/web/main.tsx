import { createRoot } from "react-dom/client";
import { followLink, restoreScroll, useAddress } from "./address.ts";
import { AllRuns } from "./all-runs.tsx";
import { Controls } from "./controls/controls.tsx";
import { Frame } from "./frame.tsx";
import { Run } from "./run.tsx";
import { signIn } from "./server.ts";

function Page() {
  const address = useAddress();
  if (!address) return <Frame feed={{ error: "The page has no such address." }} />;
  const { run } = address;
  return (
    <Controls shownRun={run}>
      {run ? <Run key={run} address={{ ...address, run }} /> : <AllRuns address={address} />}
    </Controls>
  );
}

signIn();
history.scrollRestoration = "manual";
addEventListener("popstate", restoreScroll);
document.addEventListener("click", followLink);
const root = document.getElementById("page");
if (root) createRoot(root).render(<Page />);
