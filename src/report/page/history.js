// The earlier runs of the same matrix, and when the flags to blame changed.

const hasHistory = run.history.length > 1;

/** @param {string[]} blamed */
const sayBlamed = (blamed) => [...blamed].sort().join("; ") || "no flag";

/**
 * For each run of the history, newest first: the case as it was then, and if the run before it
 * blamed other flags, which. A run whose search did not finish is passed over.
 * @param {Case} c
 */
function historyOf(c) {
    const summaries = run.history.map((past) => past.cases.find(({ name }) => name === c.name));
    return summaries.map((summary, i) => {
        const before = summaries.slice(i + 1).find((earlier) => earlier?.blamed)?.blamed;
        const now = summary?.blamed && sayBlamed(summary.blamed);
        const was = before && sayBlamed(before);
        const change = now && was && now !== was ? { now, was } : undefined;
        return { id: run.history[i].id, summary, change };
    });
}

/** @param {Case} c */
function drawLastChange(c) {
    const { id, change } = historyOf(c).find((entry) => entry.change) ?? {};
    return change && make("p", { class: "blame" },
        `The flags to blame changed from ${change.was} to ${change.now} `,
        id === run.id ? "in this run. " : `in run ${id}. `, linkTo(`history:${c.name}`, "History"));
}

/** @param {Case[]} cases */
function drawHistory(cases) {
    const columns = cases.map(historyOf);
    const head = cases.map((c) =>
        make("th", { scope: "col", id: `history:${c.name}` }, linkTo(`case:${c.name}`, c.name)));
    const lines = run.history.map((past, i) => make("tr", {},
        make("th", { scope: "row" }, past.id, !past.complete && " (not complete)",
            past.environment !== run.history[i + 1]?.environment &&
                make("div", { class: "environment" }, past.environment)),
        columns.map((column) => {
            const { summary, change } = column[i];
            return make("td", { title: summary?.headline ?? "" },
                summary && drawMark(sumUp(summary.counts)),
                change && make("div", { class: "blame" }, `${change.was} → ${change.now}`));
        })));
    const table = make("table", { class: "map" },
        make("thead", {}, make("tr", {}, make("td"), head)), make("tbody", {}, lines));
    return make("section", { id: "history" },
        make("h2", {}, "History ",
            make("small", {}, "newest first; an arrow shows where the flags to blame changed")),
        make("div", { class: "scroll", tabindex: "0" }, table));
}
