#!/usr/bin/env node
import { readFileSync } from 'node:fs';
import { proxyVariables } from '../shared/core/proxy.ts';
import { tuneEngine } from './engine.ts';
import { PACKAGE_ROOT } from './package-root.ts';
import { type Manifest, reportFailure, runProgram } from './program.ts';

// A reader such as `head` may close the pipe early. The command still runs to its end, and keeps its exit code.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') process.exit(reportFailure(error));
});
process.stderr.on('error', () => {});

Object.assign(process.env, proxyVariables(process.env));
tuneEngine();

const manifest: Manifest = JSON.parse(readFileSync(new URL('package.json', PACKAGE_ROOT), 'utf8'));
await runProgram(process.argv.slice(2), manifest);
