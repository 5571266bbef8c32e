import { openSync } from "node:fs";
import { ReadStream } from "node:tty";
import {
  Box,
  render,
  type SuspendTerminal,
  Transform,
  useApp,
  useCursor,
  useInput,
  usePaste,
  useWindowSize,
} from "ink";
import { type Key, keysOf, pasted } from "./input/key.ts";
import type { Picture } from "./views/draft.ts";
import type { Size } from "./views/layout.ts";
import { withoutColour } from "./views/style.ts";

interface TerminalApp {
  draw(size: Size): Picture;
  press(keys: Key[]): void;
  /** Drawing has failed, or the terminal is gone. */
  fail(error: unknown): void;
}

interface Terminal {
  redraw(): void;
  /** Lets another program have it for as long as `use` takes. */
  lend(use: () => Promise<void>): Promise<void>;
  /** Gives the terminal back as it was. Ink does the same if the process exits first. */
  release(): Promise<void>;
}

export function takeTerminal(out: NodeJS.WriteStream, app: TerminalApp): Terminal {
  const keyboard = process.stdin.isTTY ? process.stdin : controllingTerminal();
  // A closed terminal fails every read and write from then on, so these listeners stay.
  for (const stream of [out, keyboard]) stream?.on("error", app.fail);
  const hasColours = !process.env.NO_COLOR;
  const handle: Handle = {};
  const screen = () => <Screen app={app} handle={handle} hasKeys={keyboard !== undefined} hasColours={hasColours} />;
  const ink = render(screen(), {
    stdout: out,
    stdin: keyboard,
    interactive: true,
    isScreenReaderEnabled: false,
    alternateScreen: true,
    incrementalRendering: true,
    exitOnCtrlC: false,
    // The caller paces its frames. Ink's own pause after each would only hold up the answer to a key.
    maxFps: 200,
  });
  const exited = ink.waitUntilExit().catch(app.fail);
  return {
    redraw: () => ink.rerender(screen()),
    lend: async (use) => handle.suspend?.(use),
    async release() {
      ink.unmount();
      await exited;
      if (keyboard !== process.stdin) keyboard?.destroy();
    },
  };
}

/** What Ink gives only to a component. */
interface Handle {
  suspend?: SuspendTerminal;
}

function Screen({
  app,
  handle,
  hasKeys,
  hasColours,
}: {
  app: TerminalApp;
  handle: Handle;
  hasKeys: boolean;
  hasColours: boolean;
}) {
  handle.suspend = useApp().suspendTerminal;
  const { columns, rows } = useWindowSize();
  useInput((input, flags) => app.press(keysOf(input, flags)), { isActive: hasKeys });
  usePaste((text) => app.press([pasted(text)]), { isActive: hasKeys });
  const { lines, cursor } = app.draw({ width: columns, height: rows });
  useCursor().setCursorPosition(cursor);
  // The lines already fit. As children of <Text>, Ink would measure each again, at over twice the cost of a frame.
  return (
    <Box flexDirection="column">
      {lines.map((line, row) => (
        <Transform key={row} transform={() => (hasColours ? line : withoutColour(line))}>
          {" "}
        </Transform>
      ))}
    </Box>
  );
}

/** When standard input is a pipe, keys still come from here. A process may have none, and then only shows. */
function controllingTerminal(): ReadStream | undefined {
  try {
    return new ReadStream(openSync("/dev/tty", "r"));
  } catch {
    return undefined;
  }
}
