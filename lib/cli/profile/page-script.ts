// The script of a profile's page. A name reaches the document only as the text of an element.
import { showAmount, showShare } from './summary.js';

/** d3-flame-graph draws, zooms and marks. The keys, the choice of route and the table are added here. */
export const SCRIPT = `
const showAmount = ${showAmount.toString()};
const showShare = ${showShare.toString()};
const $ = (selector) => document.querySelector(selector);
const element = (tag, properties, ...children) => {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
};
const { unit, functions, rows } = JSON.parse($('#data').textContent);
const TABLE_ROWS = 50;
const barPx = matchMedia('(pointer: coarse)').matches ? 28 : 20;
const [graph, search] = [$('#graph'), $('#search')];
const view = { row: -1, by: 'self', allRows: false };
let chart, root, chosen, zoomed;

const newNode = (fn, [name, place, origin]) => ({ fn, name, place, origin, self: 0, value: 0, children: [] });

// With only the program's code, what a library takes counts for the function that has called it.
function add(parent, [fn, self, ...children], onlyOwn) {
  const isShown = !onlyOwn || ['program', 'route'].includes(functions[fn][2]);
  let node = isShown ? parent.children.find((child) => child.fn === fn) : parent;
  if (!node) parent.children.push((node = newNode(fn, functions[fn])));
  node.self += self;
  for (const child of children) add(node, child, onlyOwn);
}

function addUp(node) {
  node.value = node.children.reduce((sum, child) => sum + addUp(child), node.self);
  return node.value;
}

function treeOf(onlyOwn) {
  const all = newNode(-1, ['All routes', '', 'route']);
  for (const row of rows) add(all, row, onlyOwn);
  addUp(all);
  all.children.forEach(sort);
  return all;
}

function sort(node) {
  node.children.sort((a, b) => b.value - a.value).forEach(sort);
}

const whole = treeOf(false);
const shareOf = (value) => showShare(value / whole.value);
const term = () => search.value.trim().toLowerCase();
const matches = ({ fn, name, place }) => fn >= 0 && term() !== '' && (name + ' ' + place).toLowerCase().includes(term());
const describe = ({ data: { name, place, value } }) =>
  [name, place, shareOf(value), showAmount(value, unit)].filter(Boolean).join(' · ');
const bars = () => d3.select(graph).selectAll('g');

function choose(node) {
  chosen = node;
  bars().classed('chosen', (each) => each === node);
  $('#details').textContent = describe(node);
}

function onZoom(node) {
  zoomed = node;
  $('#reset').disabled = node === root;
  choose(node);
  fit();
  fillTable();
}

// The library leaves two empty rows.
function fit() {
  const depth = bars().data().reduce((most, each) => Math.max(most, each.depth), 0);
  graph.firstChild.setAttribute('height', (depth + 1) * barPx);
}

function fillTable() {
  const costs = new Map();
  const above = new Set();
  (function visit(node) {
    const isOutermost = !above.has(node.fn);
    const cost = costs.get(node.fn) ?? { ...node, self: 0, total: 0 };
    if (node.origin !== 'route') costs.set(node.fn, cost);
    cost.self += node.self;
    if (isOutermost) cost.total += node.value;
    above.add(node.fn);
    node.children.forEach(visit);
    if (isOutermost) above.delete(node.fn);
  })(zoomed.data);
  const all = [...costs.values()].filter((cost) => term() === '' || matches(cost));
  all.sort((a, b) => b[view.by] - a[view.by] || b.total - a.total);
  const cell = (value) => element('td', {}, shareOf(value), ' ', element('span', {}, showAmount(value, unit)));
  const line = ({ name, place, origin, self, total }) =>
    element('tr', { className: origin }, element('th', { scope: 'row' }, name, ' ', element('span', {}, place)), cell(self), cell(total));
  $('tbody').replaceChildren(...(view.allRows ? all : all.slice(0, TABLE_ROWS)).map(line));
  $('caption').textContent = zoomed.data.fn < 0 ? 'Functions of all routes' : 'Functions of ' + zoomed.data.name;
  Object.assign($('#more'), { hidden: view.allRows || all.length <= TABLE_ROWS, textContent: 'Show all ' + all.length });
  for (const button of document.querySelectorAll('th button')) {
    button.parentNode.ariaSort = button.dataset.by === view.by ? 'descending' : null;
  }
}

function onSearch() {
  chart.search(term());
  choose(chosen);
  fit();
  fillTable();
}

function draw() {
  const all = treeOf($('#own').checked);
  graph.replaceChildren();
  graph.style.setProperty('--bar', barPx + 'px');
  chart = flamegraph
    .default()
    .width(graph.clientWidth)
    .cellHeight(barPx)
    .inverted(true)
    .minFrameSize(2)
    .getName(({ data: { name, place } }) => (place ? name + ' · ' + place : name))
    .transitionDuration(0)
    .setColorMapper((node) => 'var(--' + (node.highlight ? 'match' : node.data.origin) + ')')
    .setLabelHandler(describe)
    .setDetailsHandler((text) => chosen && ($('#details').textContent = text ?? describe(chosen)))
    .setSearchMatch((node) => matches(node.data))
    .setSearchHandler((found, value) => {
      const text = found.length > 0 ? 'Found in ' + shareOf(value) : 'Nothing found';
      $('#found').textContent = term() === '' ? '' : text;
    })
    .onClick(onZoom);
  root = d3.select(graph).datum(all.children[view.row] ?? all).call(chart).datum();
  onZoom(root);
  onSearch();
}

function onKey(event) {
  const level = bars().data().filter(({ depth }) => depth === chosen.depth).sort((a, b) => a.x0 - b.x0);
  const at = level.indexOf(chosen);
  const below = bars().data().filter(({ parent }) => parent === chosen).sort((a, b) => a.x0 - b.x0);
  const moves = { ArrowUp: chosen.parent, ArrowDown: below[0], ArrowLeft: level[at - 1], ArrowRight: level[at + 1], Home: root };
  const zooms = { Enter: chosen, ' ': chosen, Escape: root };
  if (event.altKey || event.ctrlKey || event.metaKey || !(event.key in moves || event.key in zooms)) return;
  event.preventDefault();
  if (event.key in zooms) chart.zoomTo(zooms[event.key]);
  else choose(moves[event.key] ?? chosen);
  $('.chosen')?.scrollIntoView({ block: 'nearest' });
}

[whole, ...whole.children].forEach(({ name, value }, at) => {
  const onchange = () => {
    view.row = at - 1;
    draw();
  };
  const input = element('input', { type: 'radio', name: 'route', checked: at === 0, onchange });
  $('#routes').append(element('label', {}, input, name, ' ', element('b', {}, shareOf(value))));
});
for (const button of document.querySelectorAll('th button')) {
  button.onclick = () => {
    view.by = button.dataset.by;
    fillTable();
  };
}
$('#more').onclick = () => {
  view.allRows = true;
  fillTable();
};
$('#reset').onclick = () => {
  chart.resetZoom();
  graph.focus();
};
$('#own').onchange = draw;
search.oninput = onSearch;
graph.onkeydown = onKey;
addEventListener('resize', () => {
  if (chart.width() !== graph.clientWidth) chart.width(graph.clientWidth).zoomTo(zoomed);
});
draw();`;
