// Draws the run that html.c wrote into the page. All of it becomes text nodes, never markup.
"use strict";

/**
 * @typedef {"pass" | "fail" | "flaky" | "invalid" | "skipped"} Verdict
 * @typedef {{verdict: Verdict, result: string, flags: string, runs: number, signature?: string,
 *            detail?: string, command?: string, log?: string}} Outcome
 * @typedef {Outcome & {values: number[]}} Cell
 * @typedef {{name: string, values: string[]}} Axis
 * @typedef {{title: string, evidence: string, passing: Outcome, failing: Outcome, files?: string,
 *            workaround?: string}} Finding
 * @typedef {{title: string, pairs?: string[], items?: string[], text?: string}} Panel
 * @typedef {{name: string, dir: string | null, headline: string, counts: string,
 *            notes: string[], panels: Panel[], axes: Axis[], findings: Finding[],
 *            cells: Cell[]}} Case
 * @typedef {{name: string, headline: string, failed: number, judged: number}} Tally
 * @typedef {{id: string, environment: string, complete: boolean, cases: Tally[]}} Night
 * @typedef {{headline: string, notes: string[], panels: Panel[]}} Diff
 * @typedef {{id: string, subject: string, footer: string, notes: string[], diff?: Diff,
 *            cases: Case[], logs: {path: string, text?: string}[], history: Night[]}} Run
 *
 * What a heat map shows. Axes are indexes, or NONE; `only` has a value or NONE for each axis.
 * @typedef {{rows: number, columns: number, only: number[], verdict: string}} View
 * @typedef {Node | string | null | undefined | false} Child
 */

const NONE = -1;
const PAGE_SIZE = 100;
const SIGNS = { pass: "✓", fail: "✗", mixed: "✗", flaky: "~", invalid: "–", skipped: "?" };

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {Run} */
const run = JSON.parse(byId("data").textContent ?? "");
const logs = new Map(run.logs.map((log) => [log.path, log.text]));

// ---- Elements

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...(Child | Child[])} children
 */
function make(tag, attributes = {}, ...children) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    for (const child of children.flat()) if (child) element.append(child);
    return element;
}

/**
 * @param {keyof SIGNS} kind
 * @param {string} text
 */
const mark = (kind, text = kind) =>
    make("span", { class: `mark ${kind}` }, `${SIGNS[kind]} ${text}`);

/** @param {string[]} items */
const bullets = (items) =>
    items.length > 0 && make("ul", { class: "notes" }, items.map((item) => make("li", {}, item)));

/** @param {string | undefined} text */
const block = (text, kind = "") => !!text && make("pre", { class: kind, tabindex: "0" }, text);

/**
 * Rows whose value is missing are left out.
 * @param {[string, Child][]} rows
 */
function pairs(rows) {
    const lines = rows
        .filter(([, value]) => value)
        .map(([name, value]) =>
            make("tr", {}, make("th", { scope: "row" }, name), make("td", {}, value)));
    return make("table", { class: "pairs" }, make("tbody", {}, lines));
}

/**
 * A disclosure that is filled when first opened.
 * @param {Child[]} title
 * @param {() => Node} fill
 */
function disclosure(title, fill, open = false) {
    const details = make("details", {}, make("summary", {}, title));
    if (open) details.append(fill());
    else details.addEventListener("toggle", () => details.append(fill()), { once: true });
    details.open = open;
    return details;
}

/**
 * Its value is the index of the choice, less one: the first is NONE.
 * @param {string} label
 * @param {string[]} choices
 * @param {(value: number) => void} choose
 */
function menu(label, choices, choose) {
    const options = choices.map((choice, i) => make("option", { value: `${i - 1}` }, choice));
    const select = make("select", { name: label }, options);
    select.addEventListener("change", () => choose(Number(select.value)));
    return { select, label: make("label", {}, `${label} `, select) };
}

/** @param {Panel} panel */
function drawPanel({ title, pairs: flat, items, text }) {
    /** @type {[string, Child][]} */
    const rows = [];
    for (let i = 0; flat && i < flat.length; i += 2) rows.push([flat[i], flat[i + 1]]);
    const body = [flat && pairs(rows), bullets(items ?? []), block(text)];
    return make("div", {}, make("h3", {}, title), body);
}

// ---- Cells

/** @param {Outcome} outcome */
const failed = (outcome) => outcome.verdict === "fail" || outcome.verdict === "flaky";

/**
 * @param {Case} c
 * @param {Cell} cell
 */
const nameOf = (c, cell) =>
    c.axes.map((axis, i) => `${axis.name}=${axis.values[cell.values[i]]}`).join(", ") ||
    cell.flags ||
    "(no flags)";

/** @param {Outcome} outcome */
const drawLog = ({ log }) => log && (block(logs.get(log)) || `Not in this page; see ${log}`);

/**
 * @param {Case} c
 * @param {Cell} cell
 */
function drawCell(c, cell) {
    return pairs([
        ["result", cell.result],
        ["runs", cell.runs > 0 && `${cell.runs}`],
        ["shows", block(cell.detail)],
        ["folder", c.dir],
        ["command", block(cell.command, "command")],
        ["log", drawLog(cell)],
    ]);
}

/**
 * A page of cells at a time, however many there are.
 * @param {Case} c
 * @param {Cell[]} cells
 */
function drawCells(c, cells, openFirst = false) {
    const more = make("button", { class: "plain" });
    const list = make("div", { class: "cells" }, more);
    let shown = 0;
    const extend = () => {
        for (const cell of cells.slice(shown, shown + PAGE_SIZE)) {
            const title = [mark(cell.verdict), nameOf(c, cell)];
            more.before(disclosure(title, () => drawCell(c, cell), openFirst && shown === 0));
            shown++;
        }
        more.textContent = `Show more (${cells.length - shown} left)`;
        more.hidden = shown === cells.length;
    };
    more.addEventListener("click", extend);
    extend();
    return list;
}

/**
 * @param {Case} c
 * @param {string} place
 * @param {Cell[]} cells
 */
function inspect(c, place, cells) {
    const dialog = /** @type {HTMLDialogElement} */ (byId("inspector"));
    const close = make("button", { class: "plain close" }, "Close");
    close.addEventListener("click", () => dialog.close());
    const failuresFirst = cells.filter(failed).concat(cells.filter((cell) => !failed(cell)));
    dialog.replaceChildren(
        close,
        make("h2", { id: "inspector-title" }, c.name, make("small", {}, place)),
        drawCells(c, failuresFirst, true));
    dialog.showModal();
}

// ---- Heat maps

/**
 * The kind and the text of the square that stands for `cells`.
 * @param {Cell[]} cells
 * @returns {[keyof SIGNS, string]}
 */
function sumUp(cells) {
    const failures = cells.filter(failed);
    const judged = failures.length + cells.filter((cell) => cell.verdict === "pass").length;
    const times = judged > 1 ? ` ×${judged}` : "";
    if (judged === 0) return [cells[0].verdict, cells[0].verdict];
    if (failures.length === 0) return ["pass", `pass${times}`];
    if (failures.length < judged) return ["mixed", `${failures.length} of ${judged}`];
    const kind = failures.some((cell) => cell.verdict === "flaky") ? "flaky" : "fail";
    return [kind, `${kind}${times}`];
}

/**
 * The axes, with those first whose values differ most in how often they fail.
 * @param {Case} c
 */
function rankAxes(c) {
    const judged = c.cells.filter((cell) => failed(cell) || cell.verdict === "pass");
    const spreads = c.axes.map((axis, i) => {
        const counts = axis.values.map(() => ({ all: 0, failed: 0 }));
        for (const cell of judged) {
            counts[cell.values[i]].all++;
            counts[cell.values[i]].failed += Number(failed(cell));
        }
        const rates = counts.filter((n) => n.all > 0).map((n) => n.failed / n.all);
        return rates.length > 1 ? Math.max(...rates) - Math.min(...rates) : -1;
    });
    return c.axes.map((_, i) => i).sort((a, b) => spreads[b] - spreads[a]);
}

/**
 * A map is one stop for the Tab key; the arrow keys move within it.
 * @param {HTMLTableElement} table
 */
function steerByArrows(table) {
    /** @type {Record<string, [number, number] | undefined>} */
    const steps = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
    table.querySelector("button")?.setAttribute("tabindex", "0");
    table.addEventListener("keydown", (event) => {
        const from = /** @type {HTMLElement} */ (event.target);
        const step = steps[event.key];
        let row = from.closest("tr")?.rowIndex ?? 0;
        let column = from.closest("td")?.cellIndex ?? 0;
        while (step) {
            event.preventDefault();
            const square = table.rows[(row += step[0])]?.cells[(column += step[1])];
            const to = square?.querySelector("button");
            if (!square) return;
            if (!to) continue;
            [from.tabIndex, to.tabIndex] = [-1, 0];
            return to.focus();
        }
    });
}

/**
 * @param {Case} c
 * @param {string} place
 * @param {Cell[] | undefined} cells
 */
function drawSquare(c, place, cells) {
    if (!cells) return make("td");
    const [kind, text] = sumUp(cells);
    const signatures = [...new Set(cells.map((cell) => cell.signature).filter(Boolean))];
    const title = [`${place}: ${text}${kind === "mixed" ? " fail" : ""}`, ...signatures].join("; ");
    const attributes = { class: `mark ${kind}`, title, "aria-label": title, tabindex: "-1" };
    const button = make("button", attributes, `${SIGNS[kind]} ${text}`);
    button.addEventListener("click", () => inspect(c, place, cells));
    return make("td", {}, button);
}

/**
 * @param {Case} c
 * @param {View} view
 * @param {Cell[]} cells
 */
function drawMap(c, view, cells) {
    /** @type {(cell: Cell, axis: number) => number} */
    const valueOf = (cell, axis) => (axis === NONE ? 0 : cell.values[axis]);
    /** @type {(axis: number, value: number) => string} */
    const label = (axis, value) => (axis === NONE ? "all" : c.axes[axis].values[value]);
    /** @type {(axis: number) => number[]} */
    const present = (axis) =>
        [...new Set(cells.map((cell) => valueOf(cell, axis)))].sort((a, b) => a - b);

    /** @type {Cell[][][]} */
    const squares = [];
    for (const cell of cells)
        ((squares[valueOf(cell, view.rows)] ??= [])[valueOf(cell, view.columns)] ??= []).push(cell);

    const columns = present(view.columns);
    const head = columns.map((column) => make("th", { scope: "col" }, label(view.columns, column)));
    const body = present(view.rows).map((row) =>
        make("tr", {}, make("th", { scope: "row" }, label(view.rows, row)),
            columns.map((column) => {
                const place = [[view.rows, row], [view.columns, column]]
                    .filter(([axis]) => axis !== NONE)
                    .map(([axis, value]) => `${c.axes[axis].name}=${label(axis, value)}`);
                return drawSquare(c, place.join(", ") || "all cells", squares[row][column]);
            })));
    const table = make("table", { class: "map", "aria-label": `Verdicts of ${c.name}` },
        make("thead", {}, make("tr", {}, make("td"), head)), make("tbody", {}, body));
    steerByArrows(table);
    return table;
}

/**
 * @param {Case} c
 * @param {View} view
 * @param {() => void} redraw
 */
function drawAxisMenus(c, view, redraw) {
    const choices = ["(none)", ...c.axes.map((axis) => axis.name)];
    /**
     * Choosing the axis that the other side has swaps the two.
     * @param {"rows" | "columns"} side
     * @param {"rows" | "columns"} other
     */
    const chooser = (side, other) => (/** @type {number} */ axis) => {
        if (axis !== NONE && axis === view[other]) view[other] = view[side];
        view[side] = axis;
        show();
        redraw();
    };
    const rows = menu("Rows", choices, chooser("rows", "columns"));
    const columns = menu("Columns", choices, chooser("columns", "rows"));
    const show = () => {
        rows.select.value = `${view.rows}`;
        columns.select.value = `${view.columns}`;
    };
    show();
    return [rows.label, columns.label];
}

/**
 * @param {Case} c
 * @param {View} view
 * @param {() => void} redraw
 */
function drawFilters(c, view, redraw) {
    const kinds = [...new Set(c.cells.map((cell) => cell.verdict))];
    const ways = [...kinds, ...new Set(c.cells.flatMap((cell) => cell.signature ?? []))];
    const verdict = menu("Verdict", ["any", ...ways], (i) => {
        view.verdict = ways[i] ?? "";
        redraw();
    });
    const axes = c.axes.map((axis, i) =>
        menu(axis.name, ["any", ...axis.values], (value) => {
            view.only[i] = value;
            redraw();
        }));
    return [verdict, ...axes].map((filter) => filter.label);
}

/**
 * A heat map, or a list where there are no axes, with its controls.
 * @param {Case} c
 */
function drawExplorer(c) {
    const [rows = NONE, columns = NONE] = rankAxes(c);
    /** @type {View} */
    const view = { rows, columns, only: c.axes.map(() => NONE), verdict: "" };
    const stage = make("div", { class: "scroll" });
    const count = make("p", { class: "faint", role: "status" });
    const redraw = () => {
        const cells = c.cells.filter((cell) =>
            ["", cell.verdict, cell.signature].includes(view.verdict) &&
            view.only.every((value, i) => value === NONE || value === cell.values[i]));
        stage.replaceChildren(c.axes.length > 0 ? drawMap(c, view, cells) : drawCells(c, cells));
        count.textContent =
            cells.length < c.cells.length ? `${cells.length} of ${c.cells.length} shown` : "";
    };
    redraw();
    const nColumns = c.axes[columns]?.values.length ?? 0;
    return make("div", { class: nColumns > 4 ? "wide" : "" },
        c.axes.length > 1 && make("div", { class: "controls" }, drawAxisMenus(c, view, redraw)),
        stage,
        c.cells.length > 1 && make("div", { class: "controls" }, drawFilters(c, view, redraw)),
        count);
}

// ---- Sections

/**
 * @param {Case} c
 * @param {Finding} finding
 */
function drawFinding(c, { evidence, passing, failing, files, workaround }) {
    return make("div", {}, make("p", { class: "faint" }, evidence), pairs([
        [passing.verdict === "pass" ? "passes" : "without", block(passing.command, "command")],
        ["fails", block(failing.command, "command")],
        ["shows", block(failing.detail)],
        ["folder", c.dir],
        ["files", files],
        ["workaround", block(workaround, "command")],
    ]));
}

/**
 * @param {Case} c
 * @param {number} index
 */
function drawCase(c, index) {
    const findings = c.findings.map((finding, i) =>
        disclosure([finding.title], () => drawFinding(c, finding), i === 0));
    const words = make("div", {}, findings.length === 0 && make("p", {}, `It ${c.headline}`),
        findings, bullets(c.notes), c.panels.map(drawPanel));
    return make("section", { id: `case-${index}`, class: "case" },
        make("h2", {}, c.name, make("small", {}, c.counts)),
        make("div", { class: "columns" }, words, drawExplorer(c)));
}

/**
 * One line for each case, and a box that narrows them and their sections.
 * @param {HTMLElement[]} sections
 */
function drawAnswers(sections) {
    const lines = run.cases.map((c, i) => make("tr", {},
        make("th", { scope: "row" }, make("a", { href: `#case-${i}` }, c.name)),
        make("td", {}, c.cells.length > 0 && mark(...sumUp(c.cells))),
        make("td", {}, c.headline)));
    const search = make("input", { type: "search", placeholder: "name, flag or signature" });
    search.addEventListener("input", () => run.cases.forEach((c, i) => {
        const found = `${c.name} ${c.headline}`.toLowerCase().includes(search.value.toLowerCase());
        lines[i].hidden = sections[i].hidden = !found;
    }));
    return make("section", { id: "findings" },
        make("h2", {}, "Findings"),
        make("table", { class: "pairs answers" }, make("tbody", {}, lines)),
        lines.length > 1 &&
            make("div", { class: "controls" }, make("label", {}, "Only cases with ", search)));
}

/** @param {Diff} diff */
const drawDiff = ({ headline, notes, panels }) => make("section", { id: "diff" },
    make("h2", {}, headline), bullets(notes), panels.map(drawPanel));

/** @param {Tally | undefined} tally */
function drawTally(tally) {
    if (!tally) return make("td");
    const { failed: n, judged, headline } = tally;
    const kind = judged === 0 ? "skipped" : n === 0 ? "pass" : n < judged ? "mixed" : "fail";
    return make("td", { title: headline }, mark(kind, `${n} of ${judged}`));
}

function drawHistory() {
    const head = run.cases.map((c) => make("th", { scope: "col" }, c.name));
    const lines = run.history.map((night) => make("tr", {},
        make("th", { scope: "row" }, night.id, !night.complete && " (not complete)"),
        run.cases.map((c) => drawTally(night.cases.find((tally) => tally.name === c.name))),
        make("th", { scope: "row" }, night.environment)));
    const table = make("table", { class: "map" },
        make("thead", {}, make("tr", {}, make("td"), head, make("td"))), make("tbody", {}, lines));
    return make("section", { id: "history" },
        make("h2", {}, "History", make("small", {}, "cells that failed, of those judged")),
        make("div", { class: "scroll", tabindex: "0" }, table));
}

function drawPage() {
    const sections = run.cases.map(drawCase);
    document.title = `${run.subject} – cudabisect ${run.id}`;
    byId("report").append(make("div", {},
        make("h1", {}, run.subject, make("small", {}, "cudabisect")),
        make("p", { class: "faint" }, run.footer),
        bullets(run.notes),
        run.diff && drawDiff(run.diff),
        drawAnswers(sections),
        sections,
        run.history.length > 1 && drawHistory()));
}

drawPage();
