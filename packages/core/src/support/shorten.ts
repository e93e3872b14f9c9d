const LONGEST_MESSAGE = 2000;

export function shorten(text: string, length = LONGEST_MESSAGE): string {
  const short = text.length > length ? `${text.slice(0, length - 1).replace(/[\uD800-\uDBFF]$/, '')}…` : text;
  // Half of a surrogate pair would come back changed, and so be written for ever.
  return short.replace(/\p{Surrogate}/gu, '\uFFFD');
}

/** The first items, and then how many are left out. */
export function firstFew(items: readonly string[], most: number): readonly string[] {
  return items.length > most ? [...items.slice(0, most), `and ${items.length - most} more`] : items;
}
