import type { Log, LogFields } from '../shared/core/ports.ts';
import { printable } from '../shared/core/words.ts';

const QUIET_MS = 2000;
const PLAIN_EVERY_MS = 5000;

const spinner = process.stderr.isTTY
  ? (await import('ora')).default({ stream: process.stderr, discardStdin: false })
  : null;
let lastPlainLine = Date.now() + QUIET_MS - PLAIN_EVERY_MS;

/** Writes a line to standard error, above the progress line if there is one. */
export function note(text: string): void {
  if (spinner?.isSpinning) spinner.clear();
  process.stderr.write(`${text.split('\n').map(printable).join('\n')}\n`);
}

/** Shows what is going on: a spinner on a terminal, and elsewhere a line now and then once the work has grown long. */
export function showProgress(text: string): void {
  if (spinner) {
    spinner.text = printable(text);
    if (!spinner.isSpinning) spinner.start();
  } else if (Date.now() - lastPlainLine >= PLAIN_EVERY_MS) {
    lastPlainLine = Date.now();
    note(printable(text));
  }
}

export function endProgress(): void {
  spinner?.stop();
}

function line(level: string, message: string, fields: LogFields = {}): void {
  const details = Object.entries(fields).map(([name, value]) => `${name}=${value}`);
  note(printable(`${level}: ${message}${details.length > 0 ? ` (${details.join(', ')})` : ''}`));
}

/** Warnings and errors go to standard error. Information is shown as progress. */
export const terminalLog: Log = {
  info: (message, fields) => (process.env.CHIPWATCH_DEBUG ? line('info', message, fields) : showProgress(message)),
  warn: (message, fields) => line('warning', message, fields),
  error: (message, fields) => line('error', message, fields),
};
