// The ES module, in Node.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {cpSync, mkdirSync, readdirSync, renameSync, symlinkSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {test} from 'node:test';
import {pathToFileURL} from 'node:url';
import {gzipSync} from 'node:zlib';

import {averager, floatsOf, halver, KEPT, PACKAGE, read, ROOT, SCRATCH} from './support.mjs';

const {load} = await import(pathToFileURL(join(PACKAGE, 'sparse_matmul.mjs')));
const bits = floats => Array.from(new Uint32Array(floats.slice().buffer));

async function kept(name) {
  const model = await load(read(join(KEPT, `${name}.smm`)));
  const all = floatsOf(read(join(KEPT, `${name}.bits`)));
  const steps = (all.length - model.stateSize) / (model.inputSize + model.outputSize);
  const outputs = all.subarray(steps * model.inputSize, all.length - model.stateSize);
  const inputs = all.subarray(0, steps * model.inputSize);
  return {model, steps, inputs, outputs, state: all.subarray(all.length - model.stateSize)};
}

for (const file of readdirSync(KEPT).filter(name => name.endsWith('.smm'))) {
  test(`${file} gives the kept bits by steps, and after a reset by a run`, async () => {
    const {model, steps, inputs, outputs, state} = await kept(file.slice(0, -4));
    const stream = model.stream();
    const stepped = new Float32Array(outputs.length);
    for (let i = 0; i < steps; ++i) {
      const input = inputs.subarray(i * model.inputSize, (i + 1) * model.inputSize);
      stepped.set(stream.step(input), i * model.outputSize);
    }
    assert.deepEqual(bits(stepped), bits(outputs));
    stream.reset();
    assert.deepEqual(bits(stream.run(inputs)), bits(outputs));
    assert.deepEqual(bits(stream.saveState()), bits(state));
  });
}

test('a long run equals its steps, while other streams grow the memory', async () => {
  const {model} = await kept('format_1_cells_fixed16');
  const size = model.inputSize;
  const inputs = Float32Array.from({length: 3001 * size}, (_, i) => Math.sin(i));
  const [first, second] = [model.stream(), model.stream()];
  const whole = first.run(inputs);
  const others = Array.from({length: 200}, () => model.stream());
  const out = new Float32Array(model.outputSize);
  for (let i = 0; i < 3000; ++i)
    assert.equal(second.step(inputs.subarray(i * size, (i + 1) * size), out), out);
  others[199].restoreState(second.saveState());
  assert.deepEqual(others[199].step(inputs.subarray(-size)), whole.slice(-out.length));
});

test('takes any view of the bytes, and describes the model', async () => {
  const file = read(halver());
  const padded = new Uint8Array(file.length + 7);
  padded.set(file, 3);
  for (const bytes of [Uint8Array.from(file).buffer, new DataView(padded.buffer, 3, file.length)]) {
    const model = await load(bytes);
    assert.equal(model.sampleRate, 16000);
    assert.deepEqual(model.inputs.map(({size, offset}) => [size, offset]), [[160, 0]]);
  }
  const amp = await load(read(join(ROOT, 'tests/layers/model/testdata/format_4_amp.smm')));
  assert.deepEqual(
      new Set([...amp.metadata.values()].map(value => typeof value)),
      new Set(['number', 'string']));
});

test('a bad file is refused with the cause', async () => {
  const file = read(join(KEPT, 'format_1_products.smm'));
  await assert.rejects(load(file.subarray(0, 100)), /truncated/);
  await assert.rejects(load(new Uint8Array()), /it is empty/);
  await assert.rejects(load(file.map((byte, i) => i === 99 ? ~byte : byte)), /checksum/);
  await assert.rejects(load('model.smm'), TypeError);
});

test('a bad call throws, and leaves the stream usable', async () => {
  const {model, inputs, outputs} = await kept('format_1_cells_fixed16');
  const stream = model.stream();
  const one = new Float32Array(model.inputSize);
  assert.throws(() => stream.step(Array.from(one)), TypeError);
  assert.throws(() => stream.step(inputs), RangeError);
  assert.throws(() => stream.step(one, new Float32Array(999)), RangeError);
  assert.throws(() => stream.run(inputs.subarray(1)), RangeError);
  assert.throws(() => stream.step(one.fill(NaN)), /NaN or infinity/);
  stream.reset();
  assert.deepEqual(stream.run(inputs), outputs);
  assert.equal(stream.run(new Float32Array()).length, 0);
  stream.free();
  stream.free();
  assert.throws(() => stream.reset(), /freed/);
});

test('a decaying state does not stay among the denormals', async () => {
  const {model, inputs} = await kept('format_4_decay');
  const stream = model.stream();
  stream.run(inputs);
  stream.run(new Float32Array(2000 * model.inputSize));
  assert.ok(stream.saveState().every(value => value === 0));
});

test('an adapter takes blocks of any size', async () => {
  const adapter = (await load(read(halver()))).adapter();
  const input = Float32Array.from({length: 40000}, (_, i) => i % 1000);
  const output = new Float32Array(input.length);
  for (const [from, to] of [[0, 1], [1, 129], [129, 40000]])
    adapter.process(input.subarray(from, to), output.subarray(from, to));
  assert.equal(adapter.latency, 159);
  assert.deepEqual(output.slice(159), input.slice(0, -159).map(x => x / 2));

  const detector = (await load(read(averager()))).adapter();
  detector.process(new Float32Array(300).fill(3));
  assert.deepEqual([...detector.lastStep()], [3]);
  assert.throws(() => detector.process(input, output), /no audio/);
});

test('the module lacks nothing but what it never calls', () => {
  const module = new WebAssembly.Module(read(join(PACKAGE, 'sparse_matmul.wasm')));
  const lacking = WebAssembly.Module.imports(module).filter(
      ({module, name}) => module === 'env' && !/Cord|memory_growth/.test(name));
  assert.deepEqual(lacking, []);
});

test('a page downloads at most 250 kB', () => {
  const files = readdirSync(PACKAGE).filter(name => /[.](mjs|wasm)$/.test(name));
  const sizes = files.map(name => gzipSync(read(join(PACKAGE, name))).length);
  assert.ok(sizes.reduce((a, b) => a + b) <= 250_000, `${sizes}`);
});

test('a project imports it by name, and the types suit it, the example and the manual', () => {
  const project = join(SCRATCH, 'project');
  mkdirSync(join(project, 'node_modules'), {recursive: true});
  symlinkSync(PACKAGE, join(project, 'node_modules/sparse-matmul'));
  cpSync(join(ROOT, 'examples/web'), project, {recursive: true});
  cpSync(join(ROOT, 'tools/web/package'), join(project, 'own'), {recursive: true});
  // Its declarations would hide it from the checker.
  renameSync(join(project, 'own/sparse_matmul.mjs'), join(project, 'own/entry.mjs'));
  const [, sample] = read(join(ROOT, 'docs/ship.md')).toString().match(/```js\n([^`]+)/);
  writeFileSync(join(project, 'manual.mjs'), sample);
  const run = (...command) =>
      execFileSync(command[0], command.slice(1), {cwd: project, stdio: 'inherit'});
  run('tsc', '--noEmit', '--strict', '--allowJs', '--checkJs', '--target', 'es2022',
      '--module', 'node16', 'main.mjs', 'manual.mjs',
      'own/entry.mjs', 'own/processor.mjs');
  writeFileSync(join(project, 'app.mjs'), 'import {load} from "sparse-matmul";');
  run(process.execPath, 'app.mjs');
});
