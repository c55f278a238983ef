/**
 * Keeps the last result for as long as the arguments are the same.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...values: Arguments) => Result} compute
 * @returns {(...values: Arguments) => Result}
 */
export function memo(compute) {
    /** @type {{values: Arguments, result: Result} | null} */
    let last = null;
    return (...values) => {
        if (!last || last.values.some((value, i) => value !== values[i]))
            last = { values, result: compute(...values) };
        return last.result;
    };
}
