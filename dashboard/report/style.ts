import { html } from "./html.ts";

export const STYLE = html`
:root {
  color-scheme: light dark;
  --page: light-dark(#f7f7f5, #121417); --card: light-dark(#fff, #1a1d22); --well: light-dark(#f3f4f6, #23272e);
  --text: light-dark(#1c2026, #e4e7ec); --dim: light-dark(#626a76, #9aa3b0); --line: light-dark(#e2e4e8, #2e333b);
  --blue: light-dark(#2563c9, #74a7ff); --teal: light-dark(#14a38b, #3cc9ae); --grey: light-dark(#b4bac4, #565e6b);
  --green: light-dark(#17753a, #5fd085); --amber: light-dark(#9a5b00, #f0b34e); --red: light-dark(#c22b2b, #ff8585);
}
* { box-sizing: border-box; }
html { scroll-padding-top: 6.5rem; }
body { margin: 0; background: var(--page); color: var(--text); font: 14px/1.5 system-ui, sans-serif; }
main, nav div { max-width: 76rem; margin: auto; padding: 0 1.25rem; }
main { padding-bottom: 4rem; overflow-wrap: anywhere; }
nav { position: sticky; top: 0; z-index: 2; background: var(--page); border-bottom: 1px solid var(--line); }
nav div { display: flex; gap: 1.25rem; height: 2.75rem; align-items: center; overflow-x: auto; }
nav b { margin-right: auto; }
nav a { color: var(--dim); }
a { color: var(--blue); text-decoration: none; }
a:hover { text-decoration: underline; }
section { margin-top: 2.25rem; }
h1 { margin: 0; font-size: 1.6rem; line-height: 1.25; letter-spacing: -0.01em; }
h2 { margin: 0 0 0.6rem; font-size: 1.1rem; }
h3, th, dt { margin: 0; color: var(--dim); font-size: 0.78rem; font-weight: 600; }
p { margin: 0.5rem 0; }
code, pre { font: 0.8rem/1.5 ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; }
pre { margin: 0; max-height: 30rem; overflow: auto; white-space: pre-wrap; tab-size: 4; }
img { max-width: 100%; }
ins, del { display: block; text-decoration: none; background: color-mix(in srgb, currentColor 10%, transparent); }
ins, .succeeded { color: var(--green); }
del, .failed, .error, .problem h3 { color: var(--red); }
.aborted, .suspended, .paused, .interrupted, .mark, .notice > b { color: var(--amber); }
.dim, .note, small, time { color: var(--dim); }
.note, small, time { font-size: 0.78rem; font-weight: 400; }
.prose { white-space: pre-wrap; }
.line { flex: 1; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.agent, .badge, .number, th { white-space: nowrap; }
td :is(a, code) + .dim { margin-left: 0.4rem; }
.badge { font-size: 0.8rem; font-weight: 600; }
#outcome .badge { padding: 0.25rem 0.7rem; border-radius: 1rem; background: color-mix(in srgb, currentColor 12%, transparent); }
#outcome h1 { margin-top: 0.8rem; }

.card { margin: 0.75rem 0 0; overflow-x: auto; background: var(--card); border: 1px solid var(--line); border-radius: 8px; }
.block { padding: 0.8rem 1rem; }
.block .prose { max-height: 32rem; overflow: auto; }
.figures { display: grid; grid-template-columns: repeat(auto-fit, minmax(9.5rem, 1fr)); margin-top: 1.25rem; }
.figures div { padding: 0.8rem 1rem; }
.figures small { display: block; }
.figures dd { margin: 0; font-size: 1.4rem; font-weight: 600; }

table { width: 100%; min-width: 46rem; border-collapse: collapse; }
th, td { padding: 0.4rem 0.75rem; text-align: left; }
td { border-top: 1px solid var(--line); }
tbody tr:hover, summary:hover { background: var(--well); }
.number { width: 5rem; text-align: right; font-variant-numeric: tabular-nums; }
summary { cursor: pointer; }
.more > summary { margin-top: 0.4rem; width: fit-content; color: var(--blue); }
#cost table, #files table, .lanes { table-layout: fixed; }
#cost th:nth-child(2) { width: 30%; }
#cost td:first-child, .tree div { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
#recoveries td:nth-child(3) { white-space: nowrap; }
#recoveries td:last-child { width: 55%; }
#files td { vertical-align: top; }
.share { display: grid; grid-template-columns: 1fr 3.25rem; align-items: center; text-align: right; color: var(--dim); }
.share div { background: var(--well); }
.share i { display: block; height: 6px; background: var(--blue); }

.lanes { min-width: 58rem; }
.lanes th:nth-child(1) { width: 33%; }
.lanes th:nth-child(2) { width: 8.5rem; }
.lanes .badge { white-space: normal; }
.tree { padding-left: calc(0.75rem + var(--depth) * 1.1rem); color: var(--dim); }
.axis { display: flex; justify-content: space-between; }
.bar { position: relative; }
.bar svg { display: block; width: 100%; height: 14px; }
.bar path { stroke: var(--phase); stroke-width: var(--thick); }
.bar .mark { position: absolute; top: -10px; font-size: 10px; line-height: 1; transform: translateX(-50%); }
.bar .resume { position: absolute; top: -10px; bottom: -10px; border-left: 1px dashed var(--dim); }
:is(path, i).model { --phase: var(--blue); --thick: 14px; }
:is(path, i).tool { --phase: var(--teal); --thick: 9px; }
:is(path, i).waiting { --phase: var(--grey); --thick: 2px; }
:is(path, i).backoff { --phase: var(--amber); --thick: 5px; }
.legend { display: flex; flex-wrap: wrap; gap: 0.25rem 1.1rem; }
.legend i { display: inline-block; width: 14px; height: var(--thick); margin-right: 0.4rem; vertical-align: middle; background: var(--phase); }
.legend .resume { width: 0; height: 14px; border-left: 1px dashed; }

.conversation + .conversation { border-top: 1px solid var(--line); }
:is(.conversation, .call) > summary { display: flex; gap: 0.75rem; align-items: baseline; padding: 0.5rem 0.75rem; white-space: nowrap; }
:is(.conversation, .call) > summary::before { content: "▸"; width: 0.5rem; color: var(--dim); }
:is(.conversation, .call)[open] > summary::before { content: "▾"; }
ol { margin: 0; padding: 0.25rem 1rem 1rem 0; }
li { display: grid; grid-template-columns: 3.75rem minmax(0, 1fr); gap: 0.75rem; align-items: baseline; padding: 0.22rem 0; }
li.left > div { opacity: 0.6; padding-left: 0.6rem; border-left: 2px dashed var(--grey); }
li:target { background: color-mix(in srgb, var(--amber) 12%, transparent); }
time { text-align: right; font-variant-numeric: tabular-nums; }
.message { padding: 0.5rem 0.75rem; background: var(--well); border-left: 3px solid var(--blue); border-radius: 0 6px 6px 0; }
.folded > summary { color: var(--dim); font-size: 0.8rem; }
.folded > :not(summary) { margin: 0.4rem 0 0.4rem 1rem; }
.call { border: 1px solid var(--line); border-radius: 6px; font-size: 0.8rem; }
.call > summary { padding: 0.25rem 0.6rem; }
.call dl { display: grid; grid-template-columns: 5.5rem minmax(0, 1fr); gap: 0.4rem; margin: 0; padding: 0.6rem; border-top: 1px solid var(--line); }
.call dd { display: grid; gap: 0.5rem; margin: 0; }
`;
