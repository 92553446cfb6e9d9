// The style sheet of a profile's page.
import { IS_DARK, THEME_STYLE } from '../page.js';

/** The library's own sheet comes later, so the rules for the graph begin with its id. */
export const STYLE = `${THEME_STYLE}
:root { --program: #ffb55a; --library: #a9cdf2; --runtime: #dde1e7; --route: #c5e3c0; --match: #f59af0; }
@media ${IS_DARK} {
  :root { --program: #8f4d08; --library: #27507c; --runtime: #38414e; --route: #2c5a35; --match: #8e2a88; }
}
body { font: 15px/1.45 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 96rem; margin: 0 auto; padding: 1rem 1.25rem; }
h1 { font-size: 1.4rem; margin: 0; }
p { margin: .25rem 0; }
p, caption, tbody th, label { overflow-wrap: anywhere; }
input, button { font: inherit; color: inherit; }
button, #search { background: var(--panel); border: 1px solid var(--line); border-radius: .25rem; padding: .3rem .6rem; }
button:disabled { color: var(--quiet); }
:focus-visible, #routes label:has(:focus-visible) { outline: 2px solid var(--text); outline-offset: 2px; }
.quiet, #found { color: var(--quiet); font-size: .875rem; }
.unseen, #routes input { position: absolute; opacity: 0; width: 1px; height: 1px; }
#routes { display: flex; flex-wrap: wrap; gap: .375rem; border: 0; margin: .5rem -4px; padding: 4px; min-width: 0; max-height: 11rem; overflow-y: auto; }
#routes label { position: relative; border: 1px solid var(--line); border-radius: .25rem; padding: .3rem .6rem; cursor: pointer; font-size: .875rem; }
#routes label:has(:checked) { background: var(--route); border-color: var(--text); }
#routes b { margin-left: .5em; white-space: nowrap; }
.tools { display: flex; flex-wrap: wrap; gap: .5rem 1rem; align-items: center; margin: .5rem 0 .75rem; }
#search { flex: 0 1 20rem; min-width: 0; }
#graph { max-height: 70vh; overflow: hidden auto; scrollbar-gutter: stable; }
#graph svg { display: block; }
#graph rect { stroke: var(--page); stroke-width: 1; fill-opacity: 1; }
#graph:focus-visible .chosen rect, #graph rect:hover { stroke: var(--text); stroke-width: 2; }
#graph .d3-flame-graph-label { color: var(--text); font: 12px/var(--bar) system-ui, sans-serif; }
#graph .fade { opacity: 1 !important; }
#graph .fade rect { fill-opacity: .45; }
#details { min-height: 1.45em; background: var(--panel); padding: .3rem .6rem; }
.key span { margin-right: 1rem; white-space: nowrap; }
.key span::before, tbody th::before { content: ''; display: inline-block; width: .75em; height: .75em; margin-right: .4em; background: var(--origin); }
.program { --origin: var(--program); }
.library { --origin: var(--library); }
.runtime { --origin: var(--runtime); }
table { border-collapse: collapse; width: 100%; margin: 1rem 0 .5rem; font-size: .875rem; font-variant-numeric: tabular-nums; }
caption { font-size: 15px; font-weight: 600; text-align: left; overflow-wrap: anywhere; }
tbody tr { border-top: 1px solid var(--line); }
th, td { padding: .25rem 0 .25rem 1rem; text-align: right; vertical-align: top; }
th:first-child { text-align: left; padding-left: 0; width: 100%; }
tbody th { font-weight: 400; }
td, thead th { white-space: nowrap; }
th button { border: 0; background: none; padding: 0; cursor: pointer; }
[aria-sort] button::after { content: ' ↓'; }
tbody span { color: var(--quiet); margin-left: .5em; }
td span { display: inline-block; min-width: 4.5em; }
@media (max-width: 40rem) {
  body { padding: .75rem; }
  #routes { max-height: 10rem; }
  #routes label { padding-inline: .4rem; font-size: .8125rem; }
  #routes b { margin-left: .2em; }
  #search { flex-basis: 100%; }
  tbody span { display: block; margin: 0; }
  #details { min-height: 2.9em; }
}`;
