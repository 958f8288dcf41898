import { keyOf } from '../../core/lists.ts';

/** In place of a value, for a row that has none in that column. */
export const ABSENT = Number.NEGATIVE_INFINITY;

/** The rows of a CSV that have the same names: each a time and its values, one after another in one array. */
export class Track {
  readonly names: string[];
  /** That of the row which last followed one of these. */
  next: Track | undefined;
  private numbers = new Float64Array(32);
  private length = 0;
  private width = 1;

  constructor(names: string[]) {
    this.names = names;
  }

  add(time: number, values: ArrayLike<number>): void {
    this.width = values.length + 1;
    if (this.length + this.width > this.numbers.length) {
      const larger = new Float64Array(2 * (this.length + this.width));
      larger.set(this.numbers);
      this.numbers = larger;
    }
    this.numbers[this.length++] = time;
    for (let index = 0; index < values.length; index++) this.numbers[this.length++] = values[index] as number;
  }

  pointsOf(column: number): { times: number[]; values: number[] } {
    const { numbers, length, width } = this;
    const times = new Array<number>(length / width);
    const values = new Array<number>(length / width);
    let count = 0;
    for (let at = 0; at < length; at += width) {
      const value = numbers[at + 1 + column] as number;
      if (value === ABSENT) continue;
      times[count] = numbers[at] as number;
      values[count++] = value;
    }
    times.length = count;
    values.length = count;
    return { times, values };
  }
}

export class Tracks {
  private readonly byNames = new Map<string, Track>();
  private readonly copies = new Map<string, string>();
  private latest: Track | undefined;

  /** Devices mostly take turns in one order, and comparing names is much faster than looking them up. */
  of(names: string[]): Track {
    const expected = this.latest?.next;
    const track = expected?.names.every((name, index) => name === names[index]) ? expected : this.lookUp(names);
    if (this.latest) this.latest.next = track;
    this.latest = track;
    return track;
  }

  private lookUp(names: string[]): Track {
    const key = keyOf(...names);
    const track = this.byNames.get(key) ?? new Track(names.map((name) => this.copyOf(name)));
    this.byNames.set(key, track);
    return track;
  }

  /** A name that stayed a slice of the file's text would keep all of it in memory. Tracks share one copy. */
  private copyOf(name: string): string {
    const copy = this.copies.get(name) ?? structuredClone(name);
    this.copies.set(copy, copy);
    return copy;
  }

  get all(): Track[] {
    return [...this.byNames.values()];
  }
}
