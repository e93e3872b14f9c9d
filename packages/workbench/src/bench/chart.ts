import type { Figures } from './rig.js';

const PANELS = ['CPU s', 'peak MiB', 'converge s', 'change p50 ms', 'restart CPU s', 'restart writes'];
const COLUMNS = 2;
const PANEL_WIDTH = 380;
const LABEL_WIDTH = 70;
const LONGEST_BAR = 240;
const ROW = 20;

/** One bar panel for each headline figure, as SVG. */
export function chartOf(results: Readonly<Record<string, Figures>>): string {
  const entrants = Object.entries(results);
  const height = (entrants.length + 2) * ROW;
  const panels = PANELS.map((title, index) => {
    const most = Math.max(...entrants.map(([, figures]) => figures[title] ?? 0)) || 1;
    const bars = entrants.map(([name, { [title]: value = 0 }], row) => {
      const [y, width] = [(row + 1) * ROW, Math.round((value / most) * LONGEST_BAR)];
      const fill = name === 'tender' ? '#1f6feb' : '#9aa4af';
      return (
        `<text y="${y}">${name}</text><rect x="${LABEL_WIDTH}" y="${y - 12}" width="${width}" height="15" fill="${fill}"/>` +
        `<text x="${LABEL_WIDTH + width + 5}" y="${y}">${value}</text>`
      );
    });
    const place = `${15 + (index % COLUMNS) * PANEL_WIDTH} ${25 + Math.floor(index / COLUMNS) * height}`;
    return `<g transform="translate(${place})"><text font-weight="bold">${title}</text>\n${bars.join('\n')}</g>`;
  });
  const size = `width="${COLUMNS * PANEL_WIDTH + 15}" height="${Math.ceil(PANELS.length / COLUMNS) * height + 10}"`;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="13">`,
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...panels,
    '</svg>\n',
  ].join('\n');
}
