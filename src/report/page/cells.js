// Lists of cells, each with its command and log.

const CELLS_PER_PAGE = 100;
const logs = new Map(run.logs.map((log) => [log.name, log]));

/** @param {number} value */
const formatNumber = (value) =>
    `${Math.abs(value) >= 1000 ? Math.round(value) : Number(value.toPrecision(3))}`;

const UNITS = new Map([["time", " s"], ["build_time", " s"], ["spills", " B"], ["stack", " B"]]);

/**
 * @param {string} metric
 * @param {number} value
 */
const formatMetric = (metric, value) => formatNumber(value) + (UNITS.get(metric) ?? "");

/** @param {Outcome} outcome */
function drawLog(outcome) {
    const log = logs.get(outcome.log ?? "");
    if (!log) return false;
    if (log.lost) return `The file is gone: ${log.path}`;
    if (log.text === undefined)
        return make("div", {}, "The page had no room for this log. It is in:", copyable(log.path));
    return log.text.trim() ? block(log.text) : "There was no output.";
}

/**
 * @param {Case} c
 * @param {Cell} cell
 */
const cellName = (c, cell) =>
    c.axes.map((axis, i) => `${axis.name}=${axis.values[cell.values[i]]}`).join(", ") ||
    cell.flags ||
    "(no flags)";

/**
 * @param {Case} c
 * @param {Cell} cell
 */
function drawCell(c, cell) {
    const metrics = Object.entries(cell.metrics ?? {})
        .map(([name, value]) => `${name} ${formatMetric(name, value)}`);
    return pairs([
        ["result", cell.result],
        ["change", cell.change && `${cell.change} since run ${run.since}`],
        ["runs", cell.runs > 0 && `${cell.runs}`],
        ["metrics", metrics.sort().join(", ")],
        ["shows", block(cell.detail)],
        ["folder", c.dir],
        ["command", copyable(cell.command)],
        ["log", drawLog(cell)],
    ]);
}

/**
 * A page of cells at a time, however many there are.
 * @param {Case} c
 * @param {Cell[]} cells
 */
function drawCells(c, cells, openFirst = false) {
    let shown = 0;
    const extend = () => {
        for (const cell of cells.slice(shown, shown + CELLS_PER_PAGE)) {
            const mark = drawMark({ kind: cell.verdict, text: cell.verdict });
            const title = [mark, cellName(c, cell), drawNewBadge([cell])];
            more.before(disclosure(title, () => drawCell(c, cell), openFirst && shown === 0));
            shown++;
        }
        more.textContent = `Show more (${cells.length - shown} left)`;
        more.hidden = shown === cells.length;
    };
    const more = plainButton("", extend);
    const list = make("div", { class: "cells" }, more);
    extend();
    return list;
}

/**
 * Shows `cells` in a dialog: new failures, then other failures, then the rest.
 * @param {Case} c
 * @param {string} place
 * @param {Cell[]} cells
 */
function inspect(c, place, cells) {
    const dialog = /** @type {HTMLDialogElement} */ (document.getElementById("inspector"));
    /** @param {Cell} cell */
    const urgency = (cell) => (cell.isNew ? 2 : Number(failed(cell)));
    dialog.replaceChildren(
        plainButton("Close", () => dialog.close()),
        make("h2", { id: "inspector-title" }, c.name, " ", make("small", {}, place)),
        drawCells(c, [...cells].sort((a, b) => urgency(b) - urgency(a)), true));
    dialog.showModal();
}
