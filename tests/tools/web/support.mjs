// What the tests of the WebAssembly package share.

import {execFileSync} from 'node:child_process';
import {mkdtempSync, readFileSync, rmSync, writeFileSync} from 'node:fs';
import {tmpdir} from 'node:os';
import {join} from 'node:path';
import {fileURLToPath} from 'node:url';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
export const PACKAGE = process.env.INSTALLED_IN;
export const KEPT = join(ROOT, 'tests/layers/model/pinned/testdata');
export const SCRATCH = mkdtempSync(join(tmpdir(), 'sparse_matmul_'));
process.on('exit', () => rmSync(SCRATCH, {recursive: true}));

export const floatsOf = bytes => new Float32Array(Uint8Array.from(bytes).buffer);

// Converts a matrix with the command, and returns the model's path.
export function convert(name, rows, cols, weightAt, ...flags) {
  const lines = [];
  for (let col = 0; col < cols; ++col) {
    for (let row = 0; row < rows; ++row) lines.push(weightAt(row, col));
  }
  const source = join(SCRATCH, `${name}.mtx`);
  writeFileSync(
      source,
      `%%MatrixMarket matrix array real general\n${rows} ${cols}\n${lines.join('\n')}\n`);
  const model = join(SCRATCH, `${name}.smm`);
  execFileSync(
      process.env.SPARSE_MATMUL_CLI,
      ['convert', source, '-o', model, '--dtype', 'float32', ...flags]);
  return model;
}

// Halves each sample, in hops of 160 at 16 kHz.
export const halver = () => convert(
    'halver', 160, 160, (row, col) => row === col ? 0.5 : 0, '--sample-rate', '16000',
    '--frame', '160', '--hop', '160', '--window', 'rectangular', '--features', 'samples',
    '--synthesis', 'samples');

// Gives the mean of each hop of 256.
export const averager = () => convert('averager', 1, 256, () => 1 / 256);

export const read = path => readFileSync(path);
