// Text whose lines must not wrap: source code, tables, and diffs of PTX or SASS.

/** @param {string} text */
const splitLines = (text) => text.replace(/\n$/, "").split("\n");

/**
 * @param {string} line
 * @param {string} kind
 */
const drawLine = (line, kind) => make("span", { class: `line ${kind}` }, `${line}\n`);

/** @param {Child | Child[]} content */
const drawListing = (content) =>
    make("pre", { class: "listing", tabindex: "0" }, make("div", {}, content));

/**
 * The line to blame starts with ">".
 * @param {string} text
 */
const drawExcerpt = (text) =>
    drawListing(splitLines(text).map((line) => drawLine(line, line[0] === ">" ? "blamed" : "")));

/** @param {string} text */
const isDiff = (text) => /^--- .*\n\+\+\+ .*\n/.test(text);

/**
 * A unified diff in colour, under a key made of its first two lines.
 * @param {string} text
 */
function drawDiff(text) {
    /** @type {Record<string, string | undefined>} */
    const kinds = { "-": "removed", "+": "added", "@": "gap", "[": "gap" };
    const [from, to, ...lines] = splitLines(text);
    return make("div", { class: "diff" },
        make("div", { class: "controls" },
            make("span", { class: "removed" }, from.slice(2)),
            make("span", { class: "added" }, to.slice(2))),
        drawListing(lines.map((line) => drawLine(line, kinds[line[0]] ?? ""))));
}
