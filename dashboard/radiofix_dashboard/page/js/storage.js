// @ts-check
// What the browser remembers. In another site's frame it may refuse to, and then nothing is kept.

/** @param {() => Storage} open @returns {Record<string, string | undefined>} */
function orNothing(open) {
  try {
    return open();
  } catch {
    return {};
  }
}

export const forGood = orNothing(() => localStorage);
export const forThisTab = orNothing(() => sessionStorage);
