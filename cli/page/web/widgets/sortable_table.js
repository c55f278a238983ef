/* A table that sorts by any column, and shows its rows a batch at a time. */

import { formatCount } from "../format.js";
import { button, fill, make } from "./dom.js";

const ROWS_PER_BATCH = 100;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} id
 * @property {string} title
 * @property {(row: Row) => number | string} value What it sorts by.
 * @property {(row: Row) => string} [text] Only for numbers.
 * @property {number} [whole] Draws a bar behind each number, as its share of this.
 * @property {boolean} [isChange] Colours each number by its sign, and sorts by its size.
 */

/**
 * @template Row
 * @typedef {object} TableContent
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {string} sort A column's id, after "-" for the reverse of its natural order, which is
 *     large numbers first and text from A. By default, the first column that has numbers.
 * @property {(sort: string) => void} [onSort]
 * @property {(row: Row) => void} onPick
 * @property {Row} [picked]
 */

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {Row} row
 */
function tableCell(column, row) {
    const value = column.value(row);
    if (!column.text) return make("td", { className: column.id, title: `${value}` }, `${value}`);
    const sign = !column.isChange || !value ? "" : value > 0 ? " more" : " less";
    const cell = make("td", { className: `number${sign}` }, column.text(row));
    if (column.whole) cell.style.backgroundSize = `${100 * Number(value) / column.whole}% 70%`;
    return cell;
}

/**
 * @template Row
 * @param {TableContent<Row>} content
 */
export function sortRows({ columns, rows, sort }) {
    const column = columns.find(each => each.id === sort.replace(/^-/, "")) ||
        columns.find(each => each.text) || columns[0];
    const isReversed = sort === `-${column.id}`;
    const keyed = rows.map(row => {
        const value = column.value(row);
        const key = typeof value === "string" ? value.toLowerCase() :
            -(column.isChange ? Math.abs(value) : value);
        return { row, key };
    });
    keyed.sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0) * (isReversed ? -1 : 1));
    return { column, isReversed, rows: keyed.map(({ row }) => row) };
}

/**
 * @template Row
 * @param {string} id
 * @param {TableContent<Row>} content
 */
export function sortableTable(id, content) {
    const { columns, onSort, onPick, picked } = content;
    const sorted = sortRows(content);
    const headings = columns.map(column => {
        const isSorted = column === sorted.column;
        const next = isSorted && !sorted.isReversed ? `-${column.id}` : column.id;
        const direction = Boolean(column.text) === sorted.isReversed ? "ascending" : "descending";
        const heading = onSort && button(`${id}-by-${column.id}`, column.title, () => onSort(next));
        return make("th", {
            className: column.text ? "number" : column.id,
            ariaSort: isSorted && onSort ? direction : "none",
        }, heading || column.title);
    });

    const body = make("tbody"), foot = make("p");
    const addBatch = () => {
        const shown = body.rows.length, left = sorted.rows.length - shown - ROWS_PER_BATCH;
        body.append(...sorted.rows.slice(shown, shown + ROWS_PER_BATCH).map((row, i) => make("tr", {
            id: `${id}-row-${shown + i}`,
            className: row === picked ? "picked" : "",
            tabIndex: 0,
            onclick: () => onPick(row),
            onkeydown: event => void (event.key === "Enter" && onPick(row)),
        }, ...columns.map(column => tableCell(column, row)))));
        fill(foot,
            left > 0 && button(`${id}-more`, `Show more (${formatCount(left)} left)`, addBatch));
    };
    const pickedIndex = sorted.rows.findIndex(row => row === picked);
    do addBatch(); while (body.rows.length <= pickedIndex);
    return make("div", { id, className: "table" },
        make("table", {}, make("thead", {}, make("tr", {}, ...headings)), body), foot);
}
