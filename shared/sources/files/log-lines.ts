import { count, quote } from '../../core/words.ts';
import { type Header, plainName } from './csv-header.ts';

// A log is written as time goes by. Its writer's complaints land between the rows, and stopping it can cut a row short.

const COMPLAINT = /^(unable to|failed to|error\b|warning:|nvidia-smi\b|nvml\b|gpu \S+ (is lost|requires))/i;
/** More than the GPUs of any machine, so that each has a row among them. */
const RECENT_ROWS = 64;

export function isComplaint(cells: string[]): boolean {
  const first = cells[0] as string;
  if (!cells[1] && !cells.slice(2).some(Boolean)) return /^(\^C|\[?\p{L})/u.test(first);
  return first.includes(' ') && COMPLAINT.test(first);
}

const shapeOf = (cell: string): string => cell.replace(/\d+/g, '0');

/** What is passed over in one log. */
export class LogLines {
  private readonly header: Header;
  private readonly lastCells: string[] = [];
  private readonly passed = new Map<string, { lines: number; first: string }>();

  /** `head` is the start of the file, where a writer that failed at first has complained above its header. */
  constructor(header: Header, head: string) {
    this.header = header;
    for (const [index, line] of head.split('\n', header.line - 1).entries()) {
      if (COMPLAINT.test(line) && /unable|failed|error/i.test(line)) this.passOver('error line', [line], index + 1);
    }
  }

  noteRow(cells: string[], row: number): void {
    this.lastCells[row % RECENT_ROWS] = cells[cells.length - 1] as string;
  }

  /** A writer that is started again adds its header to the row at which it was stopped. */
  endsInHeader(cells: string[]): boolean {
    const { names, cells: written } = this.header;
    if (cells[cells.length - 1] !== written[written.length - 1]) return false;
    const tail = cells.slice(-names.length).map(plainName);
    return names.every((name, index) => (index === 0 ? tail[0]?.endsWith(name) : tail[index] === name));
  }

  /** It lacks cells, or it has no line end and its last cell is the start of one like those above, as `4` is of `35 %`. */
  isHalfWritten(cells: string[], ended: boolean): boolean {
    if (cells.length <= this.header.names.findLastIndex(Boolean)) return true;
    const shape = shapeOf(cells.at(-1) ?? '');
    const shapes = this.lastCells.map(shapeOf);
    const continues = (other: string): boolean => other.startsWith(shape) && !(shape === '0' && other === '0.0');
    return !ended && !shapes.includes(shape) && shapes.some(continues);
  }

  passOver(what: 'error line' | 'half-written row', cells: string[], line: number): void {
    const { lines = 0, first = `line ${line}: ${quote(cells.join(', '))}` } = this.passed.get(what) ?? {};
    this.passed.set(what, { lines: lines + 1, first });
  }

  get doubts(): string[] {
    return [...this.passed].map(
      ([what, { lines, first }]) => `passed over ${count(lines, what)}, ${lines > 1 ? 'the first ' : ''}at ${first}`,
    );
  }
}
