import { setFlagsFromString } from 'node:v8';

/**
 * A scan runs hundreds of functions just often enough to be optimised, and compiling them was a fifth of its CPU time.
 * With less inlined into each, they compile sooner and run about as fast.
 */
export const tuneEngine = (): void => setFlagsFromString('--max-inlined-bytecode-size-cumulative=150');
