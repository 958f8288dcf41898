import { open } from 'node:fs/promises';
import { basename } from 'node:path';
import { constants, gunzipSync } from 'node:zlib';
import { InputError, messageOf } from '../../core/errors.ts';
import { printable } from '../../core/words.ts';
import { binaryKindOf, isGzip } from './bytes.ts';
import { inFile, NotRecognisedError } from './faults.ts';
import { FAILURE } from './file.ts';
import { isOwnResult, OWN_RESULT } from './own-results.ts';
import { findTable } from './tables.ts';

// Passing over a damaged export would hide Pods or samples, so a file that cannot be read is a stray only if neither its
// name nor its start is that of data.

const START_BYTES = 16_384;

const SCRIPT =
  /\.(sh|bash|zsh|ps1|bat|py|ipynb|[cm]?js|ts|go|rb|sql|promql|tf|tfvars|toml|ini|mk)$|^(make|docker)file$/i;
const NOTES = /\.(md|markdown|rst|adoc|org|rtf)$|^(read-?me|notes?|todo|licen[cs]e|changelog)(\.txt)?$/i;
const DATA_NAME = /\.(json|jsonl|ndjson|ya?ml|csv|tsv|prom|gz)$/i;
/** The only files that are empty although nothing failed. */
const OUTPUT = /\.(log|err|out)$|^stderr/i;

const MARKS_OF_DATA = [
  /"(resultType|timeSeries|selfLink|usage_start_time|ChargePeriodStart)"\s*:|^selfLink:/m,
  /^(?=.*\bapiVersion"?\s*:)(?=.*\b(metadata|items)"?\s*:)/s,
  /^# (HELP|TYPE) \w|^\w+\{\w+=".*\} +[\d.]/m,
  /^\s*NAME(SPACE)? {2,}/,
];
const JSON_START = /^\s*(```\w*\s*)?(\{\s*"|\[\s*[{[])/;
const ERROR_PAGE = /<title>[^<]*(\b[45]\d\d\b|error|sign.?in|log.?in)/i;

async function startOf(path: string): Promise<Buffer> {
  const file = await open(path);
  const { buffer, bytesRead } = await file.read(Buffer.alloc(START_BYTES)).finally(() => file.close());
  const stored = buffer.subarray(0, bytesRead);
  return isGzip(stored) ? gunzipSync(stored, { finishFlush: constants.Z_SYNC_FLUSH }).subarray(0, START_BYTES) : stored;
}

/** The ASCII of a text in any encoding, which is enough to tell its kind. */
const asciiOf = (bytes: Buffer): string =>
  bytes
    .toString('latin1')
    .replace(/\r\n?/g, '\n')
    .replace(/[^\t\n -~]/g, '');

/** What a file is, if it need not be read to tell. Notes and scripts may quote data. */
function evidentKind(name: string, bytes: Buffer, start: string): string | undefined {
  if (SCRIPT.test(name) || start.startsWith('#!')) return 'a script';
  if (NOTES.test(name) && !start.trimStart().startsWith('```') && !JSON_START.test(start)) return 'a note';
  // A workbook that is named as a CSV was meant to be read.
  return DATA_NAME.test(name.replace(/\.gz$/i, '')) ? undefined : binaryKindOf(bytes);
}

const isUnrecognised = (error: unknown): boolean =>
  error instanceof NotRecognisedError || (error instanceof InputError && isUnrecognised(error.cause));

function mayBeData(name: string, start: string, error: InputError): boolean {
  if (start.trim() === '') return !OUTPUT.test(name);
  if (/\.(html?|svg|xml)$/i.test(name)) return ERROR_PAGE.test(start);
  if (MARKS_OF_DATA.some((mark) => mark.test(start)) || FAILURE.test(start.trimStart()) || ERROR_PAGE.test(start))
    return true;
  const table = findTable(start);
  if (table && (table.lacks === 0 || !JSON_START.test(start))) return table.lacks <= 1;
  return !isUnrecognised(error) && (DATA_NAME.test(name) || JSON_START.test(start));
}

/** Reads a file that lies in a folder. If it is plainly not data, resolves to its name and what it is instead. */
export async function readUnlessStray<T>(path: string, read: () => Promise<T>): Promise<T | string> {
  const name = basename(path);
  const bytes = await inFile(path, () => startOf(path));
  const start = asciiOf(bytes);
  const kind = evidentKind(name, bytes, start);
  if (kind) return printable(`${path}: it is ${kind}`);
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    if (isOwnResult(start)) return printable(`${path}: it is ${OWN_RESULT}`);
    if (mayBeData(name, start, error)) throw error;
    return printable(`${path}: it does not look like data (${messageOf(error.cause).replace(/; expected .*/, '')})`);
  }
}
