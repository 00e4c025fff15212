// The AudioWorklet node and the example page, in headless Chromium. The page's
// screenshot is left beside the package.

import assert from 'node:assert/strict';
import {execFileSync} from 'node:child_process';
import {existsSync, writeFileSync} from 'node:fs';
import {join} from 'node:path';
import {after, test} from 'node:test';

import {openBrowser} from './browser.mjs';
import {averager, floatsOf, halver, KEPT, PACKAGE, read, ROOT, SCRATCH} from './support.mjs';

const browser = await openBrowser();
after(async () => {
  await browser.close();
  assert.deepEqual(browser.uncaught, []);
});
await browser.visit('example/index.html');

// Runs in the page. Each channel is a list of samples, or of "NaN".
async function render(bytes, sampleRate, channels) {
  const {load} = await import('sparse-matmul');
  const length = channels[0].length;
  const context = new OfflineAudioContext(channels.length, length, sampleRate);
  const model = await load(Uint8Array.from(bytes));
  const node = await model.node(context, {channels: channels.length});
  const steps = [];
  node.onstep = outputs => steps.push(...outputs);
  const buffer = context.createBuffer(channels.length, length, sampleRate);
  channels.forEach((samples, i) => buffer.copyToChannel(Float32Array.from(samples), i));
  const source = new AudioBufferSourceNode(context, {buffer});
  source.connect(node).connect(context.destination);
  source.start();
  const result = await context.startRendering();
  while (model.outputSize === 1 && steps.length < Math.floor(length / model.inputSize))
    await new Promise(resolve => setTimeout(resolve, 10));
  return {
    latency: node.latency,
    steps,
    channels: channels.map((_, i) => Array.from(result.getChannelData(i))),
  };
}

const ramp = (length, sign = 1) => Array.from({length}, (_, i) => sign * (i + 1));

test('Chromium gives the kept bits', async () => {
  for (const name of ['format_4_operations_fixed16', 'format_4_operations_int8']) {
    const all = floatsOf(read(join(KEPT, `${name}.bits`)));
    const [first, outputs] = await browser.call(async (bytes, floats) => {
      const model = await (await import('sparse-matmul')).load(Uint8Array.from(bytes));
      const steps = (floats.length - model.stateSize) / (model.inputSize + model.outputSize);
      const inputs = Float32Array.from(floats.slice(0, steps * model.inputSize));
      return [inputs.length, Array.from(new Uint32Array(model.stream().run(inputs).buffer))];
    }, [...read(join(KEPT, `${name}.smm`))], [...all]);
    assert.ok(outputs.length > 0);
    assert.deepEqual(outputs, [...new Uint32Array(all.buffer, 4 * first, outputs.length)]);
  }
});

test('a page can hold hundreds of models', async () => {
  const count = await browser.call(async bytes => {
    const {load} = await import('sparse-matmul');
    const all = Array.from({length: 300}, () => load(Uint8Array.from(bytes)));
    return (await Promise.all(all)).map(model => model.stream()).length;
  }, [...read(join(KEPT, 'format_4_decay.smm'))]);
  assert.equal(count, 300);
});

test('a node runs each channel as a stream, with the latency that it reports', async () => {
  const inputs = [ramp(2000), ramp(2000, -1)];
  const {latency, channels} = await browser.call(render, [...read(halver())], 16000, inputs);
  assert.equal(latency, 159 / 16000);
  inputs.forEach((input, i) => {
    assert.deepEqual(channels[i].slice(159), input.slice(0, -159).map(x => x / 2));
  });
});

test('a node recovers from a NaN, and lets none through', async () => {
  const input = Array(2000).fill(1).with(300, 'NaN');
  const {channels: [output]} = await browser.call(render, [...read(halver())], 16000, [input]);
  assert.deepEqual(new Set(output), new Set([0, 0.5]));
  assert.equal(output.at(-1), 0.5);
});

test('a node of a detector passes its input on, and reports each step', async () => {
  const {steps, channels} =
      await browser.call(render, [...read(averager())], 48000, [ramp(768)]);
  assert.deepEqual(steps, [128.5, 384.5, 640.5]);
  assert.deepEqual(channels, [ramp(768)]);
});

test('a node refuses another sample rate', async () => {
  await assert.rejects(
      browser.call(render, [...read(halver())], 48000, [ramp(128)]), /for 16000 Hz/);
});

// These run in the page.
const says = text => document.getElementById('status').textContent.includes(text);
const click = id => document.getElementById(id).click();
function brightness(id) {
  const {data} = document.getElementById(id).getContext('2d').getImageData(0, 0, 600, 256);
  return data.reduce((sum, byte, i) => i % 4 < 2 ? sum + byte : sum, 0);
}
const isLitButDimmer = `() => {
  const of = ${brightness};
  return of('after') > 1000 && of('before') > of('after');
}`;

// Noise, as 16-bit WAV at 44.1 kHz.
function writeNoise() {
  const samples = Int16Array.from({length: 44100}, (_, i) => 9000 * Math.sin(i * i));
  const words = (...numbers) => Buffer.from(Uint32Array.from(numbers).buffer);
  const path = join(SCRATCH, 'noise.wav');
  writeFileSync(path, Buffer.concat([
    Buffer.from('RIFF'), words(36 + samples.byteLength), Buffer.from('WAVEfmt '),
    words(16, 0x10001, 44100, 88200, 0x100002), Buffer.from('data'),
    words(samples.byteLength), Buffer.from(samples.buffer)
  ]));
  return path;
}

test('the page names a bad file, as text', async () => {
  const path = join(SCRATCH, '<b>bad.smm');
  writeFileSync(path, 'This is not what it claims to be.');
  await browser.choose('model', path);
  await browser.until(says, '<b>bad.smm: not a model file');
});

test('the page plays a file, and then the microphone', async () => {
  await browser.choose('model', halver());
  await browser.until(says, 'takes 160 samples a step, at 16000 Hz');
  await browser.choose('audio', writeNoise());
  for (const button of ['play', 'microphone']) {
    await browser.call(click, button);
    await browser.until(() => document.getElementById('load-text').textContent.includes('%'));
    await browser.until(says, 'The model adds 9.9 ms');
    await browser.until(isLitButDimmer);
    await browser.call(click, 'stop');
  }
});

const shared = join(ROOT, '../shared');
const gtcrn = join(shared, 'cases/speech/gtcrn/model.onnx');
test('the page denoises speech', {skip: !existsSync(gtcrn) && 'no shared data'}, async () => {
  const model = join(SCRATCH, 'denoiser.smm');
  execFileSync(process.env.SPARSE_MATMUL_CLI, [
    'convert', gtcrn, '-o', model, '--sample-rate', '16000', '--frame', '512', '--hop', '256',
    '--window', 'sqrt-hann', '--features', 'complex', '--synthesis', 'complex'
  ]);
  await browser.choose('model', model);
  await browser.until(says, 'denoiser.smm takes 256');
  await browser.choose('audio', join(shared, 'data/models/noisy_speech.wav'));
  await browser.call(click, 'play');
  await browser.until(says, 'Playing');
  await browser.until(() => {
    const pen = document.getElementById('before').getContext('2d');
    return pen.getImageData(0, 250, 1, 1).data[0] > 0;
  });
  writeFileSync(join(PACKAGE, '../page.png'), await browser.screenshot());
  assert.ok(await browser.call(brightness, 'before') > 1.2 * await browser.call(brightness, 'after'));
  assert.ok(await browser.call(() => document.getElementById('load').value) > 0);
});
