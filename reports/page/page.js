// Adds filters, a choice of axes and a panel for a cell to a page that is complete without them.
// The address holds the whole view, so that any view can be linked to.
'use strict';

(() => {
  const LINES_AT_ONCE = 100;
  const MOST_SQUARES = 12000;
  const MOST_CHOICES = 500;
  const IS = 'is.';

  const byId = (id) => document.getElementById(id);
  let map, dimensions, cells, byAnchor;
  let view = new Map();
  let drawn = null;
  let matching = [];
  let opener = null;

  function make(tag, properties = {}, ...children) {
    const element = Object.assign(document.createElement(tag), properties);
    element.append(...children);
    return element;
  }

  // The cells, from the plain list.

  function readCell(node) {
    const line = node.tagName === 'DETAILS' ? node.firstElementChild : node;
    const [badge, name, time, strip, ...message] = line.textContent.split('\t');
    return {
      number: Number(node.dataset.cell),
      anchor: node.id || node.lastElementChild.id,
      verdict: badge.split(' ')[1],
      message: message.join(' '),
      badge,
      name,
      time,
      strip,
      node,
    };
  }

  const textOf = (cell) => (cell.text ??= `${decode(cell.name)} ${cell.name} ${cell.message}`.toLowerCase());

  // The one sign that is no verdict's is that of a slowdown.
  const pastSign = (text) =>
    make('b', { className: `toned ${map.verdicts.find((verdict) => verdict.sign === text)?.name ?? 'fail'}` }, text);

  const lineOf = (cell) => [
    make('b', { className: `verdict ${cell.verdict}` }, cell.badge),
    make('code', {}, cell.name),
    make('small', { className: 'signs' }, ...Array.from(cell.strip, pastSign)),
    make('small', {}, cell.time),
    make('span', {}, cell.message),
  ];

  function parse(comment) {
    return make('template', { innerHTML: comment.data }).content;
  }

  function detailsOf(cell) {
    const last = cell.node.lastChild;
    if (cell.node.tagName === 'DETAILS') return last.cloneNode(true).childNodes;
    if (last.nodeType !== Node.COMMENT_NODE) {
      return [make('p', { className: 'note' }, 'In a run this large, its details are only in results.json.')];
    }
    const details = parse(last);
    for (const stub of details.querySelectorAll('[data-common]')) {
      stub.replaceWith(parse(byId('common').childNodes[stub.dataset.common]));
    }
    return [details];
  }

  // The view, and its address.

  function decode(text) {
    try {
      return decodeURIComponent(text);
    } catch {
      return text;
    }
  }

  function readAddress() {
    view = new Map();
    for (const part of location.hash.slice(1).split('&')) {
      const [, key, value] = part.match(/^([^=]+)=(.*)$/) ?? [];
      // An id has percent signs of its own.
      if (key) view.set(decode(key), key === 'cell' ? value : decode(value));
    }
  }

  function address(changes) {
    const parts = [...new Map([...view, ...Object.entries(changes)])]
      .filter(([, value]) => value !== null)
      .map(([key, value]) =>
        key === 'cell' ? `cell=${value}` : `${encodeURIComponent(key)}=${encodeURIComponent(value)}`);
    return `#${parts.join('&')}`;
  }

  function change(changes) {
    history.replaceState(null, '', address(changes));
    show();
  }

  const listed = (key) => (view.get(key) ?? '').split(' ').filter(Boolean);
  const titleOf = (name) => (name === 'cell.signature' ? 'failure signature' : name);
  const valueName = (dimension, value) => (value ? dimension.texts[value] : '');

  function filter() {
    const tests = [];
    const verdicts = listed('verdict');
    if (verdicts.length) tests.push((cell) => verdicts.includes(cell.verdict));
    for (const word of listed('search')) tests.push((cell) => textOf(cell).includes(word.toLowerCase()));
    for (const dimension of dimensions) {
      const wanted = view.get(IS + dimension.name);
      if (wanted !== undefined) tests.push((cell) => valueName(dimension, dimension.of[cell.number]) === wanted);
    }
    return cells.filter((cell) => tests.every((test) => test(cell)));
  }

  // The heat map.

  function sideOf(key) {
    const names = view.has(key) ? view.get(key).split(',') : map[key];
    return names.map((name) => dimensions.find((dimension) => dimension.name === name)).filter(Boolean);
  }

  function linesOf(side) {
    const keyOf = (cell) => side.reduce((key, { texts, of }) => key * texts.length + of[cell.number], 0);
    const samples = new Map(matching.map((cell) => [keyOf(cell), cell]));
    const lines = [...samples].sort(([a], [b]) => a - b).map(([key, cell]) => ({
      key,
      values: side.map((dimension) => [dimension.name, valueName(dimension, dimension.of[cell.number])]),
    }));
    return { keyOf, lines };
  }

  function heading(scope, { values }) {
    const th = make('th', { scope }, values.length ? '' : 'all');
    for (const [name, value] of values.filter(([, text]) => text)) {
      th.append(name === 'case' ? '' : make('small', {}, `${titleOf(name)}=`), value, scope === 'col' ? make('br') : ' ');
    }
    return th;
  }

  function sign(verdict, text, href, label) {
    const link = make('a', { className: `sign ${verdict.name}`, href, title: label }, verdict.sign + text);
    link.setAttribute('aria-label', label);
    return link;
  }

  function signsFor(verdict, alike, values) {
    if (matching.length <= map.mostSigns || alike.length === 1) {
      return alike.map((cell) => sign(verdict, '', `#${cell.anchor}`, `${verdict.name}: ${cell.name}`));
    }
    const narrowed = Object.fromEntries(values.map(([name, value]) => [IS + name, value]));
    const href = address({ ...narrowed, verdict: verdict.name, cell: null });
    return [sign(verdict, ` ${alike.length}`, href, `${alike.length} cells: ${verdict.name}`)];
  }

  function square(inside, values) {
    const td = make('td');
    for (const verdict of map.verdicts) {
      const alike = inside.filter((cell) => cell.verdict === verdict.name);
      if (alike.length && !td.className) {
        td.className = verdict.name;
        if (verdict.red) td.style.setProperty('--heat', alike.length / inside.length);
      }
      td.append(...(alike.length ? signsFor(verdict, alike, values) : []));
    }
    return td;
  }

  function heatMap() {
    const rows = linesOf(sideOf('rows'));
    const columns = linesOf(sideOf('columns'));
    const size = rows.lines.length * columns.lines.length;
    if (size === 0) return make('p', {}, 'No cell matches.');
    if (size > MOST_SQUARES) return make('p', {}, `That makes ${size} squares. Choose other axes, or filter.`);
    const squares = new Map();
    for (const cell of matching) {
      const key = `${rows.keyOf(cell)} ${columns.keyOf(cell)}`;
      if (!squares.has(key)) squares.set(key, []);
      squares.get(key).push(cell);
    }
    const row = (line) => make('tr', {}, heading('row', line), ...columns.lines.map((column) =>
      square(squares.get(`${line.key} ${column.key}`) ?? [], [...line.values, ...column.values])));
    return make('table', {},
      make('thead', {}, make('tr', {}, make('td'), ...columns.lines.map((line) => heading('col', line)))),
      make('tbody', {}, ...rows.lines.map(row)));
  }

  const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

  function neighbour(from, [down, across]) {
    if (across) {
      const signs = [...from.closest('tr').querySelectorAll('a')];
      return signs[signs.indexOf(from) + across];
    }
    const { rows } = from.closest('table');
    const column = from.parentNode.cellIndex;
    for (let row = from.closest('tr').rowIndex + down; rows[row]; row += down) {
      const found = rows[row].cells[column].querySelector('a');
      if (found) return found;
    }
    return null;
  }

  // The map is one stop for the Tab key, and the arrows move within it.
  function makeTabStop(stop) {
    for (const link of byId('map').querySelectorAll('a:not([tabindex="-1"])')) link.tabIndex = -1;
    if (stop) stop.tabIndex = 0;
  }

  function moveInMap(event) {
    if (!ARROWS[event.key] || event.altKey || !event.target.matches('a')) return;
    event.preventDefault();
    neighbour(event.target, ARROWS[event.key])?.focus();
  }

  // The list and the panel.

  function extendList() {
    const list = byId('list');
    const next = matching.slice(list.childElementCount, list.childElementCount + LINES_AT_ONCE);
    const lines = next.map((cell) => make('a', { className: 'line', href: `#${cell.anchor}` }, ...lineOf(cell)));
    list.append(...lines);
    byId('more').hidden = list.childElementCount === matching.length;
    return lines[0];
  }

  function addCopyButton(block) {
    const button = make('button', { type: 'button' }, 'Copy');
    button.onclick = async () => {
      getSelection().selectAllChildren(block);
      // Without https there is no clipboard, and the text is left selected.
      const copied = await navigator.clipboard?.writeText(block.textContent).then(() => true, () => false);
      button.textContent = copied ? 'Copied' : 'Selected';
    };
    block.previousElementSibling.append(button);
  }

  const openCell = () => byAnchor.get(`cell=${view.get('cell')}`);

  function stepped(step) {
    const place = matching.indexOf(openCell());
    return place < 0 ? undefined : matching[place + step];
  }

  function showPanel() {
    const panel = byId('cell');
    const cell = openCell();
    if (!cell) return panel.close();
    byId('cell-line').replaceChildren(...lineOf(cell));
    byId('cell-body').replaceChildren(...detailsOf(cell));
    byId('cell-body').querySelectorAll('pre.copy').forEach(addCopyButton);
    for (const button of panel.querySelectorAll('button[value]')) button.disabled = !stepped(Number(button.value));
    if (!panel.open) panel.showModal();
    byId('cell-body').scrollTop = 0;
  }

  // The controls.

  function showControls() {
    byId('search').value = view.get('search') ?? '';
    for (const select of byId('axis-filters').children) {
      const wanted = view.get(select.name);
      select.selectedIndex = Math.max(0, [...select.options].findIndex((o, i) => i > 0 && o.value === wanted));
      select.classList.toggle('chosen', wanted !== undefined);
    }
    for (const key of ['rows', 'columns']) {
      byId('sides').elements[key].forEach((select, i) => (select.value = sideOf(key)[i]?.name ?? ''));
    }
    for (const button of byId('totals').children) {
      button.setAttribute('aria-pressed', listed('verdict').includes(button.value));
    }
    byId('matching').value = `${matching.length} of ${cells.length} cells`;
  }

  function show() {
    readAddress();
    const drawing = address({ cell: null });
    if (drawing !== drawn) {
      drawn = drawing;
      matching = filter();
      showControls();
      byId('map').replaceChildren(heatMap());
      makeTabStop(byId('map').querySelector('a'));
      byId('list').replaceChildren();
      extendList();
    }
    showPanel();
  }

  function setUpFilters() {
    const toggle = (name) => {
      const others = listed('verdict').filter((verdict) => verdict !== name);
      change({ verdict: (listed('verdict').includes(name) ? others : [...others, name]).join(' ') || null });
    };
    for (const total of [...byId('totals').children]) {
      const value = total.dataset.verdict;
      const properties = { className: total.className, value, title: 'Filter', onclick: () => toggle(value) };
      total.replaceWith(make('button', properties, ...total.childNodes));
    }
    for (const { name, texts, of } of dimensions.filter((d) => d.texts.length > 2 && d.texts.length <= MOST_CHOICES)) {
      const title = titleOf(name);
      const select = make('select', { name: IS + name }, new Option(`any ${title}`),
        ...texts.slice(1).map((text) => new Option(`${title}=${text}`, text)),
        ...(of.includes(0) ? [new Option(`without ${title}`, '')] : []));
      select.setAttribute('aria-label', `Filter by ${title}`);
      select.onchange = () => change({ [select.name]: select.selectedIndex ? select.value : null });
      byId('axis-filters').append(select);
    }
    byId('search').oninput = (event) => change({ search: event.target.value || null });
    byId('filters').onsubmit = (event) => event.preventDefault();
    byId('filters').onreset = (event) => {
      event.preventDefault();
      const filters = [...view.keys()].filter((key) => key !== 'rows' && key !== 'columns');
      change(Object.fromEntries(filters.map((key) => [key, null])));
    };
    for (const element of document.querySelectorAll('#filters, #causes [hidden]')) element.hidden = false;
  }

  function setUpMap() {
    const form = byId('sides');
    for (const select of form.elements) {
      select.append(new Option('–', ''), ...dimensions.map(({ name }) => new Option(titleOf(name), name)));
    }
    form.onchange = ({ target }) => {
      // An axis stands in one place, so it swaps with the one that it replaces.
      const twin = [...form.elements].find((other) => other !== target && other.value === target.value);
      const level = [...form.elements[target.name]].indexOf(target);
      if (twin && target.value) twin.value = sideOf(target.name)[level]?.name ?? '';
      const chosen = (key) => [...form.elements[key]].map((select) => select.value).filter(Boolean).join();
      change({ rows: chosen('rows'), columns: chosen('columns') });
    };
    form.hidden = false;
    byId('map').onkeydown = moveInMap;
    byId('map').addEventListener('focusin', ({ target }) => target.matches('a') && makeTabStop(target));
  }

  function setUpPanel() {
    const panel = byId('cell');
    const anchorValue = (anchor) => anchor.slice('cell='.length);
    panel.onclose = () => {
      if (!panel.open && openCell()) change({ cell: null });
      opener?.focus({ preventScroll: true });
    };
    panel.onclick = ({ target }) => {
      if (target === panel) panel.close();
      if (target.matches('button[value]')) change({ cell: anchorValue(stepped(Number(target.value)).anchor) });
    };
    // A link to a cell keeps the filters and the axes.
    document.addEventListener('click', (event) => {
      const link = event.target.closest('a[href^="#"]');
      const anchor = link?.getAttribute('href').slice(1);
      if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      if (!anchor.includes('=')) return byId(anchor)?.scrollIntoView();
      const isCell = byAnchor.has(anchor);
      opener = link;
      history.pushState(null, '', isCell ? address({ cell: anchorValue(anchor) }) : `#${anchor}`);
      show();
      if (!isCell) byId('cells').firstElementChild.focus();
    });
  }

  document.documentElement.className = 'scripted';
  document.addEventListener('DOMContentLoaded', () => {
    ({ map, dimensions } = JSON.parse(byId('data').textContent));
    for (const dimension of dimensions) dimension.name = dimension.texts[0];
    cells = Array.from(document.querySelectorAll('[data-cell]'), readCell);
    byAnchor = new Map(cells.map((cell) => [cell.anchor, cell]));
    setUpFilters();
    setUpMap();
    setUpPanel();
    byId('more').onclick = () => extendList().focus();
    window.addEventListener('hashchange', show);
    show();
  });
})();
