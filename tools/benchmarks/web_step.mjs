#!/usr/bin/env node
// Times a step of the WebAssembly package beside the native AVX2 kernels.
//
//   tools/benchmarks/web_step.mjs MODEL.smm...
//
// The two take turns. Each time is the least of the turns' medians.

import {execFileSync} from 'node:child_process';
import {readFileSync} from 'node:fs';
import {basename} from 'node:path';
import {fileURLToPath} from 'node:url';

import {load} from '../../build/wasm/package/sparse_matmul.mjs';

const COMMAND = process.env.SPARSE_MATMUL_CLI ??
    fileURLToPath(new URL('../../build/release/bin/sparse-matmul', import.meta.url));
const TURNS = 3;
const TURN_MS = 500;
const STEPS_IN_SAMPLE = 16;

/** @param {string} path @return {number} Microseconds. */
function timeNative(path) {
  const env = {...process.env, SPARSE_MATMUL_ISA: 'avx2'};
  const report = execFileSync(COMMAND, ['bench', path, '--json'], {env});
  return JSON.parse(report.toString()).median_us;
}

/** @param {import('../web/package/sparse_matmul.mjs').Model} model */
function timeWeb(model) {
  const stream = model.stream();
  const inputs = Array.from(
      {length: STEPS_IN_SAMPLE},
      () => Float32Array.from({length: model.inputSize}, Math.random));
  const output = new Float32Array(model.outputSize);
  const times = [];
  for (const end = performance.now() + TURN_MS; performance.now() < end;) {
    const start = performance.now();
    for (const input of inputs) stream.step(input, output);
    times.push(1000 * (performance.now() - start) / STEPS_IN_SAMPLE);
  }
  return times.sort((a, b) => a - b)[times.length >> 1];
}

console.log('| Model | AVX2, µs | WebAssembly, µs | Ratio |\n|---|--:|--:|--:|');
for (const path of process.argv.slice(2)) {
  const model = await load(readFileSync(path));
  let native = Infinity;
  let web = Infinity;
  for (let turn = 0; turn < TURNS; ++turn) {
    native = Math.min(native, timeNative(path));
    web = Math.min(web, timeWeb(model));
  }
  const cells = [native.toFixed(1), web.toFixed(1), (web / native).toFixed(2)];
  console.log(`| ${basename(path, '.smm')} | ${cells.join(' | ')} |`);
}
